"""Deployment files, job submission and pre-flight checks."""

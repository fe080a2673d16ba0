"""From records to metrics, significance and the summary."""

from cryptotune.evaluation.results import Results

__all__ = ["Results"]

"""Files and exchanges → clean bars → splits, scaling and windows."""

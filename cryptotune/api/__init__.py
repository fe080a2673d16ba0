"""The public functions, which the commands are a thin layer over."""

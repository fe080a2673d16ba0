"""The charts, and the page that holds them."""

from cryptotune.report.page import report_files

__all__ = ["report_files"]

"""Finds the best recurrent network for forecasting a price, and says whether it beats no change."""

import importlib
from typing import TYPE_CHECKING, Any

from cryptotune.errors import CryptotuneError, InputError
from cryptotune.messages import DataWarning

if TYPE_CHECKING:
    from cryptotune.api.data import fetch_bars, import_bars, stored_bars
    from cryptotune.api.listing import list_runs
    from cryptotune.api.outline import dry_run
    from cryptotune.api.run import Run, open_run
    from cryptotune.api.searching import resume, search

# Loaded on first use, so that `cryptotune --help` loads nothing heavy.
_MODULES = {
    "Run": "run",
    "dry_run": "outline",
    "fetch_bars": "data",
    "import_bars": "data",
    "list_runs": "listing",
    "open_run": "run",
    "resume": "searching",
    "search": "searching",
    "stored_bars": "data",
}
__all__ = [
    "CryptotuneError",
    "DataWarning",
    "InputError",
    "Run",
    "dry_run",
    "fetch_bars",
    "import_bars",
    "list_runs",
    "open_run",
    "resume",
    "search",
    "stored_bars",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'cryptotune' has no attribute '{name}'")
    return getattr(importlib.import_module(f"cryptotune.api.{_MODULES[name]}"), name)

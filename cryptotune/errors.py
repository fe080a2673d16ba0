"""The errors that cryptotune raises on purpose. Each message gives the cause and the remedy."""

import difflib
from collections.abc import Iterable


class CryptotuneError(Exception):
    """The work could not be done. The command exits with 1."""

    exit_code = 1


class InputError(CryptotuneError, ValueError):
    """A setting, name or file cannot be used as given. The command exits with 2."""

    exit_code = 2


def unknown(kind: str, given: object, valid: Iterable[str]) -> str:
    """Say that `given` is no known `kind`, with the nearest valid name and the full choice."""
    names = list(valid)
    nearest = difflib.get_close_matches(str(given).lower(), names, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"Unknown {kind} '{given}'.{hint} Choose from: {', '.join(names)}."

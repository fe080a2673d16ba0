"""The errors that cryptotune raises on purpose. Each message gives the cause and the remedy."""

import difflib
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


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


def try_each_coin(
    coins: Iterable[str], work: Callable[[str], T]
) -> tuple[dict[str, T], dict[str, CryptotuneError]]:
    """The results, and the errors of the other coins. One coin's error stops no other."""
    results, errors = {}, {}
    for coin in coins:
        try:
            results[coin] = work(coin)
        except CryptotuneError as error:
            errors[coin] = error
    return results, errors


def for_each_coin(coins: Iterable[str], work: Callable[[str], T]) -> dict[str, T]:
    """Each coin's result, or one error that names every coin that failed."""
    results, errors = try_each_coin(coins, work)
    raise_together(errors)
    return results


def raise_together(errors: dict[str, CryptotuneError]) -> None:
    """Coins with the same error share a line."""
    coins: dict[str, list[str]] = {}
    for coin, error in errors.items():
        coins.setdefault(str(error), []).append(coin)
    if len(errors) == 1:
        raise next(iter(errors.values()))
    if errors:
        lines = "".join(f"\n- {', '.join(names)}: {cause}" for cause, names in coins.items())
        given_wrong = all(isinstance(error, InputError) for error in errors.values())
        kind = InputError if given_wrong else CryptotuneError
        raise kind(f"{len(errors)} coins cannot be used.{lines}")

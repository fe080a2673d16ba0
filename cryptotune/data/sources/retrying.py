"""Bounded patience with a source that fails."""

import time
from collections.abc import Callable
from typing import TypeVar

from cryptotune.data.sources.base import Unavailable
from cryptotune.errors import CryptotuneError

T = TypeVar("T")
WAITS = (0.5, 1, 2, 4, 8, 16)
_OFFLINE_AFTER = 1.0  # seconds of silence from a source that has never answered


class Retrying:
    def __init__(self, source: str, notify: Callable[[str], None]) -> None:
        self._source, self._notify = source, notify

    def __call__(self, request: Callable[[], T]) -> T:
        """The result of `request`, which may raise Unavailable."""
        began, waited = time.monotonic(), 0.0
        waits = iter(WAITS)
        while True:
            try:
                return request()
            except Unavailable as failure:
                wait, silence = next(waits, None), max(waited, time.monotonic() - began)
                if wait is None or (not failure.answered and silence > _OFFLINE_AFTER):
                    raise self._giving_up(failure) from failure
                if failure.answered:
                    self._notify(f"{self._source} failed ({failure}). Trying again in {wait:g} s.")
                time.sleep(wait)
                waited += wait

    def _giving_up(self, failure: Unavailable) -> CryptotuneError:
        if failure.answered:
            return CryptotuneError(
                f"{self._source} keeps failing ({failure}). Bars fetched so far are stored: repeat "
                "the command later to go on, or give another --source."
            )
        return CryptotuneError(
            f"Cannot reach {self._source} ({failure}). Check the connection. Without one, add a "
            "file of prices with `cryptotune data import FILE --coin NAME`, or try simulated coins "
            "with `cryptotune search --study demo`."
        )

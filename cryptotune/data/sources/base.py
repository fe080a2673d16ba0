"""What every source of prices does."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from http import HTTPStatus

import numpy as np

from cryptotune.data.bars import COLUMNS
from cryptotune.errors import CryptotuneError

TIMEOUT = 5
"""Seconds to wait for a connection, and then for each part of a reply."""


@dataclass(frozen=True)
class Page:
    times: np.ndarray
    """(N,) int64 microseconds, in any order, perhaps with repeats and a bar still open."""
    values: np.ndarray
    """(N, 5) float64: the `COLUMNS`."""
    end: int
    """Where the next page starts. It is later than this page's start, even if that is empty."""
    earliest: int | None = None
    """Set when the source would not go back as far as it was asked: the first time it offers."""

    @classmethod
    def empty(cls, end: int, earliest: int | None = None) -> "Page":
        return cls(np.empty(0, np.int64), np.empty((0, len(COLUMNS))), end, earliest)


class Unavailable(Exception):
    """The source failed in a way that may pass."""

    def __init__(self, cause: str, *, answered: bool) -> None:
        super().__init__(cause)
        self.answered = answered
        """Whether it has replied at all, now or earlier. If not, the machine may be offline."""


def refuse_regional_block(source: str, status: int | None) -> None:
    """The client libraries take HTTP 451 for a failure that may pass. It never does."""
    if status == HTTPStatus.UNAVAILABLE_FOR_LEGAL_REASONS:
        raise CryptotuneError(
            f"{source} does not serve this machine's region (HTTP 451, a regional block). Give "
            "another --source, or add a file with `cryptotune data import`."
        )


class Source(ABC):
    """One coin at one source. Making one, and `page`, raise Unavailable or a CryptotuneError."""

    market: str
    """Such as `bitstamp:XRP/USD`. `open_source` accepts it."""
    intervals: Collection[str]
    asset: str | None = None
    """The source's own name for the coin, such as `Arbitrum USD`. A page may have to tell it."""

    @abstractmethod
    def page(self, interval: str, start: int) -> Page:
        """The bars that open at or after `start`, as many as one request gives."""

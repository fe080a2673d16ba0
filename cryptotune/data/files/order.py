"""Which columns are the open, high, low and close, as their values show it.

The high and the low bound the other two in every bar, and the open follows the previous close.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cryptotune.data.bars import COLUMNS
from cryptotune.data.cleaning import NO_TIME

_BARS = 5_000
_FAULTY = 0.02  # the share of bars that may break their own bounds
_WIDEST = np.log(2)  # a column that is typically further than this from a price is none


@dataclass(frozen=True)
class Order:
    prices: dict[str, int]
    """The positions of the open, high, low and close."""
    settled: bool
    """Whether the values tell the open from the close. If not, those two are in file order."""


class Values:
    """The logarithms of some bars from all over a table, and of the bar before each."""

    def __init__(self, times: np.ndarray, columns: Mapping[int, np.ndarray]) -> None:
        rows = np.argsort(times, kind="stable")[np.count_nonzero(times == NO_TIME) :]
        later = np.arange(0, len(rows), 1 + len(rows) // _BARS)
        self._now = {at: _log(column[rows[later]]) for at, column in columns.items()}
        self._before = {at: _log(column[rows[later[1:] - 1]]) for at, column in columns.items()}

    def order(self, among: list[int]) -> Order | None:
        """None if no four of these columns behave like the prices of a bar."""
        inner = {
            (high, low): inside
            for high, low in itertools.permutations(among, 2)
            if len(inside := self._inside(high, low, among)) >= 2
        }
        # A volume may bound the prices too, but less tightly.
        tight = sorted((pair for pair in inner if self.near(*pair)), key=self._width)
        usual = among[1], among[2]
        if inner.get(usual, [])[:2] == [among[0], among[3]] and (usual in tight or not tight):
            (high, low), inside = usual, inner[usual][:2]  # an average price may follow
        elif tight:
            (high, low), inside = tight[0], inner[tight[0]]
        else:
            return None
        ends = max(itertools.permutations(inside, 2), key=lambda pair: self._continuity(*pair))
        settled = self._continuity(*ends) > 0 or self.equal(*ends)
        first, last = ends if settled else inside[:2]
        return Order(dict(zip(COLUMNS, (first, high, low, last), strict=False)), settled)

    def volume(self, order: Order) -> int | None:
        """The column after the prices, or else the one before them, unless it is a price too."""
        others = [at for at in self._now if at not in order.prices.values()]
        after = [at for at in others if at > max(order.prices.values())]
        for at in (after or others[::-1])[:1]:
            now, high, low = (self._now[i] for i in (at, order.prices["high"], order.prices["low"]))
            if np.sum((now >= low) & (now <= high)) <= 0.9 * np.isfinite(now).sum():
                return at
        return None

    def equal(self, one: int, other: int) -> bool:
        distances = self._distances(one, other)
        return len(distances) > 0 and not distances.any()

    def near(self, one: int, other: int) -> bool:
        distances = self._distances(one, other)
        return bool(2 * np.sum(distances < _WIDEST) >= len(distances))

    def _distances(self, one: int, other: int) -> np.ndarray:
        distances = np.abs(self._now[one] - self._now[other])
        return distances[np.isfinite(distances)]

    def _width(self, bounds: tuple[int, int]) -> float:
        return float(self._distances(*bounds).mean())

    def _inside(self, high: int, low: int, among: list[int]) -> list[int]:
        """The other columns that these two bound. Flat bars fit any order, so do not count."""
        top, bottom = self._now[high], self._now[low]
        allowed, bounded = _FAULTY * np.sum(top > bottom), np.isfinite(top + bottom)
        return [
            at
            for at, now in self._now.items()
            if at in {*among} - {high, low}
            and np.isfinite(now[bounded]).sum() > bounded.sum() / 2
            and np.sum((now > top) | (now < bottom)) <= allowed
        ]

    def _continuity(self, first: int, last: int) -> float:
        """Positive if `first` follows the previous `last` more closely than the other way round,
        by more than chance explains."""
        forward = np.abs(self._now[first][1:] - self._before[last])
        backward = np.abs(self._now[last][1:] - self._before[first])
        telling = np.abs(backward - forward) > 0
        if (count := int(telling.sum())) < 2:
            return -1.0
        votes = (backward - forward)[telling] / (backward + forward)[telling]  # from -1 to 1
        return float(votes.mean() - min(0.9, 0.05 + 2 / count**0.5))


def _log(values: np.ndarray) -> np.ndarray:
    return np.log(np.where((values > 0) & (values < np.inf), values, np.nan))

"""A market's regular closures, such as nights and weekends, and the gaps that are none of them."""

from dataclasses import dataclass

import numpy as np

from cryptotune.data.bars import step

LEAST_PERIODS = 4
CLOSED, OPEN = 0.1, 0.75
"""The share of weeks or days with a bar at that time: below it closed, and typically above it."""
LONG_GAP = 10
"""In usual steps between bars, with closures left out."""


@dataclass(frozen=True)
class TradingHours:
    """Times are microseconds. A market that never closes has a period of one bar."""

    length: int
    """Of a bar."""
    is_open: np.ndarray
    """For each bar of the period."""

    @classmethod
    def of(cls, times: np.ndarray, interval: str) -> "TradingHours":
        """As these bars show them: over the week, or over the day if there are too few weeks."""
        length = step(interval)
        for period in (step("1w"), step("1d")):
            periods = (times[-1] - times[0]) / period
            if period % length == 0 and periods >= LEAST_PERIODS:
                slots = period // length
                shares = np.bincount(times // length % slots, minlength=slots) / periods
                is_open = shares >= CLOSED
                if is_open.any() and np.median(shares[is_open]) >= OPEN:
                    return cls(length, is_open)
        return cls(length, np.ones(1, bool))

    def steps(self, times: np.ndarray) -> np.ndarray:
        """From each bar to the next, in bars of open market: 1 where none is missing."""
        periods, slots = np.divmod(times // self.length, len(self.is_open))
        return np.diff(periods * self.is_open.sum() + self.is_open.cumsum()[slots])

    def next_bar(self, time: int) -> int:
        """When the first bar after the one of `time` opens."""
        ahead = np.roll(self.is_open, -(time // self.length + 1) % len(self.is_open))
        return time + (1 + int(ahead.argmax())) * self.length


def after_long_gaps(times: np.ndarray, interval: str, like: np.ndarray) -> np.ndarray:
    """The rows that follow a gap too long for its neighbours to count as adjacent.

    The times `like` them show the market's hours and the usual step between its bars.
    """
    hours = TradingHours.of(like, interval)
    return 1 + np.flatnonzero(hours.steps(times) > LONG_GAP * max(np.median(hours.steps(like)), 1))

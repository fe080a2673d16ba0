"""Jumps in a price that no market made: bad ticks, lasting breaks, and seams between two series.

Each is judged in log returns, against the volatility around it. That is a median, which a few jumps
do not raise. A real crash or pump is told apart by the wild bars beside it.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cryptotune.data.bars import iso, micros, step

NEIGHBOURS = 3
WIDEST_TICK, WIDEST_CERTAIN_TICK = 3, 12
"""In bars."""
TICK_SIGMAS, BREAK_SIGMAS, SEAM_SIGMAS = 12, 20, 6
REPEATED_TICKS, REPEATED_TICK_SIGMAS = 5, 4
LEAST_TICK, LEAST_BREAK, LEAST_SEAM = math.log(1.1), math.log(4.5), math.log(2)
"""However calm the market. They are for a day, and shrink for a shorter time."""
CERTAIN, CERTAIN_SIGMAS = math.log(4.5), 50
"""A jump that is large enough however wild the weeks around it, and one far beyond them."""
RETURNED, ALONE = 0.25, 0.15
"""As shares of a jump: how near a tick must come back, and the most that a break's neighbours
move."""
_NEAR, _FAR = 5, 50
"""The bars on each side that give the volatility."""
_MEDIAN_SIGMAS, _QUARTILE_SIGMAS = 0.6745, 0.3186


@dataclass(frozen=True)
class _Jumps:
    rows: np.ndarray
    """Of the bar after each."""
    sizes: np.ndarray
    waited: np.ndarray
    """The square root of the bars that each took."""
    volatility: np.ndarray
    """Of the bars around each, for the time that it took."""

    def over(self, limits: np.ndarray) -> dict[int, float]:
        """The size of each jump that is over its limit, or CERTAIN, by its row."""
        large = self.sizes > np.minimum(limits, CERTAIN)
        return dict(zip(self.rows[large].tolist(), self.sizes[large].tolist(), strict=True))


def bad_ticks(times: np.ndarray, close: np.ndarray, interval: str) -> np.ndarray:
    """The rows whose close jumps away and comes straight back.

    Smaller jumps count too where most such jumps come back, as they do in no market. A first or
    last bar has one neighbour, so its jump must be far larger.
    """
    jumps = _jumps(times, close, interval, _for_time(LEAST_TICK, step(interval)))
    # Amid a crash, even the calmer of the nearest moves are wild. Amid bad ticks they are not.
    nearest = np.quantile(_moves_around(close, jumps.rows, _NEAR), 0.25, axis=1) / _QUARTILE_SIGMAS
    sigmas = np.maximum(jumps.volatility, nearest)
    certain = set(jumps.over(CERTAIN_SIGMAS * jumps.volatility))
    smaller = jumps.over(REPEATED_TICK_SIGMAS * jumps.volatility)
    trips = _round_trips(close, smaller, certain, 2 * RETURNED)
    if 2 * len(trips) < max(len(smaller) / 2, 2 * REPEATED_TICKS):
        trips = _round_trips(close, jumps.over(TICK_SIGMAS * sigmas), certain, RETURNED)
    bad = [row for trip in trips for row in trip]
    if len(close) - len(bad) > NEIGHBOURS:
        ends = {1: (0, 2), len(close) - 1: (len(close) - 1, len(close) - 2)}
        lone = jumps.over(CERTAIN_SIGMAS * sigmas)
        bad += [
            end
            for row, (end, beside) in ends.items()
            if row in lone
            and not {row - 1, row} & {*bad}
            and (smaller.get(beside, 0) < RETURNED * lone[row] or {beside - 1, beside} & {*bad})
        ]
    return np.sort(np.array(bad, np.int64))


def _round_trips(
    close: np.ndarray, sizes: dict[int, float], certain: set[int], within: float
) -> list[range]:
    """The rows between each jump and another that undoes it, to `within` that share."""
    trips: list[range] = []
    for away, size in sizes.items():
        returned = trips[-1].stop if trips else 0
        in_a_crash = away - 1 != returned and sizes.get(away - 1, 0) > RETURNED * size
        if away <= returned or in_a_crash:
            continue
        widest = WIDEST_CERTAIN_TICK if away in certain else WIDEST_TICK
        for back in filter(sizes.__contains__, range(away + 1, away + widest + 1)):
            if abs(math.log(close[back] / close[away - 1])) < within * min(size, sizes[back]):
                trips.append(range(away, back))
                break
    return trips


def breaks(times: np.ndarray, close: np.ndarray, interval: str) -> np.ndarray:
    """The rows that follow a lone, lasting jump, as at a redenomination. Give no bad ticks."""
    jumps = _jumps(times, close, interval, _for_time(LEAST_BREAK, max(step(interval), step("5m"))))
    beside = _moves_around(close, jumps.rows, NEIGHBOURS)
    large = jumps.sizes > np.minimum(BREAK_SIGMAS * jumps.volatility, CERTAIN * jumps.waited)
    return jumps.rows[large & (beside.max(axis=1, initial=0) < ALONE * jumps.sizes)]


def seam(one: pd.DataFrame, other: pd.DataFrame, interval: str) -> str | None:
    """Where two series of bars meet with a jump that one coin is unlikely to have made, in words.

    Series that share a bar have no seam: that bar tells whether they agree.
    """
    for before, after in ((one, other), (other, one)):
        times, first = micros(before["timestamp"]), micros(after["timestamp"])[0]
        cut = int(np.searchsorted(times, first))
        if first in times[cut : cut + 1]:
            return None
        if cut and not np.isin(times[cut:], micros(after["timestamp"])).any():
            return _jump_between(before[:cut][-2 * _FAR :], after[: 2 * _FAR], interval)
    return None


def _jump_between(before: pd.DataFrame, after: pd.DataFrame, interval: str) -> str | None:
    ends, starts = before["close"].to_numpy(), after["close"].to_numpy()
    # The nearest pair, so that neither a bad tick nor a crash within the first bar decides.
    opened = np.r_[after["open"].iloc[0], starts[:NEIGHBOURS]]
    size = np.nanmin(np.abs(np.log(opened[:, None] / ends[-NEIGHBOURS:])))
    waited = int(micros(after["timestamp"])[0] - micros(before["timestamp"])[-1])
    moves = np.abs(np.r_[np.diff(np.log(ends)), np.diff(np.log(starts))])
    if not len(moves):
        return None
    usual = _volatility(moves[None])[0] * math.sqrt(waited / step(interval))
    if size <= max(SEAM_SIGMAS * usual, _for_time(LEAST_SEAM, waited)):
        return None
    return (
        f"the close goes from {ends[-1]:.6g} at {iso(before['timestamp'].iloc[-1])} to "
        f"{starts[0]:.6g} at {iso(after['timestamp'].iloc[0])}, where a usual move for that time "
        f"is {usual:.1%}"
    )


def _for_time(least: float, microseconds: int) -> float:
    return float(least * min(microseconds / step("1d"), 1) ** 0.25)


def _jumps(times: np.ndarray, close: np.ndarray, interval: str, least: float) -> _Jumps:
    """The moves of over `least`. Only they are looked at closely, so millions of bars are quick."""
    ratios = close[1:] / close[:-1]
    rows = np.flatnonzero((ratios > math.exp(least)) | (ratios < math.exp(-least))) + 1
    waited = np.sqrt((times[rows] - times[rows - 1]) / step(interval))
    parts = np.array_split(rows, 1 + len(rows) // 10_000)
    far = np.concatenate([_volatility(_moves_around(close, part, _FAR)) for part in parts])
    return _Jumps(rows, np.abs(np.log(ratios[rows - 1])), waited, waited * far)


def _moves_around(close: np.ndarray, rows: np.ndarray, bars: int) -> np.ndarray:
    """The sizes of the moves on both sides of each row's own, (rows, 2·bars); 0 past an end."""
    around = close[np.clip(rows[:, None] + np.arange(-bars - 1, bars + 1), 0, len(close) - 1)]
    return np.delete(np.abs(np.diff(np.log(around))), bars, axis=1)


def _volatility(moves: np.ndarray) -> np.ndarray:
    """From the median of each row's moves. Flat bars are left out."""
    middle = moves.shape[1] - 1 - np.count_nonzero(moves, axis=1) // 2
    return np.sort(moves)[np.arange(len(moves)), middle] / _MEDIAN_SIGMAS

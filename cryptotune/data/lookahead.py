"""Inputs that track the target's later returns too well to be anything but its future."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from cryptotune.data.bars import counted, iso, step
from cryptotune.data.features import input_name, stationary

# The most that a rank correlation with a later return can plausibly be.
OTHER_COIN, OTHER_COIN_WITHIN_THE_HOUR = 0.2, 0.3
"""A thin market may follow another by minutes."""
OWN_CLOSE, OWN_OTHER = 0.6, 0.75
"""A bounce between bid and ask alone can tie a coin's high or low to its next return."""
STANDARD_ERRORS = 3.5
NEAR_SHIFTS = 26
"""Any two time zones, on hourly bars."""
SHORTEST_STRETCH = 64
"""Stretches grow fourfold from this, since a source may have changed its stamps at any time."""


@dataclass(frozen=True)
class Lead:
    coin: str
    input: str
    bars: int
    """How far ahead the input sees."""
    correlation: float
    first: pd.Timestamp
    last: pd.Timestamp

    def __str__(self) -> str:
        return (
            f"The input {self.input} tracks {self.coin}'s return {counted(self.bars, 'bar')} "
            f"later, with a correlation of {self.correlation:.2f} from {iso(self.first)} to "
            f"{iso(self.last)}."
        )

    @property
    def likely_cause(self) -> str:
        other, shift = self.input.rpartition(".")[0], counted(self.bars, "bar")
        if not other:
            return f"Its closes are probably smoothed, or that column stands {shift} early."
        return (
            f"Probably {other}'s times are {shift} early, or {self.coin}'s are {shift} late, as "
            "when closing times are taken for opening times. Import that coin again into an empty "
            "store or under another name, with the right --stamp or --timezone, or leave those "
            "dates out with start and end."
        )


def implausible_lead(
    coin: str, frame: pd.DataFrame, interval: str, features: tuple[str, ...], reach: int
) -> Lead | None:
    """The strongest one, of up to `reach` bars. `frame` is joined with the other coins' columns."""
    returns = _ranked(stationary(frame, "close"))
    other, found = OTHER_COIN_WITHIN_THE_HOUR if step(interval) < step("1h") else OTHER_COIN, []
    for name in dict.fromkeys(input_name(coin, feature) for feature in features):
        values = _ranked(stationary(frame, name))
        limit = other if "." in name else OWN_CLOSE if name == "close" else OWN_OTHER
        for bars in _shifts(values, returns, reach) if "." in name else [1]:
            # Coins move together, so a close that fits a later bar better than its own is suspect.
            same_bar = returns[:-bars] if name.endswith(".close") else None
            stretches = _stretches(values[:-bars], returns[bars:], same_bar, limit)
            for excess, correlation, rows in stretches:
                first, last = frame["timestamp"].iloc[rows]
                found.append((excess, Lead(coin, name, bars, correlation, first, last)))
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _shifts(values: np.ndarray, returns: np.ndarray, reach: int) -> list[int]:
    """The near ones, and of the others the one that fits all the bars best."""
    shifts = list(range(1, 1 + min(reach, NEAR_SHIFTS)))
    if NEAR_SHIFTS < reach < len(values):
        ours, theirs = (np.fft.rfft(x, 2 * len(values)) for x in (values, returns))
        products = np.fft.irfft(ours.conj() * theirs)[NEAR_SHIFTS + 1 : reach + 1]
        shifts.append(NEAR_SHIFTS + 1 + int(abs(products).argmax()))
    return shifts


def _ranked(values: pd.Series) -> np.ndarray:
    """So that no wild bar decides."""
    return (values.rank(pct=True) - 0.5).fillna(0).to_numpy()


def _stretches(
    x: np.ndarray, y: np.ndarray, rival: np.ndarray | None, limit: float
) -> Iterator[tuple[float, float, list[int]]]:
    """For each length whose correlation is surely over `limit` somewhere: by how many standard
    errors, that correlation, and the first and last row of all such stretches.

    The limit is halved where `x` correlates more with `y` than with its `rival`.
    """
    length = SHORTEST_STRETCH
    while length < 4 * len(x) and len(x) >= SHORTEST_STRETCH // 2:
        size = min(length, len(x))
        starts = np.r_[np.arange(0, len(x) - size, size // 2), len(x) - size]
        correlation, error = _correlations(x, y, starts, size)
        limits = np.full(len(starts), limit)
        if rival is not None and size >= 4 * SHORTEST_STRETCH:
            limits[correlation > abs(_correlations(x, rival, starts, size)[0])] /= 2
        excess = (abs(correlation) - limits) / error
        if len(over := starts[excess > STANDARD_ERRORS]):
            yield excess.max(), correlation[excess.argmax()], [over[0], over[-1] + size - 1]
        length *= 4


def _correlations(
    x: np.ndarray, y: np.ndarray, starts: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """In each stretch, with its standard error, which is large where few bars move."""
    a, b = (sliding_window_view(values, size)[starts] for values in (x, y))
    a, b = a - a.mean(axis=1, keepdims=True), b - b.mean(axis=1, keepdims=True)
    scale = np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1)) + 1e-12
    error = np.maximum(np.sqrt((a * b).var(axis=1) * size) / scale, 1 / np.sqrt(size))
    return (a * b).sum(axis=1) / scale, error

"""From bars to the values that a network reads. Each depends on its own and earlier bars only."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cryptotune.data.bars import Bars, duration, iso, missing_before
from cryptotune.data.dataset import Dataset
from cryptotune.errors import InputError

VOLUME_MEDIAN_BARS = 30
VOLATILITY_DECAY, SLOW_DECAY = 0.94, 0.98
VARIANCE_FLOOR = 0.1
"""As a share of the slow average."""
FLAT = 1e-3
"""A squared return below this share of their long-run geometric mean is no move."""
MAX_FILLED_BARS = 20_000_000


def joined(coin: str, bars: Bars, others: Mapping[str, Bars]) -> pd.DataFrame:
    """`bars`, with each other coin's latest bar that had opened by then as `<coin>.<column>`."""
    frame = bars.frame
    for name, other in others.items():
        theirs = other.frame.add_prefix(f"{name}.")
        opened = f"{name}.timestamp"
        frame = pd.merge_asof(frame, theirs, left_on="timestamp", right_on=opened)
        current = (frame["timestamp"] - frame.pop(opened) < duration(bars.interval)).to_numpy()
        # In each tenth, since bars that stop early would leave the test part without inputs.
        for rows in np.array_split(np.arange(len(frame)), max(1, min(10, len(frame) // 30))):
            if (share := current[rows].mean()) < 0.5:
                first, last = map(iso, frame["timestamp"].iloc[rows[[0, -1]]])
                raise InputError(
                    f"The features need {name}, which has bars for only {share:.0%} of {coin}'s "
                    f"from {first} to {last}. Import or fetch {name} for those dates, or choose "
                    "others with start and end."
                )
    return frame


def column_name(dataset: Dataset, coin: str, column: str) -> str:
    """Where a joined frame keeps that coin's column."""
    return input_name(dataset.coin, f"{coin}.{column}")


def input_name(coin: str, feature: str) -> str:
    """Where the joined frame of `coin` keeps a study's feature, such as `btc.close`."""
    owner, _, column = feature.rpartition(".")
    return column if owner == coin else feature


def filled(frame: pd.DataFrame, interval: str) -> tuple[pd.DataFrame, np.ndarray]:
    """`frame` with the last bar carried through each gap, and which of its rows are real."""
    copies = 1 + np.append(missing_before(frame["timestamp"], interval)[1:], 0)
    if copies.sum() > MAX_FILLED_BARS:
        raise InputError(
            f"gaps: fill would make {copies.sum():,} bars, and the limit is {MAX_FILLED_BARS:,}. "
            "Use gaps: skip or join, or a coarser --interval."
        )
    rows = np.repeat(np.arange(len(frame)), copies)
    age = np.arange(len(rows)) - (np.cumsum(copies) - copies)[rows]
    frame = frame.iloc[rows].reset_index(drop=True)
    return frame.assign(timestamp=frame["timestamp"] + age * duration(interval)), age == 0


def feature_values(frame: pd.DataFrame, dataset: Dataset) -> np.ndarray:
    """The unscaled inputs, (bars, features). An absent value repeats the one before, or is NaN."""
    transform = stationary if dataset.target == "return" else _possible
    names = (column_name(dataset, coin, column) for coin, column in dataset.features)
    return np.column_stack([transform(frame, name).ffill() for name in names])


def _possible(frame: pd.DataFrame, name: str) -> pd.Series:
    return frame[name].where(np.isfinite(frame[name]) & (frame[name] >= 0))


def stationary(frame: pd.DataFrame, name: str) -> pd.Series:
    """The column of that name in a form that does not depend on the price's level."""
    values, (owner, dot, column) = _possible(frame, name), name.rpartition(".")
    if column == "volume":
        logs = np.log1p(values)
        return logs - logs.rolling(VOLUME_MEDIAN_BARS, min_periods=1).median()
    close = frame[f"{owner}{dot}close"]
    return np.log(values.where(values > 0) / (close.shift() if column == "close" else close))


def volatility(close: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The EWMA of the `counted` squared log returns up to each bar, as a standard deviation.

    A slow average of the moves alone sets its floor. In a flat stretch it would otherwise decay to
    nothing, and the next move would count as infinitely large.
    """
    squares = pd.Series(np.diff(np.log(close), prepend=np.nan) ** 2).where(counted)
    recent = squares.ewm(alpha=1 - VOLATILITY_DECAY, ignore_na=True).mean()
    usual = np.exp(np.log(squares.where(squares > 0)).ewm(span=2000, ignore_na=True).mean())
    slow = squares.where(squares > FLAT * usual).ewm(alpha=1 - SLOW_DECAY, ignore_na=True).mean()
    return np.sqrt(recent.clip(lower=VARIANCE_FLOOR * slow).clip(lower=1e-24).to_numpy())

"""Rows as they were read → one bar for each time, in order, with a count of what was dropped."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cryptotune.data.bars import COLUMNS, bar_frame, from_micros, iso
from cryptotune.errors import InputError

NO_TIME = np.iinfo(np.int64).min
"""Stands in `Rows.times` for an empty cell. It is NumPy's NaT."""


@dataclass(frozen=True)
class Rows:
    name: str
    times: np.ndarray
    """int64 microseconds since 1970, in the order read."""
    values: Mapping[str, np.ndarray]
    """float64, NaN where empty: `close`, and those of the other `COLUMNS` that there are."""
    place: Callable[[int], str]
    """Where a user finds the row of this index, such as `line 12`."""


def clean(rows: Rows, keep: str | None = None) -> tuple[pd.DataFrame, Counter[str]]:
    """The frame of `Bars`, and the number of rows dropped for each reason. Nothing is filled."""
    close = rows.values["close"]
    priced = np.isfinite(close) & (close > 0)
    usable = priced & (rows.times != NO_TIME)
    dropped = Counter({"without a positive close": len(close) - int(np.count_nonzero(priced))})
    dropped["without a time"] = int(np.count_nonzero(priced) - np.count_nonzero(usable))
    order = None if usable.all() else np.flatnonzero(usable)
    times = rows.times if order is None else rows.times[order]
    if not (times[1:] > times[:-1]).all():
        by_time = np.argsort(times, kind="stable")
        order = by_time if order is None else order[by_time]
        order = _one_row_a_time(rows, order, keep, dropped)
        times = rows.times[order]
    values = {
        name: _possible(name, column if order is None else column[order])
        for name, column in rows.values.items()
    }
    return bar_frame(times, values), +dropped


def _possible(name: str, column: np.ndarray) -> np.ndarray:
    """The column with NaN for what cannot be a price or a volume: exports write 0 for unknown."""
    wrong = (column < 0 if name == "volume" else column <= 0) | (column == np.inf)
    return np.where(wrong, np.nan, column) if wrong.any() else column


def _one_row_a_time(
    rows: Rows, order: np.ndarray, keep: str | None, dropped: Counter[str]
) -> np.ndarray:
    times = rows.times[order]
    pairs = np.flatnonzero(times[1:] == times[:-1])
    earlier, later = order[pairs], order[pairs + 1]
    differ = rows.values["close"][earlier] != rows.values["close"][later]
    if differ.any() and not keep:
        raise InputError(_two_prices(rows, earlier[differ], later[differ]))
    dropped["repeated"] = int(np.count_nonzero(~differ))
    dropped[f"overruled by --keep {keep}"] = int(np.count_nonzero(differ))
    if not keep:  # of rows with one close, the fullest stays, whatever their order in the file
        twins = np.union1d(pairs, pairs + 1)
        keys = [np.nan_to_num(rows.values[name][order[twins]]) for name in sorted(rows.values)]
        order[twins] = order[twins][np.lexsort([*keys, times[twins]])]
    return np.delete(order, pairs + 1 if keep == "first" else pairs)


def _two_prices(rows: Rows, earlier: np.ndarray, later: np.ndarray) -> str:
    one, other = int(earlier[0]), int(later[0])
    close = rows.values["close"]
    more = f" There are {len(earlier):,} such pairs." if len(earlier) > 1 else ""
    return (
        f"In {rows.name}, {rows.place(one)} and {rows.place(other)} give two closes for "
        f"{iso(from_micros(rows.times[one]))}: {close[one]} and {close[other]}.{more} Say which "
        "row counts with --keep first or --keep last. If these are local times and the clocks "
        "went back, give --timezone."
    )


def outside_range(values: Mapping[str, np.ndarray] | pd.DataFrame) -> np.ndarray:
    """For each row: whether its open or close lies outside its low and high."""
    opens, high, low, close = (np.asarray(values[name]) for name in COLUMNS[:4])
    return (close > high) | (close < low) | (opens > high) | (opens < low)

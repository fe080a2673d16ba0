"""From bars as they came to bars that a network may learn from or forecast from.

Bad ticks and interpolated closes become missing bars. A column marks the bars that no sample may
reach across. Clean bars come out as they went in, so their fingerprint stays.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from cryptotune.data import jumps
from cryptotune.data.bars import COLUMNS, counted, iso, micros
from cryptotune.data.hours import after_long_gaps
from cryptotune.data.interpolation import interpolated

BREAK = "after_break"
"""The column of a frame that has breaks: 1 for a bar that does not go on from the one before."""
NAMED = 3


@dataclass(frozen=True)
class Faults:
    """Of one coin's closes. Each array holds rows of `bars`."""

    coin: str
    bars: pd.DataFrame
    """`timestamp` and `close`."""
    ticks: np.ndarray
    filled: np.ndarray
    breaks: np.ndarray

    @classmethod
    def of(cls, coin: str, bars: pd.DataFrame, interval: str) -> "Faults":
        times, close = micros(bars["timestamp"]), bars["close"].to_numpy()
        ticks = jumps.bad_ticks(times, close, interval)
        if len(ticks):
            times, close = np.delete(times, ticks), np.delete(close, ticks)

        def in_bars(rows: np.ndarray) -> np.ndarray:
            return rows + np.searchsorted(ticks - np.arange(len(ticks)), rows, side="right")

        filled, breaks = interpolated(close), jumps.breaks(times, close, interval)
        return cls(coin, bars, ticks, in_bars(filled), in_bars(breaks))

    @property
    def missing(self) -> np.ndarray:
        return np.union1d(self.ticks, self.filled)

    def since(self, time: datetime) -> "Faults":
        """Those of later bars."""
        first = self.bars["timestamp"].searchsorted(time, side="right")
        ticks, filled, breaks = (x[x >= first] for x in (self.ticks, self.filled, self.breaks))
        return Faults(self.coin, self.bars, ticks, filled, breaks)

    def break_at(self, row: int) -> str:
        before = self.bars["close"].drop(self.bars.index[self.ticks]).loc[: row - 1].iloc[-1]
        time, close = self.bars.loc[row, ["timestamp", "close"]]
        return f"{self.coin}: the close jumps from {before:.6g} to {close:.6g} at {iso(time)}"

    def notes(self) -> Iterator[str]:
        if len(self.ticks):
            yield self._missing(self.ticks, "bad tick", ", far from the closes on either side")
        if len(self.filled):
            yield self._missing(self.filled, "interpolated close", ", made from later prices")
        for row in self.breaks[:NAMED]:
            yield f"{self.break_at(row)}, and stays there. No sample spans that break."
        if len(self.breaks) > NAMED:
            yield f"{self.coin}: {counted(len(self.breaks) - NAMED, 'more break')} like these."

    def _missing(self, rows: np.ndarray, thing: str, why: str) -> str:
        bars = self.bars[["timestamp", "close"]].iloc[rows[:NAMED]].to_numpy()
        named = ", ".join(f"{close:.6g} at {iso(time)}" for time, close in bars)
        more = f" and {len(rows) - NAMED:,} more" if len(rows) > NAMED else ""
        return (
            f"{self.coin}: {counted(len(rows), thing)}{why}: {named}{more}. Such bars count as "
            "missing, unless outliers is keep."
        )


def screened(coin: str, frame: pd.DataFrame, interval: str) -> tuple[pd.DataFrame, list[Faults]]:
    """`frame` without its faults, and those of the coin and of each coin that is joined to it."""
    own = Faults.of(coin, frame, interval)
    frame, found = _marked(frame, own.breaks), [own]
    for other in (name.removesuffix(".close") for name in frame if name.endswith(".close")):
        closes = frame[["timestamp"]].assign(close=frame[f"{other}.close"])
        # The join repeats a bar through a gap, which would make a bad tick last.
        closes = closes[closes["close"].notna() & (closes["close"].diff() != 0)]
        found.append(theirs := Faults.of(other, closes.reset_index(drop=True), interval))
        source = pd.Series(np.arange(len(closes)), closes.index).reindex(frame.index).ffill()
        if len(theirs.missing):
            columns = [f"{other}.{column}" for column in COLUMNS]
            frame = frame.assign(**frame[columns].mask(source.isin(theirs.missing)).ffill())
        frame = _marked(frame, closes.index[theirs.breaks].to_numpy())
    kept = np.delete(np.arange(len(frame)), own.missing)
    if BREAK in frame:  # A break passes from a bar that is left out to the next.
        frame = frame.assign(**{BREAK: frame[BREAK].cumsum()}).iloc[kept]
        frame = frame.assign(**{BREAK: (np.diff(frame[BREAK], prepend=0) > 0).astype(float)})
    elif len(own.missing):
        frame = frame.iloc[kept]
    return frame.reset_index(drop=True), found


def with_long_gaps_marked(frame: pd.DataFrame, interval: str, like: pd.DataFrame) -> pd.DataFrame:
    """For a frame whose gaps are joined: only short ones and the closures of `like` should be."""
    times, usual = micros(frame["timestamp"]), micros(like["timestamp"])
    return _marked(frame, after_long_gaps(times, interval, usual))


def after_break(frame: pd.DataFrame) -> np.ndarray:
    return frame[BREAK].to_numpy() > 0 if BREAK in frame else np.zeros(len(frame), bool)


def _marked(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    if not len(rows):
        return frame
    marks = after_break(frame)
    marks[rows] = True
    return frame.assign(**{BREAK: marks.astype(float)})

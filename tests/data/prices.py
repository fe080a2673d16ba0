"""Small simulated series, and files that hold them."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from cryptotune.data.bars import Bars

START = datetime(2024, 1, 10, tzinfo=UTC)
HEADER = "time,open,high,low,close,volume"


@dataclass(frozen=True)
class Bar:
    time: datetime
    open: float
    high: float
    low: float
    close: float
    volume: float

    @property
    def values(self):
        return [self.open, self.high, self.low, self.close, self.volume]


def series(count=30, step=timedelta(hours=5), start=START):
    """Bars whose values are exact in binary and in two decimals, and depend on their time alone."""
    times = [start + step * index for index in range(count)]
    closes = [43_000.25 + 1.5 * (time.timestamp() // 60 % 997) for time in times]
    return [
        Bar(t, c - 1, c + 2.5, c - 3.25, c, c - 41_500.5)
        for t, c in zip(times, closes, strict=True)
    ]


def frame_of(bars):
    frame = pd.DataFrame([bar.values for bar in bars], columns=HEADER.split(",")[1:], dtype=float)
    frame.insert(0, "timestamp", pd.to_datetime([bar.time for bar in bars], utc=True).as_unit("us"))
    return frame


def bars_of(bars, interval, market=None):
    return Bars(frame_of(bars), interval, market)


def text_of(bars, time=lambda t: f"{t:%Y-%m-%d %H:%M:%S}", number=str, sep=",", header=HEADER):
    lines = [sep.join([time(bar.time), *map(number, bar.values)]) for bar in bars]
    return "\n".join([header.replace(",", sep), *lines] if header else lines) + "\n"


def assert_holds(frame, bars):
    pd.testing.assert_frame_equal(frame, frame_of(bars), check_exact=True)


def closes(bars):
    return np.asarray(bars.frame["close"]).tolist()

"""Clean bars: the one form that prices have inside cryptotune."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from cryptotune.errors import InputError

COLUMNS = ("open", "high", "low", "close", "volume")
SIMULATED = "simulated"
"""The market of bars that cryptotune generated."""

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}


@dataclass(frozen=True)
class Bars:
    frame: pd.DataFrame
    """`timestamp` (datetime64[us, UTC], the bar's open, strictly rising) and `COLUMNS` (float64,
    NaN where absent). Every close is positive and finite. The index is 0, 1, 2, …"""
    interval: str
    market: str | None = None
    """Where the prices come from, such as `bitstamp:XRP/USD`; None when a file does not say."""


def duration(interval: str) -> pd.Timedelta:
    """The length of a bar of `interval`, such as `1m`, `4h` or `1d`."""
    match = re.fullmatch(r"([1-9]\d{0,3})([smhdw])", interval)
    if not match:
        raise InputError(f"'{interval}' is no interval. Write it like 1m, 15m, 4h, 1d or 1w.")
    return pd.Timedelta(seconds=int(match[1]) * _SECONDS[match[2]])


def interval_name(length: pd.Timedelta) -> str:
    """The shortest spelling of a whole number of seconds: 60m is `1h`."""
    seconds = round(length.total_seconds())
    return next(f"{seconds // n}{unit}" for unit, n in _SECONDS.items() if seconds % n == 0)


def missing_before(timestamps: pd.Series, interval: str) -> np.ndarray:
    """How many bars are missing before each bar. A bar some seconds off its time is no gap."""
    steps = (timestamps.diff() / duration(interval)).to_numpy(dtype=float, na_value=1.0)
    return np.maximum(np.rint(steps).astype(np.int64) - 1, 0)


def iso(time: pd.Timestamp) -> str:
    """A time as every output writes it: `2021-03-31T00:00:00Z`."""
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def micros(timestamps: pd.Series) -> np.ndarray:
    """The times of `Bars.frame` as int64 microseconds since 1970, without a copy."""
    return timestamps.to_numpy(dtype="datetime64[us]").view(np.int64)


def to_micros(moment: datetime) -> int:
    return int(pd.Timestamp(moment).as_unit("us").asm8.view(np.int64))


def from_micros(time: int) -> pd.Timestamp:
    return pd.Timestamp(int(time), unit="us", tz="UTC")


def step(interval: str) -> int:
    """The length of a bar in microseconds."""
    return duration(interval) // pd.Timedelta(microseconds=1)


def bar_frame(times: np.ndarray, values: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """A frame laid out as `Bars.frame`, from int64 microseconds and the columns there are."""
    columns = {
        name: values[name] if name in values else np.full(len(times), np.nan) for name in COLUMNS
    }
    stamps = pd.Series(times, dtype="datetime64[us, UTC]", copy=False)
    return pd.DataFrame({"timestamp": stamps, **columns}, copy=False)


def counted(count: int, thing: str) -> str:
    """`1 bar`, `2,000 bars`."""
    return f"{count:,} {thing}{'' if count == 1 else 's'}"

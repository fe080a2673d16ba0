"""What the distances between bars say: their interval, their gaps and the bars off the beat."""

from dataclasses import dataclass

import numpy as np

from cryptotune.data.bars import from_micros, interval_name, step
from cryptotune.errors import InputError

_USUAL = "1w 3d 1d 12h 8h 6h 4h 2h 1h 30m 15m 10m 5m 3m 1m 30s 15s 10s 5s 1s".split()  # noqa: SIM905
_SECOND, _DAY = step("1s"), step("1d")
_SAMPLE = 50_000


@dataclass(frozen=True)
class Gaps:
    count: int
    missing: int
    """Bars, in all the gaps together."""
    longest: int
    """Bars, in the longest gap."""
    longest_after: int
    """The time of the bar before the longest gap, in microseconds."""


def infer_interval(times: np.ndarray, name: str) -> str:
    """The interval of bars at `times` (rising microseconds), despite gaps and late bars."""
    remedy = "If these are bars of one length, give it with --bar-interval, such as 1m."
    if len(times) < 2:
        raise InputError(f"{name} holds one bar, which shows no interval. {remedy}")
    stride = 1 + len(times) // _SAMPLE
    steps = times[1::stride] - times[:-1:stride]
    if np.mean((steps > 27 * _DAY) & (steps < 32 * _DAY)) > 0.9 and np.ptp(steps) > _DAY / 2:
        raise InputError(
            f"{name} holds monthly bars, which have no fixed length. Export daily or weekly bars."
        )
    length = _commonest_step(steps) or _step_behind(steps)
    if length:
        interval = interval_name(from_micros(length) - from_micros(0))
        too_close = np.count_nonzero(steps < length / 2)
        if len(interval) <= 5 and too_close <= max(2, len(steps) / 20):
            return interval
    raise InputError(
        f"The times in {name} follow no single interval: they may be trades, or bars of several "
        f"lengths. Export bars of one length. {remedy}"
    )


def _commonest_step(steps: np.ndarray) -> int | None:
    seconds = np.rint(steps / _SECOND).astype(np.int64)
    values, counts = np.unique(seconds, return_counts=True)
    commonest = int(values[counts.argmax()]) * _SECOND
    if 2 * counts.max() <= len(steps):
        return None
    near = (step(usual) for usual in _USUAL if abs(commonest / step(usual) - 1) < 0.05)
    return next(near, commonest)


def _step_behind(steps: np.ndarray) -> int | None:
    """The step of a series with jitter, or with bars only where there were trades."""
    divisor = int(np.gcd.reduce(steps))
    if divisor % step("1m") == 0 and np.mean(steps == divisor) > 0.05:
        return divisor
    for usual in _USUAL:
        bars = steps / step(usual)
        whole = np.rint(bars)
        fits = (whole >= 1) & (np.abs(bars - whole) < 0.2)
        if fits.mean() >= 0.9 and np.mean(fits & (whole == 1)) > 0.2:
            return step(usual)
    if divisor % step("1m") == 0:
        return divisor
    return step("1m") if np.mean(steps % step("1m") == 0) >= 0.5 else None


def find_gaps(times: np.ndarray, interval: str) -> Gaps:
    """The same gaps as `missing_before` finds, without a float for every bar."""
    steps = np.diff(times)
    at = np.flatnonzero(steps >= step(interval) * 3 // 2)
    if not len(at):
        return Gaps(0, 0, 0, 0)
    missing = np.rint(steps[at] / step(interval)).astype(np.int64) - 1
    return Gaps(len(at), int(missing.sum()), int(missing.max()), int(times[at[missing.argmax()]]))


def off_beat(times: np.ndarray, interval: str) -> np.ndarray:
    """The times that lie a second or more off the beat that most bars keep."""
    length = step(interval)
    phases = times - times // length * length
    if phases.min() == phases.max():
        return times[:0]
    values, counts = np.unique(phases[:: 1 + len(times) // _SAMPLE], return_counts=True)
    distance = np.abs(phases - values[counts.argmax()])
    return times[(distance >= _SECOND) & (distance <= length - _SECOND)]


def steady_step(times: np.ndarray) -> int | None:
    """The step between nearly all of the first bars, if they are many and have one."""
    values, counts = np.unique(np.diff(times[:1000]), return_counts=True)
    return (
        int(values[counts.argmax()])
        if counts.max(initial=0) >= max(5, 0.9 * counts.sum())
        else None
    )

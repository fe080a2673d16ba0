"""Coarser bars from finer ones. They open on the UTC clock, and weeks on Monday."""

import numpy as np

from cryptotune.data.bars import Bars, bar_frame, micros, step
from cryptotune.errors import InputError

_MONDAY = 4 * step("1d")  # 1970 began on a Thursday


def builds(fine: str, coarse: str) -> bool:
    return step(coarse) % step(fine) == 0


def coarse_opens(times: np.ndarray, fine: str, coarse: str) -> np.ndarray:
    """When the coarse bars open, less a first or last one that `times` cover only in part."""
    if not builds(fine, coarse):
        raise InputError(
            f"Bars of {coarse} cannot be built from bars of {fine}. Give an --interval that is a "
            f"multiple of {fine}, or import or fetch {coarse} bars."
        )
    opens = _floor(times, coarse)
    opens = opens[_firsts(opens)]
    whole = (opens > times[0] - step(fine)) & (opens + step(coarse) <= times[-1] + step(fine))
    return opens[whole]


def coarsen(bars: Bars, interval: str, opens: np.ndarray) -> Bars:
    """The bars of `interval` that open at `opens`, a non-empty stretch of `coarse_opens`."""
    times = micros(bars.frame["timestamp"])
    low, high = np.searchsorted(times, [opens[0], opens[-1] + step(interval)])
    fine = bars.frame.iloc[low:high]
    firsts = _firsts(_floor(times[low:high], interval))
    values = {
        "open": fine["open"].to_numpy()[firsts],
        "high": np.maximum.reduceat(fine["high"].to_numpy(), firsts),
        "low": np.minimum.reduceat(fine["low"].to_numpy(), firsts),
        "close": fine["close"].to_numpy()[np.append(firsts[1:], len(fine)) - 1],
        "volume": np.add.reduceat(fine["volume"].to_numpy(), firsts),
    }
    return Bars(bar_frame(opens, values), interval, bars.market)


def _floor(times: np.ndarray, interval: str) -> np.ndarray:
    origin = _MONDAY if builds("1w", interval) else 0
    return (times - origin) // step(interval) * step(interval) + origin


def _firsts(opens: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.append(True, opens[1:] != opens[:-1]))

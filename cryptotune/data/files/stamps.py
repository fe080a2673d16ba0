"""Times that mark each bar's close → the times of its open."""

import math

import numpy as np

from cryptotune.data.bars import step

_MILLISECOND, _SECOND, _MINUTE, _DAY = 1000, step("1s"), step("1m"), step("1d")
_ZONE_GRID = step("15m")  # every zone is a multiple of this from UTC


def at_last_moment(times: np.ndarray, length: int) -> bool:
    """Whether all bars are stamped like 09:59:59, or like 23:59 where the seconds were cut off."""

    def all_in_last(unit: int, grid: int) -> bool:
        return bool(times[0] % grid >= grid - unit and (times % grid >= grid - unit).all())

    if length >= _DAY and all_in_last(_MINUTE, _DAY):
        return True
    return length >= _MINUTE and all_in_last(_SECOND, math.gcd(length, _ZONE_GRID))


def opening_times(closing: np.ndarray, length: int) -> np.ndarray:
    """A bar closes at 10:00 whether that is written 10:00, 09:59:59.999, 09:59:59 or 09:59.

    The result leaves out a last time that is off the beat: a price of the bar still open.
    """
    unit = next(unit for unit in (_MINUTE, _SECOND, _MILLISECOND) if unit < length)
    early = -closing % math.gcd(length, _ZONE_GRID)
    opens = closing + np.where(early <= unit, early, 0) - length
    return opens[:-1] if _ends_off_beat(opens, length) else opens


def _ends_off_beat(times: np.ndarray, length: int) -> bool:
    """Snapshots may all come a little late, so the last step is judged against the others."""
    steps = np.diff(times[-100:])
    if len(steps) < 2:
        return False
    errors = np.abs(steps - np.maximum(np.rint(steps / length), 1) * length)
    usual = np.quantile(errors[:-1], 0.9)
    return bool(errors[-1] > min(3 * usual, length / 4) + _SECOND)

"""Closes that were filled in by a straight line. Each holds part of a later close.

Such a close repeats the move before it. On a grid of ticks that also happens by chance, but then a
move is undone exactly about as often as it is repeated. So those reversals measure the chance.
"""

import numpy as np

STRETCH = 500
"""The bars over which repeats are compared with reversals."""
RATIO, MARGIN = 3, 20
"""Repeats are no chance where they are RATIO times the reversals, and MARGIN more."""
CHANCE = 1e-9
"""A run of repeats that is less likely is no chance either."""
_FLOAT32 = 5e-7
_BLOCK = 2**15


def interpolated(close: np.ndarray) -> np.ndarray:
    """The rows whose close lies on the line between its neighbours', and not by chance."""
    unit = _decimal_unit(close)
    blocks = [
        [start + rows for rows in _alike_moves(close[start : start + _BLOCK + 2], unit)]
        for start in range(0, len(close), _BLOCK)
    ]
    repeats, reversals = map(np.concatenate, zip(*blocks, strict=True))
    if not len(repeats):
        return repeats
    run = np.cumsum(np.diff(repeats, prepend=-1) > 1)
    others = np.maximum(min(STRETCH, len(close)) - _nearby(repeats, repeats), 0)
    chance = np.minimum((_nearby(reversals, repeats) + 1) / (others + 2), 0.5)
    filled = chance ** np.bincount(run)[run] < CHANCE
    # Real momentum repeats large moves far more often than it undoes them, so they are no evidence.
    sample = np.arange(1, len(close), 1 + len(close) // 10_000)
    ordinary = np.quantile(abs(close[sample] / close[sample - 1] - 1), 0.75)
    pro, con = (
        rows[abs(close[rows] / close[rows - 1] - 1) <= ordinary]
        for rows in (repeats[~filled], reversals)
    )
    everywhere = len(pro) > RATIO * len(con) + MARGIN

    def in_excess(rows: np.ndarray) -> np.ndarray:
        return everywhere | (_nearby(pro, rows) > RATIO * _nearby(con, rows) + MARGIN)

    # Where many repeats are chance, taking only them away would leave a pattern of reversal.
    many = _nearby(reversals, reversals) > STRETCH / 100
    return np.union1d(repeats[filled | in_excess(repeats)], reversals[many & in_excess(reversals)])


def _alike_moves(close: np.ndarray, unit: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows after which the last move is repeated, and those after which it is undone."""
    moves, middle = np.diff(close), close[1:-1]
    rounding = 1.01 * unit + _FLOAT32 * middle
    into, out = moves[:-1], moves[1:]
    # The line may be straight in the price or in its logarithm.
    apart = np.minimum(abs(abs(out) - abs(into)), abs(out - into * middle / close[:-2]))
    rows = np.flatnonzero((apart <= rounding) & (abs(into) > 2 * rounding))
    repeated = into[rows] * out[rows] > 0
    return rows[repeated] + 1, rows[~repeated] + 1


def _decimal_unit(close: np.ndarray) -> float:
    """What the closes were rounded to, such as 0.01; 0 if they were not."""
    sample = close[:: 1 + len(close) // 1000]
    for digits in range(13):
        if np.allclose(sample.round(digits), sample, 1e-13, 0):
            return 10.0**-digits
    return 0.0


def _nearby(marked: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How many of the `marked` rows lie in the stretch around each of `rows`."""
    low, high = np.searchsorted(marked, [rows - STRETCH // 2, rows + STRETCH // 2])
    return high - low

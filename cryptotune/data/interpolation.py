"""Closes that were filled in by a straight line. Each holds part of a later close.

Such a close repeats the move before it. On a grid of ticks that also happens by chance, but then a
move is undone exactly about as often as it is repeated. So those reversals measure the chance.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

STRETCH = 500
"""The bars over which repeats are compared with reversals."""
RATIO, MARGIN = 3, 20
"""Repeats are no chance where they are RATIO times the reversals, and MARGIN more."""
CHANCE = 1e-9
"""A run of repeats that is less likely is no chance either."""
_FLOAT32 = 5e-7
_BLOCK = 64 * STRETCH


def interpolated(close: np.ndarray) -> np.ndarray:
    """The rows whose close lies on the line between its neighbours', and not by chance."""
    blocks = [
        [start + rows for rows in _alike_moves(close[start : start + _BLOCK + 2])]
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


def _alike_moves(close: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows after which the last move is repeated, and those after which it is undone."""
    moves, middle = np.diff(close), close[1:-1]
    rounding = 1.01 * _tick_sizes(close)[1:-1] + _FLOAT32 * middle
    into, out = moves[:-1], moves[1:]
    # The line may be straight in the price or in its logarithm.
    apart = np.minimum(abs(abs(out) - abs(into)), abs(out - into * middle / close[:-2]))
    rows = np.flatnonzero((apart <= rounding) & (abs(into) > 2 * rounding))
    repeated = into[rows] * out[rows] > 0
    return rows[repeated] + 1, rows[~repeated] + 1


def _tick_sizes(close: np.ndarray) -> np.ndarray:
    """What each close was rounded to, or 0: the least difference within its stretch, if the
    others are multiples of it. A stretch that is one straight line shows no grid."""
    size = min(STRETCH, len(close))
    starts = np.minimum(np.arange(0, len(close), size), len(close) - size)
    stretches = sliding_window_view(close, size)[starts]
    steps, bends = np.diff(np.sort(stretches)), abs(np.diff(stretches, 2))
    noise = 1e-9 * stretches[:, :1]
    least = np.minimum(*(x.min(1, where=x > noise, initial=np.inf) for x in (steps, bends)))
    ticks = (stretches[:, ::10] - stretches[:, :1]) / least[:, None]
    on_grid = abs(ticks - ticks.round()).mean(axis=1) < 0.1
    bent = np.count_nonzero(bends > noise, axis=1) > size / 50
    return np.repeat(np.where(on_grid & bent, least, 0), size)[: len(close)]


def _nearby(marked: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How many of the `marked` rows lie in the stretch around each of `rows`."""
    low, high = np.searchsorted(marked, [rows - STRETCH // 2, rows + STRETCH // 2])
    return high - low

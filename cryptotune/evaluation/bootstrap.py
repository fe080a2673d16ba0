"""Luck in the data, measured by resampling the test bars in blocks.

Politis and Romano's (1992) circular block bootstrap. Blocks keep volatile stretches, and errors
that overlap, together.
"""

import math

import numpy as np

from cryptotune.evaluation.significance import LEVEL
from cryptotune.imports import hiding

RESAMPLES = 1000
SEED = 0
MIN_BLOCKS = 4


def block_length(bars: int, horizon: int) -> int | None:
    """None where the bars hold too few blocks to resample."""
    length = max(math.isqrt(bars), 4 * horizon)
    return length if bars >= MIN_BLOCKS * length else None


def resampled_means(series: np.ndarray, length: int) -> np.ndarray:
    """The mean of each of `series` (series, bars) in each resample: (series, RESAMPLES).

    The resamples are those that arch draws from SEED, but each block's sum is looked up.
    """
    bars = series.shape[1]
    starts = np.random.default_rng(SEED).integers(bars, size=(RESAMPLES, math.ceil(bars / length)))
    stops = starts + length
    stops[:, -1] -= -bars % length
    totals = (np.r_[0, row, row[:length]].cumsum() for row in series)
    return np.array([(total[stops] - total[starts]).sum(axis=1) for total in totals]) / bars


def ratio_interval(squared: np.ndarray, naive: np.ndarray, horizon: int) -> tuple[float, float]:
    """The 95% percentile interval of the seeds' mean RMSE over no change's.

    `squared` (seeds, bars) and `naive` (bars,) are squared errors.
    """
    length = block_length(len(naive), horizon)
    if length is None:
        return math.nan, math.nan
    rmse = np.sqrt(resampled_means(np.vstack([naive, squared]), length))
    moved = rmse[0] > 0
    ratios = rmse[1:, moved].mean(axis=0) / rmse[0, moved]
    low, high = np.quantile(ratios, [LEVEL / 2, 1 - LEVEL / 2])
    return float(low), float(high)


def confidence_set(losses: np.ndarray, horizon: int) -> np.ndarray:
    """Which rows of `losses` (models, bars) cannot be told from the best, with 95% confidence.

    Hansen, Lunde and Nason (2011), "The model confidence set", with their range statistic.
    """
    # In units of the best loss, and capped, so that neither tiny prices nor a wild model overflow.
    unit = losses.mean(axis=1).min() or losses.mean() or 1.0
    losses = np.minimum(losses, 1e100 * unit) / unit
    # Equal rows, as of no change and ARIMA(0,1,0), have no variance to divide by.
    firsts: dict[bytes, int] = {}
    twins = [firsts.setdefault(row.tobytes(), index) for index, row in enumerate(losses)]
    distinct = np.array(list(firsts.values()))
    length = block_length(losses.shape[1], horizon)
    if length is None or len(distinct) < 2:
        return np.ones(len(losses), bool)
    kept = (_of_two if len(distinct) == 2 else _of_many)(losses[distinct], length)
    return np.isin(twins, distinct[kept])


def _of_two(losses: np.ndarray, length: int) -> list[int]:
    """What arch would say, without the time that it takes to load."""
    difference = losses[:1] - losses[1:]
    observed = difference.mean()
    p_value = np.mean(abs(resampled_means(difference, length) - observed) > abs(observed))
    return [0, 1] if p_value > LEVEL else [int(observed > 0)]


def _of_many(losses: np.ndarray, length: int) -> list[int]:
    with hiding("matplotlib"):
        from arch.bootstrap import MCS

    procedure = MCS(losses.T, LEVEL, RESAMPLES, length, bootstrap="circular", seed=SEED)
    procedure.compute()
    return list(map(int, procedure.included))  # type: ignore[arg-type]

"""The test behind the verdict."""

import math

import numpy as np
from scipy import special

LEVEL = 0.05


def clark_west(actual: np.ndarray, predicted: np.ndarray, horizon: int = 1) -> float:
    """The one-sided p-value that forecasts of a return do better than forecasting zero.

    Clark and West (2007), "Approximately normal tests for equal predictive accuracy in nested
    models". Against a zero forecast their adjusted loss difference is 2·actual·predicted. `actual`
    is (bars,) and `predicted` is (bars,) or (seeds, bars); the difference is averaged over seeds.
    """
    return diebold_mariano(2 * actual * np.atleast_2d(predicted).mean(axis=0), horizon)


def diebold_mariano(gains: np.ndarray, horizon: int = 1) -> float:
    """The one-sided p-value that a difference of losses, (bars,), is above zero on average.

    Diebold and Mariano (1995), "Comparing predictive accuracy".
    """
    bars = len(gains)
    if bars < 2 * horizon:
        return 1.0
    # Harvey, Leybourne and Newbold's (1997) correction for a short sample.
    effective = bars + 1 - 2 * horizon + horizon * (horizon - 1) / bars
    variance = long_run_variance(gains, horizon) / effective
    if not variance > 0:
        return 1.0
    # Overlapping errors are worth only as many as would fit end to end.
    return float(special.stdtr(bars / horizon - 1, -gains.mean() / math.sqrt(variance)))


def long_run_variance(series: np.ndarray, horizon: int = 1) -> float:
    """Newey and West's (1987) estimate, with more lags where the errors overlap."""
    x = series - series.mean()
    lags = math.floor(4 * (len(x) / 100) ** (2 / 9)) + 2 * (horizon - 1)
    covariances = sum(
        (1 - k / (lags + 1)) * (x[k:] @ x[:-k]) for k in range(1, min(lags + 1, len(x)))
    )
    return float((x @ x + 2 * covariances) / len(x))


def hodrick(weights: np.ndarray, returns: np.ndarray, steps: np.ndarray) -> float:
    """The one-sided p-value that Σ weights·returns is above zero, where the `returns` overlap.

    Hodrick's (1992) errors. Each of the `returns` (bars,) is a sum of one-bar `steps`
    (bars + horizon − 1,). Regrouped by step, the sum's terms do not overlap at all.
    """
    horizon = len(steps) - len(returns) + 1
    spread = np.linalg.norm(np.convolve(weights, np.ones(horizon)) * steps)
    return float(special.ndtr(-(weights @ returns) / spread)) if spread > 0 else 1.0


def holm(p_values: np.ndarray, family: int) -> np.ndarray:
    """Holm's (1979) adjusted p-values. Members of the `family` that are not given count as 1."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate((family - np.arange(len(order))) * p_values[order])
    return np.minimum(adjusted, 1)

"""The test behind the verdict."""

import math

import numpy as np
from scipy import special


def clark_west(actual: np.ndarray, predicted: np.ndarray, horizon: int = 1) -> float:
    """The one-sided p-value that forecasts of a return do better than forecasting zero.

    Clark and West (2007), "Approximately normal tests for equal predictive accuracy in nested
    models". Against a zero forecast their adjusted loss difference is 2·actual·predicted. `actual`
    is (bars,) and `predicted` is (seeds, bars); the difference is averaged over the seeds.
    """
    gains = 2 * actual * predicted.mean(axis=0)
    lags = math.floor(4 * (len(gains) / 100) ** (2 / 9)) + 2 * (horizon - 1)
    variance = long_run_variance(gains, lags)
    if not variance > 0:
        return 1.0
    return float(special.ndtr(-gains.mean() / math.sqrt(variance / len(gains))))


def long_run_variance(series: np.ndarray, lags: int) -> float:
    """Newey and West's (1987) estimate, with Bartlett weights."""
    x = series - series.mean()
    covariances = sum(
        (1 - k / (lags + 1)) * (x[k:] @ x[:-k]) for k in range(1, min(lags + 1, len(x)))
    )
    return float((x @ x + 2 * covariances) / len(x))


def holm(p_values: np.ndarray, family: int) -> np.ndarray:
    """Holm's (1979) adjusted p-values. Members of the `family` that are not given count as 1."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate((family - np.arange(len(order))) * p_values[order])
    return np.minimum(adjusted, 1)

"""The 90% interval around a forecast: conformal, on the network's latest errors.

An error is |log(actual ÷ predicted)| in volatilities. Unlike an error in price, it keeps its size
as the price and its volatility move.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cryptotune.data.bars import micros
from cryptotune.data.samples import Samples

COVERAGE = 0.9
RECENT_ERRORS = 99
HALT_BARS = 10
"""So many unchanged closes are a halt. Its errors say nothing of the next move."""


def errors(samples: Samples, origins: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    """For each forecast outside a halt: its `error`, when it was `made`, and when that is `known`.

    Times are those of bars, in microseconds.
    """
    close, times = samples.close, micros(samples.timestamps)
    sizes = np.abs(np.log(samples.actual(origins) / _positive(predicted, close[origins])))
    table = {
        "error": sizes / samples.volatility[origins],
        "made": times[origins],
        "known": times[origins + samples.dataset.horizon],
    }
    changes = np.cumsum(np.diff(close, prepend=0) != 0)
    halted = (origins >= HALT_BARS) & (changes[origins] == changes[origins - HALT_BARS])
    return pd.DataFrame(table)[~halted]


def remembered(horizon: int) -> int:
    """How many of the latest errors count. Those that overlap are worth fewer."""
    return (RECENT_ERRORS + 1) * math.ceil(horizon / 4) - 1


@dataclass(frozen=True)
class History:
    errors: pd.DataFrame
    """In the order of time."""
    horizon: int

    def reach(self, made: Any) -> Any:
        """The half-width in volatilities of an interval made at those times, from earlier errors.

        Until RECENT_ERRORS are known, the first so many serve.
        """
        most = min(remembered(self.horizon), len(self.errors))
        rank = min(math.ceil(COVERAGE * (most + 1)), most)
        windows = self.errors["error"].rolling(most, min_periods=1)
        quantiles = windows.quantile((rank - 1) / max(most - 1, 1), "nearest").to_numpy()
        known = self.errors["known"].searchsorted(made, side="right")
        return quantiles[np.maximum(known, min(RECENT_ERRORS, most)) - 1]

    def coverage(self, scored: pd.DataFrame) -> float:
        """The share of the `scored` errors that lay in the interval given at the time."""
        return float((scored["error"] <= self.reach(scored["made"])).mean())


def interval(predicted: float, close: float, half_width: float) -> tuple[float, float]:
    """`half_width` is a log return."""
    centre, factor = _positive(predicted, close), np.exp(half_width)
    return float(centre / factor), float(centre * factor)


def _positive(predicted: Any, last_close: Any) -> Any:
    """A network that learns the price can forecast one below zero."""
    return np.maximum(predicted, 1e-3 * last_close)

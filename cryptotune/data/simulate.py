"""Simulated coins, whose truth is known. Only their names may start with `sim-`."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from cryptotune.data.bars import SIMULATED, Bars
from cryptotune.errors import InputError, unknown

PREFIX = "sim-"
BARS = 10_080

# The expected next return, given the earlier ones in units of the noise.
PATTERNS: dict[str, Callable[[list[float]], float]] = {
    "sim-walk": lambda past: 0.0,
    "sim-pattern": lambda past: 0.3 * past[-1],
    "sim-nonlinear": lambda past: min(abs(past[-6]), 2.0) - 0.9,
}


def simulate(coin: str, bars: int = BARS, seed: int = 0) -> Bars:
    """Minute bars: a random walk, one with momentum, or one that follows an old move's size."""
    if coin not in PATTERNS:
        raise InputError(unknown("simulated coin", coin, PATTERNS))
    rng = np.random.default_rng([seed, list(PATTERNS).index(coin)])
    returns = [0.0] * 6
    for noise in rng.standard_normal(bars):
        returns.append(PATTERNS[coin](returns) + noise)
    path = 100 * np.exp(1e-3 * np.cumsum(returns[5:]))
    opened, close = path[:-1], path[1:]
    reach = np.exp(3e-4 * np.abs(rng.standard_normal((2, bars))))
    frame = pd.DataFrame(
        {
            "timestamp": pd.date_range("2000-01-01", periods=bars, freq="min", tz="UTC", unit="us"),
            "open": opened,
            "high": np.maximum(opened, close) * reach[0],
            "low": np.minimum(opened, close) / reach[1],
            "close": close,
            "volume": rng.lognormal(3, 1, bars),
        }
    )
    return Bars(frame, "1m", SIMULATED)

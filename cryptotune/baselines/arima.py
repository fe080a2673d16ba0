"""ARIMA(p, 1, q) on the log close, without drift."""

import warnings

import numpy as np
from scipy import signal
from statsmodels.tsa.arima.model import ARIMA

from cryptotune.baselines import Forecast
from cryptotune.data.samples import Samples

ORDERS = ((0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (0, 2))
MAX_FITTED = 10_000
"""Two coefficients need no more returns than this, and the likelihood's cost grows with them."""


def forecast(samples: Samples, seed: int) -> Forecast:
    dataset, returns = samples.dataset, samples.steps
    training = returns[1 : samples.train[-1] + dataset.horizon + 1][-MAX_FITTED:]
    ar, ma = best_coefficients(training)
    prices = samples.close * np.exp(expected_returns(returns, ar, ma, dataset.horizon))
    note = (
        f"ARIMA({len(ar)},1,{len(ma)}) on the log close, chosen by AIC and fitted on the last "
        f"{len(training):,} training bars; each forecast sees the closes up to its own start"
    )
    return Forecast(prices[samples.validation], prices[samples.test], note)


def best_coefficients(returns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The AR and MA coefficients of the order with the lowest AIC."""
    best, lowest = (np.zeros(0), np.zeros(0)), np.inf
    if not returns.any():
        return best
    scaled = returns / np.sqrt(np.mean(returns**2))
    for p, q in ORDERS:
        model = ARIMA(scaled, order=(p, 0, q), trend="n", concentrate_scale=bool(p + q))
        # An order that fits badly warns or fails, and then loses.
        with warnings.catch_warnings(action="ignore"):
            try:
                fitted = model.fit(low_memory=True, cov_type="none")
            except np.linalg.LinAlgError:
                continue
        if (aic := 2 * (p + q) - 2 * fitted.llf) < lowest:
            best, lowest = (fitted.params[:p], fitted.params[p : p + q]), aic
    return best


def expected_returns(
    returns: np.ndarray, ar: np.ndarray, ma: np.ndarray, horizon: int
) -> np.ndarray:
    """At each bar, the sum of the next `horizon` returns that the model expects.

    With the impulse response ψ, the return k bars on is expected at Σⱼ ψ[k+j]·shock[t−j].
    That is one linear filter, where a Kalman filter would keep a dozen arrays for every bar.
    """
    denominator, numerator = np.r_[1, -ar], np.r_[1, ma]
    order = max(len(ar), len(ma), 1)
    psi = signal.lfilter(numerator, denominator, signal.unit_impulse(horizon + order))
    weights = [psi[j + 1 : j + 1 + horizon].sum() for j in range(order)]
    return signal.lfilter(np.convolve(weights, denominator)[:order], numerator, returns)

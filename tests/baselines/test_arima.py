import numpy as np
import pytest
from statsmodels.tsa.arima.model import ARIMA
from statsmodels.tsa.arima_process import arma_generate_sample

from cryptotune.baselines.arima import best_coefficients, expected_returns


@pytest.mark.parametrize("horizon", [1, 2, 7])
@pytest.mark.parametrize(
    ("ar", "ma"),
    [([], []), ([0.4], []), ([], [-0.5]), ([0.6], [-0.3]), ([0.3, -0.2], []), ([], [0.4, 0.2])],
)
def test_the_filter_gives_statsmodels_forecasts(ar, ma, horizon):
    returns = np.random.default_rng(0).standard_normal(200)
    ours = expected_returns(returns, np.array(ar), np.array(ma), horizon)
    for origin in (100, 199):
        model = ARIMA(returns[: origin + 1], order=(len(ar), 0, len(ma)), trend="n")
        theirs = model.filter([*ar, *ma, 1.0]).forecast(horizon).sum()
        assert ours[origin] == pytest.approx(theirs, abs=1e-8)


def test_a_planted_order_is_recovered():
    noise = np.random.default_rng(0).standard_normal
    returns = arma_generate_sample([1, -0.7], [1, 0.4], 2000, scale=1e-6, distrvs=noise)
    ar, ma = best_coefficients(returns)
    assert ar == pytest.approx([0.7], abs=0.05)
    assert ma == pytest.approx([0.4], abs=0.05)


def test_a_price_that_never_moves_is_forecast_not_to():
    assert not expected_returns(np.ones(5), *best_coefficients(np.zeros(100)), 3).any()

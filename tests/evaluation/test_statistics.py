"""Each statistic against a library, a published example or a slow, obvious version."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from arch.bootstrap import MCS, CircularBlockBootstrap
from scipy import stats
from statsmodels.stats.multitest import multipletests

from cryptotune.evaluation import paired
from cryptotune.evaluation.bootstrap import confidence_set, ratio_interval
from cryptotune.evaluation.forecasts import Forecasts
from cryptotune.evaluation.significance import clark_west, hodrick, holm, long_run_variance


def forecasts(closes, predicted, horizon=1):
    closes = np.asarray(closes, float)
    last = closes[:-horizon]
    return Forecasts(closes[horizon:], last, np.ones(len(last)), np.atleast_2d(predicted))


def test_clark_west_is_a_hac_t_test_of_the_papers_adjusted_loss_difference():
    rng = np.random.default_rng(0)
    actual = rng.standard_t(4, 500)
    predicted = 0.03 * actual + rng.normal(0, 0.5, (3, 500))
    adjusted = (actual**2 - ((actual - predicted) ** 2 - predicted**2)).mean(axis=0)
    options = {"maxlags": 5, "use_correction": True}
    fit = sm.OLS(adjusted, np.ones(500)).fit(cov_type="HAC", cov_kwds=options)
    assert clark_west(actual, predicted) == pytest.approx(stats.t.sf(fit.tvalues[0], 499))


def test_the_detrended_test_is_that_of_the_slope_in_a_weighted_regression_with_an_intercept():
    rng = np.random.default_rng(0)
    volatility, guess = rng.uniform(0.005, 0.02, 500), rng.normal(0.01, 0.002, 500)
    returns = 0.004 + 0.3 * guess + volatility * rng.normal(size=500)
    found = Forecasts(np.exp(returns), np.ones(500), volatility, np.exp(guess)[None])
    model = sm.WLS(returns, sm.add_constant(guess), weights=volatility**-2)
    fit = model.fit(cov_type="HAC", cov_kwds={"maxlags": 5, "use_correction": True})
    assert found.p_value(1) < 1e-9
    assert found.p_value(1, detrended=True) == pytest.approx(stats.t.sf(fit.tvalues[1], 499), 0.05)


def test_a_jump_across_a_gap_does_not_hide_an_edge_at_a_longer_horizon():
    rng = np.random.default_rng(0)
    closes = np.exp(rng.normal(0, 1e-3, 1450).cumsum())
    closes[700:] *= 1000
    origins = np.r_[:690, 704:1440]
    last, actual = closes[origins], closes[origins + 10]
    hint = 0.3 * np.log(actual / last) + rng.normal(0, 3e-3, len(origins))
    found = Forecasts(actual, last, np.ones(len(last)), (last * np.exp(hint))[None])
    assert found.p_value(10) < 0.001


def test_a_horizon_widens_the_hac_window():
    series = np.convolve(np.random.default_rng(0).normal(size=506), np.ones(7), "valid")
    fit = sm.OLS(series, np.ones(500)).fit(cov_type="HAC", cov_kwds={"maxlags": 5 + 12})
    assert long_run_variance(series, 7) == pytest.approx(500 * fit.bse[0] ** 2)


def test_hodricks_errors_regroup_the_sum_by_step():
    rng = np.random.default_rng(0)
    steps, weights = rng.normal(size=53), rng.normal(size=50)
    returns = np.array([steps[t : t + 4].sum() for t in range(50)])
    terms = np.array([steps[s] * weights[max(s - 3, 0) : s + 1].sum() for s in range(53)])
    expected = stats.norm.sf(terms.sum() / np.sqrt((terms**2).sum()))
    assert hodrick(weights, returns, steps) == pytest.approx(expected)


@pytest.mark.parametrize(("bars", "horizon"), [(1440, 1), (1440, 5), (1440, 60), (300, 30)])
@pytest.mark.parametrize("belief", ["drift", "reversal", "momentum"])
def test_overlapping_errors_on_a_random_walk_pass_no_more_than_one_time_in_twenty(
    bars, horizon, belief
):
    rng, passed = np.random.default_rng(0), 0
    for _ in range(500):
        closes = np.exp(rng.normal(0, 1e-3, bars + 2 * horizon).cumsum())
        past = closes[horizon:-horizon] / closes[: -2 * horizon]
        change = {"drift": 1.001, "reversal": 1 / past, "momentum": past}[belief]
        found = forecasts(closes[horizon:], closes[horizon:-horizon] * change, horizon)
        passed += found.p_value(horizon) < 0.05
    assert passed <= stats.binom.ppf(0.999, 500, 0.05)


def test_a_real_edge_is_found_through_the_overlap():
    rng = np.random.default_rng(0)
    closes = np.exp(rng.normal(0, 1e-3, 1450).cumsum())
    hint = 0.3 * np.log(closes[10:] / closes[:-10]) + rng.normal(0, 3e-3, 1440)
    assert forecasts(closes, closes[:-10] * np.exp(hint), 10).p_value(10) < 0.001


def test_a_forecast_of_no_change_has_no_evidence_direction_or_fee():
    found = forecasts([1, 2, 3, 2, 1, 2], [1, 2, 3, 2, 1])
    assert found.p_value(1) == 1 and found.rmse_ratio() == 1
    assert np.isnan(found.direction()) and np.isnan(found.break_even_fee(1))


@pytest.mark.parametrize("absent", [0, 3])
def test_holm_agrees_with_statsmodels(absent):
    raw = np.array([0.01, 0.04, 0.03, 0.005, 0.04, 0.6])
    expected = multipletests([*raw, *[1] * absent], method="holm")[1][:6]
    assert holm(raw, 6 + absent) == pytest.approx(expected)


@pytest.mark.parametrize(("horizon", "block"), [(1, 17), (10, 40)])
def test_the_interval_is_archs_percentile_interval(horizon, block):
    squared = np.random.default_rng(0).standard_t(4, (301, 4)) ** 2

    def ratio(sample):
        rmse = np.sqrt(sample.mean(axis=0))
        return np.array([rmse[1:].mean() / rmse[0]])

    expected = CircularBlockBootstrap(block, squared, seed=0).conf_int(ratio, 1000, "percentile")
    found = ratio_interval(squared.T[1:], squared.T[0], horizon)
    assert found == pytest.approx(expected.ravel())


@pytest.mark.parametrize("models", [2, 4])
def test_the_confidence_set_is_archs_in_any_unit(models):
    sizes = set()
    for seed in range(12):
        noise = np.random.default_rng(seed).normal(size=(models, 301))
        losses = noise**2 * np.linspace(1.25, 1, models)[:, None]
        oracle = MCS(losses.T, 0.05, 1000, 17, bootstrap="circular", seed=0)
        oracle.compute()
        assert np.flatnonzero(confidence_set(losses * 1e-22, 1)).tolist() == oracle.included
        sizes.add(len(oracle.included))
    assert len(sizes) > 1


def test_equal_and_wild_models_do_not_upset_the_confidence_set():
    good, bad = np.random.default_rng(0).normal(size=(2, 400)) ** 2 * [[1], [3]]
    losses = np.array([bad, good, bad * 1e250, good, bad])
    assert confidence_set(losses, 1).tolist() == [False, True, False, True, False]


def test_direction_leaves_flat_bars_out():
    # Up, flat, down, up, down. The seeds get three and one of the four moves right.
    found = forecasts([5, 6, 6, 4, 7, 3], [[9, 9, 1, 9, 9], [1, 1, 6, 1, 1]])
    assert found.direction() == 4 / 8


@pytest.mark.parametrize("horizon", [1, 3])
def test_a_trader_who_pays_the_break_even_fee_ends_with_nothing(horizon):
    rng = np.random.default_rng(0)
    closes = np.exp(rng.normal(0, 0.01, 60).cumsum())
    origins = [t for t in range(60 - horizon) if not 20 <= t < 30]  # Ten are lost to a gap.
    calls = rng.choice([-1, 0, 1], (2, len(origins)))
    last, actual = closes[origins], closes[np.add(origins, horizon)]
    found = Forecasts(actual, last, last, last * (1 + calls / 100))
    fee, cash, traded = found.break_even_fee(horizon), 0.0, 0.0
    for seed in calls:
        orders = np.zeros(60)
        for t, call in zip(origins, seed, strict=True):
            orders[t] += call
            orders[t + horizon] -= call
            cash += call * (closes[t + horizon] / closes[t] - 1)
        cash -= fee * abs(orders).sum()
        traded += abs(orders).sum()
    assert found.trades(horizon) == traded / 2
    assert fee and cash == pytest.approx(0, abs=1e-12)


def test_the_t_test_gives_students_result_on_the_sleep_data():
    gained = np.array([1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4])
    assert paired.t_test(gained) == pytest.approx((4.0621, 0.002833), rel=1e-4)


def test_t_tests_pair_only_the_seeds_that_both_models_have():
    values = np.random.default_rng(0).random((8, 3))
    scores = pd.DataFrame(values, columns=["rmse", "mae", "mape"]).assign(
        coin="c", model=[*"aaaabbb", "naive"], seed=[1, 2, 3, 4, 4, 3, 1, 0]
    )
    found, expected = (
        paired.across_seeds(scores),
        stats.ttest_rel(values[[0, 2, 3]], values[[6, 5, 4]]),
    )
    assert found["t"].to_numpy() == pytest.approx(expected.statistic)
    assert found["p_value"].to_numpy() == pytest.approx(expected.pvalue)

"""What the verdict says of forecasts whose worth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from cryptotune.data.features import volatility
from cryptotune.evaluation.summary import summarise
from cryptotune.evaluation.verdict import verdict

BARS = 3000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def judged(returns, **expected):
    """The summary and verdict of models that expect those returns, for the second half."""
    closes = np.exp(np.r_[0, returns].cumsum())
    shared = {"coin": "coin", "fold": 1, "seed": 0, "timestamp": np.arange(BARS)}
    shared |= {"actual": closes[1:], "last_close": closes[:-1]}
    shared["volatility"] = volatility(closes, np.ones(len(closes), bool))[:-1]
    rows = [
        pd.DataFrame(shared).assign(model=model, predicted=closes[:-1] * np.exp(guess))[BARS // 2 :]
        for model, guess in ({"naive": 0} | expected).items()
    ]
    summary = summarise(pd.concat(rows))
    return summary.set_index("model"), verdict(summary[1:])


def with_momentum(noise, share=0.3):
    """Returns, and the best forecast of each."""
    returns = signal.lfilter([1], [1, -share], noise)
    return returns, share * np.r_[0, returns[:-1]]


@pytest.mark.parametrize("drift", [0.002, -0.002])
def test_a_forecast_of_the_trend_has_no_win_and_no_fee(rng, drift):
    returns = rng.normal(drift, 0.01, BARS)
    rows, words = judged(returns, gru=drift, lstm=drift + rng.normal(0, 1e-4, BARS))
    assert (rows["p_value"][1:] < 0.001).all() and (rows["rmse_vs_naive"][1:] < 1).all()
    assert not rows[["beats_naive", "beats_baselines"]].any(axis=None)
    assert words.startswith("nothing beat no change") and "the gain is only the trend" in words
    assert rows["break_even_fee"].isna().all()
    later = returns[BARS // 2 :]
    assert rows.loc["gru", "always_up"] == pytest.approx(np.mean(later > 0))
    assert rows.loc["gru", "buy_and_hold"] == pytest.approx(np.expm1(later).sum())


def test_an_overconfident_forecast_that_only_the_trend_rescues_has_no_win(rng):
    returns, best = with_momentum(rng.normal(0, 0.01, BARS), 0.15)
    rows, words = judged(returns + 0.005, gru=0.005 + 3 * best)
    assert rows.loc["gru", "p_detrended"] < 0.001 and rows.loc["gru", "rmse_vs_naive"] < 1
    assert not rows.loc["gru", "beats_naive"] and "only the trend" in words


def test_a_halt_does_not_make_a_trend_look_well_timed(rng):
    returns, guess = rng.normal(0.002, 0.01, BARS), np.full(BARS, 0.002)
    returns[2000:2600], guess[2001:2601] = 0, 0.0005
    assert not judged(returns, gru=guess)[0]["beats_naive"].any()


@pytest.mark.parametrize("bars", [120, 720])
@pytest.mark.parametrize("bias", [1e-5, -1e-5])
def test_a_halt_does_not_erase_a_win(rng, bars, bias):
    noise = rng.normal(0, 1e-3, BARS)
    returns = with_momentum(noise)[0]
    returns[2000 : 2000 + bars] = 0
    rows, _ = judged(returns, gru=bias + 0.3 * np.r_[0, returns[:-1]])
    assert rows.loc["gru", "p_detrended"] < 0.001 and rows.loc["gru", "beats_naive"]


def test_a_win_that_arima_matches_and_that_fees_erase_says_both(rng):
    returns, best = with_momentum(rng.normal(0, 3e-4, BARS))
    rows, words = judged(returns, gru=best + rng.normal(0, 1e-5, BARS), arima=best)
    assert rows["beats_naive"].tolist() == [False, True, True]
    assert not rows["beats_baselines"].any()
    assert "arima does as well" in words and "Fees erase the gain" in words


def test_a_network_no_better_than_arima_rarely_beats_it(rng):
    wins = 0
    for _ in range(300):
        returns, best = with_momentum(rng.normal(0, 0.01, BARS))
        gru, arima = best + rng.normal(0, 0.002, (2, BARS))
        wins += judged(returns, gru=gru, arima=arima)[0]["beats_baselines"].any()
    assert wins <= stats.binom.ppf(0.99, 300, 0.05)


@pytest.mark.parametrize("share", [0, 0.3])
def test_a_win_over_arima_that_survives_fees_says_so(rng, share):
    returns, best = with_momentum(rng.normal(0, 0.03, BARS))
    rows, words = judged(returns, gru=best, arima=share * best)
    assert rows["beats_baselines"].tolist() == [False, True, False]
    assert words.endswith("gru also beat arima.")

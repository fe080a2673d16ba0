"""A small version of benchmarks/calibration.py, on simulated noise."""

import numpy as np
import pytest
from scipy import signal, stats

from benchmarks.calibration import CASES, calibrate, linear, searched


@pytest.fixture(scope="module")
def noise():
    """Heavy tails, bursts of volatility and flat bars, as minute returns have."""
    rng, bars = np.random.default_rng(0), 100_000
    level = signal.lfilter([1], [1, -0.99], rng.normal(0, 0.07, bars))
    return [(5e-4 * np.exp(level) * rng.standard_t(4, bars)).round(4)]


def wins(noise, case, horizon, runs, forecaster):
    return calibrate(noise, CASES[case], horizon, runs, forecaster)["win"].sum()


@pytest.mark.parametrize("horizon", [1, 7])
@pytest.mark.parametrize("case", ["noise", "drift"])
def test_a_walk_with_or_without_a_trend_wins_at_most_one_time_in_twenty(noise, case, horizon):
    assert wins(noise, case, horizon, 400, linear) <= stats.binom.ppf(0.99, 400, 0.05)


def test_the_drift_is_strong_enough_to_win_if_it_is_left_in(noise):
    assert calibrate(noise, CASES["drift"], 1, 40, linear)["with_trend"].mean() > 0.75


@pytest.mark.parametrize("case", ["pattern", "pattern and drift", "pattern and halt"])
def test_a_planted_pattern_is_found_nine_times_in_ten(noise, case):
    assert wins(noise, case, 1, 100, linear) >= 90


def test_searches_of_noise_rarely_claim_a_win(noise):
    assert wins(noise, "noise", 1, 16, searched) <= stats.binom.ppf(0.99, 16, 0.05)


def test_searches_of_a_planted_pattern_find_it(noise):
    assert wins(noise, "pattern", 1, 8, searched) >= stats.binom.ppf(0.01, 8, 0.9)

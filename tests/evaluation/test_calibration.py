"""A small version of benchmarks/calibration.py, on simulated noise."""

import numpy as np
import pytest
from scipy import signal, stats

from benchmarks.calibration import PLANTED, calibrate


@pytest.fixture(scope="module")
def noise():
    """Heavy tails, bursts of volatility and flat bars, as minute returns have."""
    rng, bars = np.random.default_rng(0), 100_000
    level = signal.lfilter([1], [1, -0.99], rng.normal(0, 0.07, bars))
    return [(5e-4 * np.exp(level) * rng.standard_t(4, bars)).round(4)]


def wins(rows):
    return rows.groupby("run")["beats_naive"].any().sum()


def test_searches_of_noise_rarely_claim_a_win(noise):
    assert wins(calibrate(noise, 0.0, runs=16)) <= stats.binom.ppf(0.99, 16, 0.05)


def test_searches_of_a_planted_pattern_find_it(noise):
    assert wins(calibrate(noise, PLANTED, runs=8)) >= stats.binom.ppf(0.01, 8, 0.9)

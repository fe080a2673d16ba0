import numpy as np
import pytest

from cryptotune.baselines.prophet import forecast
from tests.builders import contest_of, frame_of

pytest.importorskip("prophet")


@pytest.mark.parametrize(("protocol", "saw"), [("holdout", "last close"), ("paper", "at once")])
def test_it_finds_a_daily_season_and_says_what_it_saw(protocol, saw):
    noise = np.random.default_rng(0).normal(0, 0.02, 600)
    closes = 100 + 3 * np.sin(np.arange(600) * 2 * np.pi / 24) + noise
    _, samples = contest_of(frame_of(closes, freq="h"), protocol=protocol)
    found, test = forecast(samples, 0), samples.test
    assert samples.rmse(test, found.test) < 0.2 * samples.rmse(test, samples.close[test])
    assert saw in found.note

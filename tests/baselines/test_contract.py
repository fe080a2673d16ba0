"""What every baseline promises."""

import subprocess
import sys

import numpy as np
import pytest

from cryptotune import baselines
from cryptotune.errors import InputError
from cryptotune.proposers.contest import Contest
from cryptotune.study.settings import BASELINES
from tests.builders import contest_of, simulated

SETTINGS = {
    "default": {},
    "far-and-filled": {"horizon": 5, "gaps": "fill", "features": ["close", "volume"]},
    "price-and-joined": {"target": "price", "gaps": "join"},
    "paper": {"protocol": "paper", "target": "price", "horizon": 2},
}
FRAME = simulated(500).drop([100, 101, 390, 460]).reset_index(drop=True)
PRICES = ["open", "high", "low", "close"]


def fitted(name, frame=FRAME, **settings):
    contest, samples = contest_of(frame, **settings)
    trial = Contest(contest.study, contest.dataset, name, contest.engine).baseline_trial()
    return baselines.fit(trial, samples), samples


@pytest.fixture(params=BASELINES)
def name(request):
    if request.param in baselines.EXTRAS:
        pytest.importorskip(request.param)
    return request.param


@pytest.mark.parametrize("case", SETTINGS)
def test_it_forecasts_the_networks_bars_and_later_bars_change_no_earlier_forecast(name, case):
    record, samples = fitted(name, **SETTINGS[case])
    assert record.status == "ok" and record.note
    assert record.predicted == pytest.approx(samples.actual(samples.test), rel=0.1)
    assert record.val_predicted == pytest.approx(samples.actual(samples.validation), rel=0.1)

    # Under the paper protocol the scaler sees every bar, so the new ones keep the old range.
    first, changed = 450 if case == "paper" else 400, FRAME.copy()
    columns = [*PRICES, "volume"]
    changed.loc[first:, columns] = FRAME.loc[first:, columns].to_numpy()[::-1]
    other, _ = fitted(name, changed, **SETTINGS[case])
    origins = np.r_[samples.validation, samples.test]
    earlier = origins < samples.row(FRAME["timestamp"][first])
    before, after = (np.r_[r.val_predicted, r.predicted] for r in (record, other))
    assert 10 < earlier.sum() < len(earlier)
    np.testing.assert_array_equal(before[earlier], after[earlier])


@pytest.mark.parametrize("case", ["default", "paper"])
def test_the_unit_of_the_price_changes_no_forecast(name, case):
    record, _ = fitted(name, **SETTINGS[case])
    tiny, _ = fitted(name, FRAME.assign(**FRAME[PRICES] * 1e-10), **SETTINGS[case])
    np.testing.assert_allclose(np.array(tiny.predicted) * 1e10, record.predicted, rtol=1e-6)


@pytest.mark.parametrize("name", ["arima", "xgboost"], indirect=True)
def test_those_that_read_recent_bars_find_momentum(name):
    record, samples = fitted(name, simulated(7000), **{"space.lookback": 1})
    # The true model leaves √(1 − 0.3²) = 0.954 of no change's error.
    assert 0.93 < record.val_rmse / samples.naive_val_rmse < 0.99


def test_they_print_nothing():
    for extra in baselines.EXTRAS:
        pytest.importorskip(extra)
    code = "from tests.baselines.test_contract import *\nfor name in BASELINES: fitted(name)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_missing_extra_is_refused_with_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "prophet", None)
    baselines.require(["naive", "arima"])
    with pytest.raises(InputError, match=r'need prophet.*pip install "\.\[baselines\]"'):
        baselines.require(["naive", "prophet"])

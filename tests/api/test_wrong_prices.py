"""Faulty bars through import, the plan, `predict`, `evaluate` and `refit`."""

import json

import numpy as np
import pandas as pd
import pytest

import cryptotune
from cryptotune import DataWarning, InputError
from cryptotune.cli import main
from tests.api.conftest import CELL
from tests.builders import TINY, finished_run, plan_of, simulated

STUDY = {"models": [{"tiny": TINY}], "baselines": [], "space": CELL, "epochs": 3, "seeds": 1}
PRICES = ["open", "high", "low", "close"]
pytestmark = pytest.mark.usefixtures("without_ray")


@pytest.fixture(autouse=True)
def no_charts(monkeypatch):
    monkeypatch.setattr("cryptotune.report.report_files", lambda *_: {})


@pytest.fixture
def search(tmp_path):
    def run(frame=None, **options):
        coins = {} if frame is None else {"coins": "coin"}
        return cryptotune.search(STUDY, data=frame, store=tmp_path, notify=str, **coins | options)

    return run


def scaled(frame, rows, factor, columns=PRICES):
    frame = frame.copy()
    frame.loc[rows, columns] *= factor
    return frame


def largest_move(run):
    samples = run.folder.samples(run.plan.coins["coin"].datasets[0])
    origins = np.r_[samples.train, samples.validation, samples.test]
    window = samples.values[origins[:, None] - np.arange(4)]
    return max(abs(samples.log_returns(origins)).max(), abs(window).max())


def test_clean_bars_keep_their_name_and_keys(search, bars):
    holed = bars.drop(index=[300, *range(500, 600)]).reset_index(drop=True)
    run, unscreened = search(holed), plan_of(holed, **STUDY)
    assert (run.name, run.plan.data["coin"].datasets) == (
        unscreened.default_name,
        unscreened.data["coin"].datasets,
    )


def test_bad_ticks_are_stored_and_named_but_give_the_result_of_missing_bars(search, bars, tmp_path):
    spiked = scaled(bars, [200, 1200], 100, "close")
    with pytest.warns(DataWarning, match="2 bad ticks.* at 2000-01-01T03:20:00Z"):
        assert cryptotune.import_bars(spiked, "coin", store=tmp_path).added == 1300
    run = search()
    assert any(note.startswith("coin: 2 bad ticks") for note in run.notes)
    assert run.name == search(bars.drop(index=[200, 1200])).name
    assert largest_move(search(outliers="keep")) > 4


def test_a_stored_run_keeps_the_samples_that_it_learned_from(search, bars, tmp_path):
    spiked = scaled(bars, [200], 100, "close")
    before = finished_run(tmp_path / "runs/old", spiked, **STUDY).records()
    run = search(spiked, name="old")
    assert run.records == before and largest_move(run) > 4
    assert "learned from bad ticks" in run.verdicts["coin"]


@pytest.mark.parametrize("gaps", ["auto", "join", "fill"])
def test_no_sample_spans_a_redenomination(search, bars, gaps):
    run = search(scaled(bars, slice(400, None), 1e-3), gaps=gaps, baselines=["arima"])
    assert largest_move(run) < 0.01
    assert run.summary["rmse_vs_naive"].iloc[-1] < 0.99  # ARIMA still finds the momentum


def test_a_redenomination_is_refused_by_date_where_prices_are_learned(search, bars):
    with pytest.raises(InputError, match=r"at 2000-01-01T06:40:00Z.*target: return"):
        search(scaled(bars, slice(400, None), 1e-3), target="price")


def test_a_bad_last_tick_does_not_reach_the_forecast(run, bars):
    with pytest.warns(DataWarning, match="1 bad tick"):
        forecast = run.predict(scaled(bars, [1299], 100, "close"))
    pd.testing.assert_frame_equal(forecast, run.predict(bars[:1299]))


def test_evaluate_and_refit_leave_bad_ticks_out(run, bars):
    spiked, holed = scaled(bars, [1000], 100, "close"), bars.drop(index=1000)
    scored = [run.evaluate(frame, notify=str).summary for frame in (spiked, holed)]
    pd.testing.assert_frame_equal(*scored)
    refit = run.refit(spiked, notify=str)
    assert refit.name == run.refit(holed).name
    assert any("1 bad tick" in note for note in refit.notes)


def test_another_coins_file_is_not_appended_unless_forced(tmp_path, bars):
    cryptotune.import_bars(bars[:900], "coin", store=tmp_path)
    other = scaled(bars[900:], slice(None), 0.03)
    with pytest.raises(InputError, match=r"another coin.*at 2000-01-01T15:00:00Z.*--force"):
        cryptotune.import_bars(other, "coin", store=tmp_path)
    assert cryptotune.stored_bars(store=tmp_path)[0].rows == 900
    assert cryptotune.import_bars(other, "coin", store=tmp_path, force=True).added == 400

    bars[:900].to_csv(tmp_path / "a.csv")
    other.to_csv(tmp_path / "b.csv")
    with pytest.raises(InputError, match="different coins"):
        cryptotune.import_bars(sorted(tmp_path.glob("*.csv")), "both", store=tmp_path)


@pytest.mark.parametrize("command", ["predict", "evaluate", "refit"])
@pytest.mark.parametrize("how", ["overlapping", "following", "stored"])
def test_another_coins_bars_are_refused_unless_forced(run, store, bars, command, how):
    other = scaled(bars, slice(0 if how == "overlapping" else 900, None), 0.03)
    if how == "stored":
        cryptotune.import_bars(other, "coin", store=store, notify=str)
    data = {"overlapping": other, "following": other[900:], "stored": None}[how]
    with pytest.raises(InputError, match=r"same coin.*--force"):
        getattr(run, command)(data)
    assert getattr(run, command)(data, force=True, notify=str) is not None


def test_an_input_from_the_future_is_refused_unless_allowed(search, tmp_path, bars):
    early = bars.assign(timestamp=bars["timestamp"] - pd.Timedelta("1min"))
    cryptotune.import_bars(early, "btc", store=tmp_path)
    features = ["close", "btc.close"]
    with pytest.raises(InputError, match=r"btc's times are 1 bar early.*lookahead=allow"):
        search(bars, features=features)
    run = search(bars, features=features, lookahead="allow")
    assert any("That was allowed" in note for note in run.notes)


def test_evaluate_refuses_an_input_that_has_begun_to_lead(store, bars, other_bars):
    later = bars[901:].assign(timestamp=bars["timestamp"] - pd.Timedelta("1min"))
    later[PRICES] *= other_bars["close"][899] / bars["close"][900]
    cryptotune.import_bars(pd.concat([other_bars[:900], later]), "btc", store=store)
    with pytest.raises(InputError, match="btc's times are 1 bar early"):
        cryptotune.open_run("wide", store).evaluate(bars, notify=str)


def test_bars_before_the_runs_start_do_not_stop_a_forecast(search, tmp_path, bars, other_bars):
    cryptotune.import_bars(bars, "coin", store=tmp_path)
    cryptotune.import_bars(other_bars[500:], "btc", store=tmp_path)
    run = search(coins="coin", features=["close", "btc.close"], start="2000-01-01T08:20")
    assert run.predict()["last_bar"].item() == bars["timestamp"][1299]


def test_a_seam_too_small_for_a_break_is_refused_inside_a_whole_series(run, bars):
    with pytest.raises(InputError, match="Between the run's bars"):
        run.evaluate(scaled(bars, slice(900, None), 0.8))


def test_a_long_hole_among_joined_gaps_is_not_joined(search):
    whole = simulated(9000)
    sparse = whole[(whole.index % 4 > 0) & ~whole.index.isin(range(1000, 5320))]
    run = search(scaled(sparse, slice(5000, None), 1.1))
    assert run.plan.coins["coin"].datasets[0].gaps == "join"
    assert largest_move(run) < 0.01
    assert run.predict(sparse[:700])["last_bar"].item() == sparse["timestamp"].iloc[699]
    with pytest.raises(InputError, match="misses 4,32"):
        run.predict(sparse[:752])


@pytest.mark.parametrize(("horizon", "day"), [(1, "2024-07-15"), (6, "2024-07-22")])
def test_weekday_bars_forecast_a_weekday(search, bars, horizon, day):
    days = bars.assign(timestamp=pd.bdate_range(end="2024-07-12", periods=1300, tz="UTC"))
    forecast = search(days, horizon=horizon).predict(days)
    assert forecast["timestamp"].item() == pd.Timestamp(day, tz="UTC")


def test_a_horizon_counts_only_open_bars_where_gaps_are_skipped(search):
    hours = pd.date_range(end="2024-07-12 22:00", periods=2000, freq="h", tz="UTC")
    hours = hours[hours.day_of_week < 5]
    frame = simulated(len(hours)).assign(timestamp=hours)
    forecast = search(frame, horizon=3).predict(frame)
    assert forecast["timestamp"].item() == pd.Timestamp("2024-07-15 01:00Z")


def test_every_unusable_coin_is_named_at_once(search, tmp_path, bars):
    frames = {"good": bars, "short": bars[:50], "still": bars.assign(volume=0.0)}
    for coin, frame in frames.items():
        cryptotune.import_bars(frame, coin, store=tmp_path)
    with pytest.raises(InputError, match="3 coins cannot be used") as refusal:
        search(coins=[*frames, "sim-none"], features=["close", "volume"])
    for cause in ("short has 50 bars", "volume of still is constant", "Unknown simulated coin"):
        assert cause in str(refusal.value)


def test_predict_forecasts_the_other_coins_and_exits_with_1(search, tmp_path, bars, capfd):
    for coin in "abc":
        cryptotune.import_bars(bars[:900], coin, store=tmp_path)
    search()
    cryptotune.import_bars(bars[950:952], "b", store=tmp_path)
    with pytest.raises(SystemExit) as ended:
        main(["predict", "latest", "--json", "--store", str(tmp_path)])
    printed = capfd.readouterr()
    assert ended.value.code == 1
    assert [row["coin"] for row in json.loads(printed.out)] == ["a", "c"]
    assert "b has no forecast" in printed.err and "misses 50 bars" in printed.err

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import cryptotune
from cryptotune import CryptotuneError, InputError
from cryptotune.api.export import export_folder
from cryptotune.cli import main
from tests.builders import finished_run, frame_of


def saved_predictions(run):
    """Those of the last fold's rerun with the best validation score."""
    reruns = run.trials.query("stage == 'rerun' and model == 'tiny' and fold == fold.max()")
    saved = reruns.nsmallest(1, "val_rmse")[["model", "fold", "seed"]]
    return run.predictions.merge(saved).set_index("timestamp")


@pytest.mark.parametrize(("name", "horizon"), [("plain", 1), ("wide", 3), ("paper", 1)])
def test_bars_cut_inside_the_test_part_give_the_stored_prediction(store, bars, name, horizon):
    run = cryptotune.open_run(name, store)
    stored = saved_predictions(run)
    for rows in (850, 871):
        row = run.predict(bars[400:rows], notify=lambda message: None).iloc[0]
        assert row["timestamp"] == bars["timestamp"][rows - 1 + horizon]
        assert row["predicted"] == stored["predicted"][row["timestamp"]]
        assert row["last_close"] == bars["close"][rows - 1]


def test_a_users_process_keeps_its_xla_flags_and_differs_only_in_rounding(store, bars, tmp_path):
    code = """if True:
        import os, sys, cryptotune
        run = cryptotune.open_run("wide", sys.argv[1])
        print(run.predict(sys.argv[2])["predicted"].item(), os.environ.get("XLA_FLAGS"))"""
    bars[:850].to_parquet(cut := tmp_path / "cut.parquet")
    plain = {name: value for name, value in os.environ.items() if name != "XLA_FLAGS"}
    printed = subprocess.check_output([sys.executable, "-c", code, store, cut], env=plain)
    predicted, flags = printed.decode().split()
    stored = saved_predictions(cryptotune.open_run("wide", store))["predicted"]
    assert float(predicted) == pytest.approx(stored[bars["timestamp"][852]], rel=1e-8)
    assert flags == "None"


def test_a_forecast_leaves_the_users_seed_and_tensorflow_as_they_were(store):
    code = """if True:
        import sys, cryptotune, keras, tensorflow as tf

        def seen(meanwhile):
            keras.utils.set_random_seed(1)
            meanwhile()
            weight = keras.Sequential([keras.Input([1]), keras.layers.Dense(1)]).get_weights()[0]
            tf32 = tf.config.experimental.tensor_float_32_execution_enabled()
            print(weight.item(), tf32, tf.get_logger().level)

        seen(lambda: None)
        seen(cryptotune.open_run("plain", sys.argv[1]).predict)"""
    before, after = subprocess.check_output([sys.executable, "-c", code, store]).splitlines()
    assert after == before


@pytest.mark.parametrize(
    ("name", "factor", "warns"), [("paper", 1, 0), ("paper", 9, 1), ("plain", 9, 0)]
)
def test_a_network_of_price_levels_warns_of_a_close_far_outside_them(
    store, bars, name, factor, warns
):
    moved, said = bars[:850].copy(), []
    moved.loc[820:, ["open", "high", "low", "close"]] *= factor
    cryptotune.open_run(name, store).predict(moved, notify=said.append)
    assert sum("far outside the prices" in message for message in said) == warns


def test_a_mistyped_xla_flag_is_named(store):
    command = [sys.executable, "-m", "cryptotune", "predict", "plain", "--store", store]
    environment = os.environ | {"XLA_FLAGS": "--xla_mistyped"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "--xla_mistyped" in done.stderr


def test_the_keras_model_and_its_scaling_file_give_the_same_forecast(run, store, bars):
    run.report()
    scaling = json.loads((store / "runs/plain/models/coin/tiny.scaling.json").read_text())
    window = np.diff(np.log(bars["close"]))[-4:] / scaling["scales"][0]
    output = float(run.model()(window.reshape(1, 4, 1))[0, 0])
    expected = bars["close"].iloc[-1] * np.exp(output * scaling["target_scale"])
    assert run.predict(bars)["predicted"].item() == pytest.approx(expected, rel=1e-8)


def scaled_errors(rows):
    return np.abs(np.log(rows["actual"] / rows["predicted"])) / rows["volatility"]


def test_the_interval_holds_90_of_the_99_errors_before_it(run, bars):
    later = run.evaluate(bars).predictions.query("model == 'tiny'").set_index("timestamp")
    rows = pd.concat([saved_predictions(run), later])
    for cut in (880, 950, 1200):  # inside the test part, just after it, and long after
        row = run.predict(bars[:cut]).iloc[0]
        reach = np.sort(scaled_errors(rows[: row["last_bar"]])[-99:])[89]
        width = reach * rows["volatility"][row["timestamp"]]
        assert np.log(np.array([row["low"], row["high"]]) / row["predicted"]) == pytest.approx(
            [-width, width]
        )


def test_the_coverage_is_that_of_the_intervals_given_at_the_time(run, bars):
    given = pd.concat(run.predict(bars[:cut]) for cut in range(1000, 1040))
    actual = bars["close"][1000:1040].to_numpy()
    held = [run.evaluate(bars[:end]).summary["coverage"][0] * (end - 900) for end in (1000, 1040)]
    inside = (given["low"] <= actual) & (actual <= given["high"])
    assert inside.sum() == pytest.approx(held[1] - held[0])


def test_the_interval_follows_the_volatility_and_goes_on_holding(run, bars):
    wild = bars[["timestamp", "close"]].copy()
    wild.loc[900:, "close"] *= (wild["close"][900:] / wild["close"][899]) ** 2
    calm, stormy = (run.predict(frame).iloc[0] for frame in (bars, wild))
    widths = [np.log(row["high"] / row["low"]) for row in (calm, stormy)]
    assert widths[1] == pytest.approx(3 * widths[0], rel=0.05)
    assert run.evaluate(wild).summary["coverage"][0] == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("halt", [slice(2200, 2920), slice(3100, 3500)], ids=["validation", "end"])
def test_a_halt_leaves_the_interval_of_a_usual_size(tmp_path, halt):
    returns = np.random.default_rng(0).normal(0, 1e-3, 3500)
    returns[halt] = 0
    frame = frame_of(100 * np.exp(returns.cumsum()))
    cell = {"optimizer": "adam", "activation": "tanh", "batch_size": 64}
    finished_run(tmp_path / "run", frame, split=[4, 2, 1], space=cell, epochs=2, seeds=1)
    row = cryptotune.open_run(tmp_path / "run").predict(frame).iloc[0]
    assert 0.4e-3 < np.log(row["high"] / row["predicted"]) < 3e-3


def test_it_takes_the_stores_newest_bars_and_waits_for_other_coins(store, bars, other_bars):
    cryptotune.import_bars(bars, "coin", store=store)
    cryptotune.import_bars(other_bars[:1200], "btc", store=store)
    assert cryptotune.open_run("plain", store).predict()["last_bar"][0] == bars["timestamp"][1299]
    with pytest.warns(UserWarning, match="need btc"):
        forecast = cryptotune.open_run("wide", store).predict()
    assert forecast["last_bar"][0] == bars["timestamp"][1199]


def test_a_runs_own_folder_is_enough(store, bars, tmp_path):
    run = cryptotune.open_run((store / "runs/plain").rename(tmp_path / "sent"), tmp_path / "empty")
    with pytest.warns(UserWarning, match="Using the run's own"):
        assert run.predict()["last_close"].item() == bars["close"][899]


def test_a_short_gap_in_the_window_is_bridged_aloud_and_a_long_one_refused(run, bars):
    with pytest.warns(UserWarning, match="misses 1 bar"):
        assert run.predict(bars.drop(index=1298))["last_bar"][0] == bars["timestamp"][1299]
    with pytest.raises(InputError, match="misses 49 bars"):
        run.predict(bars.drop(index=range(1250, 1299)))


def test_unusable_bars_and_names_are_refused_by_name(run, store, bars, other_bars):
    wide = cryptotune.open_run("wide", store)
    for call, cause in [
        (lambda: run.predict(bars[::5]), "5m bars, and the run learned from 1m"),
        (lambda: run.predict(bars[:4]), "needs the last 5 bars"),
        (lambda: run.predict(bars, coin="eth"), "Unknown coin"),
        (lambda: run.predict(bars, model="naive"), "baseline has no saved model"),
        (lambda: wide.predict(bars[["timestamp", "close"]][:880], notify=print), "coin's volume"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()


def test_a_damaged_model_is_named_and_never_loaded(run, store, bars):
    for file in store.glob("runs/plain/trials/*.keras"):
        file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(CryptotuneError, match="missing or damaged"):
        run.predict(bars)


def test_the_command_prints_json_with_every_digit(run, store, bars, tmp_path, capfd):
    bars[:850].to_csv(tmp_path / "cut.csv", index=False)
    arguments = ["predict", "plain", "--data", str(tmp_path / "cut.csv"), "--store", str(store)]
    with pytest.raises(SystemExit):
        main([*arguments, "--json"])
    (row,) = json.loads(capfd.readouterr().out)
    assert (row["coin"], row["model"], row["timestamp"]) == ("coin", "tiny", "2000-01-01T14:10:00Z")
    assert row["predicted"] == saved_predictions(run)["predicted"][pd.Timestamp(row["timestamp"])]
    with pytest.raises(SystemExit):
        main(arguments)
    text = capfd.readouterr().out
    assert all(part in text for part in ("90% interval", "years ago", run.verdicts["coin"]))


def test_a_run_exported_to_s3_gives_the_same_forecast(run, bars, s3_url):
    copy = cryptotune.open_run(export_folder(run.folder, s3_url).url)
    pd.testing.assert_frame_equal(copy.predict(bars), run.predict(bars))

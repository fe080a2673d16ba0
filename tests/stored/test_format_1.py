"""What users stored opens whole in every later release. The stored results are the oracle."""

import json
import sys

import pandas as pd
import pytest

from cryptotune import open_run, search  # noqa: F401 (loads each module that the fixture changes)
from cryptotune.trials import ENGINE_VERSION
from tests.stored.folders import contents, repeat


@pytest.fixture
def later_engine(monkeypatch):
    for name, module in list(sys.modules.items()):
        if name.startswith("cryptotune") and "ENGINE_VERSION" in vars(module):
            monkeypatch.setattr(module, "ENGINE_VERSION", ENGINE_VERSION + 1)


@pytest.fixture(params=["this engine", "a later engine"])
def any_engine(request):
    if request.param == "a later engine":
        request.getfixturevalue("later_engine")


def test_its_bars_and_runs_are_listed(call, any_engine):
    (bars,) = json.loads(call("data", "show", "--json"))
    assert (bars["coin"], bars["interval"], bars["rows"]) == ("coin", "1m", 50)
    for name, done in [("grid", 5), ("optuna", 15)]:
        run = json.loads(call("runs", name, "--json"))
        assert (run["state"], run["done"], run["to_do"]) == ("finished", done, 0)


@pytest.mark.parametrize("name", ["grid", "optuna"])
def test_report_rebuilds_the_stored_results(call, old_store, any_engine, no_charts, name):
    run = old_store / "runs" / name
    readers = {"summary.csv": pd.read_csv, "trials.csv": pd.read_csv}
    readers |= {"predictions.parquet": pd.read_parquet, "best.json": pd.read_json}
    stored = {file: read(run / file) for file, read in readers.items()}
    kept = contents(run / "trials"), contents(run / "models")
    for path in [*map(run.joinpath, readers), *run.glob("models/*/*.keras")]:
        path.unlink()
    call("report", name)
    summary, rebuilt = stored["summary.csv"], pd.read_csv(run / "summary.csv")
    # A model that earns no more than holding has lost its fee.
    summary["break_even_fee"] = summary["break_even_fee"].where(
        rebuilt["earned"] > rebuilt["buy_and_hold"].abs() + 1e-12
    )
    for file, table in stored.items():
        pd.testing.assert_frame_equal(readers[file](run / file)[table.columns], table)
    assert (contents(run / "trials"), contents(run / "models")) == kept


def test_a_verdict_of_the_earlier_method_is_never_shown(call, old_store):
    file = old_store / "runs/grid/outcome.json"
    outcome = json.loads(file.read_text()) | {"verdicts": {"sim-pattern": "a false win"}}
    file.write_text(json.dumps(outcome))
    listed = json.loads(call("runs", "--json"))[0]["verdicts"]
    assert listed == open_run("grid", old_store).verdicts
    assert "nothing beat no change" in listed["sim-pattern"]


def test_report_draws_its_page(call, old_store, later_engine):
    call("report", "grid")
    assert "nothing beat no change" in (old_store / "runs/grid/report.html").read_text("utf-8")


def test_predict_gives_the_stored_forecast(call, old_store, tmp_path, any_engine):
    run = old_store / "runs/grid"
    pd.read_parquet(run / "data/sim-pattern.parquet")[:-1].to_csv(tmp_path / "cut.csv", index=False)
    (row,) = json.loads(call("predict", "grid", "--data", tmp_path / "cut.csv", "--json"))
    seed = json.loads((run / "models/sim-pattern/tiny.scaling.json").read_text())["seed"]
    stored = pd.read_parquet(run / "predictions.parquet").query(f"model=='tiny' & seed=={seed}")
    last = stored.iloc[-1]
    assert pd.Timestamp(row["timestamp"]) == last["timestamp"]
    change = last["predicted"] - last["last_close"]
    assert row["predicted"] - row["last_close"] == pytest.approx(change, rel=1e-4)


def test_repeating_its_search_trains_nothing(call, old_store, any_engine, no_charts):
    run = old_store / "runs/optuna"
    before = contents(run / "trials")
    assert "nothing beat no change" in call(*repeat(run))
    assert contents(run / "trials") == before


def test_a_later_engine_refuses_to_extend_it_and_leaves_it_as_it_was(call, old_store, later_engine):
    run = old_store / "runs/grid"
    before = contents(run)
    assert "engine version 1" in call(*repeat(run), "--set", "seeds=3", code=2)
    assert contents(run) == before


def test_a_later_engine_discards_no_rerun_that_it_cannot_train(call, old_store, later_engine):
    run = old_store / "runs/grid"
    for model in run.rglob("*.keras"):
        model.unlink()
    before = contents(run / "trials")
    assert "engine version 1" in call(*repeat(run), code=2)
    assert contents(run / "trials") == before

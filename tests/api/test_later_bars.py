"""`evaluate` and `refit`."""

import shutil

import numpy as np
import pandas as pd
import pytest

import cryptotune
from cryptotune import InputError
from tests.api.conftest import CELL
from tests.builders import TINY, finished_run


def test_evaluate_scores_each_later_bar_with_the_forecast_that_predict_gave(run, store, bars):
    before = sorted(store.rglob("*"))
    scored = run.evaluate(bars[900:])
    rows = scored.predictions.query("model == 'tiny'")
    assert list(rows["timestamp"]) == list(bars["timestamp"][900:])
    assert rows["predicted"].iloc[100] == run.predict(bars[:1000])["predicted"].item()
    errors = rows["predicted"].to_numpy() - bars["close"][900:].to_numpy()
    ratio = np.sqrt((errors**2).mean() / (bars["close"].diff()[900:] ** 2).mean())
    summary = scored.summary.set_index("model").loc["tiny"]
    assert (summary["bars"], summary["rmse_vs_naive"]) == (400, pytest.approx(ratio))
    assert summary["coverage"] == pytest.approx(0.9, abs=0.07)
    assert summary["beats_naive"]  # the momentum is planted
    assert sorted(store.rglob("*")) == before


def test_a_few_later_bars_claim_no_win_and_none_are_refused(run, bars):
    scored = run.evaluate(bars[:905])
    assert not scored.summary["beats_naive"].any()
    assert "needs 30 price changes for a win, and has 5" in scored.notes[-1]
    with pytest.raises(InputError, match="no price change to score after 2000-01-01T14:59:00Z"):
        run.evaluate(bars[:900])


def test_another_coins_bars_do_not_continue_the_run(run, bars):
    with pytest.raises(InputError, match="differ by 100%"):
        run.evaluate(bars[["timestamp"]].assign(close=2 * bars["close"]))


@pytest.mark.parametrize("name", ["plain", "wide", "paper"])
def test_a_refit_learns_from_the_new_bars_with_the_old_settings(
    store, bars, other_bars, name, without_ray
):
    cryptotune.import_bars(bars, "coin", store=store)
    cryptotune.import_bars(other_bars, "btc", store=store)
    old = cryptotune.open_run(name, store)
    new = old.refit()
    settings = [pd.Series(run.best["coin"]["tiny"]).drop("val_rmse") for run in (old, new)]
    assert settings[0].equals(settings[1])
    assert new.predict()["trained_until"].item() > bars["timestamp"][1100]
    assert new.predictions["timestamp"].max() == bars["timestamp"][1299]
    assert cryptotune.open_run("latest", store).name == new.name == old.refit().name
    for text in (
        new.notes[0],
        *(new.folder.store.read(f).decode() for f in ("summary.md", "report.html")),
    ):
        assert "too short to show or rule out a small gain" in text


def test_a_refit_shows_its_parents_verdict_even_once_the_parent_is_gone(
    run, store, bars, without_ray
):
    verdict, tested = run.verdicts["coin"], run.summary[["p_value", "beats_naive"]]
    first = run.refit(bars[:1100])
    shutil.rmtree(store / "runs/plain")
    for refit in (first, first.refit(bars)):
        refit.report()
        assert refit.verdicts["coin"].startswith(verdict)
        assert "verdict of the original run, 'plain'" in refit.predict(bars)["verdict"].item()
        pd.testing.assert_frame_equal(refit.summary[tested.columns], tested)


def test_report_gives_a_refit_that_kept_no_verdict_its_parents(run, store, bars, without_ray):
    refit = run.refit(bars)
    refit.folder.store.delete("parent.json")
    refit.report()
    assert refit.verdicts["coin"].startswith(run.verdicts["coin"])


def test_evaluating_one_model_of_two_does_not_make_it_likelier_to_win(tmp_path, bars):
    models, cell = [{"one": TINY}, {"two": TINY}], CELL | {"lookback": 1}
    finished_run(tmp_path / "run", bars[:900], models=models, space=cell, epochs=2, seeds=1)
    row = cryptotune.open_run(tmp_path / "run").evaluate(bars, model="one").summary.iloc[0]
    assert row["p_value"] == pytest.approx(2 * row["p_unadjusted"])


def test_a_refit_never_takes_over_another_run(run, store, bars):
    with pytest.raises(InputError, match="exists, and is no refit"):
        run.refit(bars, name="wide")
    assert not (store / "runs/wide/refit.txt").exists()

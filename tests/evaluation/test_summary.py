"""What a run's summary says, from records whose content is known."""

import io

import numpy as np
import pandas as pd
import pytest

from cryptotune.cli.summary import folds_table, summary_table
from cryptotune.evaluation.files import files
from cryptotune.evaluation.summary import COLUMNS, summarise
from cryptotune.evaluation.verdict import notes, verdict, verdicts
from tests.evaluation.runs import by_batch, made_up


@pytest.mark.parametrize("settings", [{}, {"folds": 2, "horizon": 3}])
def test_the_summary_can_be_recomputed_from_the_predictions_file(tmp_path, settings):
    written = files(made_up(tmp_path, ["a", "b"], seeds=3, **settings))
    predictions = pd.read_parquet(io.BytesIO(written["predictions.parquet"]))
    summary = pd.read_csv(io.BytesIO(written["summary.csv"]))
    pd.testing.assert_frame_equal(
        summarise(predictions, settings.get("horizon", 1)), summary[COLUMNS]
    )

    error = predictions["predicted"] - predictions["actual"]
    losses = predictions.assign(
        rmse=error**2, mae=abs(error), mape=abs(error) / predictions["actual"]
    )
    seeds = losses.groupby(["coin", "model", "seed"], sort=False)[["rmse", "mae", "mape"]].mean()
    rows = seeds.assign(rmse=np.sqrt(seeds["rmse"])).groupby(["coin", "model"], sort=False)
    np.testing.assert_allclose(summary[["rmse", "mae", "mape"]], rows.mean())
    np.testing.assert_allclose(summary["rmse_std"], rows["rmse"].std().fillna(0))
    naive = np.repeat(summary["rmse"][summary["model"] == "naive"].to_numpy(), 3)
    np.testing.assert_allclose(summary["rmse_vs_naive"], summary["rmse"] / naive)


def test_one_diverged_seed_of_ten_is_said_and_bars_that_rows_win(tmp_path):
    results = made_up(
        tmp_path, score=lambda t: None if (t.model, t.seed) == ("one", 4) else by_batch(t)
    )
    one, two, _ = results.summary.itertuples()
    assert (one.seeds, one.beats_naive, two.seeds, two.beats_naive) == (9, False, 10, True)
    assert one.p_value < 0.001 and one.rmse_vs_naive < 0.7
    assert "coin, one: 1 of 10 seeds diverged" in files(results)["summary.md"].decode()
    assert verdicts(results)["coin"].startswith("coin: two beat no change")


def test_a_model_that_always_diverges_still_counts_in_holms_correction(tmp_path):
    results = made_up(tmp_path, score=lambda t: None if t.model == "one" else by_batch(t))
    two, _ = results.summary.itertuples()
    assert two.p_value / two.p_unadjusted == pytest.approx(2)
    assert "coin, one: every trial diverged, so it has no result." in notes(results)


def test_ties_are_the_cells_within_the_seeds_spread_and_seconds_are_a_reruns(tmp_path):
    # Seeds 1 to 3 score 17, 18 and 19, a deviation of 1. The cells score 16, 16.5, 32 and 32.5.
    results = made_up(tmp_path, seeds=3, score=lambda t: by_batch(t) + 0.99 * t.seed)
    assert results.summary["tied_cells"].tolist() == [1, 1, pd.NA]
    assert results.summary["seconds"].tolist()[:2] == [2, 2]
    assert any("1 of 3 for one, 1 of 3 for two." in note for note in notes(results))


def test_a_small_p_value_beside_a_larger_error_is_explained():
    row = {"model": "gru", "rmse_vs_naive": 2.0, "p_value": 0.01, "beats_naive": False}
    row |= {"p_detrended": 0.01, "rmse_vs_naive_detrended": 2.0}
    assert "hold information" in verdict(pd.DataFrame([row]))
    assert "hold information" not in verdict(pd.DataFrame([row | {"p_value": 0.5}]))


def test_folds_show_their_own_winners_and_whether_one_keeps_winning(tmp_path):
    def score(trial):
        return 100 - by_batch(trial) if trial.dataset.fold == 2 else by_batch(trial)

    results = made_up(tmp_path, score=score, folds=3, seeds=1)
    folds = results.folds.query("model == 'one'")
    assert folds["optimizer"].tolist() == ["adam", "sgd", "adam"]
    rows = results.predictions.query("model == 'one'")
    squares = ((rows["predicted"] - rows["actual"]) ** 2).groupby(rows["fold"])
    np.testing.assert_allclose(folds["rmse"], np.sqrt(squares.mean()))
    assert any("one: the same settings won 2 of 3 folds (adam" in note for note in notes(results))
    assert "over 3 folds" in verdicts(results)["coin"]
    assert f"{folds['rmse_vs_naive'].iloc[1]:.4f}" in folds_table(results.folds)


def test_a_row_that_lacks_a_fold_neither_wins_nor_joins_the_confidence_set(tmp_path):
    results = made_up(tmp_path, folds=2, seeds=2, keep=lambda t: t.contest != ("coin", 2, "one"))
    assert results.summary["beats_naive"].tolist() == [False, True, False]
    assert results.summary["in_confidence_set"].tolist() == [False, True, False]


def test_a_search_cut_short_says_what_was_left_out(tmp_path):
    def keep(trial):
        return trial.model == "naive" or (trial.model == "one" and trial.cell.batch_size == 16)

    page = files(made_up(tmp_path, keep=keep, max_minutes=2))["summary.md"].decode()
    assert "up to 26 trials left (max_minutes is 2)" in page
    assert "one: 2 of 4 cells were left out" in page
    assert "two: 4 of 4 cells were left out" in page


def test_a_run_without_records_still_has_its_files(tmp_path):
    written = files(made_up(tmp_path, ["sim-a"], keep=lambda trial: False))
    assert "no model has been scored" in written["summary.md"].decode()
    assert written["summary.csv"].startswith(
        b"coin,model,seeds,rmse,rmse_std,mae,mape,rmse_vs_naive,"
    )


def test_a_horizon_too_long_for_the_test_part_gives_no_interval_and_no_win(tmp_path):
    results = made_up(tmp_path, horizon=40, seeds=2)
    assert results.summary["rmse_vs_naive_low"].isna().all()
    assert not results.summary["beats_naive"].any()
    assert any("too few test bars" in note for note in notes(results))
    assert "nan" not in summary_table(results.summary).lower()


def test_the_summary_says_what_a_baseline_saw(tmp_path):
    found = notes(made_up(tmp_path, baselines=["arima"], seeds=1))
    assert any(note.startswith("coin, arima: ARIMA(") and "sees" in note for note in found)


def test_a_verdict_claims_only_the_folds_that_were_scored(tmp_path):
    results = made_up(tmp_path, folds=3, keep=lambda trial: trial.dataset.fold == 1)
    assert verdicts(results)["coin"].startswith("coin, over some of 3 folds: nothing beat")

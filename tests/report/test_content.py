"""What the report says, checked against the records."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cryptotune.api.outputs import write_outputs
from cryptotune.report import cells, page, scores, series
from tests.report.made_up import made_up

OWN = ["data", "folds", "forecasts", "grid", "learning", "optuna", "seeds", "settings"]


def test_each_chart_is_saved_as_png_and_svg(rich):
    store = rich.folder.store
    names = ["boxes", "comparison", *(f"{c}/{name}" for c in ("007", "naïve") for name in OWN)]
    assert store.files("charts") == sorted(f"{n}.{end}" for n in names for end in ("png", "svg"))
    for name in names:
        assert store.read(f"charts/{name}.png").startswith(b"\x89PNG")
        assert b"role-mark" in store.read(f"charts/{name}.svg")


def test_the_grid_marks_the_winner_and_the_diverged_and_pruned_cells(rich):
    drawn = cells.grid(cells.cell_table(rich, "007"), "007").spec["data"]["values"]
    texts = {(row["row"], row["activation"]): row["text"] for row in drawn}
    trials = rich.trials.query("coin == '007' and fold == 2 and stage == 'search'")
    assert set(trials["status"]) == {"ok", "pruned", "diverged"}
    naive = rich.trials.query("coin == '007' and fold == 2 and model == 'naive'")["val_rmse"].item()
    for trial in trials.itertuples():
        text = texts[f"{trial.optimizer} · {trial.batch_size}", trial.activation]
        if trial.status == "ok":
            expected = 100 * (trial.val_rmse / naive - 1)
            assert float(text.replace("−", "-")) == pytest.approx(expected, abs=0.006)
        else:
            assert text == {"pruned": "–", "diverged": "×"}[trial.status]
    best = rich.best["007"]["gru"]
    assert [(row["row"], row["activation"]) for row in drawn if row["won"]] == [
        (f"{best['optimizer']} · {best['batch_size']}", best["activation"])
    ]


def test_a_model_with_one_cell_gets_no_panel_in_the_grid(tmp_path):
    one = {"optimizer": "adam", "activation": "tanh", "batch_size": 16}
    spaces = {"gru": {"batch_size": [16, 32]}}
    results = made_up(tmp_path, models=["gru", "lstm"], space=one, spaces=spaces, seeds=1)
    drawn = cells.grid(cells.cell_table(results, "coin"), "coin").spec["data"]["values"]
    assert [row["panel"] for row in drawn] == ["gru", "gru"]


def test_a_settings_share_is_that_of_an_analysis_of_the_ranks(rich):
    table = cells.cell_table(rich, "007")
    found = {axis: (share, best) for axis, share, best in cells.shares(table)}
    ranks = stats.rankdata(table["first"])
    f = stats.f_oneway(*(ranks[table["optimizer"] == name] for name in ("adam", "sgd"))).statistic
    assert found["optimizer"] == (pytest.approx((f - 1) / (f + len(ranks) - 2)), "adam")
    assert "lookback" not in found


def test_the_drawn_forecasts_are_the_saved_reruns(rich):
    drawn = pd.read_csv(io.StringIO(series.forecasts(rich, "007").spec["data"]["values"]))
    reruns = rich.trials.query("coin == '007' and model == 'gru' and stage == 'rerun'")
    saved = reruns.loc[
        reruns.groupby("fold")["val_rmse"].idxmin(), ["coin", "model", "fold", "seed"]
    ]
    stored = rich.predictions.merge(saved)
    np.testing.assert_allclose(drawn[["a", "m0"]], stored[["actual", "predicted"]], rtol=1e-8)
    assert list(pd.to_datetime(drawn["t"], unit="ms", utc=True)) == list(stored["timestamp"])


def test_the_seed_dots_average_to_the_summary(rich):
    dots = [row["score"] for row in scores.seeds(rich, "007").spec["data"]["values"]]
    ratio = rich.summary.query("coin == '007' and model == 'gru'")["rmse_vs_naive"].item()
    assert (len(dots), np.mean(dots)) == (3, pytest.approx(100 * (ratio - 1), abs=1e-3))


@pytest.mark.parametrize("most", [0, 7])
def test_an_unfinished_or_optimistic_run_says_so_on_the_page_and_in_each_chart(tmp_path, most):
    results = made_up(tmp_path, most=most, stored=True, models=["gru"], protocol="paper")
    write_outputs(results.folder)
    text = (tmp_path / "report.html").read_text().partition("<script")[0]
    assert "The run is unfinished" in text
    assert "Not scored" in text
    charts = list(tmp_path.glob("charts/**/*.svg"))
    assert charts
    assert all("optimistic, unfinished" in chart.read_text() for chart in charts)


def test_the_default_study_on_five_coins_stays_under_10_mb(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "chart_files", lambda *_: {})  # they are no part of the page
    results = made_up(tmp_path, coins=tuple("abcde"), bars=10_080)
    files = page.report_files(results, dict.fromkeys("abcde", ""), [])
    assert results.finished
    assert len(files["report.html"]) < 10_000_000

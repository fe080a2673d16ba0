"""The tables of a run, in each format."""

import io
import shutil
import subprocess

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import stats

from cryptotune.evaluation.files import files
from cryptotune.evaluation.formats import Table, shown
from tests.evaluation.runs import by_batch, made_up


def read(data):
    return pd.read_csv(io.BytesIO(data))


def texts(results):
    written = files(results)
    predictions = pd.read_parquet(io.BytesIO(written["predictions.parquet"]))
    written["predictions.parquet"] = predictions.head().to_csv().encode()
    return {path: data.decode() for path, data in written.items()}


@pytest.mark.parametrize(
    ("word", "coins", "settings"),
    [("optimistic", ["a", "b"], {"protocol": "paper"}), ("simulated", ["sim-a", "sim-b"], {})],
)
def test_every_file_carries_the_caveat_that_applies_and_no_other(tmp_path, word, coins, settings):
    written = texts(made_up(tmp_path, coins, seeds=2, **settings))
    [other] = {"optimistic", "simulated"} - {word}
    assert "tables/t_tests_coins.tex" in written
    assert [path for path, text in written.items() if word not in text or other in text] == []


def test_a_real_coin_beside_a_simulated_one_is_not_called_simulated(tmp_path):
    written = files(made_up(tmp_path, ["real", "sim-a"], seeds=2))
    for path in ("summary.csv", "trials.csv", "tables/summary.csv", "tables/seeds.csv"):
        table = read(written[path])
        assert ((table["caveat"] == "simulated") == (table["coin"] == "sim-a")).all()


def test_the_grid_has_a_column_for_each_batch_size_and_names_diverged_cells(tmp_path):
    def score(trial):
        return None if by_batch(trial) == 32.5 else by_batch(trial)

    written = files(made_up(tmp_path, score=score, seeds=1))
    assert written["tables/grid/coin/one.csv"].decode().splitlines() == [
        "optimizer,activation,batch 16,batch 32",
        "adam,tanh,16.0,32.0",
        "sgd,tanh,16.5,diverged",
    ]


def test_the_comparison_and_the_tests_across_coins_follow_from_the_summary(tmp_path):
    written = files(made_up(tmp_path, ["model", "metric", "c"], seeds=2))
    mae = read(written["summary.csv"]).pivot(index="model", columns="coin", values="mae")
    comparison = read(written["tables/comparison.csv"]).set_index(["metric", "model"])
    assert comparison.loc[("mae", "two"), "model (mean)"] == mae.loc["two", "model"]
    tests = read(written["tables/t_tests_coins.csv"]).set_index(["model", "other", "metric"])
    expected = stats.ttest_rel(mae.loc["one"], mae.loc["naive"]).pvalue
    assert tests.loc[("one", "naive", "mae"), "p_value"] == pytest.approx(expected)


def test_the_spread_over_the_seeds_follows_from_the_trials(tmp_path):
    written = files(made_up(tmp_path, seeds=3))
    mae = read(written["trials.csv"]).query("model == 'two'")["mae"].dropna()
    spreads = read(written["tables/seeds.csv"]).set_index(["metric", "coin", "model"])
    expected = [3, mae.mean(), mae.std(), mae.min(), mae.max()]
    assert spreads.loc[("mae", "coin", "two")].tolist() == pytest.approx(expected)


def test_tiny_prices_keep_their_digits_and_their_verdict(tmp_path):
    usual, tiny = (made_up(tmp_path / str(unit), unit=unit, seeds=2) for unit in (1, 1e-10))
    free = ["mape", "rmse_vs_naive_low", "p_value", "in_confidence_set", "break_even_fee"]
    pd.testing.assert_frame_equal(tiny.summary[free], usual.summary[free])
    written, digits = texts(tiny), f"{usual.summary['rmse'][0] * 1e-10:.6g}"
    assert all(digits in written[p] for p in ("summary.md", "tables/comparison.tex"))


def test_a_spread_has_two_digits_and_no_needless_exponent():
    assert [shown("rmse_std", x) for x in (487.3, 0.0347, 1.26e-9)] == ["490", "0.035", "1.3e-09"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
@pytest.mark.parametrize("graphicx", [True, False])
def test_latex_sets_every_table_and_with_graphicx_within_the_page(tmp_path, graphicx):
    written = files(made_up(tmp_path / "run", ["a_b", "naïve--1.0"], seeds=2))
    names = ["[a]", "*z", "5% $\\{}#~^&<|>", r"\end{table}\input{x}"] * 30
    long = Table("A_b", "50%", pd.DataFrame({"model": names})).latex()
    assert long.count(r"{[}a] \\") == 30
    body = [long, *(data.decode() for path, data in written.items() if path.endswith(".tex"))]
    start = r"\documentclass{article}" + r"\usepackage{graphicx}" * graphicx + r"\begin{document}"
    (tmp_path / "all.tex").write_text("\n".join([start, *body, r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "too large" not in done.stdout
    assert ("Overfull" not in done.stdout) == graphicx


def test_names_stay_text_in_markdown_and_latex():
    names = ["cnn_gru", "a._b_.c", "x|y", "*z*", "<b>&amp;", "[a](b)", "5% $\\{}#~^"]
    table = Table("T", "C", pd.DataFrame({"model": names}))
    tokens = MarkdownIt().enable("table").parse(table.markdown())
    cells = [token.children for token in tokens if token.type == "inline"][3:]
    assert [[(t.type, t.content) for t in cell] for cell in cells] == [[("text", n)] for n in names]
    assert r"cnn\_gru \\" in table.latex()
    assert r"5\% \$\textbackslash{}\{\}\#\textasciitilde{}\textasciicircum{} \\" in table.latex()

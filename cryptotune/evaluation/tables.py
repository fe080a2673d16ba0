"""The tables that the two papers print, and those that they lack."""

from collections.abc import Iterator

import pandas as pd

from cryptotune.evaluation import paired
from cryptotune.evaluation.forecasts import METRICS
from cryptotune.evaluation.formats import Table
from cryptotune.evaluation.results import Results
from cryptotune.evaluation.winners import sound_reruns
from cryptotune.proposers import Standing

SUMMARY = [
    *("coin", "model", "seeds", "rmse", "rmse_std", "mae", "mape", "rmse_vs_naive", "p_value"),
    *("p_detrended", "beats_naive", "beats_baselines"),
]
EVIDENCE = [
    *("coin", "model", "rmse_vs_naive", "rmse_vs_naive_low", "rmse_vs_naive_high"),
    *("in_confidence_set", "direction", "always_up", "earned", "buy_and_hold", "break_even_fee"),
    "trades",
]
FOLD_SPAN = ["fold", "test_start", "test_end"]
T_TEST = "Two-sided, with no correction for their number. A negative difference favours the first."


def tables(results: Results) -> dict[str, Table]:
    """By their paths under tables/, without an extension. An empty one is left out."""
    summary, caveat = results.summary, results.caveat(*results.plan.coins)

    def table(title: str, frame: pd.DataFrame, caption: str) -> Table:
        # Where only some coins are simulated, the rows say which.
        if "coin" in frame and len(set(map(results.caveat, results.plan.coins))) > 1:
            return Table(title, caption, results.labelled(frame))
        return Table(title, caption, frame, caveat)

    found = {
        "summary": table(
            "Test errors",
            summary[SUMMARY],
            "Means over the seeds, in price units; MAPE is a fraction, and naive is no change. The "
            "p-value is Clark-West's against no change, after Holm's correction over the run. "
            "A win must also hold detrended: with the test part's average move taken out.",
        ),
        "evidence": table(
            "Against no change",
            summary[EVIDENCE],
            "Low and high bound a 95% block-bootstrap interval, which measures luck in the data. "
            "Models in the 95% confidence set cannot be told from the best. Direction is the share "
            "of moves called correctly, beside that of always saying up. Earned is the return from "
            "trading on the forecast's sign without fees, beside that of buying and holding. The "
            "break-even fee, paid on each purchase and sale, would use it up. A model that earns "
            "no more than holding, long or short, has none.",
        ),
        "folds": table(
            "Each fold" if results.study.folds > 1 else "Winning settings",
            results.folds.drop(columns=[] if results.study.folds > 1 else FOLD_SPAN),
            f"Winners have the lowest {_scored_on(results)} RMSE, val_rmse, from the search's one "
            "seed. Tied cells are the others within one standard deviation of it, over the "
            "winner's seeds.",
        ),
        **dict(_grids(results)),
        "comparison": table(
            "Comparison", _comparison(summary), "Mean test errors of each model on each coin."
        ),
        "seeds": table(
            "Spread over the seeds",
            _spreads(results.scores),
            "Seeds measure luck in training, not luck in the data: all share the same test bars.",
        ),
        "times": table(
            "Training times",
            _times(results),
            "Seconds for a rerun, and for the whole search. Compiling is left out.",
        ),
        "t_tests_coins": table(
            "Paired t-tests across coins",
            paired.across_coins(summary),
            f"{T_TEST} RMSE and MAE are in price units, so the dearest coin weighs most.",
        ),
        "t_tests_seeds": table(
            "Paired t-tests across seeds",
            paired.across_seeds(results.scores),
            f"{T_TEST} They measure luck in training, not luck in the data: a small p-value "
            "ranks two models on these test bars only.",
        ),
    }
    return {name: table for name, table in found.items() if not table.frame.empty}


def _comparison(summary: pd.DataFrame) -> pd.DataFrame:
    """Coins as columns, as in the papers. The suffix keeps any name apart from `model`."""
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for metric in METRICS:
        for coin, model, value in summary[["coin", "model", metric]].itertuples(index=False):
            row = rows.setdefault((metric, model), {"metric": metric, "model": model})
            row[f"{coin} (mean)"] = value
    return pd.DataFrame(rows.values())


def _spreads(scores: pd.DataFrame) -> pd.DataFrame:
    values = scores.melt(["coin", "model"], METRICS, "metric")
    groups = values.groupby(["metric", "coin", "model"], sort=False)["value"]
    table = groups.agg(seeds="size", mean="mean", std="std", min="min", max="max")
    return table[table["seeds"] > 1].reset_index()


def _times(results: Results) -> pd.DataFrame:
    rows = []
    for (coin, model), folds in results.rows.items():
        if reruns := sound_reruns(folds):
            seconds = pd.Series([record.seconds for record in reruns])
            searched = [r.seconds for s in folds for cell in s.cells for r in cell.records]
            rows.append((coin, model, seconds.mean(), seconds.std(), float(sum(searched))))
    return pd.DataFrame(rows, columns=["coin", "model", "seconds", "seconds_std", "search_seconds"])


def _scored_on(results: Results) -> str:
    return "test" if results.study.protocol == "paper" else "validation"


def _grids(results: Results) -> Iterator[tuple[str, Table]]:
    caption = (
        f"The {_scored_on(results)} RMSE of each optimizer, activation and batch size, from one "
        "seed: the lowest, where further settings were searched. A blank cell was not trained."
    )
    for (coin, model), folds in results.rows.items():
        grid = pd.DataFrame([row for standing in folds for row in _grid_rows(standing)])
        if not grid.empty:
            grid = grid if len(folds) > 1 else grid.drop(columns="fold")
            title = f"The grid of {model} on {coin}"
            yield f"grid/{coin}/{model}", Table(title, caption, grid, results.caveat(coin))


def _grid_rows(standing: Standing) -> Iterator[dict[str, object]]:
    """A cell without a score says why it has none."""
    sizes = sorted({cell.trial.cell.batch_size for cell in standing.cells})
    pairs = dict.fromkeys((c.trial.cell.optimizer, c.trial.cell.activation) for c in standing.cells)
    lowest: dict[tuple[str, str, int], tuple[int, float | str | None]] = {}
    for cell in standing.cells:
        if cell.status != "missing":
            settings = cell.trial.cell
            key = settings.optimizer, settings.activation, settings.batch_size
            value = cell.records[-1].val_rmse if cell.status == "ok" else cell.status
            ranked = ("ok", "pruned", "diverged").index(cell.status), value
            lowest[key] = min(lowest.get(key, ranked), ranked)
    for optimizer, activation in pairs:
        values = {f"batch {n}": lowest.get((optimizer, activation, n), (0, None))[1] for n in sizes}
        fold = standing.contest.dataset.fold
        yield {"fold": fold, "optimizer": optimizer, "activation": activation, **values}

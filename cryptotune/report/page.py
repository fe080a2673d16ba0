"""`report.html` and the chart files."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import jinja2
import pandas as pd

from cryptotune.data.bars import iso
from cryptotune.evaluation import Results
from cryptotune.proposers import Standing
from cryptotune.report import cells, scores, series
from cryptotune.report.chart import THEME, Chart, signed
from cryptotune.report.drawing import chart_files, finished_script, vega_script
from cryptotune.trials import RunFolder


@dataclass(frozen=True)
class _Coin:
    """One coin's part of the page."""

    name: str
    verdict: str
    won: bool | None
    """None while no model has been scored."""
    caveat: str
    scores: list[dict]
    folds: list[dict]
    charts: list[Chart]


def report_files(
    results: Results, verdicts: Mapping[str, str], notes: Sequence[str]
) -> dict[str, bytes]:
    """By their paths in the run's folder."""
    vega_script()  # It is bundled while the charts are drawn.
    plan = results.plan
    coins = [_coin(results, coin, verdicts[coin]) for coin in plan.coins]
    comparison, boxes = scores.comparison(results), scores.boxes(results)
    overall = [chart for chart in (comparison, boxes) if chart]
    files: dict[str, bytes] = {}
    for chart in overall:
        files |= chart_files(chart, "", _caveat(results, *plan.coins))
    for coin in coins:
        for chart in coin.charts:
            files |= chart_files(chart, f"{coin.name}: ", coin.caveat)
    charts = [*overall, *(chart for coin in coins for chart in coin.charts)]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("cryptotune.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"signed": signed, "iso": iso}
    templates.policies["json.dumps_function"] = lambda data, **_: json.dumps(
        data, separators=(",", ":")
    )
    page = templates.get_template("report.html").render(
        name=results.folder.name,
        plan=plan,
        finished=results.finished,
        notes=notes,
        coins=coins,
        comparison=comparison,
        boxes=boxes,
        command=repeat_command(results.folder),
        drawings={
            "theme": THEME,
            "charts": {chart.name: chart.spec for chart in charts},
        },
        vega=finished_script().replace("</script", r"<\/script"),
    )
    return files | {"report.html": page.encode()}


def repeat_command(folder: RunFolder) -> str:
    """It reads nothing but the run's folder, so no newer bar or other store can change it."""
    store, _, name = folder.store.url.rpartition("/runs/")
    where = [name, "--store", store] if store and name == folder.name else [folder.store.url]
    return shlex.join(["cryptotune", "resume", *where])


def _coin(results: Results, coin: str, verdict: str) -> _Coin:
    tried = cells.cell_table(results, coin)
    charts = [
        series.forecasts(results, coin),
        scores.folds(results, coin),
        cells.grid(tried, coin),
        cells.importance(tried, coin),
        cells.history(tried, coin),
        scores.seeds(results, coin),
        series.curves(results, coin),
        series.data(results, coin),
    ]
    summary = results.summary[results.summary["coin"] == coin].sort_values("rmse_vs_naive")
    rows = [
        row | {"settings": _settings(results.rows[coin, row["model"]][-1])}
        for row in _plain(summary)
    ]
    folds = [
        {
            "dataset": dataset,
            "samples": results.folder.samples(dataset),
            "winners": {
                model: settings
                for model in results.study.models
                if (settings := _settings(results.rows[coin, model][dataset.fold - 1]))
            },
        }
        for dataset in results.plan.data[coin].datasets
    ]
    judged = [row for row in results.parent.rows if row["coin"] == coin] if results.parent else rows
    wins = [bool(row["beats_naive"]) for row in judged if row["model"] != "naive"]
    won = any(wins) if wins else None
    sentence = verdict.partition(": ")[2]
    return _Coin(coin, sentence, won, _caveat(results, coin), rows, folds, [c for c in charts if c])


def _settings(standing: Standing) -> str | None:
    return str(standing.winner.trial.cell) if standing.winner else None


def _caveat(results: Results, *coins: str) -> str:
    return ", ".join(
        filter(None, [results.caveat(*coins), "" if results.finished else "unfinished"])
    )


def _plain(table: pd.DataFrame) -> list[dict]:
    """Rows with None for what is absent."""
    return table.astype(object).where(table.notna(), None).to_dict("records")

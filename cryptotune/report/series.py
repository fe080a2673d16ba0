"""Charts over epochs and over time."""

import json

import numpy as np
import pandas as pd

from cryptotune.data.bars import counted, micros, missing_before
from cryptotune.evaluation import Results
from cryptotune.report.cells import searches
from cryptotune.report.chart import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    Chart,
    Spec,
    category,
    fitting,
    keyed,
    layer,
    number,
    panels,
    percent,
    short,
    thinned,
)

MOST_CURVES, MOST_EPOCHS = 10, 50
MOST_TEST_BARS = 2000
MOST_BARS, MOST_GAPS = 500, 200
MOST_ZOOM = 6
"""As a power of two."""
TIME = {
    **{"field": "t", "type": "temporal", "title": None, "scale": {"type": "utc"}},
    "axis": {"grid": False, "tickCount": {"expr": "ceil(width / 110)"}, "labelOverlap": True},
}


def curves(results: Results, coin: str) -> Chart | None:
    rows = []
    for model, standing, naive in searches(results, coin):
        for record in standing.reruns[:MOST_CURVES]:
            validation = [percent(rmse / naive) for rmse in record.val_curve]
            losses = [short(loss) for loss in record.losses]
            for kind, values in (("training loss", losses), ("validation, %", validation)):
                rows += [
                    {
                        "panel": f"{model}: {kind}",
                        "s": record.trial.seed,
                        "x": i + 1,
                        "y": values[i],
                    }
                    for i in thinned(len(values), MOST_EPOCHS).tolist()
                ]
    if not rows:
        return None
    line = {"type": "line", "color": BLUE, "opacity": 0.5, "strokeWidth": 1.2}
    if max(row["x"] for row in rows) == 1:
        line["type"] = "circle"
    x = number("x", "Epoch", axis={"format": "d", "tickMinStep": 1})
    y = number("y", **fitting(row["y"] for row in rows))
    layers = [layer(line, x=x, y=y, detail={"field": "s", "type": "nominal"})]
    return Chart(
        f"{coin}/learning",
        "Learning curves",
        "A line for each seed of the winning settings. The loss is in scaled units. Validation "
        "RMSE is against no change, so below 0 is better. Only early stopping measures it.",
        panels(rows, layers, 120, free="xy"),
    )


def forecasts(results: Results, coin: str) -> Chart | None:
    """The saved rerun of each network, in every fold. The best on validation is shown first."""
    scores = {
        model: last.best_rerun.val_rmse or 0
        for model, last, _ in searches(results, coin)
        if last.best_rerun
    }
    if not scores:
        return None
    models = sorted(scores, key=scores.__getitem__)
    parts = []
    for fold, dataset in enumerate(results.plan.data[coin].datasets):
        samples = results.folder.samples(dataset)
        test = samples.test
        columns = {"a": samples.actual(test), "c": samples.close[test]}
        for i, model in enumerate(models):
            saved = results.rows[coin, model][fold].best_rerun
            columns[f"m{i}"] = np.array(saved.predicted) if saved else np.full(len(test), np.nan)
        parts.append(pd.DataFrame(columns, _milliseconds(samples.target_times(test))))
    table = pd.concat(parts)
    shown = table.iloc[thinned(len(table), MOST_TEST_BARS)].rename_axis("t").reset_index()
    text = shown.to_csv(index_label="i", float_format="%.9g", lineterminator="\n")
    choice = {"input": "select", "options": [f"m{i}" for i in range(len(models))], "labels": models}
    legend = f"'predicted by ' + {json.dumps(models)}[toNumber(slice(model, 1))]"
    slider = {"input": "range", "min": 0, "step": 0.002}
    spec = {
        "data": {
            "values": text,
            "format": {"type": "csv", "parse": dict.fromkeys(["i", *shown], "number")},
        },
        "params": [
            {"name": "model", "value": "m0", "bind": choice | {"name": "Model"}},
            {"name": "zoom", "value": 0, "bind": slider | {"max": MOST_ZOOM, "name": "Zoom"}},
            {"name": "pan", "value": 1, "bind": slider | {"max": 1, "name": "Move"}},
            {"name": "bars", "expr": f"min({len(shown)}, max(20, {len(shown)} / pow(2, zoom)))"},
        ],
        "transform": [
            {"filter": f"inrange(datum.i - pan * ({len(shown)} - bars), [-0.5, bars])"},
            {"calculate": "datum[model]", "as": "m"},
            {"fold": ["a", "m"], "as": ["key", "price"]},
            {"calculate": f"datum.key == 'a' ? 'actual' : {legend}", "as": "line"},
            {"filter": "isValid(datum.price)"},
            {"calculate": "100 * (datum.price / datum.c - 1)", "as": "change"},
        ],
        "vconcat": [_lines("price", "Close"), _lines("change", "Change from the last close, %")],
    }
    some = f" {len(shown):,} of its {len(table):,} bars are drawn." * (len(shown) < len(table))
    return Chart(
        f"{coin}/forecasts",
        "Actual against predicted",
        "The test part, at first with the network that did best on validation. As prices, every "
        "model looks right, since it starts from the last close. As changes, you see what it "
        f"really forecasts.{some}",
        spec,
    )


def _lines(field: str, title: str) -> Spec:
    colour = category("line", scale={"range": ["#a9b2bc", BLUE]}, sort="ascending")
    mark = {"type": "line", "strokeWidth": 1.1, "strokeJoin": "round"}
    return layer(mark, x=TIME, y=number(field, title), color=colour) | {"height": 170}


def data(results: Results, coin: str) -> Chart:
    datasets = results.plan.data[coin].datasets
    first, frame = datasets[0], results.folder.frame(datasets[0])
    times = frame["timestamp"]
    edges = [0, *times.searchsorted([first.validation_start, first.test_start]), len(frame)]
    colours = {"train": GREY, "validation": ORANGE, "test": BLUE}
    moments, closes = _milliseconds(times), frame["close"].to_numpy()
    rows: list[Spec] = []
    for part, start, stop in zip(colours.copy(), edges, edges[1:], strict=False):
        if start == stop:
            del colours[part]
        picked = start + thinned(stop - start, 2 + MOST_BARS * (stop - start) // len(frame))
        rows += [{"t": int(moments[i]), "y": short(closes[i], 7), "part": part} for i in picked]
    gaps = np.flatnonzero(missing_before(times, first.interval))
    rows += [{"t": int(moments[i]), "part": "gap"} for i in gaps[thinned(len(gaps), MOST_GAPS)]]
    colour = keyed("part", colours | ({"gap": INK} if len(gaps) else {}))
    y = number("y", "Close", **fitting([closes.min(), closes.max()]))
    ticks = {"type": "rule", "y": 132, "y2": 140, "strokeWidth": 1.5}
    layers = [
        layer(
            {"type": "line", "strokeWidth": 1.3}, "datum.part != 'gap'", x=TIME, y=y, color=colour
        ),
        layer(ticks, "datum.part == 'gap'", x=TIME, color=colour),
    ]
    caption = f"{results.plan.data[coin]}, in UTC, with "
    caption += f"{counted(len(gaps), 'gap')} (gaps: {first.gaps})." if len(gaps) else "no gaps."
    if len(datasets) > 1:
        caption += " These are the first fold's parts; later folds move on through the test bars."
    return Chart(
        f"{coin}/data",
        "The data",
        caption,
        {"data": {"values": rows}, "height": 140, "layer": layers[: 1 + bool(len(gaps))]},
    )


def _milliseconds(times: pd.Series) -> np.ndarray:
    return micros(times) // 1000

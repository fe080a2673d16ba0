"""Charts of the scores on the test part."""

import numpy as np
import pandas as pd

from cryptotune.evaluation import Results
from cryptotune.report.chart import (
    BLUE,
    GREY,
    INK,
    TIP,
    VS_NAIVE,
    Chart,
    Spec,
    category,
    fitting,
    keyed,
    layer,
    no_change,
    number,
    panels,
    percent,
    short,
    signed,
)

ROW: Spec = {"step": 24}
_BOX = ("min", "q1", "median", "q3", "max")
_SQUEEZED = {
    "scale": {"type": "symlog", "nice": False, "padding": 10},
    "axis": {"values": [-10, 0, 10, 100, 1e3, 1e4, 1e6], "labelOverlap": True},
}
WON, LOST = "beat no change", "did not"


def comparison(results: Results) -> Chart | None:
    rows = [
        {
            "panel": row.coin,
            "model": row.model,
            "score": percent(row.rmse_vs_naive),
            "low": percent(row.rmse_vs_naive_low),
            "high": percent(row.rmse_vs_naive_high),
            "result": WON if row.beats_naive else LOST,
            "tip": f"{row.model}: {signed(row.rmse_vs_naive)}, p = {row.p_value:.3f}",
        }
        for row in results.summary.itertuples()
        if row.model != "naive"
    ]
    if not rows:
        return None
    shared = {"y": category("model"), "color": keyed("result", {WON: BLUE, LOST: GREY})}
    dots = {"type": "point", "filled": True, "size": 90, "opacity": 1}
    shape = keyed("result", {WON: "diamond", LOST: "circle"})
    # Beside a model that is 40 times worse, one that is 50% worse would seem to be on the line.
    x = _SQUEEZED if results.summary["rmse_vs_naive"].max() > 4 else {}
    interval = {"x": number("low", VS_NAIVE, **x), "x2": {"field": "high"}}
    layers = [
        no_change("x"),
        layer({"type": "rule", "size": 2}, **interval, **shared),
        layer(dots, x=number("score", VS_NAIVE, **x), shape=shape, tooltip=TIP, **shared),
    ]
    return Chart(
        "comparison",
        "Models against no change",
        "Each model's test error, averaged over its seeds, with its 95% interval. Left of the "
        "dashed line is better than repeating the last close. The verdict's test gives wild bars "
        "less weight than RMSE does, so it can find a win whose interval crosses the line.",
        panels(rows, layers, ROW, free="x"),
    )


def boxes(results: Results) -> Chart | None:
    """As in Hansun et al.: a box for each model, over all coins and seeds."""
    reruns = [
        (model, record.seconds)
        for (_, model), folds in results.rows.items()
        for standing in folds
        for record in standing.reruns
        if model != "naive" and record.status == "ok"
    ]
    if not reruns:
        return None
    scores = results.scores
    measures = {
        "Test MAPE, %": (100 * scores["mape"]).groupby(scores["model"], sort=False),
        "Training time, s": pd.DataFrame(reruns).groupby(0, sort=False)[1],
    }
    rows = []
    for measure, groups in measures.items():
        for model, values in groups:
            # This rule gives a baseline the box that it would have with as many seeds.
            ends = np.quantile(values, [0, 0.25, 0.5, 0.75, 1], method="averaged_inverted_cdf")
            box = {name: short(end, 7) for name, end in zip(_BOX, ends, strict=True)}
            tip = f"{model}: median {values.median():.4g} of {len(values)}"
            rows.append({"panel": measure, "model": model, "tip": tip} | box)
    y, bar = category("model"), {"type": "bar", "color": BLUE, "opacity": 0.35, "size": 13}
    scale: Spec = {}
    for measure in measures if min(row["min"] or 0 for row in rows) > 0 else ():
        scale |= fitting(row["median"] for row in rows if row["panel"] == measure)
    tick = {"type": "tick", "color": INK, "size": 15, "thickness": 2}
    layers = [
        layer({"type": "rule", "color": GREY}, y=y, x=number("min", **scale), x2={"field": "max"}),
        layer(bar, y=y, x=number("q1", **scale), x2={"field": "q3"}, tooltip=TIP),
        layer(tick, y=y, x=number("median", **scale)),
    ]
    return Chart(
        "boxes",
        "Error and training time",
        "Median, quartiles and range over every coin and seed. MAPE mostly measures how much a "
        "coin moves, so read each model against naive, which is no change.",
        panels(rows, layers, ROW, free="x"),
    )


def seeds(results: Results, coin: str) -> Chart | None:
    scores = results.scores[results.scores["coin"] == coin]
    summary = results.summary[results.summary["coin"] == coin].set_index("model")
    naive = summary["rmse"] / summary["rmse_vs_naive"]
    rows = [
        {
            "model": row.model,
            "score": percent(row.rmse / naive[row.model]),
            "tip": f"seed {row.seed}: {signed(row.rmse / naive[row.model])}",
        }
        for row in scores.itertuples()
        if row.model in results.study.models
    ]
    if not rows:
        return None
    dots = {"type": "circle", "color": BLUE, "size": 80, "opacity": 0.55}
    layers = [
        no_change("x"),
        layer(dots, x=number("score", f"Test {VS_NAIVE}"), y=category("model"), tooltip=TIP),
    ]
    return Chart(
        f"{coin}/seeds",
        "The spread over seeds",
        "Each dot is the winning settings trained again from another random start. A gap between "
        "two models that is smaller than this spread means little.",
        {"data": {"values": rows}, "height": ROW, "layer": layers},
    )


def folds(results: Results, coin: str) -> Chart | None:
    if results.study.folds == 1:
        return None
    table = results.folds[results.folds["coin"] == coin].dropna(subset="rmse_vs_naive")
    rows = [
        {
            "panel": row.model,
            "fold": row.fold,
            "score": percent(row.rmse_vs_naive),
            "tip": f"fold {row.fold}: {signed(row.rmse_vs_naive)}",
        }
        for row in table.itertuples()
        if row.model != "naive"
    ]
    if not rows:
        return None
    axis = {"labelAngle": 0, "labelOverlap": True}
    x = category("fold", range(1, results.study.folds + 1), title="Fold", axis=axis)
    line = {"type": "line", "color": BLUE, "point": {"color": BLUE, "size": 50}}
    layers = [no_change("y"), layer(line, x=x, y=number("score", VS_NAIVE), tooltip=TIP)]
    return Chart(
        f"{coin}/folds",
        "Fold by fold",
        "Each fold chose and trained on its own past, and was tested on the stretch after it. "
        "A real gain stays below the line.",
        panels(rows, layers, 140),
    )

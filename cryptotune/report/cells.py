"""Charts of the search itself: the last fold's cells, scored on the validation part."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cryptotune.evaluation import Results
from cryptotune.proposers import Standing
from cryptotune.report.chart import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE,
    RED,
    TIP,
    VS_NAIVE,
    Chart,
    category,
    keyed,
    layer,
    no_change,
    number,
    panels,
    percent,
    short,
    signed,
    thinned,
)
from cryptotune.study import Settings

MOST_LEVELS = 6
"""An axis with more values is split into quarters."""
MOST_POINTS = 500
MARKS = {"pruned": "–", "diverged": "×"}


def searches(results: Results, coin: str) -> Iterator[tuple[str, Standing, float]]:
    """Each network's last fold, with no change's validation RMSE there."""
    for model in results.study.models:
        standing = results.rows[coin, model][-1]
        yield model, standing, results.folder.samples(standing.contest.dataset).naive_val_rmse


def cell_table(results: Results, coin: str) -> pd.DataFrame:
    """A row for each tried cell. `ratio` is from its last rung, and `first` from its first."""
    rows = [
        {
            "model": model,
            "status": "ok" if cell.status == "missing" else cell.status,
            "ratio": (cell.records[-1].val_rmse or np.inf) / naive,
            "first": (cell.records[0].val_rmse or np.inf) / naive,
            "won": cell.records[-1] is standing.winner,
            "number": cell.trial.number,
            "settings": str(cell.trial.cell),
            **dict(cell.trial.cell),
        }
        for model, standing, naive in searches(results, coin)
        for cell in standing.cells
        if cell.records
    ]
    return pd.DataFrame(rows)


def grid(cells: pd.DataFrame, coin: str) -> Chart | None:
    if cells.empty or (cells := cells[cells.duplicated("model", keep=False)]).empty:
        return None  # A model with one cell has no grid to show.
    cells = cells.sort_values(["optimizer", "batch_size"])
    row = cells["optimizer"]
    if cells["batch_size"].nunique() <= MOST_LEVELS:
        row = row + " · " + cells["batch_size"].astype(str)
    order = cells["status"].map({"ok": 0, "pruned": 1, "diverged": 2})
    ranked = cells.assign(row=row, order=order).sort_values(["order", "ratio"], kind="stable")
    shown = ranked.drop_duplicates(["model", "row", "activation"]).sort_index()
    rows = [
        {
            "panel": cell.model,
            "row": cell.row,
            "activation": cell.activation,
            "score": percent(cell.ratio) if cell.status == "ok" else None,
            "text": MARKS.get(cell.status) or _brief(cell.ratio),
            "won": bool(cell.won),
            "tip": f"{cell.settings}: {signed(cell.ratio) if cell.status == 'ok' else cell.status}",
        }
        for cell in shown.itertuples()
    ]
    # The colours span most cells, so that a few very bad ones do not wash out the rest.
    sizes = [abs(row["score"]) for row in rows if row["score"] is not None]
    end = float(np.clip(np.quantile(sizes or [1], 0.8), 0.01, 200))
    scale = {"domain": [-end, 0, end], "range": ["#5fa8d8", "#f7f7f7", "#f0b04a"], "clamp": True}
    place = {
        "x": category("activation", sorted(set(shown["activation"])), axis={"labelAngle": 0}),
        "y": category("row", row.unique()),
    }
    colour = number("score", scale=scale | {"interpolate": "rgb"}, legend=None)
    fill = {"condition": {"test": "datum.score === null", "value": PALE}} | colour
    layers = [
        layer(
            {"type": "rect", "stroke": "white", "invalid": None}, color=fill, tooltip=TIP, **place
        ),
        layer(
            {"type": "text", "fontSize": 10, "color": INK},
            text={"field": "text"},
            tooltip=TIP,
            **place,
        ),
        layer(
            {"type": "rect", "fill": None, "stroke": INK, "strokeWidth": 2}, "datum.won", **place
        ),
    ]
    further = " A square shows the best of the cells that share it." * (len(shown) < len(cells))
    return Chart(
        f"{coin}/grid",
        "The grid",
        "Validation RMSE against no change, in %, by optimizer, batch size and activation. Below "
        "0 (blue) is better. The winner is outlined; × diverged, – was pruned, and a blank was "
        f"not tried.{further}",
        panels(rows, layers, {"step": 20}),
    )


def _brief(ratio: float) -> str:
    value = 100 * (ratio - 1)
    digits = 2 if abs(value) < 10 else 1 if abs(value) < 100 else 0
    return ">999" if value > 999 else f"{value:+.{digits}f}".replace("-", "−")


def importance(cells: pd.DataFrame, coin: str) -> Chart | None:
    rows = [
        {"panel": model, "axis": axis.replace("_", " "), "share": short(100 * share), "best": best}
        for model, group in (cells.groupby("model", sort=False) if len(cells) else ())
        for axis, share, best in shares(group)
    ]
    if not rows:
        return None
    x = number("share", "Share of the ranking explained, %", scale={"domain": [0, 100]})
    y, text = category("axis"), {"field": "best"}
    label = {"type": "text", "fontSize": 11}
    layers = [
        layer({"type": "bar", "color": BLUE, "size": 15}, x=x, y=y),
        layer(label | {"align": "left", "dx": 4}, "datum.share < 60", x=x, y=y, text=text),
        layer(
            label | {"align": "right", "dx": -4, "color": "white"},
            "datum.share >= 60",
            x=x,
            y=y,
            text=text,
        ),
    ]
    return Chart(
        f"{coin}/settings",
        "Which settings mattered",
        "How much of the cells' order each setting explains by itself, beyond what chance would, "
        "with its best value on average. A setting can matter although no cell beats no change.",
        panels(rows, layers, {"step": 24}),
    )


def shares(cells: pd.DataFrame) -> Iterator[tuple[str, float, str]]:
    """Each varied axis, with its effect size and its best level.

    The size is Kelley's ε² of a one-way analysis of the ranks, on the first rung, where every cell
    had the same epochs. Ranks keep one wild cell from deciding it, and put diverged ones last.
    """
    ranks = cells["first"].rank()
    for axis in Settings.model_fields:
        values = cells[axis]
        if values.nunique() > MOST_LEVELS:
            quarter = pd.qcut(values, 4, labels=False, duplicates="drop")
            values = quarter.map(
                values.groupby(quarter).agg(lambda v: f"{v.min():.3g} to {v.max():.3g}")
            )
        if 1 < (levels := values.nunique()) < len(cells) - 1 and ranks.var() > 0:
            groups = ranks.groupby(values)
            within = ((ranks - groups.transform("mean")) ** 2).sum() / (len(cells) - levels)
            best = groups.mean().idxmin()
            name = f"{best:.4g}" if isinstance(best, float) else str(best)
            yield axis, max(0.0, 1 - within / ranks.var()), name


def history(cells: pd.DataFrame, coin: str) -> Chart | None:
    if cells.empty or (tried := cells.dropna(subset="number")).empty:
        return None
    sound = tried["first"][np.isfinite(tried["first"])]
    top = max(sound.quantile(0.9), sound.min()) if len(sound) else 1.0
    rows = []
    for model, group in tried.groupby("model", sort=False):
        group = group.assign(best=group["first"].cummin()).iloc[thinned(len(group), MOST_POINTS)]
        rows += [
            {
                "panel": model,
                "trial": int(cell.number) + 1,
                "score": percent(min(cell.first, top)),
                "best": percent(min(cell.best, top)),
                "status": "kept" if cell.status == "ok" else cell.status,
                "tip": cell.settings + (f": {signed(cell.first)}" if cell.first < np.inf else ""),
            }
            for cell in group.itertuples()
        ]
    x = number("trial", "Trial", axis={"format": "d", "tickMinStep": 1})
    looks = {
        "color": keyed("status", {"kept": BLUE, "pruned": GREY, "diverged": RED}),
        "shape": keyed("status", {"kept": "diamond", "pruned": "circle", "diverged": "cross"}),
    }
    steps = {"type": "line", "interpolate": "step-after", "color": ORANGE}
    layers = [
        no_change("y"),
        layer(steps, x=x, y=number("best", VS_NAIVE)),
        layer(
            {"type": "point", "filled": True, "size": 45},
            x=x,
            y=number("score", VS_NAIVE),
            tooltip=TIP,
            **looks,
        ),
    ]
    return Chart(
        f"{coin}/optuna",
        "Optuna's history",
        "Each proposal's validation score as Optuna was told it, before any further rung, and the "
        "best so far as a line. The worst tenth and the diverged are drawn at the top edge.",
        panels(rows, layers, 150),
    )

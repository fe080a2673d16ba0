"""A chart: one Vega-Lite definition, drawn in the page and saved as SVG and PNG.

Definitions are plain dicts, since importing a builder would cost more than drawing them.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

Spec = dict[str, Any]

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, RED = "#0072b2", "#e69f00", "#d55e00"
INK, GREY, PALE = "#1f2933", "#7b8794", "#e4e7eb"
PANEL = 220
"""The width of each of several plots. One of them fits a phone, with its labels."""
FILE_WIDTH, FILE_COLUMNS = 900, 4
VS_NAIVE = "RMSE against no change, %"

THEME: Spec = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "axis": {
        **{"labelColor": "#52606d", "titleColor": "#52606d", "titleFontWeight": "normal"},
        **{"labelFontSize": 11, "gridColor": "#eef0f3", "domainColor": PALE, "tickColor": PALE},
        "labelLimit": 95,
    },
    "axisQuantitative": {"tickCount": 4, "labelFlush": True},
    "axisDiscrete": {"ticks": False, "domain": False, "labelPadding": 6},
    "header": {"labelFontSize": 12, "labelFontWeight": "bold", "labelLimit": PANEL, "title": None},
    "legend": {"orient": "top", "labelFontSize": 11, "title": None, "symbolOpacity": 1},
    "facet": {"spacing": 20},
    "title": {"anchor": "start", "fontSize": 15, "subtitleColor": RED, "offset": 12},
    # The page describes each chart in words, and a label on every mark would double its size.
    "mark": {"aria": False},
}


@dataclass(frozen=True)
class Chart:
    name: str
    """Its file's name, without the extension."""
    title: str
    caption: str
    spec: Spec


def panels(rows: list[Spec], layers: list[Spec], height: int | Spec, free: str = "") -> Spec:
    """A plot for each value of `panel`, wrapped to the width. The `free` axes are not shared."""
    order = list(dict.fromkeys(row["panel"] for row in rows))
    ranked = [row | {"place": order.index(row["panel"])} for row in rows]
    return {
        "data": {"values": ranked},
        "facet": {"field": "panel", "type": "nominal", "sort": {"field": "place", "op": "min"}},
        "spec": {"width": PANEL, "height": height, "layer": layers},
        "resolve": {"scale": dict.fromkeys(free, "independent")},
    }


def layer(mark: Spec, only: str | None = None, /, **encoding: Any) -> Spec:
    """`only` is a condition on `datum`."""
    return {"mark": mark, "encoding": encoding} | (
        {"transform": [{"filter": only}]} if only else {}
    )


def number(field: str, title: str | None = None, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, "scale": {"zero": False}} | more


def fitting(values: Iterable[float | None]) -> Spec:
    """For `number`: a log scale where the largest of `values` would flatten the rest."""
    known = [value for value in values if value is not None]
    wide = known and 0 < 20 * min(known) < max(known)
    return {"scale": {"type": "log"}} if wide else {}


def category(field: str, order: Iterable[Any] | None = None, **more: Any) -> Spec:
    """In the data's order, unless `order` gives every value."""
    scale = {} if order is None else {"scale": {"domain": list(order)}}
    return {"field": field, "type": "nominal", "title": None, "sort": None} | scale | more


def keyed(field: str, looks: dict[str, str]) -> Spec:
    """A colour or a shape for each value, with a legend."""
    return category(field, scale={"domain": list(looks), "range": list(looks.values())})


def no_change(axis: str) -> Spec:
    """The line at 0, which every comparison is read against."""
    rule = {"type": "rule", "color": INK, "strokeDash": [4, 3]}
    once = {"transform": [{"aggregate": [{"op": "count", "as": "rows"}]}]}
    return layer(rule, **{axis: {"datum": 0, "type": "quantitative"}}) | once


TIP = {"field": "tip", "type": "nominal"}


def short(value: float, digits: int = 5) -> float | None:
    """Rounded to keep the page small. JSON has no number that is not finite."""
    return float(f"{value:.{digits}g}") if math.isfinite(value) else None


def percent(ratio: float) -> float | None:
    """An RMSE as a multiple of no change's, as the percentage by which it is higher."""
    return short(100 * (ratio - 1))


def signed(ratio: float) -> str:
    """The same, for reading."""
    value = 100 * (ratio - 1)
    digits = 3 if abs(value) < 0.1 else 2 if abs(value) < 10 else 1
    return (f"{value:+.{digits}f}%" if value < 1e6 else f"{value:+.1e}%").replace("-", "−")


def thinned(count: int, most: int) -> np.ndarray:
    """Up to `most` evenly spread positions, the first and the last among them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)

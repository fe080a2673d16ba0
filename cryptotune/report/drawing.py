"""Everything that comes from vl-convert: the chart files, and the script that draws the page."""

import contextlib
from pathlib import Path

import vl_convert

from cryptotune.errors import CryptotuneError
from cryptotune.report.chart import FILE_COLUMNS, FILE_WIDTH, THEME, Chart
from cryptotune.store import DiskStore


def chart_files(chart: Chart, label: str, caveat: str) -> dict[str, bytes]:
    """The chart as SVG and PNG. A file travels alone, so it carries its title and caveat."""
    title = {"text": f"{label}{chart.title}", "subtitle": caveat}
    layout = {
        "view": THEME["view"] | {"continuousWidth": FILE_WIDTH},
        "facet": THEME["facet"] | {"columns": FILE_COLUMNS},
    }
    spec = chart.spec | {"title": title, "config": THEME | layout}
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    path = f"charts/{chart.name}"
    return {f"{path}.svg": svg.encode(), f"{path}.png": vl_convert.svg_to_png(svg, scale=1.5)}


def vega_script() -> str:
    """Vega, Vega-Lite and their embedder as one script, made without a network.

    Bundling takes longer than the rest of a report, so the result is kept beside the bytecode.
    """
    cache = DiskStore(Path(__file__).with_name("__pycache__"))
    name = f"vega-{vl_convert.__version__}.js"  # type: ignore[attr-defined]
    with contextlib.suppress(OSError):
        return cache.read(name).decode()
    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with contextlib.suppress(CryptotuneError):  # an installation may be read-only
        cache.write(name, script.encode())
    return script

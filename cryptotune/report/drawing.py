"""Everything that comes from vl-convert: the chart files, and the script that draws the page."""

import functools
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor

import vl_convert

from cryptotune.report.chart import FILE_COLUMNS, FILE_WIDTH, THEME, Chart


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


@functools.cache
def vega_script() -> Future[bytes]:
    """Vega, Vega-Lite and their embedder as one script, made without a network.

    Bundling takes as long as the rest of a report and holds the GIL, so another process does it.
    """
    code = "import sys, vl_convert as v; sys.stdout.buffer.write(v.javascript_bundle().encode())"
    return ThreadPoolExecutor(1).submit(
        subprocess.check_output,
        [sys.executable, "-P", "-c", code],
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C would otherwise leave a failure in the cache.
    )

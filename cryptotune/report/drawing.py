"""Everything that comes from vl-convert: the chart files, and the script that draws the page."""

import functools
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor

import vl_convert

from cryptotune.errors import CryptotuneError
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
        stderr=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C would otherwise end it, though the caller may go on.
    )


def finished_script() -> str:
    """Wait for `vega_script`. It may have failed hours ago, so it gets a second try."""
    for _ in range(2):
        try:
            return vega_script().result().decode()
        except subprocess.CalledProcessError as error:
            said = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            cause = repr(said[:200]) if said else f"it ended with status {error.returncode}"
        except OSError as error:
            cause = str(error)
        vega_script.cache_clear()
    raise CryptotuneError(
        f"Cannot bundle the report's script: {cause}. Every finished trial is stored. Free some "
        "memory or reinstall vl-convert-python, then run `cryptotune report RUN`."
    )

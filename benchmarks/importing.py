"""`data import` of a large CSV, beside pyarrow reading it and writing it as parquet.

    python benchmarks/importing.py [--rows 5000000] [--layout kaggle] [--repeats 3]

Each measurement runs in a fresh process and leaves start-up out. The file is simulated, at a tenth
of the rows and in full, to show how the cost grows. It exits with 1 if a target is missed.
"""

import argparse
import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from cryptotune.api.data import import_bars
from cryptotune.data.selection import Span, load
from cryptotune.store import open_store

LAYOUTS = {
    "kaggle": "seconds since 1970, eight columns, a quarter of the rows NaN",
    "float": "seconds with a decimal point, six columns",
    "iso": "ISO times, six columns",
    "newest-first": "a title line, two time columns and a symbol, newest first",
}


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_bytes: int


def simulate(path: Path, rows: int, layout: str) -> None:
    random = np.random.default_rng(0)
    seconds = 1_325_317_920 + 60 * np.arange(rows)
    close = np.round(5_000 * np.exp(np.cumsum(random.normal(0, 3e-4, rows))), 2)
    opens, volume = np.append(close[0], close[:-1]), np.round(random.exponential(9, rows), 8)
    high, low = np.maximum(opens, close), np.minimum(opens, close)
    columns = {"Open": opens, "High": high, "Low": low, "Close": close, "Volume_(BTC)": volume}
    stamps = pa.array(seconds, pa.timestamp("s"))
    if layout == "kaggle":
        columns["Volume_(Currency)"] = np.round(volume * close, 6)
        columns["Weighted_Price"] = np.round(low + random.random(rows) * (high - low), 6)
        quiet = random.random(rows) < 0.25
        table = pa.table(
            {"Timestamp": seconds} | {k: np.where(quiet, np.nan, v) for k, v in columns.items()}
        )
    elif layout == "float":
        text = pc.binary_join_element_wise(pa.array(seconds).cast(pa.string()), "0", ".")
        table = pa.table({"Timestamp": text} | columns)
    elif layout == "iso":
        table = pa.table({"Timestamp": stamps} | columns)
    else:
        named = {"unix": seconds, "date": stamps, "symbol": pa.repeat("BTC/USD", rows)}
        table = pa.table(named | columns).take(np.arange(rows)[::-1])
    with path.open("wb") as file:
        file.write(b"Simulated prices\n" * (layout == "newest-first"))
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(quoting_style="none"))


def peer(path: Path, folder: Path, layout: str) -> None:
    options = pyarrow.csv.ReadOptions(skip_rows=int(layout == "newest-first"))
    pq.write_table(pyarrow.csv.read_csv(path, options), folder / "peer.parquet")


def product(path: Path, folder: Path, layout: str) -> None:
    import_bars(path, "btc", store=folder / "store")


def last_week(path: Path, folder: Path, layout: str) -> None:
    load(open_store(folder / "store"), "btc", Span(last=10_080))


def _timed(work: Callable[..., None], *arguments: object) -> Cost:
    wall, cpu = time.perf_counter(), time.process_time()
    work(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(time.perf_counter() - wall, time.process_time() - cpu, peak * unit)


def in_fresh_process(work: Callable[..., None], *arguments: object) -> Cost:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_timed, (work, *arguments))


def measure(rows: int, layout: str, repeats: int) -> dict[str, Cost]:
    """The quickest of `repeats` runs of each side, taken in turns."""
    runs: dict[str, list[Cost]] = {}
    with tempfile.TemporaryDirectory() as name:
        folder, path = Path(name), Path(name, "prices.csv")
        in_fresh_process(simulate, path, rows, layout)
        print(f"\n{rows:,} rows, {path.stat().st_size / 1e6:,.0f} MB: {LAYOUTS[layout]}")
        for _ in range(repeats):
            shutil.rmtree(folder / "store", ignore_errors=True)
            for work in (peer, product, last_week):
                cost = in_fresh_process(work, path, folder, layout)
                runs.setdefault(work.__name__, []).append(cost)
    best = {side: min(costs, key=lambda cost: cost.wall) for side, costs in runs.items()}
    for side, cost in best.items():
        peak = cost.peak_bytes / 1e9
        print(f"  {side:10} {cost.wall:7.3f} s {cost.cpu:7.3f} s of CPU {peak:5.2f} GB at the peak")
    return best


def main() -> int:
    parser = argparse.ArgumentParser(description="Time `data import` beside pyarrow.")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--layout", choices=LAYOUTS, default="kaggle")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    small, large = (measure(n, given.layout, given.repeats) for n in (given.rows // 10, given.rows))
    targets = {
        "time, as a multiple of pyarrow's": (large["product"].wall / large["peer"].wall, 2),
        "peak memory, GB": (large["product"].peak_bytes / 1e9, 2 * max(1, given.rows / 5e6)),
        "time for ten times the rows, as a multiple": (
            large["product"].wall / small["product"].wall,
            13,
        ),
        "seconds more to load the last week": (
            large["last_week"].wall - small["last_week"].wall,
            0.1,
        ),
    }
    print()
    for what, (value, most) in targets.items():
        print(f"{what}: {value:.2f} (at most {most:g}) {'met' if value <= most else 'MISSED'}")
    return int(any(value > most for value, most in targets.values()))


if __name__ == "__main__":
    sys.exit(main())

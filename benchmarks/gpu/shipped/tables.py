"""A run's results as Markdown tables."""

import math
from typing import NamedTuple

from contents import TOLERANCES, Program

NOT_REACHED = "not reached"


class Fit(NamedTuple):
    """Keras at its best."""

    processes: int
    epoch_seconds: float
    """The time between one epoch's end and the next, in any of the processes."""
    first_seconds: float
    """Of a first epoch, which includes compiling."""


Results = dict[str, dict]
"""By the program's name."""
Peer = dict[tuple[str, int], Fit]
"""By model and batch size."""


def print_check(programs: list[Program], results: Results) -> bool:
    """True if some were reached, and each of them agrees with TensorFlow and with itself."""
    rows, verdicts = [], []
    for program in programs:
        result = results.get(program.name, {})
        deviations = result.get("deviations", {})
        shown = [f"{deviations[kind]:.1e}" if kind in deviations else "" for kind in TOLERANCES]
        verdicts.append(_verdict(result))
        rows.append([program.name, *shown, verdicts[-1]])
    title = f"Deviations on {device_of(results)} from TensorFlow on a CPU"
    _table(
        title, ["program", *TOLERANCES, "verdict"], [*rows, ["allowed", *TOLERANCES.values(), ""]]
    )
    print(f"\n{verdicts.count('ok')} of {len(programs)} programs pass.", flush=True)
    return set(verdicts) - {NOT_REACHED} == {"ok"}


def device_of(results: Results) -> str:
    return next((r["device"] for r in results.values() if "device" in r), "no device")


def print_recompiled(results: Results, again: Results) -> bool:
    same = sum("hash" in r and r["hash"] == results[name].get("hash") for name, r in again.items())
    print(f"{same} of {len(again)} give the same bits when compiled again.")
    return same == len(again)


def _verdict(result: dict) -> str:
    if "deviations" not in result:
        return result.get("error", NOT_REACHED)
    if not all(value <= TOLERANCES[kind] for kind, value in result["deviations"].items()):
        return "DIFFERS"
    return "ok" if result["repeats"] else "DIFFERS between two calls"


def print_grid(grid: list[Program], samples: int, results: Results, peer: Peer) -> None:
    """A row for each batch size, and their sum for each model. What is missing spoils its sum."""
    rows = []
    for model in dict.fromkeys(program.model for program in grid):
        own = [program for program in grid if program.model == model]
        sizes = sorted({program.batch_size for program in own})
        for label, chosen in [*((size, [size]) for size in sizes), ("all", sizes)]:
            first = sum(
                peer[model, n].first_seconds if (model, n) in peer else math.nan for n in chosen
            )
            ours = theirs = compiling = cells = 0
            processes = set()
            for program in (program for program in own if program.batch_size in chosen):
                result = results.get(program.name, {})
                fit = peer.get((model, program.batch_size), Fit(0, math.nan, math.nan))
                ours += result.get("step_seconds", math.nan) * math.ceil(
                    samples / program.batch_size
                )
                compiling += result.get("compile_seconds", math.nan)
                theirs += fit.epoch_seconds * program.lanes
                cells += program.lanes
                processes |= {fit.processes} - {0}
            times = [
                *(_shown(1e3 * x, ",.1f") for x in (ours, theirs)),
                _shown(theirs / ours, ".1f"),
            ]
            counts = ", ".join(map(str, sorted(processes)))
            starts = (_shown(x, ",.0f") for x in (compiling, first))
            rows.append([model, label, cells, *times, counts, *starts])
    heading = [
        "model",
        "batch",
        "cells",
        "engine, ms",
        "Keras, ms",
        "speed-up",
        "Keras's processes",
    ]
    starts = ["engine's compiles, s", "Keras's compile and first epoch, one cell a batch size, s"]
    _table(f"An epoch of {samples:,} windows in every cell", heading + starts, rows)


def print_widths(programs: list[Program], variants: dict[str, Results]) -> None:
    def cell(program: Program, result: dict) -> str:
        if "step_seconds" not in result:
            return "failed" if result else "–"
        step = 1e6 * result["step_seconds"] / program.lanes
        return f"{step:,.1f} ({result['deviations']['weights']:.0e})"

    rows = [
        [p.model, p.lanes, *(cell(p, results.get(p.name, {})) for results in variants.values())]
        for p in sorted(programs, key=lambda program: (program.model, program.lanes))
    ]
    title = f"µs a step and trial at batch {programs[0].batch_size} (and the weights' deviation)"
    _table(title, ["model", "lanes", *variants], rows)
    for name, results in variants.items():
        for error in {result["error"] for result in results.values() if "error" in result}:
            print(f"\n{name} failed: {error}")


def _shown(value: float, form: str) -> str:
    return NOT_REACHED if math.isnan(value) else format(value, form)


def _table(title: str, heading: list, rows: list[list]) -> None:
    lines = (f"| {' | '.join(map(str, row))} |" for row in [heading, ["---"] * len(heading), *rows])
    print(f"\n## {title}\n", *lines, sep="\n", flush=True)

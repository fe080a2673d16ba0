"""How much of the full grid's gain over no change the cheaper searches keep, and at what cost.

Every search runs the product's schedule and worker in this process, so that programs compile once.
Gains are of the winners' 10-seed mean test RMSE. Time is the search stage's training time.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from cryptotune.api.planning import prepare
from cryptotune.api.run import Run
from cryptotune.data.reading import ReadOptions
from cryptotune.store import DiskStore
from cryptotune.study import load_study
from cryptotune.tuning.schedule import Schedule
from cryptotune.tuning.session import WORKER_SETTINGS
from cryptotune.tuning.worker import Worker
from tests.builders import work_through

ON_THE_GRID = {
    "full grid": ("default", {}),
    "pruned grid": ("default", {"prune": True}),
    "Optuna": ("default", {"mode": "optuna"}),
    "random": ("default", {"mode": "optuna", "sampler": "random"}),
}
WIDE = {
    "optuna preset": ("optuna", {}),
    "optuna preset, random": ("optuna", {"sampler": "random"}),
}


def search(series: str, preset: str, settings: dict, store: Path, name: str) -> Run:
    simulated = series.startswith("sim-")
    settings = settings | ({"coins": series} if simulated else {})
    prepared = prepare(
        load_study(preset, settings),
        DiskStore(store),
        name=name,
        data=None if simulated else Path(series),
        read=ReadOptions(),
        refresh=False,
        notify=lambda message: None,
    )
    folder = prepared.folder
    plan = folder.begin(prepared.plan, prepared.bars)
    if name != "0":  # A trial that the full grid has trained would give the same record again.
        shutil.copytree(store / "runs/0/trials", store / "runs" / name / "trials")
    work_through(Schedule(folder, plan, folder.records(), 1), Worker(folder.store.url))
    return Run(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("series", nargs="+", help="simulated coins or price files")
    parser.add_argument("--wide", action="store_true", help="add the optuna preset's space")
    parser.add_argument("--model", default="gru")
    parser.add_argument("--last", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ.update(WORKER_SETTINGS)
    common = {"models": options.model, "baselines": [], "last": options.last, "seed": options.seed}

    print("| series | search | RMSE vs no change | gain kept | training | its share | winner |")
    print("|---" * 7 + "|")
    for series in options.series:
        with tempfile.TemporaryDirectory() as store:
            searches = ON_THE_GRID | (WIDE if options.wide else {})
            for i, (label, (preset, settings)) in enumerate(searches.items()):
                run = search(series, preset, common | settings, Path(store), str(i))
                ratio = run.summary["rmse_vs_naive"].iloc[0]
                seconds = run.trials.query("stage == 'search'")["seconds"].sum()
                if i == 0:
                    full_gain, full_seconds = 1 - ratio, seconds
                kept = f"{(1 - ratio) / full_gain:.0%}" if full_gain > 0 else "no gain"
                print(
                    f"| {Path(series).stem} | {label} | {ratio:.4f} "
                    f"| {kept} | {seconds:.1f} s "
                    f"| {seconds / full_seconds:.0%} "
                    f"| {run.results.standings[0].winner.trial.cell} |"
                )


if __name__ == "__main__":
    main()

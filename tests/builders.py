"""Small studies, bars and trials for tests."""

import numpy as np
import pandas as pd

from cryptotune.data.samples import Samples
from cryptotune.data.simulate import simulate
from cryptotune.proposers.contest import contests_of
from cryptotune.store import DiskStore
from cryptotune.study import load_study
from cryptotune.trials import Plan, RunFolder
from cryptotune.trials.plan import CoinBars
from cryptotune.tuning.schedule import Schedule
from cryptotune.tuning.worker import Worker

TINY = [
    {"type": "gru", "units": 6},
    {"type": "dropout", "rate": 0.1},
    {"type": "dense", "units": 1},
]
"""A layer list that trains in no time."""


def frame_of(closes, start="2024-01-01", freq="min"):
    """Bars with these closes, and no other column."""
    times = pd.date_range(start, periods=len(closes), freq=freq, tz="UTC", unit="us")
    absent = dict.fromkeys(["open", "high", "low", "volume"], np.nan)
    return pd.DataFrame({"timestamp": times, "close": np.asarray(closes, float), **absent})


def simulated(bars=700, coin="sim-pattern", seed=0):
    return simulate(coin, bars, seed).frame


def plan_of(frame=None, **settings):
    """The plan of a study of one coin, `coin`. Keywords may be dotted keys."""
    frame = simulated() if frame is None else frame
    study = load_study({"models": [{"tiny": TINY}], "baselines": []}, settings)
    return Plan.of(study, {"coin": CoinBars(frame, "1m")})


def contest_of(frame=None, **settings):
    """The first model's contest, and its samples."""
    frame = simulated() if frame is None else frame
    contest = next(contests_of(plan_of(frame, **settings)))
    return contest, Samples(frame, contest.dataset)


def begun_run(path, frame=None, **settings):
    """A run folder with its plan and bars, and no records."""
    frame = simulated() if frame is None else frame
    folder = RunFolder(DiskStore(path))
    return folder, folder.begin(plan_of(frame, **settings), {"coin": CoinBars(frame, "1m")})


def finished_run(path, frame=None, **settings):
    """A run folder with every record, trained in this process by the real schedule and worker."""
    folder, plan = begun_run(path, frame, **settings)
    work_through(Schedule(folder, plan, folder.records(), workers=1), Worker(folder.store.url))
    return folder


def work_through(schedule, worker):
    while pack := schedule.next_pack(worker.name):
        list(worker.run(pack))
        schedule.ended(pack, worker.name)

"""Runs whose networks' records are made up, so that each test knows what they must say."""

import numpy as np

from cryptotune import baselines
from cryptotune.data.bars import SIMULATED
from cryptotune.evaluation import Results
from cryptotune.proposers import propose
from cryptotune.store import DiskStore
from cryptotune.study import load_study
from cryptotune.trials import Plan, Record, RunFolder
from cryptotune.trials.plan import CoinBars
from tests.builders import TINY, simulated

STUDY = {
    "models": [{"one": TINY}, {"two": TINY}],
    "baselines": [],
    "space": {"optimizer": ["adam", "sgd"], "activation": ["tanh"], "batch_size": [16, 32]},
}


def by_batch(trial):
    """A validation RMSE: Adam at batch 16 wins, and each seed adds 0.01."""
    return trial.cell.batch_size + (trial.cell.optimizer == "sgd") / 2 + trial.seed / 100


def made_up(path, coins=("coin",), *, score=by_batch, keep=lambda trial: True, unit=1, **settings):
    """The results of networks that know half of each move. A `score` of None diverges."""
    bars = {}
    for seed, coin in enumerate(coins):
        frame = simulated(seed=seed)
        frame["close"] *= unit
        bars[coin] = CoinBars(frame, "1m", SIMULATED if coin.startswith("sim-") else None)
    folder = RunFolder(DiskStore(path))
    plan = folder.begin(Plan.of(load_study(STUDY, settings), bars), bars)
    records = {}
    while missing := list(filter(keep, propose(plan, records))):
        for trial in missing:
            records[trial.key] = _record(trial, folder.samples(trial.dataset), score)
    return Results(folder, plan, records)


def _record(trial, samples, score):
    if trial.settings is None:
        return baselines.fit(trial, samples)
    if score(trial) is None:
        return Record(trial=trial, status="diverged", seconds=1)
    rng = np.random.default_rng([trial.seed, *trial.model.encode()])
    returns = samples.log_returns(samples.test) / 2 + rng.normal(0, 2e-4, len(samples.test))
    predicted = samples.close[samples.test] * np.exp(returns) if trial.stage == "rerun" else []
    return Record(
        trial=trial,
        status="ok",
        seconds=trial.seed,
        val_rmse=score(trial),
        predicted=tuple(predicted),
    )

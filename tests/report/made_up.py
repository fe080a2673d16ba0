"""Runs whose records are invented, so that any size and state takes no training."""

import numpy as np

from cryptotune.evaluation import Results
from cryptotune.proposers import propose
from cryptotune.store import DiskStore
from cryptotune.study import load_study
from cryptotune.trials import Plan, Record, RunFolder
from cryptotune.trials.plan import CoinBars
from tests.builders import simulated


def made_up(path, coins=("coin",), bars=700, most=None, gaps=(), stored=False, **settings):
    """The results of a study, stopped after `most` trials. SGD with ReLU always diverges."""
    frames = {coin: simulated(bars, seed=i).drop(index=list(gaps)) for i, coin in enumerate(coins)}
    chosen = {coin: CoinBars(frame.reset_index(drop=True), "1m") for coin, frame in frames.items()}
    folder = RunFolder(DiskStore(path))
    plan = folder.begin(Plan.of(load_study(None, {"coins": coins} | settings), chosen), chosen)
    records = {}
    while trials := propose(plan, records)[: most and most - len(records)]:
        records |= {trial.key: _record(trial, folder.samples(trial.dataset)) for trial in trials}
    for record in records.values() if stored else ():
        folder.add(record)
    return Results(folder, plan, records)


def _record(trial, samples):
    rng, cell = np.random.default_rng(int(trial.key, 16)), trial.settings
    if cell and (cell.optimizer, cell.activation) == ("sgd", "relu"):
        return Record(trial=trial, status="diverged", seconds=0.1, epochs=1)
    skill = 0.0 if trial.model == "naive" else rng.uniform(0.2, 0.3)
    skill *= 0.1 if cell and cell.optimizer == "sgd" else 1

    def forecast(origins):
        return samples.close[origins] * np.exp(skill * samples.values[origins, 0])

    score = samples.rmse(samples.validation, forecast(samples.validation))
    fading = np.exp(-np.arange(trial.epochs) / 4) * rng.uniform(0.02, 0.05)
    return Record(
        trial=trial,
        status="ok",
        seconds=rng.uniform(1, 2),
        val_rmse=score,
        epochs=trial.epochs,
        losses=0.9 + fading,
        val_curve=score * (1 + fading),
        predicted=forecast(samples.test) if trial.stage == "rerun" else (),
    )

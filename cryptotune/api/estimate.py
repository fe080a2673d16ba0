"""How long a run's missing trials will take, as a range."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cryptotune.data.dataset import Dataset
from cryptotune.data.samples import Samples
from cryptotune.proposers import Standing, halving
from cryptotune.trials import Record, Trial
from cryptotune.tuning import cost
from cryptotune.tuning.packs import program_of

# Each pair is (at least, at most).
START_SECONDS = np.array([5.0, 18.0])
"""Starting Ray and TensorFlow, and writing the results."""
COMPILE_SECONDS = np.array([0.5, 3.0])
TRIAL_SECONDS = np.array([0.01, 0.15])
"""Outside the training loop: weights, forecasts and the record."""
BASELINE_SECONDS = cost.BASELINE_SECONDS * np.array([0.1, 2.0])
UNMEASURED = np.array([0.7, 1.5])
MEASURED = np.array([0.75, 1.35])
NOISE_PATIENCES = np.array([1.3, 4.5])
"""A grid's mean epochs on prices with nothing to learn, as multiples of the patience."""
PATTERN_PATIENCES = np.array([2.0, 20.0])
"""The same where there is something: returns that depend on the last, or the price itself."""


@dataclass(frozen=True)
class Estimate:
    low: float
    high: float
    measured: bool
    """Whether the run's own records set the pace."""


def estimate(
    standings: Sequence[Standing], samples: dict[Dataset, Samples], workers: int
) -> Estimate:
    sizes = {dataset: len(part.train) for dataset, part in samples.items()}
    paces = _paces(standings, sizes)
    work, longest, programs = np.zeros(2), np.zeros(2), set()
    for standing in standings:
        contest = standing.contest
        if contest.is_baseline:
            work += BASELINE_SECONDS * standing.to_do * (contest.model != "naive")
            continue
        pace = paces.get(contest.model)
        speed = UNMEASURED if pace is None else pace * MEASURED
        stopping = _stopping(standing, samples[contest.dataset])
        for count, epochs, like, chosen in _batches(standing):
            costs = [_epoch_seconds(trial, sizes) for trial in like]
            epoch = np.array([min(costs), max(costs)]) if chosen else np.mean(costs)
            seconds = speed * epoch * np.minimum(stopping, epochs) + TRIAL_SECONDS
            work += count * seconds
            longest = np.maximum(longest, seconds)
            programs |= set(map(program_of, like))
    # Optuna's later cells may each need a program of their own.
    unseen = sum(s.contest.size - len(s.cells) for s in standings)
    work += COMPILE_SECONDS * [len(programs), len(programs) * min(workers, 2) + unseen]
    low, high = START_SECONDS + np.maximum(work / workers, longest)
    return Estimate(float(low), float(high), bool(paces))


def _batches(standing: Standing) -> Iterator[tuple[int, int, Sequence[Trial], bool]]:
    """(how many, their most epochs, trials like them, whether they are a few chosen from those)."""
    study, cells = standing.contest.study, [cell.trial for cell in standing.cells]
    if missing := standing.missing_search:
        rung = max(trial.epochs for trial in missing)
        yield len(missing), rung, missing, False
        if unproposed := standing.contest.size - len(cells):
            yield unproposed, rung, cells, True
        for epochs, count in halving.rungs(standing.contest):
            if epochs > rung:
                yield count, epochs, cells, True
        yield study.seeds, study.epochs, cells, True
    elif reruns := standing.missing_reruns:
        yield len(reruns), study.epochs, reruns, False


def _epoch_seconds(trial: Trial, sizes: dict[Dataset, int]) -> float:
    return cost.epoch_seconds(trial, sizes[trial.dataset])


def _records(standing: Standing) -> list[Record]:
    return [*(record for cell in standing.cells for record in cell.records), *standing.reruns]


def _paces(standings: Sequence[Standing], sizes: dict[Dataset, int]) -> dict[str, float]:
    """For each model, its records' seconds as a multiple of what `cost` expects."""
    totals: dict[str, np.ndarray] = {}
    for record in (record for standing in standings for record in _records(standing)):
        if (trial := record.trial).settings and record.epochs:
            expected = record.epochs * _epoch_seconds(trial, sizes)
            totals[trial.model] = totals.get(trial.model, 0) + np.array([record.seconds, expected])
    return {model: spent / expected for model, (spent, expected) in totals.items()}


def _stopping(standing: Standing, samples: Samples) -> np.ndarray:
    """The epochs after which a typical trial stops by itself."""
    study = standing.contest.study
    if study.patience is None:
        return np.full(2, math.inf)
    full = [r.epochs for r in _records(standing) if r.trial.epochs == study.epochs]
    if len(full) >= 10:
        return np.array([np.quantile(full, 0.25), max(np.quantile(full, 0.8), np.mean(full))])
    returns = samples.log_returns(samples.train)
    patterned = abs(returns[1:] @ returns[:-1]) > 0.1 * (returns @ returns)
    slow = patterned or study.target == "price"
    return study.patience * (PATTERN_PATIENCES if slow else NOISE_PATIENCES)

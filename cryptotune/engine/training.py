"""Trains a pack: early stopping, checkpoints, and a record for each trial as it finishes."""

import functools
import math
import time
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cryptotune.architectures import multiply_adds
from cryptotune.data.samples import Samples
from cryptotune.engine import devices
from cryptotune.engine.lanes import Lanes, network_of
from cryptotune.engine.learner import Arrays, Learner, initial_weights
from cryptotune.engine.width import Width
from cryptotune.store import Store
from cryptotune.trials import Record, Trial

CHECKPOINT_SECONDS = 60.0


@dataclass(frozen=True)
class Trained:
    record: Record
    weights: Arrays
    """The kept weights in Keras's layout."""


def train(
    trials: Iterable[Trial],
    samples: Samples,
    width: int = 1,
    checkpoints: Store | None = None,
    deadline: float = math.inf,
) -> Iterator[Trained]:
    """Train trials that share a program and a dataset, up to `width` at a time.

    A trial that takes long saves its state in `checkpoints`, and goes on from what it finds there.
    At `deadline`, a `time.time()`, the trials in training are saved and the rest are left.
    Raises `devices.OutOfMemoryError` if the device cannot hold that many.
    """
    waiting = (_learner(trial, checkpoints) for trial in trials)
    learners: list[Learner] = []
    fitted = Width(width)
    while time.time() < deadline and (
        learners := learners + list(islice(waiting, width - len(learners)))
    ):
        fitted.fit(len(learners))
        with devices.memory_for(fitted.lanes):
            lanes = Lanes([learner.trial for learner in learners], samples, fitted.lanes)
            until = min(deadline, time.time() + CHECKPOINT_SECONDS)
            # Moving the arrays is slow, so it pays only while another trial may wait for a lane.
            fewest = width if len(learners) == width else 1
            _advance(lanes, learners, samples, until, fewest, fitted)
            results = list(_results(lanes, learners, samples))
        yield from results
        finished = [learner for learner in learners if learner.finished]
        learners = [learner for learner in learners if not learner.finished]
        if checkpoints:
            for learner in finished:
                if learner.checkpoint_seconds:
                    checkpoints.delete(learner.trial.key)
            for learner in learners:
                unsaved = learner.seconds - learner.checkpoint_seconds
                if unsaved >= CHECKPOINT_SECONDS / fitted.lanes or time.time() >= until:
                    learner.checkpoint_seconds = learner.seconds
                    checkpoints.write(learner.trial.key, learner.saved())


def forecast(trial: Trial, weights: Arrays, samples: Samples, origins: np.ndarray) -> np.ndarray:
    """The prices that a trained network forecasts from `origins`. `weights` are Keras's."""
    lanes = Lanes([trial], samples, 1)
    return lanes.forecast(lanes.stacked([network_of(trial).to_blocks(weights)]), origins)[0]


def _learner(trial: Trial, checkpoints: Store | None) -> Learner:
    network = network_of(trial)
    if checkpoints:
        try:
            return Learner.restored(trial, network, checkpoints.read(trial.key))
        except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError):
            pass  # Without a sound checkpoint it starts again, to the same result.
    return Learner.fresh(trial, network)


def _advance(
    lanes: Lanes, learners: list[Learner], samples: Samples, until: float, fewest: int, width: Width
) -> None:
    """Train until the time comes, under `fewest` learners are left, or it pays to narrow.

    The arrays stay on the device meanwhile, with one copy of the weights for every lane's best.
    """
    trial, slots = learners[0].trial, lanes.stacked([learner.slots for learner in learners])
    stops_early = trial.patience is not None
    work = multiply_adds(trial.layers, len(trial.dataset.features), trial.cell.lookback)
    lanes.compile(slots, learners)
    training, best, improved, epochs = dict(enumerate(learners)), slots[::3], set(), 1
    while True:
        began = time.time()
        slots, losses = lanes.train(slots, learners, epochs)
        predicted = lanes.forecast(slots[::3], samples.validation) if stops_early else None
        seconds, better = time.time() - began, []
        for lane, learner in training.items():
            learner.seconds += seconds / len(training)
            score = None if predicted is None else samples.rmse(samples.validation, predicted[lane])
            if learner.observe(losses[:, lane], score):
                better.append(lane)
        best = lanes.replaced(best, slots[::3], better)
        improved.update(better)
        width.spend(len(training), epochs * len(samples.train) * work)
        training = {lane: learner for lane, learner in training.items() if not learner.finished}
        if time.time() >= until or len(training) < fewest or width.due:
            break
        if not stops_early:  # Nothing to check between epochs, so take about a second's worth.
            left = min(learner.trial.epochs - learner.epochs for learner in training.values())
            epochs = min(left, lanes.max_epochs, math.ceil(epochs / max(seconds, 1e-3)))
    for lane, arrays in lanes.unstacked(slots, training).items():
        learners[lane].slots = arrays
    for lane, arrays in lanes.unstacked(best, improved).items():
        learners[lane].best = arrays


def _results(lanes: Lanes, learners: list[Learner], samples: Samples) -> Iterator[Trained]:
    finished = [(lane, learner) for lane, learner in enumerate(learners) if learner.finished]
    if not finished:
        return
    weights = lanes.stacked([learner.best for learner in learners])
    validation = lanes.forecast(weights, samples.validation)
    tests = functools.cache(lambda: lanes.forecast(weights, samples.test))
    for lane, learner in finished:
        trial = learner.trial
        scores = {"val_rmse": samples.rmse(samples.validation, validation[lane])}
        sound = not learner.diverged and math.isfinite(scores["val_rmse"])
        forecasts = {}
        if sound and trial.stage == "rerun":
            test = tests()[lane]
            sound = math.isfinite(samples.rmse(samples.test, test))
            forecasts = {
                "predicted": test.tolist(),
                "val_predicted": validation[lane].tolist(),
                "scaling": samples.scaling,
            }
        record = Record(
            trial=trial,
            status="ok" if sound else "diverged",
            seconds=learner.seconds,
            epochs=learner.epochs,
            losses=tuple(learner.losses),
            val_curve=tuple(learner.val_curve),
            **(scores | forecasts if sound else {}),
        )
        network = network_of(trial)
        yield Trained(
            record, network.from_blocks(learner.best, initial_weights(network, trial.seed))
        )

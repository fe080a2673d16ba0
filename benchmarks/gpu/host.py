"""Measures the host's work for a call of a card's program, in processor time. It needs no card.

The call goes to a stand-in with the same arguments, which XLA compiles and which computes nothing.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from functools import cache
from unittest.mock import patch

from benchmarks.gpu.programs import DEFAULT_BARS, CardPack, Shape, grid
from benchmarks.timing import print_row
from cryptotune.engine import lanes
from cryptotune.engine.program import FORECAST_BATCH, Program
from cryptotune.engine.tracing import jitted
from cryptotune.tuning.session import WORKER_SETTINGS

import tensorflow as tf  # isort: skip

CALLS = 300


@cache
def idle_trainer(program: Program, batch_size: int) -> Callable:
    def train(slots, knobs, inputs, targets, batches, steps, done):
        errors = tf.fill(batches.shape[:2], tf.cast(steps, tf.float32))
        return tf.nest.map_structure(lambda x: x[:, :1], slots), errors

    return jitted(train)


@cache
def idle_forecaster(program: Program) -> Callable:
    def forecast(weights, knobs, inputs, batches, steps):
        return tf.fill([batches.shape[0], program.lanes, FORECAST_BATCH], weights[0][0, 0])

    return jitted(forecast)


def milliseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(CALLS):
        began = time.process_time()
        call()
        times.append(time.process_time() - began)
    return 1e3 * statistics.median(times)


def measured(model: str, seeds: int, width: int) -> list[float]:
    """For an epoch whose order is new, one whose order an earlier pack had, and the validation."""
    trials, samples = grid(model, DEFAULT_BARS, 1)
    cells = Shape(model).cells(trials)[:width]
    cells = [trial.model_copy(update={"seed": i % seeds}) for i, trial in enumerate(cells)]
    pack = CardPack(cells, samples, width)

    def same_epoch() -> None:
        pack.lanes.train(pack.slots, pack.learners, 1)

    def next_epoch() -> None:
        for learner in pack.learners:
            learner.losses.append(0.0)
        same_epoch()

    def validation() -> None:
        pack.lanes.forecast(pack.slots[::3], samples.validation)

    with patch.multiple(lanes, trainer=idle_trainer, forecaster=idle_forecaster):
        return [milliseconds(call) for call in (next_epoch, same_epoch, validation)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["gru-4", "cnn_gru-4"], help="MODEL-LOOKBACK")
    models = parser.parse_args().models
    os.environ.update(WORKER_SETTINGS)  # Or idle threads would spin, and count as work.
    columns = "an epoch to be shuffled, ms", "one shuffled before, ms", "validation, ms"
    print_row("model", "pack", *columns, heading=True)
    for model in models:
        for pack, seeds, width in (("16 cells", 1, 16), ("10 reruns", 10, 10)):
            print_row(model, pack, *(f"{x:.2f}" for x in measured(model, seeds, width)))


if __name__ == "__main__":
    main()

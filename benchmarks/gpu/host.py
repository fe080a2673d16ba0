"""Measures the host's work for a call of a card's program, in processor time. It needs no card.

The call goes to a stand-in with the same arguments, which XLA compiles and which computes nothing.
"""

import argparse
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

import tensorflow as tf  # isort: skip

CALLS = 300
MOST_MILLISECONDS = 0.5


@cache
def idle_trainer(program: Program, batch_size: int) -> Callable:
    def train(slots, knobs, inputs, targets, batches, steps, done):
        errors = tf.cast(batches[:, :, 0] + steps, tf.float32)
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


def measured(model: str, seeds: int, width: int) -> tuple[float, float]:
    """For an epoch whose order is new, and for the forecasts that early stopping needs after it."""
    trials, samples = grid(model, DEFAULT_BARS, 1)
    cells = Shape(model).cells(trials)[:width]
    cells = [trial.model_copy(update={"seed": i % seeds}) for i, trial in enumerate(cells)]
    pack = CardPack(cells, samples, width)

    def train() -> None:
        pack.lanes.train(pack.slots, pack.learners, 1)
        for learner in pack.learners:
            learner.losses.append(0.0)

    weights = pack.slots[::3]
    with patch.multiple(lanes, trainer=idle_trainer, forecaster=idle_forecaster):
        forecast = milliseconds(lambda: pack.lanes.forecast(weights, samples.validation))
        return milliseconds(train), forecast


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["gru-4", "cnn_gru-4"], help="MODEL-LOOKBACK")
    print_row("model", "pack", "to train an epoch, ms", "to forecast, ms", heading=True)
    for model in parser.parse_args().models:
        for pack, seeds, width in (("16 cells", 1, 16), ("10 reruns", 10, 10)):
            print_row(model, pack, *(f"{x:.2f}" for x in measured(model, seeds, width)))


if __name__ == "__main__":
    main()

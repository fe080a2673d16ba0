"""Writes a folder that checks and times the engine's programs on a machine with a card and JAX.

The expected results come from the programs for a CPU, which train one trial at a time.
"""

import argparse
import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import peer
from benchmarks.gpu import wheels
from benchmarks.gpu.programs import DEFAULT_BARS, CardPack, Shape, exported, grid
from benchmarks.gpu.shipped import contents
from benchmarks.gpu.shipped.contents import Bundle, Manifest, Program, sampled
from cryptotune import compiler
from cryptotune.data.samples import Samples
from cryptotune.engine import training
from cryptotune.engine.lanes import Lanes, network_of
from cryptotune.engine.learner import Learner
from cryptotune.engine.tracing import Call
from cryptotune.trials import Trial

import keras  # isort: skip
import tensorflow as tf  # isort: skip

BARS, EPOCHS = 220, 2
"""Of the check. A program is the same for any number of bars up to its capacity."""
MARK = ".cryptotune-bundle"
"""Only a folder with this file is ever replaced."""
MOST_BYTES = 40_000_000


def shapes(model: str, batch_sizes: list[int], widths: list[int]) -> dict[Shape, list[str]]:
    """A timed model's programs with their roles. The widths are at the first batch size."""
    trials, roles = grid(model, BARS, EPOCHS)[0], {}
    for size in batch_sizes:
        for shape in (Shape(model, size), Shape(model, size, softmax=True)):
            roles[replace(shape, lanes=len(shape.cells(trials)))] = ["grid"]
    for width in widths:
        roles.setdefault(Shape(model, batch_sizes[0], width), []).append("widths")
    return roles


@cache
def trained_alone(trial: Trial, samples: Samples) -> training.Trained:
    (trained,) = training.train([trial], samples)
    return trained


def forecast_alone(trial: Trial, samples: Samples) -> np.ndarray:
    """The first batch of outputs from the initial weights."""
    lanes, learner = Lanes([trial], samples, 1), Learner.fresh(trial, network_of(trial))
    return lanes.forecasting(lanes.stacked([learner.best]), samples.train).run()[0][0, 0].numpy()


def calls(shape: Shape, forecasts: bool) -> Iterator[tuple[int, Call, dict[str, np.ndarray]]]:
    """Its training, and perhaps its forecast: the epochs, the call and what that should give."""
    trials, samples = grid(shape.model, BARS, EPOCHS)
    pack = CardPack(shape.cells(trials), samples, shape.lanes)
    trained = [trained_alone(trial, samples) for trial in pack.trials]
    weights = pack.lanes.stacked([pack.network.to_blocks(one.weights) for one in trained])
    losses = np.array([one.record.losses for one in trained]) * len(samples.train)
    yield EPOCHS, pack.training(EPOCHS), {"weights": sampled(weights), "losses": losses}
    if forecasts:
        outputs = np.array([forecast_alone(trial, samples) for trial in pack.trials])
        yield 0, pack.lanes.forecasting(pack.slots[::3], samples.train), {"forecasts": outputs}


def write(bundle: Bundle, options: argparse.Namespace) -> None:
    flags = " ".join(flag for flag in compiler.flags().split() if flag.startswith("--xla_gpu"))
    samples = len(grid(options.timed[0], DEFAULT_BARS, 1)[1].train)
    manifest, roles = Manifest(samples, flags, peer.STEPS_PER_EXECUTION), {}
    for model in options.timed:
        name, lookback = model.split("-")
        manifest.keras_models[model] = peer.build(keras, name, "tanh", int(lookback)).to_json()
        roles |= shapes(model, options.batch_sizes, options.widths)
    roles = {Shape(model, lanes=4): [] for model in options.checked} | roles
    # The grid comes first, in case a run's time is short.
    for shape in sorted(roles, key=lambda shape: ("grid" not in roles[shape], not roles[shape])):
        forecasts = roles[shape] != ["widths"] and shape.batch_size == options.batch_sizes[0]
        for epochs, call, expected in calls(shape, forecasts):
            program = Program(
                *(shape.model, shape.batch_size, shape.lanes, shape.softmax),
                roles=roles[shape] if epochs else [],
                epochs=epochs,
                arguments=[
                    bundle.write_array(np.asarray(x)) for x in tf.nest.flatten(call.arguments)
                ],
                expected={kind: bundle.write_array(x) for kind, x in expected.items()},
            )
            bundle.write_text(program, exported(call))
            manifest.programs.append(program)
            print(program.name, flush=True)
    bundle.write_manifest(manifest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("build/gpu"))
    parser.add_argument("--timed", nargs="+", default=["gru-4", "cnn_gru-4"], help="MODEL-LOOKBACK")
    parser.add_argument("--checked", nargs="*", default=["gru-30", "lstm-30", "bilstm-4"])
    parser.add_argument("--batch-sizes", nargs="+", type=int, default=[32, 16, 64, 128])
    parser.add_argument("--widths", nargs="+", type=int, default=[16, 1, 4, 10, 32, 64])
    parser.add_argument("--pythons", nargs="*", default=["3.11", "3.12", "3.13", "3.14"])
    options = parser.parse_args()
    folder = options.folder
    if wrong := [x for x in (*options.timed, *options.checked) if not re.fullmatch(r"\w+-\d+", x)]:
        parser.error(f"write {wrong[0]} as a model and its look-back, such as gru-4")
    if (folder / MARK).exists():
        shutil.rmtree(folder)
    elif any(folder.glob("*")):
        sys.exit(f"{folder} holds something other than a bundle. Name another --folder.")

    shipped = Path(contents.__file__).parent
    shutil.copytree(shipped, folder, ignore=shutil.ignore_patterns("__*"), dirs_exist_ok=True)
    (folder / MARK).touch()
    for python in options.pythons:
        wheels.download(folder / "wheels", python)
    tf.config.set_visible_devices([], "GPU")
    write(Bundle(folder), options)
    size = sum(path.stat().st_size for path in folder.rglob("*"))
    print(f"{folder} holds {size / 1e6:.1f} MB.")
    if size > MOST_BYTES:
        sys.exit(f"That is over {MOST_BYTES / 1e6:.0f} MB. Choose fewer models or widths.")


if __name__ == "__main__":
    main()

"""What the engine does for a card, tried on the CPU."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from cryptotune.engine import devices, training, width
from cryptotune.engine.lanes import Lanes, network_of
from cryptotune.engine.learner import Learner
from cryptotune.store import DiskStore
from tests.engine.test_training import DyingStore, Killed, by_key, trials_of

import tensorflow as tf  # isort: skip

SAVING = """
import tensorflow as tf

(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)

from cryptotune.engine import keras_model
from cryptotune.engine.lanes import network_of
from cryptotune.engine.learner import initial_weights
from tests.builders import contest_of

contest, _ = contest_of()
trial = contest.search_trial(next(contest.space.cells()), 1)
with tf.device("CPU:1"):  # It stands for a card.
    keras_model.to_file(trial, initial_weights(network_of(trial), 0))
model = keras_model._build_once(*keras_model._arguments(trial))
print(*{weight.value.device.rpartition("device:")[2] for weight in model.weights})
"""


@pytest.fixture
def widths(monkeypatch):
    """The width of each `Lanes` that training makes."""
    made = []

    def recording(trials, samples, lanes):
        made.append(lanes)
        return Lanes(trials, samples, lanes)

    monkeypatch.setattr(training, "Lanes", recording)
    return made


@pytest.mark.parametrize(
    ("trials", "most", "lanes"),
    [(1, 16, 1), (4, 16, 4), (10, 16, 10), (13, 16, 16), (16, 64, 16), (50, 64, 64), (3, 3, 3)],
)
def test_the_width_fits_the_pack(trials, most, lanes):
    fitted = width.Width(most)
    fitted.fit(trials)
    assert fitted.lanes == lanes


@pytest.mark.parametrize(("compile_work", "expected"), [(1e15, [4]), (1, [4, 1])])
def test_a_straggler_gets_a_narrower_program_only_where_that_saves_a_compiles_worth(
    compile_work, expected, widths, monkeypatch
):
    monkeypatch.setattr(width, "COMPILE_WORK", compile_work)
    short, samples = trials_of(2, {"optimizer": ["adam", "sgd", "rmsprop"]}, patience=50)
    trials = [*short, short[0].model_copy(update={"epochs": 9})]
    packed = [trained.record for trained in training.train(trials, samples, 16)]
    assert widths == expected
    for record, alone in zip(packed, training.train(trials, samples), strict=True):
        np.testing.assert_allclose(record.val_curve, alone.record.val_curve, rtol=1e-5)


def test_each_lane_keeps_its_own_best_weights_while_the_others_go_on(widths):
    space = {"learning_rate": [0.0005, 0.002, 0.01, 0.05], "lookback": 3}
    trials, samples = trials_of(60, space, patience=3, min_delta=0)
    packed = by_key(trials, samples, 16)
    assert widths == [4]
    assert len({trained.record.epochs for trained in packed.values()}) > 2
    for key, alone in by_key(trials, samples).items():
        assert packed[key].record.val_rmse == min(packed[key].record.val_curve)
        for kept, expected in zip(packed[key].weights, alone.weights, strict=True):
            np.testing.assert_allclose(kept, expected, atol=1e-4)


@pytest.mark.parametrize("path", [(devices.CPU, devices.GPU), (devices.GPU, devices.CPU)])
def test_a_checkpoint_goes_on_on_the_other_kind_of_device(path, tmp_path, monkeypatch):
    trials, samples = trials_of(6, {"lookback": 9}, patience=50)
    (whole,) = training.train(trials, samples)
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with devices.shaped_for(path[0]), pytest.raises(Killed):
        list(training.train(trials, samples, checkpoints=DyingStore(tmp_path)))
    monkeypatch.setattr(Learner, "fresh", lambda *_: pytest.fail("It started again."))
    with devices.shaped_for(path[1]):
        (resumed,) = training.train(trials, samples, checkpoints=DiskStore(tmp_path))
    for kept, expected in zip(resumed.weights, whole.weights, strict=True):
        np.testing.assert_allclose(kept, expected, atol=1e-5)


def test_a_process_that_has_traced_for_a_cpu_leaves_no_barrier_in_a_cards_program():
    def barriers(device):
        with devices.shaped_for(device):
            lanes, learner = Lanes([trial], samples, 1), Learner.fresh(trial, network_of(trial))
            function, arguments = lanes.training(lanes.stacked([learner.slots]), [learner], 1)
            return function.experimental_get_compiler_ir(*arguments)().count("opt-barrier")

    (trial,), samples = trials_of()
    assert barriers(devices.CPU) > barriers(devices.GPU) == 0


@pytest.mark.parametrize(
    ("kind", "message", "raised"),
    [
        (tf.errors.ResourceExhaustedError, "OOM when allocating", devices.OutOfMemoryError),
        (tf.errors.InternalError, "CUDA_ERROR_OUT_OF_MEMORY", devices.OutOfMemoryError),
        (tf.errors.UnknownError, "CUBLAS_STATUS_ALLOC_FAILED", devices.OutOfMemoryError),
        (tf.errors.InternalError, "Dst tensor is not initialized", devices.OutOfMemoryError),
        (tf.errors.InternalError, "ptxas exited", tf.errors.InternalError),
    ],
)
def test_only_a_lack_of_memory_is_reported_as_one(kind, message, raised):
    with pytest.raises(raised, match=message), devices.memory_for(4):
        raise kind(None, None, message)


ELSEWHERE = """
import json
import tensorflow as tf
from cryptotune.engine import tracing, training
from tests.engine.test_training import trials_of

def curves():
    (trained,) = training.train(trials[:1], samples)
    print(json.dumps([*trained.record.losses, *trained.record.val_curve]))

def run_elsewhere(call, run=tracing.Call.run):
    call.traced()
    with tf.device("/device:XLA_CPU:0"):
        return run(call)

trials, samples = trials_of(3, {"lookback": 1}, patience=50)
curves()
tracing.Call.run = run_elsewhere
curves()
"""


def test_a_device_with_memory_of_its_own_gets_each_calls_batches():
    """XLA's own CPU device is sent copies of its arguments, as a card is."""
    env = os.environ | {"TF_XLA_FLAGS": "--tf_xla_enable_xla_devices"}
    printed = subprocess.check_output([sys.executable, "-c", ELSEWHERE], env=env)
    here, elsewhere = map(json.loads, printed.splitlines())
    assert len(here) == 6 and elsewhere == pytest.approx(here)


def test_a_model_is_saved_on_the_cpu_whichever_device_trains():
    assert subprocess.check_output([sys.executable, "-c", SAVING], text=True).split() == ["CPU:0"]

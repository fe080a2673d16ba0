"""Trials side by side on the device: moves their arrays there, and calls their program."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np
import tensorflow as tf

from cryptotune.architectures import Dropout
from cryptotune.data.samples import Samples
from cryptotune.engine import activations, devices, optimizers
from cryptotune.engine.learner import Arrays, Learner, epoch_order
from cryptotune.engine.network import Network
from cryptotune.engine.optimizers import Slot
from cryptotune.engine.products import Tensors
from cryptotune.engine.program import FORECAST_BATCH, Knobs, Program, chooser, forecaster, trainer
from cryptotune.engine.tracing import Call
from cryptotune.trials import Trial

MIN_CAPACITY = 2**14
ALIGNMENT = 64
"""In bytes, as TensorFlow needs it."""


def network_of(trial: Trial) -> Network:
    """Without its dropout rates, which are knobs."""
    layers = tuple(
        layer.model_copy(update={"rate": 0.0}) if isinstance(layer, Dropout) else layer
        for layer in trial.layers
    )
    return Network(layers, len(trial.dataset.features), trial.cell.lookback, devices.current())


class _Shared:
    """An array of rows and a tensor over the same memory. `tf.constant` would copy it twice."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        size = 4 * math.prod(shape)
        room = np.zeros(size + ALIGNMENT, np.uint8)
        start = -room.ctypes.data % ALIGNMENT
        self.array = room[start : start + size].view(np.int32).reshape(shape)

    @property
    def tensor(self) -> tf.Tensor:
        """A new one for each call: TensorFlow would go on using the first copy on a card."""
        return tf.experimental.dlpack.from_dlpack(self.array.__dlpack__())


class Lanes:
    """`trials` share a program. Spare lanes repeat the first."""

    def __init__(self, trials: Sequence[Trial], samples: Samples, width: int) -> None:
        self._samples, self._used = samples, len(trials)
        self._pad = [*range(len(trials)), *[0] * (width - len(trials))]
        capacity = max(MIN_CAPACITY, 2 ** math.ceil(math.log2(len(samples.close))))
        softmax = trials[0].cell.activation == "softmax"
        self._program = Program(network_of(trials[0]), softmax, width, capacity)
        self._batch_size = trials[0].cell.batch_size
        steps = self._program.max_steps(self._batch_size)
        self._batches = _Shared((steps, width, self._batch_size))
        self._origins = _Shared((capacity // FORECAST_BATCH, FORECAST_BATCH))
        self._inputs = tf.constant(_padded(samples.inputs, capacity))
        targets = np.zeros(capacity, np.float32)
        targets[samples.train] = samples.targets(samples.train)
        self._targets = tf.constant(targets)
        trials = [trials[i] for i in self._pad]
        self._knobs = Knobs(
            tf.constant([activations.COEFFICIENTS[t.cell.activation] for t in trials]),
            tf.constant([optimizers.RULES[t.cell.optimizer] for t in trials]),
            tf.constant([t.cell.learning_rate for t in trials]),
            tf.constant([[getattr(layer, "rate", 0.0) for layer in t.layers] for t in trials]),
            tf.constant([t.seed for t in trials], tf.uint32),
        )

    def stacked(self, arrays: Sequence[Arrays]) -> Tensors:
        """Each trial's blocks, or its slots, as packed tensors with a lane axis."""
        layout = self._program.network.layout
        lanes = [_each_kind(layout.packed, own, len(layout.blocks)) for own in arrays]
        columns = zip(*(lanes[i] for i in self._pad), strict=True)
        return [tf.constant(np.stack(column)) for column in columns]

    def unstacked(self, tensors: Tensors, lanes: Iterable[int]) -> dict[int, Arrays]:
        """The inverse of `stacked`, for those lanes."""
        layout, arrays = self._program.network.layout, [x.numpy() for x in tensors]
        return {
            lane: _each_kind(layout.unpacked, [x[lane] for x in arrays], len(layout.groups))
            for lane in lanes
        }

    def replaced(self, old: Tensors, new: Tensors, lanes: Collection[int]) -> Tensors:
        """`old`, but `new` in those lanes."""
        if len(lanes) in (0, self._used):
            return new if lanes else old
        chosen = np.array([[lane in lanes] for lane in self._pad])
        return Call(chooser(self._program), (tf.constant(chosen), new, old)).run()

    @property
    def _steps_per_epoch(self) -> int:
        return math.ceil(len(self._samples.train) / self._batch_size)

    @property
    def max_epochs(self) -> int:
        """The most that one call of `train` can take."""
        return len(self._batches.array) // self._steps_per_epoch

    def compile(self, slots: Tensors, learners: Sequence[Learner]) -> None:
        """Make calls of no steps, so that no trial's time includes compiling."""
        self.train(slots, learners, 0)
        self.forecast(slots[::3], self._samples.validation[:0])

    def train(
        self, slots: Tensors, learners: Sequence[Learner], epochs: int
    ) -> tuple[Tensors, np.ndarray]:
        """The slots after that many more epochs, and each epoch's mean loss (epochs, L)."""
        *slots, errors = self.training(slots, learners, epochs).run()
        steps = self._steps_per_epoch
        errors = np.asarray(errors)[: epochs * steps].reshape(epochs, steps, len(self._pad))
        return slots, errors.sum(axis=1, dtype=float) / len(self._samples.train)

    def training(self, slots: Tensors, learners: Sequence[Learner], epochs: int) -> Call:
        """The call that `train` makes. The next one overwrites its batches."""
        origins, steps = self._samples.train, self._steps_per_epoch
        alike: defaultdict[tuple[int, bool, int], list[int]] = defaultdict(list)
        for lane, i in enumerate(self._pad):
            trial = learners[i].trial
            alike[trial.seed, trial.shuffle, learners[i].epochs].append(lane)
        order = np.full(steps * self._batch_size, -1, np.int32)
        for (*_, done), lanes in alike.items():
            for i in range(epochs):
                order[: len(origins)] = epoch_order(learners[lanes[0]].trial, origins, done + i)
                rows = self._batches.array[i * steps : (i + 1) * steps]
                rows[:, lanes] = order.reshape(steps, 1, -1)
        triples: list[Slot] = list(zip(slots[::3], slots[1::3], slots[2::3], strict=True))
        updates = np.array([learners[i].epochs * steps for i in self._pad], np.int32)
        counts = self._batches.tensor, tf.constant(epochs * steps), tf.constant(updates)
        arguments = triples, self._knobs, self._inputs, self._targets, *counts
        return Call(trainer(self._program, self._batch_size), arguments)

    def forecast(self, weights: Tensors, origins: np.ndarray) -> np.ndarray:
        """Each lane's forecasts in price units, (L, origins)."""
        (outputs,) = self.forecasting(weights, origins).run()
        used = np.asarray(outputs)[: math.ceil(len(origins) / FORECAST_BATCH)]
        by_lane = used.swapaxes(0, 1).reshape(len(self._pad), -1)
        return self._samples.prices(origins, by_lane[:, : len(origins)])

    def forecasting(self, weights: Tensors, origins: np.ndarray) -> Call:
        """The call that `forecast` makes. The next one overwrites its origins."""
        rows = self._origins.array.reshape(-1)
        rows[: len(origins)], rows[len(origins) :] = origins, self._samples.windows[0]
        counts = self._origins.tensor, tf.constant(math.ceil(len(origins) / FORECAST_BATCH))
        return Call(forecaster(self._program), (weights, self._knobs, self._inputs, *counts))


def _each_kind(convert: Callable[[Arrays], Arrays], arrays: Arrays, count: int) -> Arrays:
    """Slots hold three kinds of array in turn, and blocks one. Each kind has `count` arrays."""
    kinds = len(arrays) // count
    converted = [convert(arrays[kind::kinds]) for kind in range(kinds)]
    return [array for together in zip(*converted, strict=True) for array in together]


def _padded(array: np.ndarray, rows: int) -> np.ndarray:
    padded = np.zeros((rows, *array.shape[1:]), array.dtype)
    padded[: len(array)] = array
    return padded

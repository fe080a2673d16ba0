"""A layer list as a pure function of its weights."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import tensorflow as tf

from cryptotune.architectures import (
    Conv1D,
    Dense,
    Dropout,
    Layer,
    Recurrent,
    is_small,
    last_recurrent,
)
from cryptotune.engine import activations
from cryptotune.engine.activations import Activate
from cryptotune.engine.cells import CELLS
from cryptotune.engine.devices import Device
from cryptotune.engine.layout import Block, Layout
from cryptotune.engine.products import Tensors, columns, products
from cryptotune.engine.recurrence import Recurrence
from cryptotune.engine.weights import Weight, weights_of

Drop = Callable[[int, tf.Tensor], tf.Tensor] | None
"""Applies the dropout layer at a position in the list. None for a forecast, which has no
derivative."""

MERGES: dict[str, Callable[[tf.Tensor, tf.Tensor], tf.Tensor]] = {
    "concat": lambda a, b: tf.concat([a, b], axis=1),
    "sum": tf.add,
    "mul": tf.multiply,
    "ave": lambda a, b: (a + b) / 2,
}


@dataclass(frozen=True)
class Network:
    layers: tuple[Layer, ...]
    features: int
    lookback: int
    device: Device

    @cached_property
    def weights(self) -> list[Weight]:
        return list(weights_of(self.layers, self.features))

    @cached_property
    def loops(self) -> bool:
        """Unrolling is faster only for a short window, and takes longer to compile."""
        small = is_small(self.layers, self.features, self.lookback)
        return self.lookback > (self.device.unrolls_small if small else self.device.unrolls_large)

    def _split(self, gates: int) -> int:
        """Into how many blocks a weight of that many gates is split."""
        return gates if self.loops and self.device.splits_gates else 1

    def _blocks(self, weight: Weight) -> int:
        return self._split(weight.gates) * weight.learns(self.lookback)

    @cached_property
    def layout(self) -> Layout:
        return Layout(
            tuple(
                Block((math.prod(w.shape[:-1]), w.shape[-1] // self._blocks(w)), w.is_kernel)
                for w in self.weights
                for _ in range(self._blocks(w))
            )
        )

    def to_blocks(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        """Keras's weights as matrices, less those that cannot learn."""
        return [
            block
            for weight, array in zip(self.weights, arrays, strict=True)
            if self._blocks(weight)
            for block in np.split(array.reshape(-1, array.shape[-1]), self._blocks(weight), axis=1)
        ]

    def from_blocks(self, blocks: list[np.ndarray], initial: list[np.ndarray]) -> list[np.ndarray]:
        """The inverse of `to_blocks`. Weights that cannot learn keep their `initial` values.

        The blocks may have been split for any device.
        """
        remaining = iter(blocks)

        def whole(weight: Weight) -> np.ndarray:
            first = next(remaining)
            others = itertools.islice(remaining, weight.shape[-1] // first.shape[1] - 1)
            return np.hstack([first, *others]).reshape(weight.shape)

        return [
            whole(weight) if self._blocks(weight) else unchanged
            for weight, unchanged in zip(self.weights, initial, strict=True)
        ]

    def forward(self, packed: Tensors, x: tf.Tensor, searched: Activate, drop: Drop) -> tf.Tensor:
        """The forecasts (L, B) for windows `x` (L, F, T, B)."""
        weights = iter(self.layout.views(packed))
        for position, layer in enumerate(self.layers):
            if isinstance(layer, Dropout):
                x = drop(position, x) if drop else x
                continue
            activate = activations.FIXED[layer.activation] if layer.activation else searched
            match layer:
                case Conv1D():
                    x = _dense(_taps(x, layer.kernel_size), next(weights), next(weights), activate)
                case Dense():
                    x = _dense(x, next(weights), next(weights), activate)
                case Recurrent():
                    whole = position < last_recurrent(self.layers)
                    recurrence = Recurrence(CELLS[layer.type], activate, whole, drop is not None)
                    output = self._recur(recurrence, weights, x)
                    if layer.bidirectional:
                        back = self._recur(recurrence, weights, tf.reverse(x, [2]))
                        output = MERGES[layer.merge_mode](output, tf.reverse(back, [2]))
                    x = output
        return x[:, 0, 0]

    def _recur(
        self, recurrence: Recurrence, weights: Iterator[tf.Tensor], x: tf.Tensor
    ) -> tf.Tensor:
        """One direction of a layer."""
        count = self._split(recurrence.cell.gates)
        kernels, recurrent, biases = (
            list(itertools.islice(weights, n)) for n in (count, count * (self.lookback > 1), count)
        )
        inputs = [_like(x, p) for p in products(kernels, columns(x))]
        return (recurrence.looped if self.loops else recurrence.unrolled)(inputs, recurrent, biases)


def _dense(x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, activate: Activate) -> tf.Tensor:
    return _like(x, activate.taped(products([kernel], columns(x))[0] + bias[:, 0, :, None]))


def _like(x: tf.Tensor, flat: tf.Tensor) -> tf.Tensor:
    """(L, C, T·B) with the time steps and samples of `x`."""
    return tf.reshape(flat, [*flat.shape[:2], *x.shape[2:]])


def _taps(x: tf.Tensor, size: int) -> tf.Tensor:
    """Each time step beside the `size` − 1 before it, with zeros before the window's start."""
    padded = tf.pad(x, [[0, 0], [0, 0], [size - 1, 0], [0, 0]])
    return tf.concat([padded[:, :, tap : tap + x.shape[2]] for tap in range(size)], axis=1)

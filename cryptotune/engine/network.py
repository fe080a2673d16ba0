"""A layer list as a pure function of its weights."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import tensorflow as tf

from cryptotune.architectures import (
    GATES,
    Conv1D,
    Dense,
    Dropout,
    Layer,
    Recurrent,
    last_recurrent,
    multiply_adds,
)
from cryptotune.engine import activations, recurrence
from cryptotune.engine.activations import Activate
from cryptotune.engine.cells import CELLS, Tensors
from cryptotune.engine.products import products
from cryptotune.engine.weights import Weight, weights_of

Drop = Callable[[int, tf.Tensor], tf.Tensor]
"""Applies the dropout layer at a position in the list."""

MERGES: dict[str, Callable[[tf.Tensor, tf.Tensor], tf.Tensor]] = {
    "concat": lambda a, b: tf.concat([a, b], axis=-1),
    "sum": tf.add,
    "mul": tf.multiply,
    "ave": lambda a, b: (a + b) / 2,
}


@dataclass(frozen=True)
class Network:
    layers: tuple[Layer, ...]
    features: int
    lookback: int

    @cached_property
    def weights(self) -> list[Weight]:
        return list(weights_of(self.layers, self.features))

    @cached_property
    def loops(self) -> bool:
        """Writing the steps out is faster only for a short window of a small network."""
        small = multiply_adds(self.layers, self.features, self.lookback) < 500_000
        return self.lookback > (4 if small else 1)

    def _blocks(self, weight: Weight) -> int:
        return (weight.gates if self.loops else 1) * weight.learns(self.lookback)

    def to_blocks(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        """Keras's weights as the matrices that `forward` takes, less those that cannot learn."""
        return [
            block
            for weight, array in zip(self.weights, arrays, strict=True)
            if self._blocks(weight)
            for block in np.split(array.reshape(-1, array.shape[-1]), self._blocks(weight), axis=1)
        ]

    def from_blocks(self, blocks: list[np.ndarray], initial: list[np.ndarray]) -> list[np.ndarray]:
        """The inverse of `to_blocks`. Weights that cannot learn keep their `initial` values."""
        remaining = iter(blocks)
        return [
            np.hstack(list(itertools.islice(remaining, count))).reshape(weight.shape)
            if (count := self._blocks(weight))
            else unchanged
            for weight, unchanged in zip(self.weights, initial, strict=True)
        ]

    def forward(self, blocks: Tensors, x: tf.Tensor, searched: Activate, drop: Drop) -> tf.Tensor:
        """The forecasts (L, B) for windows `x` (L, T, B, F)."""
        weights = iter(blocks)
        for position, layer in enumerate(self.layers):
            if isinstance(layer, Dropout):
                x = drop(position, x)
                continue
            activate = activations.FIXED[layer.activation] if layer.activation else searched
            match layer:
                case Conv1D():
                    taps = _taps(x, layer.kernel_size)
                    x = activate(*_affine(taps, [next(weights)], [next(weights)]))
                case Dense():
                    x = activate(*_affine(x, [next(weights)], [next(weights)]))
                case Recurrent():
                    whole = position < last_recurrent(self.layers)
                    output = self._recur(layer, weights, x, activate, whole)
                    if layer.bidirectional:
                        back = self._recur(layer, weights, tf.reverse(x, [1]), activate, whole)
                        output = MERGES[layer.merge_mode](output, tf.reverse(back, [1]))
                    x = output
        return x[:, 0, :, 0]

    def _recur(
        self,
        layer: Recurrent,
        weights: Iterator[tf.Tensor],
        x: tf.Tensor,
        activate: Activate,
        whole: bool,
    ) -> tf.Tensor:
        """One direction's outputs: all (L, T, B, H) if `whole`, else the last (L, 1, B, H)."""
        cell, entries = CELLS[layer.type]
        count = GATES[layer.type] if self.loops else 1
        kernels, recurrent, biases = (
            list(itertools.islice(weights, n)) for n in (count, count * (self.lookback > 1), count)
        )
        inputs = _affine(x, kernels, [b[:, :1] for b in biases])
        second_biases = [b[:, 1:] for b in biases if layer.type == "gru"]

        def gates(blocks: Tensors) -> Tensors:
            return blocks if self.loops else tf.split(blocks[0], GATES[layer.type], axis=-1)

        def step(p: Tensors, q: Tensors, q_biases: Tensors, state: Tensors) -> Tensors:
            if q_biases:
                q = [block + bias for block, bias in zip(q, q_biases, strict=True)]
            return cell(gates(p), gates(q), state, activate)

        zero = [tf.zeros([x.shape[0], x.shape[2], layer.units]) for _ in range(entries)]
        run = recurrence.looped if self.loops else recurrence.unrolled
        outputs, last = run(step, inputs, recurrent, second_biases, zero)
        return outputs if whole else last[:, None]


def _affine(x: tf.Tensor, kernels: Tensors, biases: Tensors) -> Tensors:
    pairs = zip(products(recurrence.rows(x), kernels), biases, strict=True)
    return [tf.reshape(product + bias, [*x.shape[:-1], -1]) for product, bias in pairs]


def _taps(x: tf.Tensor, size: int) -> tf.Tensor:
    """Each time step beside the `size` − 1 before it, with zeros before the window's start."""
    padded = tf.pad(x, [[0, 0], [size - 1, 0], [0, 0], [0, 0]])
    return tf.concat([padded[:, tap : tap + x.shape[1]] for tap in range(size)], axis=-1)

"""The compiled loops: many updates, or many forecasts, in one call.

Only sizes are fixed when compiling. The optimizer, a pointwise activation, the learning rate,
dropout, the seed, the bars and the number of steps are arguments, so one compile serves them all.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import tensorflow as tf

from cryptotune.engine import activations, dropout, optimizers
from cryptotune.engine.network import Drop, Network
from cryptotune.engine.optimizers import Slot
from cryptotune.engine.products import Tensors
from cryptotune.engine.tracing import jitted

FORECAST_BATCH = 128


class Knobs(NamedTuple):
    """What differs between lanes. The first axis of each is L."""

    activation: tf.Tensor
    rule: tf.Tensor
    learning_rate: tf.Tensor
    dropout: tf.Tensor
    """A rate for each position in the layer list."""
    seed: tf.Tensor


@dataclass(frozen=True)
class Program:
    network: Network
    softmax: bool
    lanes: int
    capacity: int
    """The rows of the inputs: bars are padded to it, so that coins and folds share a program."""

    def max_steps(self, batch_size: int) -> int:
        """The most updates in one call: at least an epoch. Each call moves that many batches."""
        return max(self.capacity, 2**17 // self.lanes) // batch_size + 1

    def spare(self, batch_size: int) -> int:
        """Uncounted samples that fill a batch up to whole vectors.

        A part of a vector is computed value by value. That outweighs some spare arithmetic only in
        a small network that is written out over several steps.
        """
        if self.network.loops or self.network.lookback == 1:
            return 0
        vector = self.network.device.vector
        spare = -batch_size % vector
        cheap = spare < min(batch_size, vector / 2) or batch_size > 2 * vector
        return spare if cheap else 0

    def forward(
        self, weights: Tensors, knobs: Knobs, inputs: tf.Tensor, origins: tf.Tensor, drop: Drop
    ) -> tf.Tensor:
        """The forecasts (L, B) from the windows that end at rows `origins` (L, B)."""
        back = tf.range(self.network.lookback - 1, -1, -1)
        windows = tf.gather(inputs, origins[:, None, :] - back[None, :, None])
        softmax = activations.FIXED["softmax"]
        searched = softmax if self.softmax else activations.pointwise(knobs.activation)
        return self.network.forward(weights, tf.transpose(windows, [0, 3, 1, 2]), searched, drop)


def compiled_count() -> int:
    """How many programs this process holds. TensorFlow never frees one: 12 to 40 MB each."""
    return trainer.cache_info().currsize + forecaster.cache_info().currsize


@functools.cache
def trainer(program: Program, batch_size: int) -> Callable[..., tuple[list[Slot], tf.Tensor]]:
    """A function that makes `steps` updates and returns the slots and each batch's squared error.

    `batches` (max_steps, L, B) holds origins, with −1 filling up a short batch. `done` (L,) counts
    each lane's earlier updates.
    """

    def train(
        slots: list[Slot],
        knobs: Knobs,
        inputs: tf.Tensor,
        targets: tf.Tensor,
        batches: tf.Tensor,
        steps: tf.Tensor,
        done: tf.Tensor,
    ) -> tuple[list[Slot], tf.Tensor]:
        spare = program.spare(batch_size)
        batches = tf.pad(batches, [[0, 0], [0, 0], [0, spare]], constant_values=-1)

        def step(i: tf.Tensor, slots: list[Slot], errors: tf.TensorArray) -> tuple[Any, ...]:
            batch, t = tf.gather(batches, i), done + i + 1
            counted = tf.cast(batch >= 0, tf.float32)
            origins = tf.where(batch >= 0, batch, batch[:, :1])

            def drop(layer: int, x: tf.Tensor) -> tf.Tensor:
                rates = knobs.dropout[:, layer]
                return x * dropout.mask(knobs.seed, t, layer, rates, x.shape[1:], batch_size)

            weights = [slot[0] for slot in slots]
            with tf.GradientTape() as tape:
                tape.watch(weights)
                predicted = program.forward(weights, knobs, inputs, origins, drop)
            error = (predicted - tf.gather(targets, origins)) * counted
            # The derivative of the mean squared error over the batch's real size.
            d_predicted = 2 * error / tf.reduce_sum(counted, axis=1, keepdims=True)
            gradients = tape.gradient(predicted, weights, d_predicted)
            # Ties every update to the small blocks' gradients, which as a rule come last. Without
            # that order, XLA copies each kernel that the backward pass still reads.
            rate = knobs.learning_rate + 0 * gradients[0][:, 0]
            apply = optimizers.update(knobs.rule, rate, tf.cast(t, tf.float32))
            slots = [apply(*pair) for pair in zip(slots, gradients, strict=True)]
            return i + 1, slots, errors.write(i, tf.reduce_sum(error * error, axis=1))

        errors = tf.TensorArray(tf.float32, batches.shape[0], element_shape=[program.lanes])
        _, slots, errors = tf.while_loop(lambda i, *_: i < steps, step, (0, slots, errors))
        return slots, errors.stack()

    return jitted(train)


@functools.cache
def forecaster(program: Program) -> Callable[..., tf.Tensor]:
    """A function from the first `steps` rows of `batches` (·, B) to outputs (·, L, B)."""

    def forecast(
        weights: Tensors, knobs: Knobs, inputs: tf.Tensor, batches: tf.Tensor, steps: tf.Tensor
    ) -> tf.Tensor:
        def step(i: tf.Tensor, outputs: tf.TensorArray) -> tuple[Any, ...]:
            origins = tf.tile(tf.gather(batches, i)[None], [program.lanes, 1])
            predicted = program.forward(weights, knobs, inputs, origins, None)
            return i + 1, outputs.write(i, predicted)

        shape = [program.lanes, FORECAST_BATCH]
        outputs = tf.TensorArray(tf.float32, batches.shape[0], element_shape=shape)
        return tf.while_loop(lambda i, *_: i < steps, step, (0, outputs))[1].stack()

    return jitted(forecast)


@functools.cache
def chooser(program: Program) -> Callable[..., Tensors]:
    """A function that takes new weights in the `chosen` lanes (L, 1), and old ones elsewhere."""

    def choose(chosen: tf.Tensor, new: Tensors, old: Tensors) -> Tensors:
        return [tf.where(chosen, *pair) for pair in zip(new, old, strict=True)]

    return jitted(choose)

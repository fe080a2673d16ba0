"""The five activations, with the choice among the pointwise four made at run time.

One compiled program then serves sigmoid, relu, tanh and linear, and each lane has its own.
"""

import math
from collections.abc import Callable

import tensorflow as tf

from cryptotune.architectures import Activation

Activate = Callable[[tf.Tensor], tf.Tensor]

# (a, c, floor): a·tanh(a·x) + c where a > 0; otherwise x, or 0 where x ≤ floor.
COEFFICIENTS: dict[Activation, tuple[float, float, float]] = {
    "sigmoid": (0.5, 0.5, 0.0),
    "tanh": (1.0, 0.0, 0.0),
    "relu": (0.0, 0.0, 0.0),
    "linear": (0.0, 0.0, -math.inf),
    "softmax": (0.0, 0.0, 0.0),  # unused: it mixes the units, so it has a program of its own
}


def sigmoid(x: tf.Tensor) -> tf.Tensor:
    """σ(x) = ½·tanh(x/2) + ½, which XLA computes faster than 1 / (1 + e⁻ˣ)."""
    return 0.5 * tf.tanh(0.5 * x) + 0.5


FIXED: dict[Activation, Activate] = {
    "sigmoid": sigmoid,
    "softmax": tf.nn.softmax,
    "relu": tf.nn.relu,
    "tanh": tf.tanh,
    "linear": tf.identity,
}


def pointwise(coefficients: tf.Tensor) -> Activate:
    """Each lane's own activation, from its row of `COEFFICIENTS`: (L, 3)."""

    def activate(x: tf.Tensor) -> tf.Tensor:
        shape = [-1] + [1] * (x.shape.rank - 1)
        a, c, floor = (tf.reshape(column, shape) for column in tf.unstack(coefficients, axis=1))
        return tf.where(a > 0, a * tf.tanh(a * x) + c, tf.where(x <= floor, 0.0, x))

    return activate

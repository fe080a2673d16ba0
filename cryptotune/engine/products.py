"""Matrix products and their derivatives, in the forms that XLA computes fastest.

Left alone, XLA transposes a whole kernel for each derivative by the input, and takes the
derivative by the kernel with a slower library. Transposing the right array ourselves avoids both.
"""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

from cryptotune.engine.cells import Tensors

WIDE = 128
"""Below this many inputs, a transposition costs more than it saves."""
FEW_ROWS = 32


def products(x: tf.Tensor, kernels: Tensors) -> Tensors:
    """x·W for each kernel W: (L, R, F) and (L, F, C) give (L, R, C)."""

    @tf.custom_gradient
    def run(x: tf.Tensor, kernels: Tensors) -> tuple[Tensors, Any]:
        return [x @ w for w in kernels], lambda *d: [_by_input(d, kernels), *_by_kernels(x, d)]

    return list(run(x, kernels))


def _by_input(d: Sequence[tf.Tensor], kernels: Tensors) -> tf.Tensor:
    """Σ d·Wᵀ"""
    pairs = list(zip(d, kernels, strict=True))
    if d[0].shape[1] <= FEW_ROWS and kernels[0].shape[1] >= WIDE:
        return _flipped(_kept(tf.add_n([w @ _kept(_flipped(one)) for one, w in pairs])))
    return tf.add_n([tf.matmul(one, w, transpose_b=True) for one, w in pairs])


def _by_kernels(x: tf.Tensor, d: Sequence[tf.Tensor]) -> Tensors:
    """xᵀ·d for each d"""
    if d[0].shape[2] == 1:  # As (dᵀ·x)ᵀ, it reads x in order, and no array has to move.
        return [_flipped(_kept(tf.matmul(one, x, transpose_a=True))) for one in d]
    if x.shape[2] < WIDE:
        return [tf.matmul(x, one, transpose_a=True) for one in d]
    x = _kept(_flipped(x))
    return [x @ one for one in d]


def _flipped(x: tf.Tensor) -> tf.Tensor:
    return tf.transpose(x, [0, 2, 1])


def _kept(x: tf.Tensor) -> tf.Tensor:
    """An array of its own, which XLA cannot fold back into a product."""
    return tf.ensure_shape(xla.optimization_barrier(x)[0], x.shape)

"""Matrix products and their derivatives, in the forms that XLA computes fastest.

A kernel is (L, outputs, F) and its input (L, F, ·), with a column for each sample. As the left
factor a kernel is not repacked, and a batch fills whole vectors whatever the number of units.
"""

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

from cryptotune.engine import devices
from cryptotune.engine.tracing import compiled, own_gradient

Tensors = list[tf.Tensor]
VECTOR = devices.CPU.vector


def products(kernels: Tensors, x: tf.Tensor) -> Tensors:
    """W·x for each kernel W."""

    @own_gradient
    def run(x: tf.Tensor, kernels: Tensors) -> tuple[Tensors, Any]:
        def gradient(*d: tf.Tensor) -> Tensors:
            return [by_input(kernels, x.shape[2])(d), *by_kernels(x, d)]

        return [w @ x for w in kernels], gradient

    return list(run(x, kernels))


def by_input(kernels: Tensors, width: int) -> Callable[[Sequence[tf.Tensor]], tf.Tensor]:
    """The function d → Σ Wᵀ·d, for `width` columns in all. For few, it takes (Σ dᵀ·W)ᵀ."""
    few = all(w.shape[1] > 1 and w.shape[2] >= 2 * width for w in kernels)
    if few and not devices.current().fuses:

        def turned(d: Sequence[tf.Tensor]) -> tf.Tensor:
            rows = tf.add_n([_transposed(one) @ w for w, one in zip(kernels, d, strict=True)])
            result = _transposed(rows)
            # Unless it is flattened, XLA leaves the transposing to the result's users.
            return tf.reshape(apart([tf.reshape(result, [-1])])[0], result.shape)

        return turned
    transposed = [_transposed(w) for w in kernels]
    return lambda d: tf.add_n([w @ one for w, one in zip(transposed, d, strict=True)])


def by_kernels(x: tf.Tensor, d: Sequence[tf.Tensor]) -> Tensors:
    """d·xᵀ for each d"""
    return [tf.matmul(one, x, transpose_b=True) for one in d]


@compiled
def total(x: tf.Tensor, axis: int) -> tf.Tensor:
    """The sum along axis 1 or 2, which is kept. Unfused, a product with ones is faster."""
    if devices.current().fuses:
        return tf.reduce_sum(x, axis, keepdims=True)
    lanes, height, width = x.shape
    (ones,) = apart([tf.ones([lanes, 1, height] if axis == 1 else [lanes, width, 1])])
    return ones @ x if axis == 1 else x @ ones


def columns(x: tf.Tensor) -> tf.Tensor:
    """(L, F, T, B) as (L, F, T·B), for one product over all time steps."""
    return tf.reshape(x, [*x.shape[:2], -1])


def apart(arrays: Tensors) -> Tensors:
    """Behind a barrier, unless the device is better off fusing."""
    return arrays if devices.current().fuses else _barrier(arrays)


def _barrier(arrays: Tensors) -> Tensors:
    """The same arrays, which XLA must finish before it uses any, and cannot fuse with a use."""
    pairs = zip(xla.optimization_barrier(*arrays), arrays, strict=True)
    return [tf.ensure_shape(finished, array.shape) for finished, array in pairs]


@compiled
def joined(arrays: Sequence[tf.Tensor], axis: int) -> tf.Tensor:
    """A concatenation that no use is fused with.

    A CPU would copy it value by value. On a GPU, a sum over it would become a kernel for each part.
    """
    return _barrier([tf.concat(apart(list(arrays)), axis)])[0] if len(arrays) > 1 else arrays[0]


@compiled
def _transposed(x: tf.Tensor) -> tf.Tensor:
    """Fused with a neighbour, or folded into a product, a transposition is several times slower."""
    lanes, height, width = x.shape
    if 1 in (height, width) or devices.current().fuses:
        return tf.transpose(x, [0, 2, 1])
    if width % (4 * VECTOR) or height <= 2 * VECTOR:
        return _permuted(x, [0, 2, 1])
    # Such rows would push each other out of the cache, so they are first cut into strips.
    strips = _permuted(tf.reshape(x, [lanes, height, -1, VECTOR]), [0, 2, 1, 3])
    return tf.reshape(_permuted(strips, [0, 1, 3, 2]), [lanes, width, height])


def _permuted(x: tf.Tensor, axes: list[int]) -> tf.Tensor:
    return apart([tf.transpose(apart([x])[0], axes)])[0]

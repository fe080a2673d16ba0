"""Dropout masks from a hash of the seed, the update, the layer and the position.

A lane's masks depend on nothing else, and the hash costs far less than XLA's own generators.
"""

import numpy as np
import tensorflow as tf

_GOLDEN = np.uint32(0x9E3779B9)


def _mix(x: tf.Tensor) -> tf.Tensor:
    """The 32-bit finaliser of MurmurHash3, less its last shift: only the high bits are used."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        x = tf.bitwise.bitwise_xor(x, tf.bitwise.right_shift(x, shift)) * np.uint32(factor)
    return x


def mask(
    seeds: tf.Tensor,
    update: tf.Tensor,
    layer: int,
    rates: tf.Tensor,
    shape: tuple[int, int, int],
    batch_size: int,
) -> tf.Tensor:
    """0 with each lane's probability `rates` (L,), and otherwise 1 ÷ (1 − rate).

    `shape` is (F, T, B). Samples that only fill up the batch do not move the others' masks.
    """
    key = _mix(_mix(seeds + np.uint32(layer)) + tf.cast(update, tf.uint32) * _GOLDEN)
    unit, step, sample = (tf.range(size) for size in shape)
    positions = unit[:, None, None] + shape[0] * (batch_size * step[:, None] + sample)
    bits = _mix(key[:, None, None, None] + tf.cast(positions, tf.uint32) * _GOLDEN)
    rates = rates[:, None, None, None]
    kept = tf.cast(tf.bitwise.right_shift(bits, 8), tf.int32) >= tf.cast(rates * 2**24, tf.int32)
    return tf.where(kept, 1 / (1 - rates), 0.0)

"""Dropout masks from a hash of the seed, the update, the layer and the position.

A lane's masks depend on nothing else, and the hash costs far less than XLA's own generators.
"""

import math

import numpy as np
import tensorflow as tf

_GOLDEN = np.uint32(0x9E3779B9)


def _mix(x: tf.Tensor) -> tf.Tensor:
    """The 32-bit finaliser of MurmurHash3, less its last shift: only the high bits are used."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        x = tf.bitwise.bitwise_xor(x, tf.bitwise.right_shift(x, shift)) * np.uint32(factor)
    return x


def mask(
    seeds: tf.Tensor, update: tf.Tensor, layer: int, rates: tf.Tensor, shape: tuple[int, ...]
) -> tf.Tensor:
    """0 with each lane's probability `rates` (L,), else 1 ÷ (1 − rate): (L, F, T, B)."""
    key = _mix(_mix(seeds + np.uint32(layer)) + tf.cast(update, tf.uint32) * _GOLDEN)
    units, columns = shape[0], math.prod(shape[1:])
    positions = tf.cast(tf.range(units)[:, None] + units * tf.range(columns), tf.uint32)
    bits = _mix(key[:, None, None] + positions * _GOLDEN)
    rates = rates[:, None, None]
    kept = tf.cast(tf.bitwise.right_shift(bits, 8), tf.int32) >= tf.cast(rates * 2**24, tf.int32)
    return tf.reshape(tf.where(kept, 1 / (1 - rates), 0.0), [-1, *shape])

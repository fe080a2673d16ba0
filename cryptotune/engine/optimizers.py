"""Keras's Adam, SGD, Adamax and RMSprop as one update rule with a row of coefficients each.

One compiled program then serves all four, and each lane has its own. With gradient g and
update number t from 1:

    m ← β₁·m + (1 − β₁)·g
    v ← β₂·v + γ·g²                                    Adamax: v ← max(β₂·v, |g|)
    w ← w − lr·√(1 − κᵗ)/(1 − β₁ᵗ) · m / (√(v + δ) + ε)     Adamax: v in place of the root
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf


class Rule(NamedTuple):
    beta1: float = 0.0
    beta2: float = 0.0
    gamma: float = 0.0
    kappa: float = 0.0
    delta: float = 0.0
    epsilon: float = 0.0
    uses_max: float = 0.0


RULES = {
    "adam": Rule(beta1=0.9, beta2=0.999, gamma=0.001, kappa=0.999, epsilon=1e-7),
    "sgd": Rule(delta=1.0),
    "adamax": Rule(beta1=0.9, beta2=0.999, epsilon=1e-7, uses_max=1.0),
    "rmsprop": Rule(beta2=0.9, gamma=0.1, delta=1e-7),
}

Slot = tuple[tf.Tensor, tf.Tensor, tf.Tensor]
"""A weight with its two moments: (w, m, v), each (L, values)."""


def update(
    rules: tf.Tensor, learning_rate: tf.Tensor, t: tf.Tensor
) -> Callable[[Slot, tf.Tensor], Slot]:
    """The function that applies update `t` (L,) to one slot. `rules` is (L, 7)."""
    rule = Rule(*tf.unstack(rules[:, :, None], axis=1))
    t = t[:, None]
    rate = learning_rate[:, None] * tf.sqrt(1 - rule.kappa**t) / (1 - rule.beta1**t)
    uses_max = rule.uses_max > 0

    def apply(slot: Slot, g: tf.Tensor) -> Slot:
        w, m, v = slot
        m = rule.beta1 * m + (1 - rule.beta1) * g
        v = rule.beta2 * v
        v = tf.where(uses_max, tf.maximum(v, tf.abs(g)), v + rule.gamma * g * g)
        size = tf.where(uses_max, v, tf.sqrt(v + rule.delta)) + rule.epsilon
        return w - rate * m / size, m, v

    return apply

"""Keras's Adam, SGD, Adamax and RMSprop as one update rule with a row of coefficients each.

One compiled program then serves all four, and each lane has its own. With gradient g and
update number t from 1:

    m ← β₁·m + (1 − β₁)·g
    v ← β₂·v + γ·g²                                    Adamax: v ← max(β₂·v, |g|)
    w ← w − lr·√(1 − κᵗ)/(1 − β₁ᵗ) · m / (√(v + δ) + ε)     Adamax: v in place of the root

RMSprop has no m, and takes g in its place. SGD has no v either: w ← w − lr·g.
"""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from cryptotune.engine import devices
from cryptotune.engine.products import apart
from cryptotune.engine.tracing import compiled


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
    "sgd": Rule(),
    "adamax": Rule(beta1=0.9, beta2=0.999, epsilon=1e-7, uses_max=1.0),
    "rmsprop": Rule(beta2=0.9, gamma=0.1, delta=1e-7),
}

LARGE = 2**16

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
    has_m, has_v = rule.beta1 > 0, rule.beta2 > 0

    @compiled
    def apply(slot: Slot, g: tf.Tensor) -> Slot:
        w, m, v = slot
        (g,) = apart([g])  # Fused with the flattening of g, an update would go value by value.

        def next_v() -> tf.Tensor:
            decayed = rule.beta2 * v
            return tf.where(uses_max, tf.maximum(decayed, tf.abs(g)), decayed + rule.gamma * g * g)

        m = _moment(has_m, m, lambda: rule.beta1 * m + (1 - rule.beta1) * g)
        v = _moment(has_v, v, next_v)
        size = tf.where(uses_max, v, tf.sqrt(v + rule.delta)) + rule.epsilon
        # Written so that a rule does not even read a moment that it lacks.
        return w - tf.where(has_v, rate * tf.where(has_m, m, g) / size, rate * g), m, v

    return apply


def _moment(needed: tf.Tensor, old: tf.Tensor, new: Callable[[], tf.Tensor]) -> tf.Tensor:
    """A lone lane skips a large moment that its rule lacks."""
    lanes, values = old.shape
    skips = lanes == 1 and values >= LARGE and devices.current().branches
    return tf.cond(needed[0, 0], new, lambda: old) if skips else new()

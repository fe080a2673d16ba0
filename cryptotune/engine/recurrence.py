"""Runs a cell over a window, either written out step by step or as a loop.

Weights come in *blocks*: one matrix for all gates when written out, and one for each gate in a
loop, which is the faster form in each case. The state starts at zero, so the first step needs no
recurrent product.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

from cryptotune.engine.cells import Tensors

Step = Callable[[Tensors, Tensors, Tensors, Tensors], Tensors]
"""(projected input, projected state, its biases, state) → the next state."""


def unrolled(
    step: Step, inputs: Tensors, kernels: Tensors, biases: Tensors, zero: Tensors
) -> tuple[tf.Tensor, tf.Tensor]:
    """`inputs` are projected blocks (L, T, B, ·). Returns all outputs (L, T, B, H) and the last."""
    state, outputs = zero, []
    for t, p in enumerate(zip(*(tf.unstack(block, axis=1) for block in inputs), strict=True)):
        q = [state[0] @ kernel for kernel in kernels] if t else [tf.zeros_like(x) for x in p]
        state = step(list(p), q, biases, state)
        outputs.append(state[0])
    return tf.stack(outputs, axis=1), state[0]


def looped(
    step: Step, inputs: Tensors, kernels: Tensors, biases: Tensors, zero: Tensors
) -> tuple[tf.Tensor, tf.Tensor]:
    """The same as `unrolled`, with a compile time that does not grow with the window.

    Its backward pass takes each recurrent kernel's gradient in one product over all steps, where
    automatic differentiation would take and add one for each step.
    """
    steps = inputs[0].shape[1]

    @tf.custom_gradient
    def run(inputs: Tensors, kernels: Tensors, biases: Tensors) -> tuple[Any, Any]:
        first_p, first_q = _at(inputs, 0), [tf.zeros_like(zero[0]) for _ in kernels]

        def forward(t: tf.Tensor, state: Tensors, states: Tensors, qs: Tensors) -> tuple[Any, ...]:
            q = [state[0] @ kernel for kernel in kernels]
            after = step(_at(inputs, t), q, biases, state)
            return t + 1, after, _put(states, t - 1, state), _put(qs, t - 1, q)

        start = step(first_p, first_q, biases, zero)
        _, last, states, qs = tf.while_loop(
            lambda t, *_: t < steps,
            forward,
            (1, start, _room(zero, steps - 1), _room(first_q, steps - 1)),
        )

        def pull_back(p: Tensors, q: Tensors, state: Tensors, d_after: Tensors) -> list[Tensors]:
            with tf.GradientTape() as tape:
                tape.watch([p, q, state])
                after = step(p, q, biases, state)
            return tape.gradient(after, [p, q, state], d_after, unconnected_gradients="zero")

        def gradient(d_earlier: tf.Tensor, d_last: tf.Tensor) -> Tensors:
            def backward(t: tf.Tensor, d: Tensors, dps: Tensors, dqs: Tensors) -> tuple[Any, ...]:
                dp, dq, d = pull_back(_at(inputs, t), _at(qs, t - 1), _at(states, t - 1), d)
                through = [
                    tf.matmul(*pair, transpose_b=True) for pair in zip(dq, kernels, strict=True)
                ]
                d[0] += tf.add_n(through + _at([d_earlier], t - 1))
                return t - 1, d, _put(dps, t, dp), _put(dqs, t - 1, dq)

            _, d, dps, dqs = tf.while_loop(
                lambda t, *_: t > 0,
                backward,
                (steps - 1, [d_last, *zero[1:]], _room(first_p, steps), _room(first_q, steps - 1)),
            )
            first_dp, first_dq, _ = pull_back(first_p, first_q, zero, d)
            d_kernels = [tf.matmul(rows(states[0]), rows(dq), transpose_a=True) for dq in dqs]
            d_biases = [
                tf.reduce_sum(rows(dq), 1, keepdims=True) + tf.reduce_sum(first, 1, keepdims=True)
                for dq, first in zip(dqs, first_dq, strict=True)
            ]
            return _put(dps, 0, first_dp) + d_kernels + d_biases[: len(biases)]

        return (states[0], last[0]), gradient

    earlier, last = run(inputs, kernels, biases)
    return tf.concat([earlier, last[:, None]], axis=1), last


def rows(x: tf.Tensor) -> tf.Tensor:
    """(L, T, B, F) as (L, T·B, F), for one product over all time steps."""
    return tf.reshape(x, [x.shape[0], -1, x.shape[-1]])


def _room(like: Tensors, steps: int) -> Tensors:
    return [tf.zeros([x.shape[0], steps, *x.shape[1:]]) for x in like]


def _at(sequences: Tensors, t: tf.Tensor | int) -> Tensors:
    corner = tf.stack([0, t, 0, 0])
    return [xla.dynamic_slice(x, corner, [x.shape[0], 1, *x.shape[2:]])[:, 0] for x in sequences]


def _put(sequences: Tensors, t: tf.Tensor | int, values: Tensors) -> Tensors:
    corner = tf.stack([0, t, 0, 0])
    return [
        xla.dynamic_update_slice(x, value[:, None], corner)
        for x, value in zip(sequences, values, strict=True)
    ]

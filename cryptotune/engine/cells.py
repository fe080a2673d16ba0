"""One time step of each recurrent layer, as Keras defines it.

`p` is the input's projection and `q` the previous output's, each a list of gates (L, B, H) with
their biases added. A state is a list whose first entry is the output h.
"""

from collections.abc import Callable

import tensorflow as tf

from cryptotune.engine.activations import Activate, sigmoid

Tensors = list[tf.Tensor]
Cell = Callable[[Tensors, Tensors, Tensors, Activate], Tensors]


def simple_rnn(p: Tensors, q: Tensors, state: Tensors, activate: Activate) -> Tensors:
    """h' = A(p + q)"""
    return [activate(p[0] + q[0])]


def gru(p: Tensors, q: Tensors, state: Tensors, activate: Activate) -> Tensors:
    """z = σ(p_z + q_z), r = σ(p_r + q_r), n = A(p_n + r·q_n), h' = z·h + (1 − z)·n"""
    z, r = sigmoid(p[0] + q[0]), sigmoid(p[1] + q[1])
    n = activate(p[2] + r * q[2])
    return [n + z * (state[0] - n)]


def lstm(p: Tensors, q: Tensors, state: Tensors, activate: Activate) -> Tensors:
    """With s = p + q: c' = σ(s_f)·c + σ(s_i)·A(s_c), h' = σ(s_o)·A(c')"""
    i, f, candidate, o = (a + b for a, b in zip(p, q, strict=True))
    c = sigmoid(f) * state[1] + sigmoid(i) * activate(candidate)
    return [sigmoid(o) * activate(c), c]


CELLS: dict[str, tuple[Cell, int]] = {
    "simple_rnn": (simple_rnn, 1),
    "gru": (gru, 1),
    "lstm": (lstm, 2),
}
"""Each cell with the number of entries in its state."""

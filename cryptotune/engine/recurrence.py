"""Runs a cell over a window, forward and backward, either written out step by step or as a loop.

Weights come in *blocks*: one matrix for all gates, or, in a loop on a CPU, one for each gate. The
state starts at zero, so the first step needs no recurrent product. A recurrent kernel's gradient is
one product over all steps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

from cryptotune.engine import devices
from cryptotune.engine.activations import Activate
from cryptotune.engine.cells import Cell, Pair
from cryptotune.engine.products import Tensors, apart, by_input, by_kernels, columns, joined, total
from cryptotune.engine.tracing import compiled, own_gradient

LONG = 8
"""From this many steps, multiplying the first state's zeros costs less than cutting them out."""


@dataclass(frozen=True)
class Recurrence:
    """Both forms take blocks of projected inputs (L, ·, T, B), recurrent kernels and biases.

    A bias (L, 1 or 2, ·) has a row for p and perhaps one for q. The result is every output
    (L, H, T, B) if `whole`, else the last (L, H, 1, B).
    """

    cell: Cell
    activate: Activate
    whole: bool
    learns: bool
    """False for a forecast, which does not store its gates and so has no derivative."""

    def unrolled(self, inputs: Tensors, kernels: Tensors, biases: Tensors) -> tf.Tensor:
        cell, gates = self.cell, self.cell.gates
        lanes, rows, steps, samples = inputs[0].shape
        zero = tf.zeros([lanes, rows // gates, samples])

        @own_gradient
        def run(inputs: Tensors, kernels: Tensors, biases: Tensors) -> tuple[tf.Tensor, Any]:
            kept, states = [], [[zero] * cell.entries]
            for t, p in enumerate(tf.unstack(inputs[0], axis=2)):
                q = kernels[0] @ states[t][0] if t else tf.zeros_like(p)
                kept.append(self._keep([p], [q], biases))
                states.append(cell.after(kept[t], states[t], self.activate))
            outputs = [state[0] for state in states[1:]]

            def gradient(d_result: tf.Tensor) -> Tensors:
                through = by_input(kernels, (steps - 1) * samples)
                d, d_outputs = [zero] * cell.entries, tf.unstack(d_result, axis=2)
                d_steps: list[Tensors] = []
                d_q: Tensors = []
                for t in reversed(range(steps)):
                    if d_outputs:
                        d[0] += d_outputs.pop()
                    d_kept, d = cell.backward(kept[t], states[t], d, self.activate)
                    d_kept, d = _both_apart(self._as_blocks(d_kept, 1), d)
                    d_steps.insert(0, d_kept)
                    if t:
                        d_q = self._by_q(d_kept) + d_q
                        d[0] += through(d_q[:1])
                d_kernels = kernels and by_kernels(joined(outputs[:-1], 2), [joined(d_q, 2)])
                d_all = [_stacked(over_time) for over_time in zip(*d_steps, strict=True)]
                sums = [total(columns(x), 2) for x in d_all]
                return [d_all[0], *d_kernels, self._bias(sums[0], *self._by_q(sums))]

            return _stacked(outputs if self.whole else outputs[-1:]), gradient

        return run(inputs, kernels, biases)

    def looped(self, inputs: Tensors, kernels: Tensors, biases: Tensors) -> tf.Tensor:
        """Its compile time does not grow with the window.

        To stay in the cache, one set of arrays holds first the inputs, then what the steps keep,
        and then the derivatives.
        """
        cell, blocks = self.cell, len(inputs)
        lanes, rows, steps, samples = inputs[0].shape
        units = rows * blocks // cell.gates
        zero, room = tf.zeros([lanes, units, samples]), tf.zeros([lanes, units, steps, samples])

        @own_gradient
        def run(inputs: Tensors, kernels: Tensors, biases: Tensors) -> tuple[tf.Tensor, Any]:
            def forward(t: tf.Tensor, q: Tensors, state: Tensors, stored: Pair) -> Any:
                kept, states = stored
                now = self._keep(_at(kept[:blocks], t), q, biases)
                if self.learns:
                    both = _put(kept + states, t, self._as_blocks(now, blocks) + state)
                    stored = both[: len(kept)], both[len(kept) :]
                elif self.whole:
                    stored = kept, _put(states[:1], t, state[:1]) + states[1:]
                return cell.after(now, state, self.activate), stored

            def later(t: tf.Tensor, state: Tensors, stored: Pair) -> Any:
                return forward(t, [kernel @ state[0] for kernel in kernels], state, stored)

            # With its constants hidden, the step before a loop is fused as the loop's steps are.
            no_q = [tf.zeros([lanes, rows, samples])] * blocks
            first, *zeros = apart([tf.constant(0), *no_q, *[zero] * cell.entries])
            rooms = inputs + [room] * cell.two_biases, [room] * cell.entries
            start = forward(first, zeros[:blocks], zeros[blocks:], rooms)
            last, (kept, states) = _loop(range(1, steps), later, start)

            def gradient(d_result: tf.Tensor) -> Tensors:
                through = by_input(kernels, (steps - 1) * samples)

                def backward(t: tf.Tensor, d: Tensors, stored: Tensors) -> Any:
                    now = self._as_gates(_at(stored, t), blocks)
                    d_kept, d = cell.backward(now, _at(states, t), apart(d), self.activate)
                    d_kept, d = _both_apart(self._as_blocks(d_kept, blocks), d)
                    return d_kept, d, _put(stored, t, d_kept)

                def earlier(t: tf.Tensor, d_kept: Tensors, d: Tensors, stored: Tensors) -> Any:
                    own = _at([d_result], t) if self.whole else []
                    d_h = tf.add_n([d[0], through(self._by_q(d_kept)), *own])
                    return backward(t, [d_h, *d[1:]], stored)

                (final,) = apart([tf.constant(steps - 1)])
                start = backward(final, [d_result[:, :, -1], *[zero] * (cell.entries - 1)], kept)
                *_, d_all = _loop(range(steps - 2, -1, -1), earlier, start)
                # Fused with the reshaping, the slices below would divide each index.
                flat = apart([columns(x) for x in (states[0], *d_all)])
                since = 0 if steps >= LONG else samples
                h, *d_q = (x[:, :, since:] for x in (flat[0], *self._by_q(flat[1:])))
                sums = [total(x, 2) for x in flat[1:]]
                d_biases = map(self._bias, sums, self._by_q(sums))
                return [*d_all[:blocks], *by_kernels(h, d_q), *d_biases]

            before = [states[0][:, :, 1:]] if self.whole else []
            return joined([*before, last[0][:, :, None]], 2), gradient

        return run(inputs, kernels, biases)

    def _keep(self, p: Tensors, q: Tensors, biases: Tensors) -> Tensors:
        """What the cell keeps of a step, from the blocks of p and q."""

        def added(blocks: Tensors, row: int) -> Tensors:
            return [x + bias[:, row, :, None] for x, bias in zip(blocks, biases, strict=True)]

        p, q = added(p, 0), added(q, 1) if self.cell.two_biases else q
        return self.cell.keep(self._as_gates(p, len(p)), self._as_gates(q, len(q)), self.activate)

    def _as_gates(self, arrays: Tensors, blocks: int) -> Tensors:
        """The first `blocks` arrays as one for each gate, and then the others."""
        gates = self.cell.gates
        return arrays if blocks == gates else tf.split(arrays[0], gates, axis=1) + arrays[1:]

    def _as_blocks(self, arrays: Tensors, blocks: int) -> Tensors:
        """The inverse of `_as_gates`."""
        gates = self.cell.gates
        return arrays if blocks == gates else [tf.concat(arrays[:gates], 1), *arrays[gates:]]

    def _by_q(self, d: Tensors) -> Tensors:
        """The blocks of a derivative by q, from those by what is kept."""
        if not self.cell.two_biases:
            return d
        *others, last, own = d
        return [*others, own] if others else [tf.concat([last[:, : -own.shape[1]], own], 1)]

    def _bias(self, of_p: tf.Tensor, of_q: tf.Tensor) -> tf.Tensor:
        """Two columns (L, ·, 1) as the rows of a bias."""
        rows = [of_p, of_q] if self.cell.two_biases else [of_p]
        return tf.stack([x[:, :, 0] for x in rows], axis=1)


def _stacked(steps: Sequence[tf.Tensor]) -> tf.Tensor:
    """Steps (L, ·, B) as (L, ·, T, B)."""
    return tf.reshape(joined(steps, 2), [*steps[0].shape[:2], len(steps), -1])


@compiled
def _both_apart(a: Tensors, b: Tensors) -> Pair:
    both = apart(a + b)
    return both[: len(a)], both[len(a) :]


def _loop(times: range, step: Callable[..., Any], start: Sequence[Any]) -> Any:
    return tf.while_loop(
        lambda i, _: i < len(times),
        lambda i, carried: (i + 1, step(times.start + i * times.step, *carried)),
        (0, start),
    )[1]


def _at(sequences: Tensors, t: tf.Tensor) -> Tensors:
    return [_step_of(x, t) for x in sequences]


@compiled
def _step_of(x: tf.Tensor, t: tf.Tensor) -> tf.Tensor:
    lanes, units, _, samples = x.shape
    return tf.squeeze(xla.dynamic_slice(x, tf.stack([0, 0, t, 0]), [lanes, units, 1, samples]), 2)


def _put(sequences: Tensors, t: tf.Tensor, values: Tensors) -> Tensors:
    """On a CPU, only a loop that becomes one kernel writes in place, so this loops once."""

    def put(i: tf.Tensor, sequences: Tensors) -> Tensors:
        corner = tf.stack([0, 0, i, 0])
        return [
            xla.dynamic_update_slice(x, tf.expand_dims(value, 2), corner)
            for x, value in zip(sequences, values, strict=True)
        ]

    if devices.current().fuses:
        return put(t, sequences)
    return tf.while_loop(lambda i, _: i <= t, lambda i, x: (i + 1, put(i, x)), (t, sequences))[1]

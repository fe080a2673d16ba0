"""The weights of a layer list: their order, shapes and initial values, all as Keras has them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cryptotune.architectures import GATES, Conv1D, Dense, Layer, Recurrent, output_width


@dataclass(frozen=True)
class Weight:
    role: Literal["kernel", "recurrent", "bias", "lstm_bias"]
    shape: tuple[int, ...]
    gates: int = 1
    """How many gates' blocks lie side by side along the last axis."""

    def initial(self, rng: np.random.Generator) -> np.ndarray:
        """Glorot uniform for kernels, orthogonal for recurrent ones, 1 for a forget gate."""
        if self.role == "kernel":
            *taps, inputs, outputs = self.shape
            limit = np.sqrt(6 / (np.prod(taps) * (inputs + outputs)))
            return rng.uniform(-limit, limit, self.shape).astype(np.float32)
        if self.role == "recurrent":
            q, r = np.linalg.qr(rng.standard_normal(self.shape[::-1]))
            return np.ascontiguousarray((q * np.sign(np.diag(r))).T, dtype=np.float32)
        bias = np.zeros(self.shape, np.float32)
        if self.role == "lstm_bias":
            bias.reshape(4, -1)[1] = 1
        return bias

    @property
    def is_kernel(self) -> bool:
        return self.role in ("kernel", "recurrent")

    def learns(self, lookback: int) -> bool:
        """The state starts at zero, so with one time step a recurrent kernel is never used."""
        return self.role != "recurrent" or lookback > 1


def weights_of(layers: tuple[Layer, ...], features: int) -> Iterator[Weight]:
    """The weights in the order of Keras's `get_weights`."""
    width = features
    for layer in layers:
        match layer:
            case Conv1D():
                yield Weight("kernel", (layer.kernel_size, width, layer.filters))
                yield Weight("bias", (layer.filters,))
            case Dense():
                yield Weight("kernel", (width, layer.units))
                yield Weight("bias", (layer.units,))
            case Recurrent():
                gates = GATES[layer.type]
                columns = gates * layer.units
                for _ in range(1 + layer.bidirectional):
                    yield Weight("kernel", (width, columns), gates)
                    yield Weight("recurrent", (layer.units, columns), gates)
                    yield Weight(
                        "lstm_bias" if layer.type == "lstm" else "bias",
                        (2, columns) if layer.type == "gru" else (columns,),
                        gates,
                    )
        width = output_width(layer, width)

"""What a bundle holds, and how it is stored. This module needs only NumPy."""

import gzip
import hashlib
import io
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from types import ModuleType

import numpy as np

SAMPLED = 1024
"""About this many of each array's weights are compared in each lane."""
TOLERANCES = {"weights": 2e-3, "losses": 2e-5, "forecasts": 2e-5}
"""For weights and losses, those that the engine's tests allow against Keras."""

Stored = tuple[str, list[int]]
"""An array's file and shape."""


@dataclass
class Program:
    model: str
    """With its look-back, such as `gru-4`."""
    batch_size: int
    lanes: int
    softmax: bool
    roles: list[str]
    """`grid` if the search itself runs it, and `widths` if it is one of a row of widths."""
    epochs: int
    """That its arguments train for. 0 for a program that forecasts."""
    arguments: list[Stored] = field(default_factory=list)
    expected: dict[str, Stored] = field(default_factory=dict)
    """TensorFlow's results on a CPU, each (lanes, ·)."""

    @property
    def name(self) -> str:
        work = f"batch{self.batch_size}" if self.epochs else "forecast"
        return f"{self.model}-{'softmax-' * self.softmax}{work}-x{self.lanes}"


@dataclass
class Manifest:
    samples: int
    """In an epoch of a default search."""
    flags: str
    """The XLA_FLAGS that a worker has for a card."""
    steps_per_execution: int
    keras_models: dict[str, str] = field(default_factory=dict)
    programs: list[Program] = field(default_factory=list)


def device_name(jax: ModuleType) -> str:
    return f"{jax.devices()[0].device_kind} (JAX {jax.__version__})"


def sampled(arrays: list[np.ndarray]) -> np.ndarray:
    """Some of the weights in packed arrays (lanes, ·). An odd stride meets every column."""
    return np.hstack([np.asarray(x)[:, :: x.shape[1] // SAMPLED | 1] for x in arrays])


class Bundle:
    def __init__(self, folder: Path = Path(__file__).parent) -> None:
        self.folder = folder

    def manifest(self) -> Manifest:
        fields = json.loads((self.folder / "manifest.json").read_text())
        return Manifest(**fields | {"programs": [Program(**p) for p in fields["programs"]]})

    def write_manifest(self, manifest: Manifest) -> None:
        self._write("manifest.json", json.dumps(asdict(manifest)).encode())

    def text(self, program: Program) -> str:
        """Its StableHLO."""
        return gzip.decompress((self.folder / _file_of(program)).read_bytes()).decode()

    def write_text(self, program: Program, text: str) -> None:
        self._write(_file_of(program), gzip.compress(text.encode()))

    def array(self, stored: Stored) -> np.ndarray:
        file, shape = stored
        with gzip.open(self.folder / file) as data:
            return np.broadcast_to(np.load(data), shape)

    def write_array(self, array: np.ndarray) -> Stored:
        """Equal lanes are stored once, and so are equal arrays."""
        own = array[:1] if array.ndim and (array == array[:1]).all() else array
        data = io.BytesIO()
        np.save(data, own)
        file = f"arrays/{hashlib.sha256(data.getvalue()).hexdigest()[:16]}.npy.gz"
        if not (self.folder / file).exists():
            self._write(file, gzip.compress(data.getvalue(), 6))
        return file, list(array.shape)

    def _write(self, file: str, data: bytes) -> None:
        path = self.folder / file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def _file_of(program: Program) -> str:
    return f"programs/{program.name}.mlir.gz"

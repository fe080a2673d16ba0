"""The devices that TensorFlow can train on, and all that differs between programs for them.

A CPU is fastest with many simple kernels, each over whole vectors. A GPU pays for every kernel that
it launches, so there XLA is left to fuse what it can.
"""

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import tensorflow as tf


@dataclass(frozen=True)
class Device:
    """The form that programs take on one kind of device. No field changes the equations."""

    fuses: bool
    """XLA may fuse sums, transpositions, concatenations and writes with their neighbours."""
    branches: bool
    """A choice at run time is cheap. A GPU would wait for the host to make it."""
    splits_gates: bool
    """In a loop, each gate has a product of its own."""
    vector: int
    """A batch is fastest as a multiple of this many samples."""
    unrolls_small: int
    """The longest window that is unrolled for a small network."""
    unrolls_large: int


CPU = Device(
    fuses=False, branches=True, splits_gates=True, vector=16, unrolls_small=4, unrolls_large=1
)
GPU = Device(
    fuses=True, branches=False, splits_gates=False, vector=1, unrolls_small=8, unrolls_large=8
)

_SHORTAGES = re.compile(
    "out.of.memory|resource.exhausted|alloc.failed|failed to allocate|tensor is not initialized",
    re.IGNORECASE,
)
_chosen: ContextVar[Device | None] = ContextVar("device", default=None)


class OutOfMemoryError(MemoryError):
    """The device cannot hold a program of that many lanes."""

    def __init__(self, lanes: int, cause: str) -> None:
        super().__init__(f"The device has too little memory for {lanes} at a time: {cause}")
        self.lanes = lanes


def gpus() -> list[str]:
    """The name of each card that this process sees."""
    cards = tf.config.list_physical_devices("GPU")
    details = map(tf.config.experimental.get_device_details, cards)
    return [detail.get("device_name", "GPU") for detail in details]


def current() -> Device:
    """The device that programs are shaped for."""
    return _chosen.get() or _present()


@contextmanager
def shaped_for(device: Device) -> Iterator[None]:
    """Shape programs for `device`, present or not. They still run where TensorFlow puts them."""
    token = _chosen.set(device)
    try:
        yield
    finally:
        _chosen.reset(token)


@contextmanager
def memory_for(lanes: int) -> Iterator[None]:
    """Turns each way in which TensorFlow, CUDA and cuBLAS run out of memory into one error."""
    try:
        yield
    except tf.errors.OpError as error:
        if isinstance(error, tf.errors.ResourceExhaustedError) or _SHORTAGES.search(error.message):
            raise OutOfMemoryError(lanes, error.message) from None
        raise


@functools.cache
def _present() -> Device:
    return GPU if tf.config.get_visible_devices("GPU") else CPU

"""How a network's blocks lie on the device: in flat arrays, with each kernel transposed.

The small blocks share the first array, so the optimizer makes few passes, each over whole vectors.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from cryptotune.engine.products import Tensors

SMALL = 4096


class Block(NamedTuple):
    shape: tuple[int, int]
    """As Keras has it."""
    is_kernel: bool

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def turned_shape(self) -> tuple[int, int]:
        return self.shape[::-1] if self.is_kernel else self.shape

    def turned(self, array: np.ndarray) -> np.ndarray:
        return array.T if self.is_kernel else array


@dataclass(frozen=True)
class Layout:
    blocks: tuple[Block, ...]

    @cached_property
    def groups(self) -> list[list[int]]:
        """The positions of the blocks in each array. The head's bias is always small."""
        small = [i for i, block in enumerate(self.blocks) if block.size < SMALL]
        return [small] + [[i] for i in range(len(self.blocks)) if i not in small]

    def packed(self, blocks: list[np.ndarray]) -> list[np.ndarray]:
        flat = [b.turned(array).ravel() for b, array in zip(self.blocks, blocks, strict=True)]
        return [np.concatenate([flat[i] for i in group]) for group in self.groups]

    def unpacked(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        """The inverse of `packed`."""
        parts = (np.split(x, np.cumsum(sizes)[:-1]) for x, sizes in self._sized(arrays))
        return [b.turned(part.reshape(b.turned_shape)) for b, part in self._ordered(parts)]

    def views(self, arrays: Tensors) -> Tensors:
        """The blocks (L, ·, ·) in packed arrays (L, ·), with their kernels still transposed."""
        parts = (tf.split(x, sizes, axis=1) for x, sizes in self._sized(arrays))
        return [tf.reshape(part, [-1, *b.turned_shape]) for b, part in self._ordered(parts)]

    def _sized(self, arrays: list[Any]) -> Iterable[tuple[Any, list[int]]]:
        sizes = [[self.blocks[i].size for i in group] for group in self.groups]
        return zip(arrays, sizes, strict=True)

    def _ordered(self, parts: Iterable[list[Any]]) -> list[tuple[Block, Any]]:
        at = dict(zip(chain(*self.groups), chain(*parts), strict=True))
        return [(block, at[i]) for i, block in enumerate(self.blocks)]

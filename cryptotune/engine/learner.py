"""One trial in training: its random numbers, its state, and when it stops."""

import functools
import io
import math
from dataclasses import dataclass, field

import numpy as np

from cryptotune.engine.network import Network
from cryptotune.trials import Trial

Arrays = list[np.ndarray]
FEW_SAMPLES = 2**13
"""Up to this many, epochs' orders are kept, since all cells of a search share them."""


@functools.lru_cache(maxsize=4)
def initial_weights(network: Network, seed: int) -> Arrays:
    """In Keras's layout. Cached, because all cells of a search start from the same seed."""
    return [
        weight.initial(np.random.default_rng([seed, 0, i]))
        for i, weight in enumerate(network.weights)
    ]


def epoch_order(trial: Trial, origins: np.ndarray, epoch: int) -> np.ndarray:
    """The training samples in the order of that epoch, counted from 0."""
    if not trial.shuffle:
        return origins
    shuffled = _cached_shuffle if len(origins) <= FEW_SAMPLES else _shuffle
    return origins[shuffled(trial.seed, epoch, len(origins))]


def _shuffle(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, 1, epoch]).permutation(count)


_cached_shuffle = functools.lru_cache(maxsize=256)(_shuffle)


@dataclass
class Learner:
    trial: Trial
    slots: Arrays
    """Each block's w, m and v in turn."""
    best: Arrays
    """The blocks to keep: the best by validation so far, or the latest without early stopping."""
    losses: list[float] = field(default_factory=list)
    val_curve: list[float] = field(default_factory=list)
    best_epoch: int = 0
    seconds: float = 0.0
    checkpoint_seconds: float = 0.0
    """`seconds` at its latest checkpoint; 0 if it has none."""
    diverged: bool = False

    @classmethod
    def fresh(cls, trial: Trial, network: Network) -> "Learner":
        blocks = network.to_blocks(initial_weights(network, trial.seed))
        slots = [x for block in blocks for x in (block, np.zeros_like(block), np.zeros_like(block))]
        return cls(trial, slots, blocks)

    @property
    def epochs(self) -> int:
        return len(self.losses)

    @property
    def finished(self) -> bool:
        stalled = self.epochs - self.best_epoch >= (self.trial.patience or math.inf)
        return self.diverged or stalled or self.epochs >= self.trial.epochs

    def observe(self, losses: np.ndarray, val_rmse: float | None) -> bool:
        """Take in some epochs' losses and the score after them. True if these weights are best."""
        finite = np.isfinite(losses)
        self.losses += losses[: len(losses) if finite.all() else finite.argmin()].tolist()
        self.diverged = not finite.all() or not math.isfinite(val_rmse or 0)
        if self.diverged:
            return False
        if val_rmse is not None:
            self.val_curve.append(val_rmse)
            to_beat = self.val_curve[self.best_epoch - 1] if self.best_epoch else math.inf
            if val_rmse >= to_beat * (1 - self.trial.min_delta):
                return False
        self.best_epoch = self.epochs
        return True

    def saved(self) -> bytes:
        """A checkpoint from which training goes on to the very same result."""
        file = io.BytesIO()
        np.savez(
            file,
            *self.slots,
            *self.best,
            losses=self.losses,
            val_curve=self.val_curve,
            progress=[self.best_epoch, self.seconds],
        )
        return file.getvalue()

    @classmethod
    def restored(cls, trial: Trial, network: Network, checkpoint: bytes) -> "Learner":
        """It may come from another kind of device, which splits its blocks otherwise."""
        with np.load(io.BytesIO(checkpoint)) as saved:
            arrays = [saved[f"arr_{i}"] for i in range(len(saved) - 3)]
            end, (best_epoch, seconds) = len(arrays) // 4 * 3, saved["progress"]
            curves = saved["losses"].tolist(), saved["val_curve"].tolist()
        initial = initial_weights(network, trial.seed)
        *kinds, best = (
            network.to_blocks(network.from_blocks(blocks, initial))
            for blocks in (*(arrays[kind:end:3] for kind in range(3)), arrays[end:])
        )
        slots = [x for slot in zip(*kinds, strict=True) for x in slot]
        return cls(trial, slots, best, *curves, int(best_epoch), seconds, seconds)

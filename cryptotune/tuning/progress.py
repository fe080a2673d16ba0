"""How far a search has come."""

from collections.abc import Callable
from dataclasses import dataclass

from cryptotune.trials import Trial


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    seconds_left: float | None = None
    best: Trial | None = None
    """The search trial with the lowest validation RMSE against no change."""
    best_vs_naive: float | None = None


OnProgress = Callable[[Progress], None]

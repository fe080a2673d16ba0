"""Rough training times on one core. They size and order packs, and never change a result."""

from cryptotune.architectures import activation_values, multiply_adds
from cryptotune.trials import Trial

FLOPS = 180e9
VALUE_SECONDS = 2e-9
"""For each value that a layer computes, forward and backward."""
WEIGHT_SECONDS = 0.7e-9
"""For each weight in each update."""
STEP_SECONDS = 3e-6
VALIDATION_SECONDS = 2e-3
"""For the calls that early stopping makes each epoch, however small the network."""
COMPILE_SECONDS = 1.5
BASELINE_SECONDS = 3.0


def epoch_seconds(trial: Trial, samples: int) -> float:
    """One pass over that many training samples."""
    features, lookback = len(trial.dataset.features), trial.cell.lookback
    # With one time step the state is all zeros, and most of a cell's arithmetic falls away.
    values = activation_values(trial.layers, lookback) * (1 if lookback > 1 else 0.3)
    sample = 6 * multiply_adds(trial.layers, features, lookback) / FLOPS + values * VALUE_SECONDS
    weights = multiply_adds(trial.layers, features, min(lookback, 2))
    update = STEP_SECONDS + weights * WEIGHT_SECONDS
    validation = VALIDATION_SECONDS if trial.patience else 0
    return samples * (sample + update / trial.cell.batch_size) + validation


def likely_epochs(epochs: int, patience: int | None) -> int:
    """On prices, early stopping usually comes after two or three times its patience."""
    return epochs if patience is None else min(epochs, 3 * patience)


def trial_seconds(trial: Trial, samples: int) -> float:
    if trial.settings is None:
        return BASELINE_SECONDS
    return epoch_seconds(trial, samples) * likely_epochs(trial.epochs, trial.patience)

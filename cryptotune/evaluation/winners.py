"""What each contest chose, how clear the choice was, and how it fared on its own fold."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cryptotune.data.samples import Samples
from cryptotune.proposers import Standing
from cryptotune.trials import Record

FOLD_COLUMNS = [
    *("coin", "model", "fold", "test_start", "test_end", "seeds", "rmse", "rmse_vs_naive"),
    *("val_rmse", "tied_cells", "optimizer", "activation", "batch_size", "learning_rate"),
    "lookback",
]


def sound_reruns(folds: Sequence[Standing]) -> list[Record]:
    return [record for standing in folds for record in standing.reruns if record.status == "ok"]


def is_complete(standing: Standing) -> bool:
    """All its reruns are in, and none diverged."""
    return bool(standing.reruns) and (
        len(sound_reruns([standing])) == len(standing.reruns) + len(standing.missing_reruns)
    )


def tied_cells(standing: Standing) -> int | None:
    """How many other cells came within one standard deviation of the winner.

    It is the deviation of the winner's validation RMSE over its reruns.
    """
    scores = [record.val_rmse or 0 for record in sound_reruns([standing])]
    if not standing.winner or len(scores) < 2:
        return None
    limit = (standing.winner.val_rmse or 0) + float(np.std(scores, ddof=1))
    finals = [cell.records[-1] for cell in standing.cells if cell.status == "ok"]
    return sum(r is not standing.winner and (r.val_rmse or 0) <= limit for r in finals)


def fold_row(standing: Standing, samples: Samples) -> dict[str, Any]:
    coin, fold, model = standing.contest.id
    dataset, test = samples.dataset, samples.test
    scores = [samples.rmse(test, np.array(r.predicted)) for r in sound_reruns([standing])]
    rmse = np.mean(scores) if scores else math.nan
    row = {
        "coin": coin,
        "model": model,
        "fold": fold,
        "test_start": dataset.test_start,
        "test_end": dataset.end,
        "seeds": len(scores),
        "rmse": rmse,
        "rmse_vs_naive": rmse / samples.rmse(test, samples.close[test]),
        "tied_cells": tied_cells(standing),
    }
    if winner := standing.winner:
        return row | winner.trial.cell.model_dump(exclude_none=True) | {"val_rmse": winner.val_rmse}
    return row | {"val_rmse": standing.reruns[0].val_rmse if standing.reruns else math.nan}

"""Paired t-tests between models, as Hansun, Wicaksana and Khaliq (2022) print them."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from cryptotune.evaluation.forecasts import METRICS

COLUMNS = ["model", "other", "metric", "pairs", "mean_difference", "t", "p_value"]


def across_coins(summary: pd.DataFrame) -> pd.DataFrame:
    """Each pair of models, paired on their means for each coin. Empty with one coin."""
    return pd.DataFrame(_tests(summary, "coin"), columns=COLUMNS)


def across_seeds(scores: pd.DataFrame) -> pd.DataFrame:
    """Each pair of a coin's networks, paired by seed. It weighs luck in training only."""
    rows = [
        (coin, *test)
        for coin, group in scores.groupby("coin", sort=False)
        for test in _tests(group, "seed")
    ]
    return pd.DataFrame(rows, columns=["coin", *COLUMNS])


def _tests(table: pd.DataFrame, paired_on: str) -> Iterator[tuple[Any, ...]]:
    models = {
        model: dict(zip(rows[paired_on], rows[METRICS].to_numpy(), strict=True))
        for model, rows in table.groupby("model", sort=False)
    }
    for (model, ours), (other, theirs) in combinations(models.items(), 2):
        differences = np.array([ours[key] - theirs[key] for key in ours if key in theirs])
        if len(differences) > 1:
            for metric, column in zip(METRICS, differences.T, strict=True):
                yield model, other, metric, len(column), column.mean(), *t_test(column)


def t_test(differences: np.ndarray) -> tuple[float, float]:
    """Student's t and its two-sided p-value. NaN where the differences do not vary."""
    if not np.ptp(differences):
        return math.nan, math.nan
    t = differences.mean() / differences.std(ddof=1) * math.sqrt(len(differences))
    return float(t), float(2 * special.stdtr(len(differences) - 1, -abs(t)))

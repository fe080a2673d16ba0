"""Forecasts that need no network. Each is scheduled, recorded and resumed as a trial."""

import importlib
import importlib.util
import math
import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cryptotune.data.samples import Samples
from cryptotune.errors import InputError
from cryptotune.trials import Record, Trial

EXTRAS = ("prophet", "xgboost")
"""The baselines whose package, of the same name, is optional."""


@dataclass(frozen=True)
class Forecast:
    """What each baseline's module returns from `forecast(samples, seed)`, in price units."""

    validation: np.ndarray
    test: np.ndarray
    note: str
    """What it chose, and what it was allowed to see."""


def require(names: Iterable[str]) -> None:
    """Refuse baselines whose package is not installed, without loading any."""
    if missing := [n for n in names if n in EXTRAS and not importlib.util.find_spec(n)]:
        raise InputError(
            f"The study's baselines need {' and '.join(missing)}, which cryptotune installs only "
            'on request. Run pip install ".[baselines]" in your clone, or go without: '
            "--set 'baselines=[naive, arima]'."
        )


def fit(trial: Trial, samples: Samples) -> Record:
    """Fit the baseline that `trial` names, and score it on the bars that the networks get."""
    module = importlib.import_module(f"{__name__}.{trial.model}")
    began = time.perf_counter()
    forecast: Forecast = module.forecast(samples, trial.seed)
    seconds = time.perf_counter() - began
    val_rmse = samples.rmse(samples.validation, forecast.validation)
    if not math.isfinite(val_rmse + samples.rmse(samples.test, forecast.test)):
        return Record(trial=trial, status="diverged", seconds=seconds, note=forecast.note)
    return Record(
        trial=trial,
        status="ok",
        seconds=seconds,
        val_rmse=val_rmse,
        predicted=tuple(forecast.test.tolist()),
        val_predicted=tuple(forecast.validation.tolist()),
        note=forecast.note,
    )

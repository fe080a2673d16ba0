"""Forecasts that need no network. Each is scheduled, recorded and resumed as a trial."""

import importlib
import math
import time
from dataclasses import dataclass

import numpy as np

from cryptotune.data.samples import Samples
from cryptotune.trials import Record, Trial


@dataclass(frozen=True)
class Forecast:
    """What each baseline's module returns from `forecast(samples, seed)`, in price units."""

    validation: np.ndarray
    test: np.ndarray
    note: str
    """What it chose, and what it was allowed to see."""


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

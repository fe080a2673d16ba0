"""The next bar's forecast from a saved winner."""

from typing import Any

import numpy as np

from cryptotune.api.newest import Supply
from cryptotune.api.winners import Winner
from cryptotune.data.bars import duration, iso
from cryptotune.data.features import VOLUME_MEDIAN_BARS
from cryptotune.data.samples import Samples
from cryptotune.errors import InputError

HISTORY = 1000
"""Bars read before the window. The volatility has long forgotten earlier ones."""
STEADY_VOLATILITY = 30


def next_forecast(winner: Winner, supply: Supply) -> dict[str, Any]:
    """A row of `Run.predict`."""
    record, lookback = winner.record, winner.record.trial.cell.lookback
    dataset = record.trial.dataset
    frame = supply.latest(dataset.coin, lookback + HISTORY)
    last = frame["timestamp"].iloc[-1]
    needed = lookback + 1
    if dataset.target == "return" and any(column == "volume" for _, column in dataset.features):
        needed = lookback + VOLUME_MEDIAN_BARS - 1
    if len(frame) < needed:
        raise InputError(
            f"A forecast of {dataset.coin} needs the last {needed} bars, and there are "
            f"{len(frame)}. Give more."
        )
    newest = dataset.model_copy(update={"end": last, "warmup": lookback})
    samples = Samples(frame, newest, record.scaling)
    origin = len(samples.close) - 1
    if origin not in samples.windows[-1:]:
        raise InputError(
            f"The network reads {dataset.coin}'s last {lookback + (dataset.target == 'return')} "
            f"bars, and some are missing before {iso(last)}. It never learned from a window with "
            "a gap. Add the missing bars, or newer ones."
        )
    if len(frame) < STEADY_VOLATILITY:
        supply.warn(f"With only {len(frame)} bars to measure volatility, the interval is rough.")
    predicted = float(winner.forecast(samples, samples.windows[-1:])[0])
    low, high = winner.interval(samples, origin, predicted)
    return {
        "coin": dataset.coin,
        "model": record.trial.model,
        "timestamp": last + dataset.horizon * duration(dataset.interval),
        "predicted": predicted,
        "last_close": float(samples.close[origin]),
        "low": low,
        "high": high,
        "test_coverage": winner.coverage(winner.samples, np.array(record.predicted)),
        "last_bar": last,
        "trained_until": winner.trained_until,
        "seed": record.trial.seed,
    }

"""The next bar's forecast from a saved winner."""

from typing import Any

import pandas as pd

from cryptotune.api import intervals
from cryptotune.api.newest import Supply
from cryptotune.api.winners import Winner
from cryptotune.data.bars import counted, from_micros, iso, micros, to_micros
from cryptotune.data.dataset import Dataset
from cryptotune.data.features import VOLUME_MEDIAN_BARS
from cryptotune.data.hours import TradingHours
from cryptotune.data.samples import Samples
from cryptotune.data.screening import after_break
from cryptotune.errors import InputError

HISTORY = 10_000
"""Bars read before the window. The volatility and the interval have forgotten earlier ones."""
STEADY_VOLATILITY = 30
MOST_MISSING = 5
"""In the window. More would make a return look like a shock."""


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
    hours = TradingHours.of(micros(winner.folder.frame(dataset)["timestamp"]), dataset.interval)
    newest = dataset.model_copy(update={"end": last, "warmup": lookback})
    samples = Samples(frame, newest, record.scaling)
    origin = len(samples.close) - 1
    volatility = samples.volatility[origin]
    if origin not in samples.windows[-1:]:
        samples = Samples(frame, newest.model_copy(update={"gaps": "join"}), record.scaling)
        _check_gap(samples, frame, hours, supply)
    if len(frame) < STEADY_VOLATILITY:
        supply.warn(f"With only {len(frame)} bars to measure volatility, the interval is rough.")
    if dataset.target == "price":
        _check_range(samples, supply)
    predicted = float(winner.forecast(samples, samples.windows[-1:])[0])
    reach = _history(winner, frame).reach(to_micros(last))
    low, high = intervals.interval(predicted, samples.close[origin], reach * volatility)
    return {
        "coin": dataset.coin,
        "model": record.trial.model,
        "timestamp": _target_time(last, dataset, hours),
        "predicted": predicted,
        "last_close": float(samples.close[origin]),
        "low": low,
        "high": high,
        "test_coverage": winner.history().coverage(winner.test_errors),
        "last_bar": last,
        "trained_until": winner.trained_until,
        "seed": record.trial.seed,
    }


def _target_time(last: pd.Timestamp, dataset: Dataset, hours: TradingHours) -> pd.Timestamp:
    """The horizon counts a closed market's bars only where gaps are filled, but ends on none."""
    time = to_micros(last)
    for _ in range(dataset.horizon - 1):
        time = time + hours.length if dataset.gaps == "fill" else hours.next_bar(time)
    return from_micros(hours.next_bar(time))


def _history(winner: Winner, frame: pd.DataFrame) -> intervals.History:
    """The winner's errors, up to the last bar of `frame`."""
    samples = winner.later_samples(frame)
    most = 1000 + intervals.remembered(samples.dataset.horizon)  # A halt may fill some.
    origins = samples.test[samples.test >= STEADY_VOLATILITY][-most:]
    if not len(origins):
        return winner.history()
    return winner.history(intervals.errors(samples, origins, winner.forecast(samples, origins)))


def _check_range(samples: Samples, supply: Supply) -> None:
    """A network that learned price levels says little about a close far outside them."""
    low, width = samples.scaling.target_offset, samples.scaling.target_scale
    if not low - width / 2 <= samples.close[-1] <= low + 3 * width / 2:
        supply.warn(
            f"{samples.dataset.coin}'s last close is far outside the prices that the network "
            f"learned from, {low:,.6g} to {low + width:,.6g}. Do not rely on this forecast: use "
            "`cryptotune refit`, or search with `target: return`."
        )


def _check_gap(joined: Samples, frame: pd.DataFrame, hours: TradingHours, supply: Supply) -> None:
    """Allow a few missing bars in the last window: sources often skip one before their newest."""
    dataset = joined.dataset
    window = frame.tail(dataset.warmup + (dataset.target == "return"))
    times = window["timestamp"]
    missing = int((hours.steps(micros(times)) - 1).clip(0).sum())
    where = f"{dataset.coin}'s last window, which ends at {iso(times.iloc[-1])},"
    if missing > MOST_MISSING:
        raise InputError(
            f"{where} misses {missing:,} bars, and the network never learned from a window with "
            "such a gap. Add the missing bars, or newer ones."
        )
    if len(breaks := times[1:][after_break(window)[1:]]):
        raise InputError(f"{where} spans the break at {iso(breaks.iloc[-1])}. Add newer bars.")
    if len(frame) - 1 not in joined.windows[-1:]:
        raise InputError(f"{where} lacks values of the run's features. Add newer or earlier bars.")
    gap = f"misses {counted(missing, 'bar')}" if missing else "spans a closure of the market"
    supply.warn(f"{where} {gap}. The rest count as adjacent.")

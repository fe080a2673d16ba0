"""Scores a run's saved winners, untouched, on the bars that came after the run."""

from dataclasses import dataclass

import pandas as pd

from cryptotune.api.newest import Supply
from cryptotune.api.planning import other_coins
from cryptotune.api.winners import Winner
from cryptotune.data.bars import counted, duration, iso
from cryptotune.data.samples import Samples
from cryptotune.errors import InputError
from cryptotune.evaluation.results import PREDICTION_COLUMNS
from cryptotune.evaluation.summary import summarise
from cryptotune.evaluation.verdict import verdict
from cryptotune.trials.datasets import MIN_CHANGES


@dataclass(frozen=True)
class Evaluation:
    summary: pd.DataFrame
    """As a run's, with `bars` and the 90% interval's `coverage`."""
    predictions: pd.DataFrame
    verdicts: dict[str, str]
    notes: list[str]


def evaluate(winners: dict[str, list[Winner]], supply: Supply) -> Evaluation:
    frames, scored, barred, notes = [], [], [], []
    labels = {coin: coin + " (simulated)" * supply.plan.data[coin].simulated for coin in winners}
    for coin, group in winners.items():
        samples = _later_samples(coin, group[0], supply)
        test, about = samples.test, supply.plan.data[coin]
        changes = (samples.log_returns(test) != 0).sum()
        if not changes:
            others = ", ".join(other_coins(coin, supply.plan.study))
            also = f" Its inputs need newer bars of {others} in the store too." if others else ""
            notes.append(f"{coin} has no price change to score after {iso(about.last)}.{also}")
            continue
        times, last_close = samples.target_times(test), samples.close[test]
        span = f"{counted(len(test), 'bar')} from {iso(times.iloc[0])} to {iso(times.iloc[-1])}"
        notes.append(f"{labels[coin]} was scored on {span}.")
        forecasts = {w.record.trial: (w, w.forecast(samples, test)) for w in group}
        rows = [(t.model, t.seed, p, w.coverage(samples, p)) for t, (w, p) in forecasts.items()]
        for model, seed, predicted, coverage in [*rows, ("naive", 0, last_close, None)]:
            values = (coin, model, samples.dataset.fold, seed, times, samples.actual(test))
            columns = (*values, predicted, last_close, samples.volatility[test])
            frames.append(pd.DataFrame(dict(zip(PREDICTION_COLUMNS, columns, strict=True))))
            scored.append({"coin": coin, "model": model, "bars": len(test), "coverage": coverage})
        if changes < MIN_CHANGES:
            barred += [(coin, winner.record.trial.model) for winner in group]
            notes.append(f"{coin} needs {MIN_CHANGES} price changes for a win, and has {changes}.")
    if not frames:
        raise InputError(
            f"{' '.join(notes)} Add newer bars with `cryptotune data fetch` or "
            "`cryptotune data import`, or give --data."
        )
    predictions = pd.concat(frames, ignore_index=True)
    summary = summarise(predictions, supply.plan.study.horizon, barred=barred)
    summary = summary.merge(pd.DataFrame(scored), on=["coin", "model"])
    networks = summary[summary["model"] != "naive"].groupby("coin", sort=False)
    verdicts = {coin: f"{labels[coin]}: {verdict(rows)}" for coin, rows in networks}
    return Evaluation(summary, predictions, verdicts, notes)


def _later_samples(coin: str, winner: Winner, supply: Supply) -> Samples:
    """With the bars after the run's end as their test part."""
    dataset, frame = winner.record.trial.dataset, supply.continued(coin)
    later = {
        "test_start": dataset.end + duration(dataset.interval) / 2,
        "end": frame["timestamp"].iloc[-1],
    }
    return Samples(frame, dataset.model_copy(update=later), winner.record.scaling)

"""Scores a run's saved winners, untouched, on the bars that came after the run."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cryptotune.api import intervals
from cryptotune.api.newest import Supply
from cryptotune.api.planning import other_coins
from cryptotune.api.winners import Winner
from cryptotune.data.bars import counted, iso
from cryptotune.data.samples import Samples
from cryptotune.errors import InputError, for_each_coin
from cryptotune.evaluation.forecasts import prediction_rows
from cryptotune.evaluation.summary import summarise
from cryptotune.evaluation.verdict import verdict
from cryptotune.trials.datasets import MIN_CHANGES


@dataclass(frozen=True)
class Evaluation:
    summary: pd.DataFrame
    """As a run's, without `beats_baselines`, and with `bars` and the 90% interval's `coverage`."""
    predictions: pd.DataFrame
    verdicts: dict[str, str]
    notes: list[str]


def evaluate(winners: dict[str, list[Winner]], supply: Supply, family: int) -> Evaluation:
    """`family` counts the networks that could be scored so, one at a time or together."""
    frames, scored, barred, notes = [], [], [], []
    labels = {coin: coin + " (simulated)" * supply.plan.data[coin].simulated for coin in winners}
    continued = for_each_coin(winners, supply.continued)
    for coin, group in winners.items():
        samples = group[0].later_samples(continued[coin])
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
        rows = [(t.model, t.seed, p, _coverage(w, samples, p)) for t, (w, p) in forecasts.items()]
        for model, seed, predicted, coverage in [*rows, ("naive", 0, last_close, None)]:
            frames.append(prediction_rows(samples, model, seed, predicted))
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
    summary = summarise(predictions, supply.plan.study.horizon, family, barred)
    summary = summary.drop(columns="beats_baselines").merge(
        pd.DataFrame(scored), on=["coin", "model"]
    )
    networks = summary[summary["model"] != "naive"].groupby("coin", sort=False)
    verdicts = {coin: f"{labels[coin]}: {verdict(rows)}" for coin, rows in networks}
    return Evaluation(summary, predictions, verdicts, notes)


def _coverage(winner: Winner, samples: Samples, predicted: np.ndarray) -> float:
    later = intervals.errors(samples, samples.test, predicted)
    return winner.history(later).coverage(later)

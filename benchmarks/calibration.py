"""How often the verdict claims a win where there is nothing to find, and where there is.

    python benchmarks/calibration.py BTC-1m.feather ETH-1m.feather --runs 200

Each run is a whole small search on the real engine: selection, reruns, the summary and Holm's
correction over four models. With --linear, one least-squares fit takes the search's place. The
noise is a stretch of a file's returns with random signs, which keeps their tails, their flat bars
and their bursts of volatility, and leaves nothing to forecast.
"""

import tempfile
from collections.abc import Callable, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
from scipy import signal, stats

from cryptotune import baselines
from cryptotune.data.reading import read_bars
from cryptotune.data.samples import Samples
from cryptotune.engine import training
from cryptotune.evaluation import Results
from cryptotune.evaluation.forecasts import prediction_rows
from cryptotune.evaluation.summary import summarise, wins_with_trend
from cryptotune.proposers import propose
from cryptotune.store import DiskStore
from cryptotune.study import Study, load_study
from cryptotune.trials import Plan, Record, RunFolder
from cryptotune.trials.datasets import datasets_of
from cryptotune.trials.plan import CoinBars

BARS = 10_080
PLANTED = 0.2
GRU, LSTM = {"type": "gru", "units": 8}, {"type": "lstm", "units": 8}
DROPOUT, DENSE = {"type": "dropout", "rate": 0.1}, {"type": "dense", "units": 1}
STUDY = {
    "models": [
        {"small_cnn_gru": [{"type": "conv1d", "filters": 8, "kernel_size": 1}, GRU, GRU, DENSE]},
        {"small_lstm": [LSTM, DROPOUT, DENSE]},
        {"small_bilstm": [LSTM | {"bidirectional": True}, DROPOUT, DENSE]},
        {"small_gru": [GRU, DROPOUT, DENSE]},
    ],
    "baselines": ["naive"],
    "space": {
        "optimizer": ["adam", "sgd"],
        "activation": ["tanh"],
        "batch_size": [256],
        "learning_rate": [0.01],
        "lookback": [1],
    },
    "epochs": 6,
    "patience": 2,
    "seeds": 2,
}


class Case(NamedTuple):
    autocorrelation: float = 0.0
    drift: float = 0.0
    """For each bar, in standard deviations."""
    halt: int = 0
    """How many bars of the test part do not move."""


CASES = {
    "noise": Case(),
    "drift": Case(drift=0.1),
    "pattern": Case(PLANTED),
    "pattern and drift": Case(PLANTED, drift=0.1),
    "pattern and halt": Case(PLANTED, halt=240),
}
Forecaster = Callable[[dict[str, CoinBars], int, int], pd.DataFrame]
"""(bars, horizon, seed) → a summary."""


def series(sources: Sequence[np.ndarray], case: Case, seed: int) -> dict[str, CoinBars]:
    """BARS minutes, from a random stretch of one of the `sources` of log returns."""
    rng = np.random.default_rng(seed)
    returns = sources[seed % len(sources)]
    start = rng.integers(len(returns) - BARS + 1)
    noise = returns[start : start + BARS] * rng.choice([-1, 1], BARS)
    returns = signal.lfilter([1], [1, -case.autocorrelation], noise) + case.drift * noise.std()
    returns[rng.integers(BARS * 6 // 7, BARS - case.halt) :][: case.halt] = 0
    times = pd.date_range("2000-01-01", periods=BARS, freq="min", tz="UTC", unit="us")
    absent = dict.fromkeys(["open", "high", "low", "volume"], np.nan)
    frame = pd.DataFrame({"timestamp": times, "close": 100 * np.exp(returns.cumsum()), **absent})
    return {"noise": CoinBars(frame, "1m")}


def searched(bars: dict[str, CoinBars], horizon: int, seed: int) -> pd.DataFrame:
    study = load_study(STUDY, {"seed": 10 * seed, "horizon": horizon})
    with tempfile.TemporaryDirectory() as path:
        folder = RunFolder(DiskStore(Path(path)))
        plan = folder.begin(Plan.of(study, bars), bars)
        samples = folder.samples(plan.coins["noise"].datasets[0])
        records: dict[str, Record] = {}
        while missing := propose(plan, records):
            for model, trials in groupby(missing, lambda trial: trial.model):
                if model == "naive":
                    done = [baselines.fit(trial, samples) for trial in trials]
                else:
                    done = [trained.record for trained in training.train(trials, samples)]
                records |= {record.trial.key: record for record in done}
        return Results(folder, plan, records).summary


def linear(bars: dict[str, CoinBars], horizon: int, seed: int) -> pd.DataFrame:
    """A line through the last return. As the run's only row, no correction shields it."""
    frame = bars["noise"].frame
    (dataset,) = datasets_of(Study.model_construct(horizon=horizon), "noise", frame, "1m", 1)
    samples = Samples(frame, dataset)
    train, test = samples.train, samples.test
    line = np.polyfit(samples.inputs[train, 0], samples.targets(train), 1)
    predicted = samples.prices(test, np.polyval(line, samples.inputs[test, 0]))
    return summarise(prediction_rows(samples, "linear", seed, predicted), horizon)


def calibrate(
    sources: Sequence[np.ndarray], case: Case, horizon: int, runs: int, forecaster: Forecaster
) -> pd.DataFrame:
    """For each seeded run: whether it claims a win, and whether it would with the trend left in."""
    summaries = (forecaster(series(sources, case, run), horizon, run) for run in range(runs))
    return pd.DataFrame(
        {"win": rows["beats_naive"].any(), "with_trend": wins_with_trend(rows).any()}
        for rows in summaries
    )


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--runs", default=200, type=click.IntRange(1), show_default=True)
@click.option("--horizon", "horizons", multiple=True, default=[1, 7], show_default=True)
@click.option("--linear", "cheap", is_flag=True, help="Fit a line, and train no network.")
def main(files: tuple[Path, ...], runs: int, horizons: tuple[int, ...], cheap: bool) -> None:
    closes = [read_bars(file).frame["close"] for file in files]
    sources = [np.diff(np.log(close)) for close in closes]
    if min(map(len, sources)) < BARS:
        raise click.UsageError(f"Each file needs more than {BARS:,} bars.")
    for horizon in horizons:
        for name, case in CASES.items():
            found = calibrate(sources, case, horizon, runs, linear if cheap else searched)
            wins, with_trend = found.sum()
            low, high = stats.binomtest(wins, runs).proportion_ci()
            click.echo(
                f"horizon {horizon}, {name}: {wins} of {runs} runs claim a win (95% interval "
                f"{low:.1%} to {high:.1%}); {with_trend} would with the trend left in"
            )


if __name__ == "__main__":
    main()

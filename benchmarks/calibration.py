"""How often the verdict claims a win where there is nothing to find, and where there is.

    python benchmarks/calibration.py BTC-1m.feather ETH-1m.feather --runs 200

Each run is a whole small search on the real engine: selection, reruns, the summary and Holm's
correction over four models. Its noise is a stretch of a file's returns with random signs, which
keeps their tails, their flat bars and their bursts of volatility, and leaves nothing to forecast.
"""

import tempfile
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy import signal, stats

from cryptotune import baselines
from cryptotune.data.reading import read_bars
from cryptotune.engine import training
from cryptotune.evaluation import Results
from cryptotune.proposers import propose
from cryptotune.store import DiskStore
from cryptotune.study import load_study
from cryptotune.trials import Plan, Record, RunFolder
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


def series(sources: Sequence[np.ndarray], autocorrelation: float, seed: int) -> np.ndarray:
    """BARS closes, from a random stretch of one of the `sources` of log returns."""
    rng = np.random.default_rng(seed)
    returns = sources[seed % len(sources)]
    start = rng.integers(len(returns) - BARS + 1)
    noise = returns[start : start + BARS] * rng.choice([-1, 1], BARS)
    return 100 * np.exp(signal.lfilter([1], [1, -autocorrelation], noise).cumsum())


def searched(closes: np.ndarray, seed: int) -> pd.DataFrame:
    """The summary of a search on these closes, without no change's own row."""
    times = pd.date_range("2000-01-01", periods=len(closes), freq="min", tz="UTC", unit="us")
    absent = dict.fromkeys(["open", "high", "low", "volume"], np.nan)
    bars = {"noise": CoinBars(pd.DataFrame({"timestamp": times, "close": closes, **absent}), "1m")}
    with tempfile.TemporaryDirectory() as path:
        folder = RunFolder(DiskStore(Path(path)))
        plan = folder.begin(Plan.of(load_study(STUDY, {"seed": 10 * seed}), bars), bars)
        samples = folder.samples(plan.coins["noise"].datasets[0])
        records: dict[str, Record] = {}
        while missing := propose(plan, records):
            for model, trials in groupby(missing, lambda trial: trial.model):
                if model == "naive":
                    done = [baselines.fit(trial, samples) for trial in trials]
                else:
                    done = [trained.record for trained in training.train(trials, samples)]
                records |= {record.trial.key: record for record in done}
        return Results(folder, plan, records).summary.query("model != 'naive'")


def calibrate(sources: Sequence[np.ndarray], autocorrelation: float, runs: int) -> pd.DataFrame:
    """The summaries of `runs` seeded searches, told apart by the column `run`."""
    return pd.concat(
        searched(series(sources, autocorrelation, run), run).assign(run=run) for run in range(runs)
    )


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--runs", default=200, type=click.IntRange(1), show_default=True)
def main(files: tuple[Path, ...], runs: int) -> None:
    closes = [read_bars(file).frame["close"] for file in files]
    sources = [np.diff(np.log(close)) for close in closes]
    if min(map(len, sources)) < BARS:
        raise click.UsageError(f"Each file needs more than {BARS:,} bars.")
    for autocorrelation in (0.0, PLANTED):
        rows = calibrate(sources, autocorrelation, runs)
        rows["significant"] = rows["p_value"] < 0.05
        wins, significant = rows.groupby("run")[["beats_naive", "significant"]].any().sum()
        low, high = stats.binomtest(wins, runs).proportion_ci()
        click.echo(
            f"autocorrelation {autocorrelation}: {wins} of {runs} runs claim a win "
            f"(95% interval {low:.1%} to {high:.1%}); {significant} have a corrected p below 0.05; "
            f"{(rows['p_unadjusted'] < 0.05).sum()} of {len(rows)} rows have an uncorrected one"
        )


if __name__ == "__main__":
    main()

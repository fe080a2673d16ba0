"""One model's forecasts of one coin, and what can be said of them alone."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cryptotune.evaluation.significance import clark_west, hodrick

METRICS = ["rmse", "mae", "mape"]


@dataclass(frozen=True)
class Forecasts:
    """`predicted` is (seeds, bars), and the other arrays are (bars,), in the order of time."""

    actual: np.ndarray
    last_close: np.ndarray
    volatility: np.ndarray
    predicted: np.ndarray
    seeds: tuple[int, ...] = ()

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Forecasts":
        """From its rows of the predictions. A seed that lacks a fold is left out."""
        seed, seeds = pd.factorize(rows["seed"], sort=True)
        bar, bars = pd.factorize(rows["timestamp"], sort=True)
        predicted = np.full((len(seeds), len(bars)), np.nan)
        predicted[seed, bar] = rows["predicted"]
        whole = ~np.isnan(predicted).any(axis=1)
        columns = np.empty((3, len(bars)))
        columns[:, bar] = rows[["actual", "last_close", "volatility"]].to_numpy().T
        actual, last_close, volatility = columns
        return cls(actual, last_close, volatility, predicted[whole], tuple(seeds[whole].tolist()))

    def errors(self) -> dict[str, np.ndarray]:
        """Each seed's RMSE, MAE and MAPE."""
        return errors(self.actual, self.predicted)

    @property
    def squared_errors(self) -> np.ndarray:
        return (self.predicted - self.actual) ** 2

    @property
    def naive_squared_errors(self) -> np.ndarray:
        return (self.last_close - self.actual) ** 2

    @property
    def naive_rmse(self) -> float:
        return math.sqrt(self.naive_squared_errors.mean())

    @property
    def rmse_vs_naive(self) -> float:
        """The seeds' mean RMSE over no change's. Summed alike, so no change scores exactly 1."""
        return float(
            np.mean([math.sqrt(row.mean()) / self.naive_rmse for row in self.squared_errors])
        )

    def p_value(self, horizon: int) -> float:
        """Clark-West on log returns over volatility, so that no wild stretch decides alone."""
        actual, predicted = (
            # A network that learns the price can forecast one below zero.
            np.log(np.maximum(prices / self.last_close, 1e-3)) / self.volatility
            for prices in (self.actual, self.predicted)
        )
        p_value = clark_west(actual, predicted, horizon)
        if horizon == 1 or len(actual) < horizon:
            return p_value
        # On a random walk, HAC errors alone pass a far forecast of reversal twice too often.
        steps = np.diff(np.log(np.r_[self.last_close, self.actual[-horizon:]]))
        weights = predicted.mean(axis=0) / self.volatility
        return max(p_value, hodrick(weights, actual * self.volatility, steps))

    @property
    def calls(self) -> np.ndarray:
        """1 for up, -1 for down and 0 for no change, (seeds, bars)."""
        return np.sign(self.predicted - self.last_close)

    def direction(self) -> float:
        """The share of moves called correctly. NaN for a model that never calls one."""
        moves = np.sign(self.actual - self.last_close)
        calls = self.calls[:, moves != 0]
        return float(np.mean(calls == moves[moves != 0])) if calls.any() else math.nan

    def trades(self, horizon: int) -> float:
        """How many units a seed buys and sells, on average, in following its calls.

        Each call holds one unit, long or short, for `horizon` bars. It takes over the position of
        the call that ends at its price, and trades only the difference.
        """
        calls = self.calls
        follows = self.last_close[horizon:] == self.actual[:-horizon]
        kept = follows & (calls[:, horizon:] * calls[:, :-horizon] > 0)
        return float(2 * (np.count_nonzero(calls) - np.count_nonzero(kept)) / len(calls))

    def break_even_fee(self, horizon: int) -> float:
        """The fee, as a share of the value traded, at which following the calls earns nothing."""
        earned = (self.calls * (self.actual / self.last_close - 1)).sum(axis=1).mean()
        return float(earned / trades) if (trades := self.trades(horizon)) else math.nan


def by_row(predictions: pd.DataFrame) -> dict[tuple[str, str], Forecasts]:
    """The forecasts of each (coin, model) that has a seed with all of its folds."""
    groups = predictions.groupby(["coin", "model"], sort=False)
    found = {(coin, model): Forecasts.of(rows) for (coin, model), rows in groups}
    return {row: forecasts for row, forecasts in found.items() if forecasts.seeds}


def errors(actual: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """RMSE, MAE and MAPE (a fraction) of each row of `predicted` (seeds, bars)."""
    misses = np.abs(predicted - actual)
    return {
        "rmse": np.sqrt((misses**2).mean(axis=1)),
        "mae": misses.mean(axis=1),
        "mape": (misses / actual).mean(axis=1),
    }

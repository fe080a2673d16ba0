"""One model's forecasts of one coin, and what can be said of them alone."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cryptotune.data.samples import Samples
from cryptotune.evaluation.significance import clark_west, hodrick

METRICS = ["rmse", "mae", "mape"]
PREDICTION_COLUMNS = [
    *("coin", "model", "fold", "seed", "timestamp", "actual", "predicted"),
    *("last_close", "volatility"),
]
ROUNDING = 1e-12
"""Log returns that differ by less are equal."""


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

    def rmse_ratio(self, detrended: bool = False) -> float:
        """The seeds' mean RMSE over the naive baseline's, which itself scores exactly 1.

        `detrended` first takes from each forecast's errors their average share of the price.
        """
        misses = np.vstack([self.last_close, self.predicted]) - self.actual
        if detrended:
            misses -= np.outer(misses @ self.last_close, self.last_close) / np.sum(
                self.last_close**2
            )
        baseline, *seeds = (math.sqrt(np.mean(row**2)) for row in misses)
        return float(np.mean([rmse / baseline for rmse in seeds])) if baseline else math.inf

    def p_value(self, horizon: int, detrended: bool = False) -> float:
        """Clark-West on log returns over volatility, so that no wild stretch decides alone.

        `detrended` takes the average out of both the returns and the forecasts. The test is then
        that of the slope, in a weighted regression of returns on forecasts with an intercept.
        """
        actual, drift = self._log_returns(self.actual), 0.0
        predicted = self._log_returns(self.predicted).mean(axis=0)
        if detrended:
            # A halt has no trend, so its bars would make a forecast of the trend look well timed.
            moved = self.actual != self.last_close
            if not moved.any() or np.ptp(predicted[moved]) < ROUNDING:
                return 1.0
            weights = moved / self.volatility**2
            drift = np.average(actual, weights=weights)
            actual = moved * (actual - drift)
            predicted = moved * (predicted - np.average(predicted, weights=weights))
        p_value = clark_west(actual / self.volatility, predicted / self.volatility, horizon)
        if horizon == 1 or len(actual) <= horizon:
            return p_value
        # On a random walk, HAC errors alone pass a far forecast of reversal twice too often.
        steps = self._steps(horizon) - drift / horizon
        return max(p_value, hodrick(predicted / self.volatility**2, actual, steps))

    def losses(self, detrended: bool = False) -> np.ndarray:
        """Each bar's squared error in log returns over volatility, averaged over the seeds."""
        misses = self._log_returns(self.predicted) - self._log_returns(self.actual)
        if detrended:
            misses -= np.average(misses, axis=1, weights=self.volatility**-2, keepdims=True)
        return ((misses / self.volatility) ** 2).mean(axis=0)

    def _log_returns(self, prices: np.ndarray) -> np.ndarray:
        # A network that learns the price can forecast one below zero.
        return np.log(np.maximum(prices / self.last_close, 1e-3))

    def _follows(self, horizon: int) -> np.ndarray:
        """For all but the last `horizon` forecasts: whether another starts where this one ends."""
        return self.last_close[horizon:] == self.actual[:-horizon]

    def _steps(self, horizon: int) -> np.ndarray:
        """The one-bar log returns (bars + horizon − 1,) that add up to the actual ones.

        Near a gap or a fold's end they are unknown, and a step of their usual size stands in.
        """
        steps = np.diff(np.log(np.r_[self.last_close, self.actual[-horizon:]]))
        known = np.pad(self._follows(horizon), (0, 2 * horizon - 1), "edge")
        usual = np.pad(self._log_returns(self.actual), (0, horizon - 1), "edge")
        return np.where(known, steps, usual / math.sqrt(horizon))

    @property
    def always_up(self) -> "Forecasts":
        """The forecasts of one who always says up, and so buys and holds."""
        return replace(self, predicted=2 * self.last_close[None])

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
        kept = self._follows(horizon) & (calls[:, horizon:] * calls[:, :-horizon] > 0)
        return float(2 * (np.count_nonzero(calls) - np.count_nonzero(kept)) / len(calls))

    def earned(self) -> float:
        """The units that a seed gains, on average, in following its calls without fees."""
        return float((self.calls * (self.actual / self.last_close - 1)).sum(axis=1).mean())

    def break_even_fee(self, horizon: int) -> float:
        """The fee, as a share of the value traded, at which following the calls earns nothing."""
        return self.earned() / trades if (trades := self.trades(horizon)) else math.nan


def prediction_rows(samples: Samples, model: str, seed: int, predicted: np.ndarray) -> pd.DataFrame:
    """One seed's forecasts of the test part, as rows of the predictions."""
    dataset, test = samples.dataset, samples.test
    values = (dataset.coin, model, dataset.fold, seed, samples.target_times(test))
    columns = (*values, samples.actual(test), predicted, samples.close[test])
    return pd.DataFrame(
        dict(zip(PREDICTION_COLUMNS, (*columns, samples.volatility[test]), strict=True))
    )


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

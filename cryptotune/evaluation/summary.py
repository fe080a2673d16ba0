"""The summary, computed from the predictions alone."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn import metrics

from cryptotune.evaluation.significance import clark_west, holm

LEVEL = 0.05
COLUMNS = ["coin", "model", "seeds", "rmse", "rmse_std", "mae", "mape", "rmse_vs_naive"]


@dataclass(frozen=True)
class Forecasts:
    """One model's forecasts of one coin. `predicted` is (seeds, bars), and the rest are (bars,)."""

    actual: np.ndarray
    last_close: np.ndarray
    volatility: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Forecasts":
        """From its rows of the predictions. A seed that lacks a fold is left out."""
        by_seed = rows.pivot(index="seed", columns="timestamp", values="predicted").dropna()
        bars = rows.drop_duplicates("timestamp").sort_values("timestamp")
        columns = (bars[name].to_numpy() for name in ("actual", "last_close", "volatility"))
        return cls(*columns, predicted=by_seed.to_numpy())  # type: ignore[misc]

    def errors(self) -> dict[str, np.ndarray]:
        """Each seed's RMSE, MAE and MAPE."""
        return errors(self.actual, self.predicted)

    @property
    def naive_rmse(self) -> float:
        return float(errors(self.actual, self.last_close[None])["rmse"][0])

    def p_value(self, horizon: int) -> float:
        """Clark-West on log returns over volatility, so that no wild stretch decides alone."""

        def scaled(prices: np.ndarray) -> np.ndarray:
            # A network that learns the price can forecast one below zero.
            return np.log(np.maximum(prices / self.last_close, 1e-3)) / self.volatility

        return clark_west(scaled(self.actual), scaled(self.predicted), horizon)


def errors(actual: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """RMSE, MAE and MAPE (a fraction) of each row of `predicted` (seeds, bars)."""
    pair = np.broadcast_to(actual, predicted.shape).T, predicted.T
    return {
        "rmse": metrics.root_mean_squared_error(*pair, multioutput="raw_values"),
        "mae": metrics.mean_absolute_error(*pair, multioutput="raw_values"),
        "mape": metrics.mean_absolute_percentage_error(*pair, multioutput="raw_values"),
    }


def summarise(
    predictions: pd.DataFrame,
    horizon: int = 1,
    family: int | None = None,
    barred: Collection[tuple[str, str]] = (),
) -> pd.DataFrame:
    """A row for each coin and model, with its folds pooled.

    `p_value` is corrected for `family` tests: by default, all rows but no change's own. The
    `barred` (coin, model) rows claim no win.
    """
    rows = []
    for (coin, model), group in predictions.groupby(["coin", "model"], sort=False):
        forecasts = Forecasts.of(group)
        if not len(forecasts.predicted):
            continue
        scores = forecasts.errors()
        seeds = len(forecasts.predicted)
        rows.append(
            {
                "coin": coin,
                "model": model,
                "seeds": seeds,
                **{name: values.mean() for name, values in scores.items()},
                "rmse_std": scores["rmse"].std(ddof=1) if seeds > 1 else 0.0,
                "rmse_vs_naive": scores["rmse"].mean() / forecasts.naive_rmse,
                "p_unadjusted": np.nan if model == "naive" else forecasts.p_value(horizon),
                "allowed": (coin, model) not in barred,
            }
        )
    table = pd.DataFrame(rows, columns=[*COLUMNS, "p_unadjusted", "allowed"])
    raw = table["p_unadjusted"].dropna().astype(float)
    table["p_value"] = pd.Series(holm(raw.to_numpy(), family or len(raw)), raw.index)
    table["beats_naive"] = (
        (table["p_value"] < LEVEL) & (table["rmse_vs_naive"] < 1) & table["allowed"].astype(bool)
    )
    return table[[*COLUMNS, "p_value", "beats_naive", "p_unadjusted"]]

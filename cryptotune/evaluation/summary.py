"""The summary, computed from the predictions alone."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from cryptotune.evaluation.bootstrap import confidence_set, ratio_interval
from cryptotune.evaluation.forecasts import Forecasts, by_row
from cryptotune.evaluation.significance import LEVEL, holm

COLUMNS = [
    *("coin", "model", "seeds", "rmse", "rmse_std", "mae", "mape", "rmse_vs_naive", "p_value"),
    *("beats_naive", "p_unadjusted", "rmse_vs_naive_low", "rmse_vs_naive_high"),
    *("in_confidence_set", "direction", "break_even_fee", "trades"),
]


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
    rows = by_row(predictions)
    best = _confidence_sets(rows, horizon)
    table = pd.DataFrame(
        [
            {
                "coin": coin,
                "model": model,
                **_figures(forecasts, horizon),
                "p_unadjusted": np.nan if model == "naive" else forecasts.p_value(horizon),
                "in_confidence_set": (coin, model) in best,
            }
            for (coin, model), forecasts in rows.items()
        ],
        columns=COLUMNS,
    )
    raw = table["p_unadjusted"].dropna().astype(float)
    table["p_value"] = pd.Series(holm(raw.to_numpy(), family or len(raw)), raw.index)
    allowed = np.array([row not in barred for row in rows], bool)
    table["beats_naive"] = (table["p_value"] < LEVEL) & (table["rmse_vs_naive"] < 1) & allowed
    return table


def _figures(forecasts: Forecasts, horizon: int) -> dict[str, float]:
    scores, seeds = forecasts.errors(), len(forecasts.seeds)
    squared = forecasts.squared_errors
    low, high = ratio_interval(squared, forecasts.naive_squared_errors, horizon)
    return {
        "seeds": seeds,
        **{name: values.mean() for name, values in scores.items()},
        "rmse_std": scores["rmse"].std(ddof=1) if seeds > 1 else 0.0,
        "rmse_vs_naive": forecasts.rmse_vs_naive,
        "rmse_vs_naive_low": low,
        "rmse_vs_naive_high": high,
        "direction": forecasts.direction(),
        "break_even_fee": forecasts.break_even_fee(horizon),
        "trades": forecasts.trades(horizon),
    }


def _confidence_sets(
    rows: Mapping[tuple[str, str], Forecasts], horizon: int
) -> set[tuple[str, str]]:
    """The members of each coin's set. A row that lacks a fold has other bars, and stays out."""
    members = set()
    for coin in {coin for coin, _ in rows}:
        losses = {row: f.squared_errors.mean(axis=0) for row, f in rows.items() if row[0] == coin}
        bars = max(map(len, losses.values()))
        whole = [row for row, loss in losses.items() if len(loss) == bars]
        kept = confidence_set(np.array([losses[row] for row in whole]), horizon)
        members |= {row for row, inside in zip(whole, kept, strict=True) if inside}
    return members

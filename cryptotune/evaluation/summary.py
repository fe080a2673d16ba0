"""The summary, computed from the predictions alone."""

import math
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from cryptotune.evaluation.bootstrap import confidence_set, ratio_interval
from cryptotune.evaluation.forecasts import Forecasts, by_row
from cryptotune.evaluation.significance import LEVEL, diebold_mariano, holm
from cryptotune.study.settings import BASELINES

COLUMNS = [
    *("coin", "model", "seeds", "rmse", "rmse_std", "mae", "mape", "rmse_vs_naive", "p_value"),
    *("beats_naive", "p_unadjusted", "rmse_vs_naive_low", "rmse_vs_naive_high"),
    *("in_confidence_set", "direction", "break_even_fee", "trades"),
    *("beats_baselines", "p_detrended", "rmse_vs_naive_detrended"),
    *("always_up", "earned", "buy_and_hold"),
]
VERDICT_COLUMNS = [
    *("p_value", "p_unadjusted", "p_detrended", "beats_naive", "beats_baselines"),
]
Rows = Mapping[tuple[str, str], Forecasts]


def summarise(
    predictions: pd.DataFrame,
    horizon: int = 1,
    family: int | None = None,
    barred: Collection[tuple[str, str]] = (),
) -> pd.DataFrame:
    """A row for each coin and model, with its folds pooled.

    The p-values are corrected for `family` tests: by default, all rows but the naive baseline's.
    The `barred` (coin, model) rows claim no win.
    """
    rows = by_row(predictions)
    best = _confidence_sets(rows, horizon)
    table = pd.DataFrame(
        [
            {
                "coin": coin,
                "model": model,
                **_figures(forecasts, horizon),
                **({} if model == "naive" else _tests(coin, model, rows, horizon)),
                "in_confidence_set": (coin, model) in best,
            }
            for (coin, model), forecasts in rows.items()
        ],
        columns=[*COLUMNS, "p_baselines"],
    )
    table["p_value"] = table["p_unadjusted"]
    for column in ("p_value", "p_detrended", "p_baselines"):
        raw = table[column].dropna().astype(float)
        table[column] = pd.Series(holm(raw.to_numpy(), family or len(raw)), raw.index)
    allowed = np.array([row not in barred for row in rows], bool)
    table["beats_naive"] = wins_with_trend(table) & wins_without_trend(table) & allowed
    unjudged = {coin for coin, model in barred if model in BASELINES}
    comparable = ~table["model"].isin(BASELINES) & ~table["coin"].isin(unjudged)
    table["beats_baselines"] = (
        (table.pop("p_baselines") < LEVEL) & table["beats_naive"] & comparable
    )
    return table


def wins_with_trend(summary: pd.DataFrame) -> pd.Series:
    return (summary["p_value"] < LEVEL) & (summary["rmse_vs_naive"] < 1)


def wins_without_trend(summary: pd.DataFrame) -> pd.Series:
    return (summary["p_detrended"] < LEVEL) & (summary["rmse_vs_naive_detrended"] < 1)


def _tests(coin: str, model: str, rows: Rows, horizon: int) -> dict[str, float]:
    """Uncorrected p-values. A claim with several parts takes the largest of theirs."""
    own = rows[coin, model]
    plain = own.p_value(horizon)
    both = max(plain, own.p_value(horizon, detrended=True))
    others = [] if model in BASELINES else [rows.get((coin, name)) for name in BASELINES]
    against = [_p_against(own, baseline, horizon) for baseline in others if baseline]
    return {"p_unadjusted": plain, "p_detrended": both, "p_baselines": max([both, *against])}


def _p_against(network: Forecasts, baseline: Forecasts, horizon: int) -> float:
    """That the network's errors are smaller, with and without the trend. 1 unless its RMSE is."""
    if (baseline.predicted == baseline.last_close).all():
        return 0.0  # It is the naive baseline, as ARIMA(0,1,0) is too, and that has its own test.
    if len(network.actual) != len(baseline.actual) or network.rmse_ratio() >= baseline.rmse_ratio():
        return 1.0
    return max(
        diebold_mariano(baseline.losses(detrended) - network.losses(detrended), horizon)
        for detrended in (False, True)
    )


def _figures(forecasts: Forecasts, horizon: int) -> dict[str, float]:
    scores, seeds = forecasts.errors(), len(forecasts.seeds)
    squared = forecasts.squared_errors
    low, high = ratio_interval(squared, forecasts.naive_squared_errors, horizon)
    earned, held = forecasts.earned(), forecasts.always_up.earned()
    # One position, long or short, needs no forecast. Its two trades would bear almost any fee.
    beats_holding = earned > abs(held) and not math.isclose(earned, abs(held))
    return {
        "seeds": seeds,
        **{name: values.mean() for name, values in scores.items()},
        "rmse_std": scores["rmse"].std(ddof=1) if seeds > 1 else 0.0,
        "rmse_vs_naive": forecasts.rmse_ratio(),
        "rmse_vs_naive_detrended": forecasts.rmse_ratio(detrended=True),
        "rmse_vs_naive_low": low,
        "rmse_vs_naive_high": high,
        "direction": forecasts.direction(),
        "always_up": forecasts.always_up.direction(),
        "break_even_fee": forecasts.break_even_fee(horizon) if beats_holding else math.nan,
        "trades": forecasts.trades(horizon),
        "earned": earned / horizon,
        "buy_and_hold": held / horizon,
    }


def _confidence_sets(rows: Rows, horizon: int) -> set[tuple[str, str]]:
    """The members of each coin's set. A row that lacks a fold has other bars, and stays out."""
    members = set()
    for coin in {coin for coin, _ in rows}:
        losses = {row: f.squared_errors.mean(axis=0) for row, f in rows.items() if row[0] == coin}
        bars = max(map(len, losses.values()))
        whole = [row for row, loss in losses.items() if len(loss) == bars]
        kept = confidence_set(np.array([losses[row] for row in whole]), horizon)
        members |= {row for row, inside in zip(whole, kept, strict=True) if inside}
    return members

"""A run's summary on stdout."""

import math

import pandas as pd

from cryptotune.api.run import Run
from cryptotune.cli.terminal import echo


def print_summary(run: Run) -> None:
    echo("Nothing has been scored yet." if run.summary.empty else summary_table(run.summary))
    if run.study.folds > 1:
        echo("\n" + folds_table(run.results.folds))
    for paragraph in (run.notes, list(run.verdicts.values()), [f"Files: {run.url}"]):
        if paragraph:
            echo("\n" + "\n".join(paragraph))


def summary_table(summary: pd.DataFrame) -> str:
    """Plain text, so that no terminal's width cuts a figure short."""
    formats = {
        "coin": ("coin", str),
        "model": ("model", str),
        "seeds": ("seeds", str),
        "rmse": ("RMSE", _five_digits),
        "rmse_std": ("± std", lambda x: f"{float(f'{x:.2g}'):g}" if x else ""),
        "mae": ("MAE", _five_digits),
        "mape": ("MAPE", "{:.4%}".format),
        "rmse_vs_naive": ("vs naive", "{:.4f}".format),
        "p_value": ("p", _p),
        "p_detrended": ("detrended", _p),
        "beats_naive": ("beats it", lambda wins: "yes" if wins else "no"),
    }
    cells = {title: summary[name].map(show) for name, (title, show) in formats.items()}
    table = pd.DataFrame(cells)
    bounds = zip(summary["rmse_vs_naive_low"], summary["rmse_vs_naive_high"], strict=True)
    spans = [f"{low:.4f} to {high:.4f}" if low < high else "" for low, high in bounds]
    table.insert(table.columns.get_loc("p"), "95% interval", spans)
    return table.to_string(index=False)


def folds_table(folds: pd.DataFrame) -> str:
    """Each model's RMSE over no change's, a column for each fold."""
    models = folds[folds["model"] != "naive"].groupby(["coin", "model"], sort=False)
    rows = [
        {"coin": coin, "model": model}
        | dict(zip(rows["fold"].map("fold {} vs naive".format), rows["rmse_vs_naive"], strict=True))
        for (coin, model), rows in models
    ]
    return pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.4f}".format)


def _p(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.3f}" if value >= 0.001 else "<0.001"


def _five_digits(value: float) -> str:
    return f"{value:#.5g}".removesuffix(".")

"""A run's summary on stdout."""

import math

import click
import pandas as pd

from cryptotune.api.run import Run


def print_summary(run: Run) -> None:
    click.echo(summary_table(run.summary))
    for paragraph in (run.notes, list(run.verdicts.values()), [f"Files: {run.url}"]):
        if paragraph:
            click.echo("\n" + "\n".join(paragraph))


def summary_table(summary: pd.DataFrame) -> str:
    """Plain text, so that no terminal's width cuts a figure short."""
    formats = {
        "coin": ("coin", str),
        "model": ("model", str),
        "seeds": ("seeds", str),
        "rmse": ("RMSE", "{:#.5g}".format),
        "rmse_std": ("± std", lambda x: f"{x:.2g}" if x else ""),
        "mae": ("MAE", "{:#.5g}".format),
        "mape": ("MAPE", "{:.4%}".format),
        "rmse_vs_naive": ("vs naive", "{:.4f}".format),
        "p_value": ("p", lambda p: "" if math.isnan(p) else f"{p:.3f}"),
        "beats_naive": ("beats it", lambda wins: "yes" if wins else "no"),
    }
    cells = {title: summary[name].map(show) for name, (title, show) in formats.items()}
    return pd.DataFrame(cells).to_string(index=False)

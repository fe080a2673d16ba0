"""The tables and the summary as the files of a run."""

import json

import pandas as pd

from cryptotune.evaluation.results import Results
from cryptotune.evaluation.verdict import notes, verdicts


def files(results: Results) -> dict[str, bytes]:
    """By their paths in the run's folder."""
    summary = results.summary
    return {
        "trials.csv": csv(results.trials),
        "best.json": json.dumps(results.best, indent=1).encode(),
        "summary.csv": csv(summary),
        "summary.md": "\n\n".join([*verdicts(results).values(), *notes(results)]).encode(),
        "predictions.parquet": results.predictions.to_parquet(index=False),
    }


def csv(table: pd.DataFrame) -> bytes:
    """With every digit, and `true` or `false` for a truth value."""
    flags = {
        name: table[name].map({True: "true", False: "false"}) for name in table.select_dtypes(bool)
    }
    return table.assign(**flags).to_csv(index=False, lineterminator="\n").encode()

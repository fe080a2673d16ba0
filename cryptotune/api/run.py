"""A stored run, finished or not."""

import io
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from cryptotune.api.outputs import Outcome, current_outcome
from cryptotune.errors import InputError, unknown
from cryptotune.names import checked_name
from cryptotune.store import StoreLike, open_store
from cryptotune.trials import RunFolder

if TYPE_CHECKING:
    from cryptotune.evaluation import Results


class Run:
    """A view of the records as they were when the run was opened. Reading it writes nothing."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.name, self.url = folder, folder.name, folder.store.url
        self.plan = folder.plan()
        self.study = self.plan.study
        self.records = folder.records()

    def __repr__(self) -> str:
        return f"<cryptotune run {self.name}>"

    @cached_property
    def results(self) -> "Results":
        from cryptotune.evaluation import Results

        return Results(self.folder, self.plan, self.records)

    @cached_property
    def outcome(self) -> Outcome | None:
        """The stored brief, where it is up to date. It saves computing the summary again."""
        return current_outcome(self.folder, self.plan, self.records)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each coin and model, as in `summary.csv`."""
        if not self.outcome:
            return self.results.summary
        file = io.BytesIO(self.folder.store.read("summary.csv"))
        names = {"coin": str, "model": str}
        return pd.read_csv(
            file, dtype=names, keep_default_na=False, na_values="", float_precision="round_trip"
        )

    @property
    def trials(self) -> pd.DataFrame:
        return self.results.trials

    @property
    def predictions(self) -> pd.DataFrame:
        return self.results.predictions

    @property
    def best(self) -> dict[str, dict[str, dict[str, Any]]]:
        return self.results.best

    @property
    def verdicts(self) -> dict[str, str]:
        """For each coin, a sentence on whether anything beat no change."""
        if self.outcome:
            return self.outcome.verdicts
        from cryptotune.evaluation.verdict import verdicts

        return verdicts(self.results)

    @property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the figures."""
        if self.outcome:
            return self.outcome.notes
        from cryptotune.evaluation.verdict import notes

        return notes(self.results)


def open_run(name: str, store: StoreLike = None) -> Run:
    """The run of that name in the store."""
    opened = open_store(store)
    folder = RunFolder(opened.under(f"runs/{checked_name('run', name)}"))
    if not folder.exists():
        names = opened.folders("runs")
        raise InputError(unknown("run", name, names) if names else f"{opened.url} has no runs.")
    return Run(folder)

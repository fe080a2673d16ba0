"""A stored run, finished or not."""

import html
import io
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from cryptotune.api.export import export_folder
from cryptotune.api.forecasting import next_forecast
from cryptotune.api.listing import RunLike, Status, find_run, status_of
from cryptotune.api.newest import Supply
from cryptotune.api.outputs import Outcome, current_outcome, write_outputs
from cryptotune.api.planning import Data
from cryptotune.api.refitting import as_parent, begin_refit, parent_of
from cryptotune.api.winners import Winner, winners
from cryptotune.data.reading import ReadOptions
from cryptotune.errors import InputError, raise_together, try_each_coin
from cryptotune.messages import Notify, warn
from cryptotune.store import StoreLike, open_store
from cryptotune.trials import RunFolder

if TYPE_CHECKING:
    from cryptotune.api.evaluating import Evaluation
    from cryptotune.evaluation import Results


class Run:
    """A view of the records as they were when the run was opened. Reading it writes nothing."""

    def __init__(self, folder: RunFolder, store: StoreLike = None) -> None:
        self.store = open_store(store)
        """Where newer bars are looked for, and refits are kept."""
        self.folder, self.name, self.url = folder, folder.name, folder.store.url
        self.plan = folder.plan()
        self.study = self.plan.study
        self.records = folder.records()

    def __repr__(self) -> str:
        return f"<cryptotune run {self.name}>"

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        lines = (f"<p>{html.escape(line)}</p>" for line in (*self.verdicts.values(), *self.notes))
        return "".join(lines) + self.summary.to_html(index=False, na_rep="")

    @property
    def status(self) -> Status:
        """Its progress, failures and best settings, as they are in the store now."""
        return status_of(self.folder)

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
        types = {"coin": str, "model": str, "tied_cells": "Int64"}
        return pd.read_csv(file, dtype=types, keep_default_na=False, na_values="")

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

    def report(self) -> str:
        """Rebuild every derived file from the records that the store holds now.

        The run then shows those records too. Returns where `report.html` is.
        """
        folder = RunFolder(self.folder.store)
        parent_of(folder, self.store)
        write_outputs(folder)
        self.__dict__ = Run(folder, self.store).__dict__
        return f"{self.url}/report.html"

    def export(self, destination: StoreLike) -> str:
        """Copy the run, finished or not, to another store. Returns where the copy is."""
        return export_folder(self.folder, destination).url

    def model(self, coin: str | None = None, model: str | None = None) -> Any:
        """A saved Keras model: by default, the coin's best on the validation part."""
        if coin is None and len(self.plan.coins) > 1:
            raise InputError(f"Name one of the run's coins: {', '.join(self.plan.coins)}.")
        (group,) = self._chosen(coin, model)[0].values()
        return group[0].keras_model()

    def predict(
        self,
        data: Data | None = None,
        *,
        coin: str | None = None,
        model: str | None = None,
        read: ReadOptions | None = None,
        notify: Notify = warn,
        force: bool = False,
    ) -> pd.DataFrame:
        """A row for each coin: the forecast that follows `data`, or the store's newest bars.

        A coin that cannot be forecast is left out with a warning, unless none can.
        """
        chosen, supply = self._chosen(coin, model, data, read, notify, force)
        rows, errors = try_each_coin(chosen, lambda one: next_forecast(chosen[one][0], supply))
        if not rows:
            raise_together(errors)
        for failed, error in errors.items():
            supply.warn(f"{failed} has no forecast. {error}")
        table = pd.DataFrame(rows.values())
        scores = self.summary.filter(["coin", "model", "rmse_vs_naive", "beats_naive", "caveat"])
        table = table.merge(scores, on=["coin", "model"], how="left")
        return table.assign(verdict=table["coin"].map(self.verdicts))

    def evaluate(
        self,
        data: Data | None = None,
        *,
        coin: str | None = None,
        model: str | None = None,
        read: ReadOptions | None = None,
        notify: Notify = warn,
        force: bool = False,
    ) -> "Evaluation":
        """Score the saved winners against no change, on the bars after the run's last."""
        from cryptotune.api.evaluating import evaluate

        reruns = (r.trial for r in self.records.values() if r.trial.stage == "rerun")
        family = {(trial.dataset.coin, trial.model) for trial in reruns if trial.settings}
        return evaluate(*self._chosen(coin, model, data, read, notify, force), len(family))

    def refit(
        self,
        data: Data | None = None,
        *,
        name: str | None = None,
        coin: str | None = None,
        model: str | None = None,
        read: ReadOptions | None = None,
        notify: Notify = warn,
        force: bool = False,
        **options: Any,
    ) -> "Run":
        """Train the winning settings on the newest bars, as a new run. `options` are `search`'s."""
        from cryptotune.api.searching import search

        chosen, supply = self._chosen(coin, model, data, read, notify, force)
        parent = parent_of(self.folder, self.store) or as_parent(self.results)
        name, study, bars = begin_refit(chosen, supply, parent, name)
        return search(study, data=bars, store=self.store, name=name, notify=notify, **options)

    def _chosen(
        self,
        coin: str | None,
        model: str | None,
        data: Data | None = None,
        read: ReadOptions | None = None,
        notify: Notify = warn,
        force: bool = False,
    ) -> tuple[dict[str, list[Winner]], Supply]:
        supply = Supply(
            self.folder, self.plan, self.store, data, read or ReadOptions(), notify, force
        )
        coins = supply.coins(coin)
        found = winners(self.folder, self.plan, self.records, coins, model)
        for lacking in (coin for coin in coins if coin not in found):
            supply.warn(f"{lacking} is left out: it has no trained {model or 'network'}.")
        return found, supply


def open_run(name: RunLike = "latest", store: StoreLike = None) -> Run:
    """The run of that name in the store, the `latest` one, or the one in that folder or URL."""
    opened = open_store(store)
    return Run(find_run(name, opened), opened)

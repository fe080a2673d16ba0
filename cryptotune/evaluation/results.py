"""Everything that a run's records say, as tables. A run need not be finished."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cryptotune.errors import CryptotuneError
from cryptotune.evaluation.dropped import dropped_rows
from cryptotune.evaluation.forecasts import (
    METRICS,
    PREDICTION_COLUMNS,
    by_row,
    errors,
    prediction_rows,
)
from cryptotune.evaluation.summary import VERDICT_COLUMNS, summarise
from cryptotune.evaluation.winners import (
    FOLD_COLUMNS,
    fold_row,
    is_complete,
    sound_reruns,
    tied_cells,
)
from cryptotune.proposers import Standing, standings
from cryptotune.proposers.contest import Records
from cryptotune.study import Settings
from cryptotune.trials import Parent, Plan, Record, RunFolder, Trial

TRIAL_COLUMNS = [
    *("coin", "model", "fold", "stage", "optimizer", "activation", "batch_size", "learning_rate"),
    *("lookback", "seed", "status", "epochs", "val_rmse", "seconds", "rmse", "mae", "mape"),
]


class Results:
    def __init__(self, folder: RunFolder, plan: Plan, records: Records) -> None:
        self.folder, self.plan, self.study = folder, plan, plan.study
        self.standings = standings(plan, records)
        self.failures = {key: f for key, f in folder.failures().items() if key not in records}
        self.dropped = dropped_rows(self.standings, records)
        self.parent = folder.parent()

    @property
    def finished(self) -> bool:
        return not any(standing.missing for standing in self.standings)

    @cached_property
    def rows(self) -> dict[tuple[str, str], list[Standing]]:
        """The folds of each (coin, model), baselines too."""
        rows = defaultdict(list)
        for standing in self.standings:
            coin, _, model = standing.contest.id
            rows[coin, model].append(standing)
        return dict(rows)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The test bars of every rerun and baseline that did not diverge."""
        frames = [
            self._predictions(record)
            for standing in self.standings
            for record in standing.reruns
            if record.status == "ok"
        ]
        if not frames:
            return pd.DataFrame(columns=PREDICTION_COLUMNS)
        return pd.concat(frames, ignore_index=True)

    def _predictions(self, record: Record) -> pd.DataFrame:
        trial = record.trial
        samples = self.folder.samples(trial.dataset)
        if len(record.predicted) != len(samples.test):
            raise CryptotuneError(
                f"{self.folder.store.url}/trials/{trial.key}.json is damaged. Delete it and "
                "repeat the search that made the run: it trains that trial again."
            )
        return prediction_rows(samples, trial.model, trial.seed, np.array(record.predicted))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row claims a win only if all its reruns finished and none diverged."""
        barred = [row for row, folds in self.rows.items() if not all(map(is_complete, folds))]
        family = sum(model != "naive" for _, model in self.rows) + len(self.dropped)
        # A dropped network counts in the correction as a coin of its own. A dropped baseline is
        # still one to beat.
        dropped = [
            rows.assign(coin=f"/{index}") if record.trial.settings else rows
            for index, row in enumerate(self.dropped)
            for record in row
            if record.status == "ok"
            for rows in [self._predictions(record)]
        ]
        tested = pd.concat([self.predictions, *dropped]) if dropped else self.predictions
        table = summarise(tested, self.study.horizon, family, barred)
        shown = [row in self.rows for row in zip(table["coin"], table["model"], strict=True)]
        table = table.loc[shown].reset_index(drop=True)
        if self.parent:
            table = _with_verdict_of(self.parent, table)
        rows = [self.rows[row] for row in zip(table["coin"], table["model"], strict=True)]
        table["seconds"] = [np.mean([r.seconds for r in sound_reruns(folds)]) for folds in rows]
        table["tied_cells"] = pd.array([tied_cells(folds[-1]) for folds in rows], "Int64")
        return self.labelled(table)

    def caveat(self, *coins: str) -> str:
        """`optimistic`, `simulated`, both or nothing: what these coins' figures must carry."""
        applies = {
            "optimistic": self.study.protocol == "paper"
            or bool(self.parent and self.parent.optimistic),
            "simulated": any(self.plan.coins[coin].simulated for coin in coins),
        }
        return ", ".join(word for word in applies if applies[word])

    def labelled(self, table: pd.DataFrame) -> pd.DataFrame:
        """`table` with a last column, `caveat`, if any of the run's coins has one."""
        caveats = {coin: caveat for coin in self.plan.coins if (caveat := self.caveat(coin))}
        return table.assign(caveat=table["coin"].map(caveats)) if caveats else table

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The test RMSE, MAE and MAPE of each coin, model and seed, with its folds pooled."""
        rows = [
            (*row, *scores)
            for row, forecasts in by_row(self.predictions).items()
            for scores in zip(forecasts.seeds, *forecasts.errors().values(), strict=True)
        ]
        return pd.DataFrame(rows, columns=["coin", "model", "seed", *METRICS])

    @cached_property
    def folds(self) -> pd.DataFrame:
        """A row for each coin, model and fold, with the winner's settings. Baselines have none."""
        rows = [
            fold_row(standing, self.folder.samples(standing.contest.dataset))
            for folds in self.rows.values()
            for standing in folds
        ]
        return _table(rows, FOLD_COLUMNS)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each cell, with its rungs added up, and for each rerun and baseline."""
        rows = [row for standing in self.standings for row in self._trial_rows(standing)]
        return _table(rows, TRIAL_COLUMNS)

    def _trial_rows(self, standing: Standing) -> Iterator[dict[str, Any]]:
        for cell in standing.cells:
            if cell.status != "missing":
                seconds = sum(record.seconds for record in cell.records)
                yield _record_row(cell.records[-1]) | {"status": cell.status, "seconds": seconds}
        scores = self._test_scores(standing)
        for record in standing.reruns:
            yield _record_row(record) | scores.get(record.trial.seed, {})
        for trial in (*standing.missing_search, *standing.missing_reruns):
            if trial.key in self.failures:
                yield _trial_row(trial) | {"status": "failed"}

    def _test_scores(self, standing: Standing) -> dict[int, dict[str, float]]:
        """Of each seed that did not diverge."""
        if not (records := sound_reruns([standing])):
            return {}
        samples = self.folder.samples(standing.contest.dataset)
        scores = errors(samples.actual(samples.test), np.array([r.predicted for r in records]))
        return {r.trial.seed: {m: scores[m][i] for m in METRICS} for i, r in enumerate(records)}

    @cached_property
    def best(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Each coin's and model's winning settings, from the last fold."""
        best: dict[str, dict[str, dict[str, Any]]] = {coin: {} for coin in self.plan.coins}
        for (coin, model), folds in self.rows.items():
            if winner := folds[-1].winner:
                settings = winner.trial.cell.model_dump(exclude_none=True)
                best[coin][model] = settings | {"val_rmse": winner.val_rmse}
        return best


def _with_verdict_of(parent: Parent, summary: pd.DataFrame) -> pd.DataFrame:
    """A refit holds out too few bars for tests of its own."""
    inherited = pd.DataFrame(parent.rows, columns=["coin", "model", *VERDICT_COLUMNS])
    inherited = inherited.set_index(["coin", "model"]).reindex(
        pd.MultiIndex.from_frame(summary[["coin", "model"]])
    )
    values = {name: inherited[name].to_numpy(float, na_value=np.nan) for name in VERDICT_COLUMNS}
    return summary.assign(
        **{name: x == 1 if name.startswith("beats") else x for name, x in values.items()}
    )


def _trial_row(trial: Trial) -> dict[str, Any]:
    coin, fold, model = trial.contest
    settings = trial.settings.model_dump(exclude_none=True) if trial.settings else {}
    row = {"coin": coin, "model": model, "fold": fold, "stage": trial.stage, "seed": trial.seed}
    return row | settings


def _record_row(record: Record) -> dict[str, Any]:
    outcome = record.model_dump(include={"status", "epochs", "val_rmse", "seconds"})
    return _trial_row(record.trial) | outcome


def _table(rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    """With `columns` first, and then any further axes that were searched."""
    table = pd.DataFrame(rows)
    further = [axis for axis in Settings.model_fields if axis in table.columns]
    table = table.reindex(columns=list(dict.fromkeys([*columns, *further])))
    whole = {"batch_size", "lookback", "epochs", "units", "kernel_size", "tied_cells"}
    return table.astype(dict.fromkeys(whole & set(table.columns), "Int64"))

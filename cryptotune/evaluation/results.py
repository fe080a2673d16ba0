"""Everything that a run's records say, as tables. A run need not be finished."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cryptotune.evaluation.summary import errors, summarise
from cryptotune.proposers import Standing, standings
from cryptotune.proposers.contest import Records
from cryptotune.study import Settings
from cryptotune.trials import Plan, Record, RunFolder, Trial

TRIAL_COLUMNS = [
    *("coin", "model", "fold", "stage", "optimizer", "activation", "batch_size", "learning_rate"),
    *("lookback", "seed", "status", "epochs", "val_rmse", "seconds", "rmse", "mae", "mape"),
]
PREDICTION_COLUMNS = [
    *("coin", "model", "fold", "seed", "timestamp", "actual", "predicted"),
    *("last_close", "volatility"),
]


class Results:
    def __init__(self, folder: RunFolder, plan: Plan, records: Records) -> None:
        self.folder, self.plan, self.study = folder, plan, plan.study
        self.standings = standings(plan, records)
        self.failures = {key: f for key, f in folder.failures().items() if key not in records}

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
        samples = self.folder.samples(record.trial.dataset)
        coin, fold, model = record.trial.contest
        test = samples.test
        values = (coin, model, fold, record.trial.seed, samples.target_times(test))
        prices = (samples.actual(test), record.predicted, samples.close[test])
        columns = (*values, *prices, samples.volatility[test])
        return pd.DataFrame(dict(zip(PREDICTION_COLUMNS, columns, strict=True)))

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row claims a win only if all its reruns finished and none diverged."""
        barred = [
            row
            for row, folds in self.rows.items()
            for standing in folds
            if standing.missing_reruns
            or not standing.reruns
            or any(record.status != "ok" for record in standing.reruns)
        ]
        family = sum(model != "naive" for _, model in self.rows)
        return summarise(self.predictions, self.study.horizon, family, barred)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each cell, with its rungs added up, and for each rerun and baseline."""
        rows = [row for standing in self.standings for row in self._trial_rows(standing)]
        table = pd.DataFrame(rows)
        further = [axis for axis in Settings.model_fields if axis in table.columns]
        table = table.reindex(columns=list(dict.fromkeys([*TRIAL_COLUMNS, *further])))
        whole = {"batch_size", "lookback", "epochs", "units", "kernel_size"} & set(table.columns)
        return table.astype(dict.fromkeys(whole, "Int64"))

    def _trial_rows(self, standing: Standing) -> Iterator[dict[str, Any]]:
        for cell in standing.cells:
            if cell.status != "missing":
                seconds = sum(record.seconds for record in cell.records)
                yield self._record_row(cell.records[-1]) | {
                    "status": cell.status,
                    "seconds": seconds,
                }
        yield from map(self._record_row, standing.reruns)
        for trial in (*standing.missing_search, *standing.missing_reruns):
            if trial.key in self.failures:
                yield _trial_row(trial) | {"status": "failed"}

    def _record_row(self, record: Record) -> dict[str, Any]:
        row = _trial_row(record.trial)
        row |= record.model_dump(include={"status", "epochs", "val_rmse", "seconds"})
        if record.predicted:
            samples = self.folder.samples(record.trial.dataset)
            scores = errors(samples.actual(samples.test), np.array([record.predicted]))
            row |= {name: values[0] for name, values in scores.items()}
        return row

    @cached_property
    def best(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Each coin's and model's winning settings, from the last fold."""
        best: dict[str, dict[str, dict[str, Any]]] = {coin: {} for coin in self.plan.coins}
        for (coin, model), folds in self.rows.items():
            if winner := folds[-1].winner:
                settings = winner.trial.cell.model_dump(exclude_none=True)
                best[coin][model] = settings | {"val_rmse": winner.val_rmse}
        return best


def _trial_row(trial: Trial) -> dict[str, Any]:
    coin, fold, model = trial.contest
    settings = trial.settings.model_dump(exclude_none=True) if trial.settings else {}
    row = {"coin": coin, "model": model, "fold": fold, "stage": trial.stage, "seed": trial.seed}
    return row | settings

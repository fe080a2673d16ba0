"""A run's saved networks: loading one, forecasting with it, and the interval around that."""

import contextlib
import os
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cryptotune.api import intervals
from cryptotune.compiler import users_flags
from cryptotune.data.bars import duration
from cryptotune.data.samples import Samples
from cryptotune.errors import CryptotuneError, InputError, unknown
from cryptotune.imports import loading_keras
from cryptotune.proposers import standings
from cryptotune.proposers.contest import Records
from cryptotune.trials import Plan, Record, RunFolder


@dataclass(frozen=True)
class Winner:
    """The last fold's rerun with the best validation score, for one coin and model."""

    folder: RunFolder
    record: Record

    @property
    def samples(self) -> Samples:
        """Those that it was trained and scored on."""
        return self.folder.samples(self.record.trial.dataset)

    @property
    def trained_until(self) -> datetime:
        """The last bar that it learned from."""
        return self.samples.target_times(self.samples.train[-1:])[0]

    def keras_model(self) -> Any:
        coin, _, model = self.record.trial.contest
        if data := self.folder.model(self.record):
            with _silence(), contextlib.suppress(OSError, ValueError, KeyError, zipfile.BadZipFile):
                with loading_keras():
                    from cryptotune.engine import keras_model
                return keras_model.from_file(self.record.trial, data)
        raise CryptotuneError(
            f"The saved {model} network of {coin} in {self.folder.store.url} is missing or "
            "damaged. Repeat the search that made the run: it trains that network again."
        )

    @cached_property
    def _weights(self) -> list[np.ndarray]:
        return self.keras_model().get_weights()

    def forecast(self, samples: Samples, origins: np.ndarray) -> np.ndarray:
        """In price units, by the program that made the stored predictions."""
        weights = self._weights
        with _silence():
            from cryptotune.engine import training

            predicted = training.forecast(self.record.trial, weights, samples, origins)
        if not np.isfinite(predicted).all():
            coin, _, model = self.record.trial.contest
            raise CryptotuneError(
                f"{model}'s forecast for {coin} is not finite: these bars are too unlike those "
                "that it learned from. Check them, or use `cryptotune refit`."
            )
        return predicted

    @cached_property
    def test_errors(self) -> pd.DataFrame:
        return intervals.errors(self.samples, self.samples.test, np.array(self.record.predicted))

    def history(self, *later: pd.DataFrame) -> intervals.History:
        """Its errors on the held-out bars in the order of time, and then the `later` ones."""
        samples, predicted = self.samples, np.array(self.record.val_predicted)
        parts = [intervals.errors(samples, samples.validation, predicted), self.test_errors, *later]
        errors = pd.concat(parts).drop_duplicates("made")  # The paper protocol tests twice.
        return intervals.History(errors, samples.dataset.horizon)

    def later_samples(self, frame: pd.DataFrame) -> Samples:
        """With the bars of `frame` that follow the run's end as their test part."""
        dataset = self.record.trial.dataset
        later = {
            "test_start": dataset.end + duration(dataset.interval) / 2,
            "end": frame["timestamp"].iloc[-1],
        }
        return Samples(frame, dataset.model_copy(update=later), self.record.scaling)


def winners(
    folder: RunFolder, plan: Plan, records: Records, coins: list[str], model: str | None
) -> dict[str, list[Winner]]:
    """Each coin's winners, the best on the validation part first. Coins with none are left out."""
    models = plan.study.models
    if model is not None:
        model = model.strip().lower()
        if model not in models:
            kind = "A baseline has no saved model. " if model in plan.study.baselines else ""
            raise InputError(kind + unknown("model", model, models))
    found: dict[str, list[Winner]] = {coin: [] for coin in coins}
    for standing in standings(plan, records):
        coin, fold, name = standing.contest.id
        wanted = coin in found and fold == plan.study.folds and model in (None, name)
        if wanted and name in models and standing.best_rerun:
            found[coin].append(Winner(folder, standing.best_rerun))
    if not any(found.values()):
        raise CryptotuneError(
            f"The run '{folder.name}' has no trained {model or 'network'} for {', '.join(coins)}. "
            f"See why with `cryptotune runs {folder.name}`; repeating the search finishes a run."
        )
    return {
        coin: sorted(group, key=lambda winner: winner.record.val_rmse or 0)
        for coin, group in found.items()
        if group
    }


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    """TensorFlow logs to file descriptor 2 as it loads and compiles, whatever its settings say."""
    if users_flags():  # XLA's complaint about them would be lost.
        yield
        return
    sys.stderr.flush()
    kept, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(nowhere)

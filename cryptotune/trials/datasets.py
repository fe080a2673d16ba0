"""Splits a coin's bars into one Dataset for each fold, refusing bars that cannot be judged."""

import numpy as np
import pandas as pd

from cryptotune.data.bars import iso
from cryptotune.data.dataset import Dataset, fingerprint
from cryptotune.data.features import column_name
from cryptotune.data.samples import Samples
from cryptotune.errors import InputError
from cryptotune.study import Study
from cryptotune.study.fields import as_time

MIN_CHANGES = 30
MAX_SKIPPED = 0.2


def datasets_of(
    study: Study, coin: str, frame: pd.DataFrame, interval: str, warmup: int
) -> tuple[Dataset, ...]:
    """Each fold trains on all that precedes its validation part, and the parts roll forward."""
    needed = warmup + (MIN_CHANGES + study.horizon) * (1 + study.folds)
    if len(frame) < needed:
        raise InputError(
            f"{coin} has {len(frame):,} bars in the chosen span, too few for a search: each part "
            f"of the split needs {MIN_CHANGES} price changes, after a warm-up of {warmup} bars. "
            "Import more bars, or widen last, start and end."
        )
    times = frame["timestamp"]
    validation, test = _first_rows(study, coin, times)
    edges = np.linspace(test, len(frame), study.folds + 1).round().astype(int)
    pairs = (name.rpartition(".")[::2] for name in study.features)
    features = tuple(dict.fromkeys((owner or coin, column) for owner, column in pairs))
    identity = fingerprint(frame)
    datasets = []
    for fold in range(study.folds):
        start = min(edges[fold], len(frame) - 1)
        dataset = Dataset(
            fingerprint=identity,
            coin=coin,
            interval=interval,
            features=features,
            target=study.target,
            protocol=study.protocol,
            gaps="skip" if study.gaps == "auto" else study.gaps,
            warmup=warmup,
            horizon=study.horizon,
            fold=fold + 1,
            validation_start=times[start - (test - validation)].to_pydatetime(),
            test_start=times[start].to_pydatetime(),
            end=times[edges[fold + 1] - 1].to_pydatetime(),
        )
        _check_columns(frame, dataset)
        if study.gaps == "auto":
            dataset = _with_automatic_gaps(frame, dataset)
        _check_parts(Samples(frame, dataset), study.folds)
        datasets.append(dataset)
    return tuple(datasets)


def _first_rows(study: Study, coin: str, times: pd.Series) -> tuple[int, int]:
    """Where the first fold's validation and test parts begin. Shares fill in for missing dates."""
    dates = study.dates_of(coin)

    def row(key: str) -> int:
        found = int(times.searchsorted(as_time(getattr(dates, key))))
        if not 0 < found < len(times):
            raise InputError(
                f"{key} is {getattr(dates, key)}, but {coin}'s chosen bars run from "
                f"{iso(times.iloc[0])} to {iso(times.iloc[-1])}. Change it, or last, start and end."
            )
        return found

    train_share, validation_share, test_share = study.split
    later_shares = validation_share + test_share * study.folds
    validation = row("validation_start") if dates.validation_start else None
    if dates.test_start:
        test = row("test_start")
    elif validation is not None:
        test = validation + round((len(times) - validation) * validation_share / later_shares)
    else:
        test = round(len(times) * (train_share + validation_share) / (train_share + later_shares))
    test = min(max(test, 1), len(times) - 1)
    if study.protocol == "paper":
        return test, test
    if validation is None:
        validation = round(test * train_share / (train_share + validation_share))
    return validation, test


def _check_columns(frame: pd.DataFrame, dataset: Dataset) -> None:
    for coin, column in dataset.features:
        if frame[column_name(dataset, coin, column)].isna().all():
            raise InputError(
                f"The bars of {coin} have no {column}. Leave it out of features, "
                "or import a file that has it."
            )


def _with_automatic_gaps(frame: pd.DataFrame, skipping: Dataset) -> Dataset:
    """Decided on the bars before the test part, so that the test bars cannot sway the search."""
    joining = skipping.model_copy(update={"gaps": "join"})
    past = frame[frame["timestamp"] < skipping.test_start]
    kept, possible = (
        len(np.union1d(samples.train, samples.validation))
        for samples in (Samples(past, skipping), Samples(past, joining))
    )
    return joining if kept < (1 - MAX_SKIPPED) * possible else skipping


def _check_parts(samples: Samples, folds: int) -> None:
    dataset = samples.dataset
    parts = {"training": samples.train, "test": samples.test, "validation": samples.validation}
    for name, origins in parts.items():
        changes = np.count_nonzero(samples.log_returns(origins))
        if changes < MIN_CHANGES:
            fold = f" in fold {dataset.fold}" if folds > 1 else ""
            raise InputError(
                f"The {name} part of {dataset.coin}{fold} has {changes} price changes in "
                f"{len(origins):,} samples, and at least {MIN_CHANGES} are needed. Use more bars "
                "(last, start, end), a coarser --interval, or another split or gaps rule."
            )

"""The study that trains a run's winning settings on the newest bars."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from cryptotune.api.newest import Supply
from cryptotune.api.outputs import OUTCOME_FILE
from cryptotune.api.planning import prepare
from cryptotune.api.winners import Winner
from cryptotune.data.bars import iso
from cryptotune.data.samples import Samples
from cryptotune.errors import CryptotuneError, InputError, for_each_coin
from cryptotune.names import checked_name
from cryptotune.store import Store
from cryptotune.study import Study, load_study
from cryptotune.study.settings import Dates
from cryptotune.trials import Parent, Plan, RunFolder
from cryptotune.trials.datasets import MIN_CHANGES
from cryptotune.trials.plan import CoinBars

if TYPE_CHECKING:
    from cryptotune.evaluation import Results

TEST_CHANGES = MIN_CHANGES + 10
VALIDATION_CHANGES = 100
VALIDATION_SHARE = 0.05


def as_parent(results: "Results") -> Parent:
    """The run's verdict, for a refit to keep."""
    from cryptotune.evaluation.summary import VERDICT_COLUMNS
    from cryptotune.evaluation.verdict import verdicts

    return Parent(
        name=results.folder.name,
        optimistic=results.study.protocol == "paper",
        verdicts=verdicts(results),
        rows=results.summary[["coin", "model", *VERDICT_COLUMNS]].to_dict("records"),
    )


def parent_of(folder: RunFolder, store: Store) -> Parent | None:
    """None unless the run is a refit. One that kept no verdict gets its parent's from the store."""
    from cryptotune.evaluation import Results

    parent, seen = folder.parent(), set()
    while parent and not parent.verdicts and parent.name not in seen:
        seen.add(parent.name)
        with suppress(CryptotuneError):  # The parent is gone or damaged.
            source = RunFolder(store.under(f"runs/{checked_name('run', parent.name)}"))
            if source.exists() and source.plan().created < folder.plan().created:
                results = Results(source, source.plan(), source.records())
                parent = results.parent or as_parent(results)
                if parent.verdicts:
                    _mark(folder, source.name, parent)
    return parent


def _mark(folder: RunFolder, source: str, parent: Parent) -> None:
    if (earlier := folder.parent()) and earlier.verdicts != parent.verdicts:
        folder.store.delete(OUTCOME_FILE)
    folder.mark_as_refit(source, parent)


def begin_refit(
    winners: dict[str, list[Winner]], supply: Supply, parent: Parent, name: str | None
) -> tuple[str, Study, dict[str, CoinBars]]:
    """Mark a new run as a refit. Returns the name, study and bars for the search that fills it."""
    study, bars = _study_and_bars(winners, supply)
    source = supply.folder.name
    if name is None:
        stem = "-".join(re.findall(r"\w+", source.partition("-refit-")[0][:60])).strip("_") or "run"
        name = f"{stem}-refit-{Plan.of(study, bars).default_name.rpartition('-')[2]}"
    folder = RunFolder(supply.store.under(f"runs/{checked_name('run', name)}"))
    if folder.exists() and not folder.parent():
        raise InputError(f"The run '{name}' exists, and is no refit. Give another --name, or none.")
    # Raises whatever would stop the search, before anything is written.
    options: dict[str, Any] = {
        "read": supply.read,
        "refresh": False,
        "notify": lambda message: None,
    }
    prepare(study, supply.store, name=name, data=bars, **options)
    _mark(folder, source, parent)
    return name, study, bars


def _study_and_bars(
    winners: dict[str, list[Winner]], supply: Supply
) -> tuple[Study, dict[str, CoinBars]]:
    """One cell for each coin and model, with as few bars held out as stopping and scoring need."""
    old = supply.plan.study
    cells = {
        f"{coin}/{winner.record.trial.model}": winner.record.trial.cell
        for coin, group in winners.items()
        for winner in group
    }
    models = [m for m in old.models if all(f"{coin}/{m}" in cells for coin in winners)]
    if not models:
        raise CryptotuneError("No network has a winner on every coin. Choose one with --coin.")
    for model in sorted({key.rpartition("/")[2] for key in cells} - set(models)):
        supply.warn(f"{model} is left out: it has no winner on some coin. Use --coin for it.")
    chosen = for_each_coin(winners, lambda coin: _bars_and_dates(coin, winners[coin][0], supply))
    settings: dict[str, Any] = old.written() | dict.fromkeys([*Dates.model_fields, "max_minutes"])
    settings |= {
        "coins": list(winners),
        "dates": {coin: dates for coin, (_, dates) in chosen.items()},
        "last": None,
        "lookahead": "allow" if supply.force else old.lookahead,
        "protocol": "holdout",
        "split": Study.model_fields["split"].default,
        "folds": 1,
        "models": models,
        "baselines": ["naive"],
        "mode": "grid",
        "prune": False,
        "space": {},
        "spaces": {key: cell.model_dump(exclude_none=True) for key, cell in cells.items()},
    }
    return load_study(settings), {coin: bars for coin, (bars, _) in chosen.items()}


def _bars_and_dates(coin: str, winner: Winner, supply: Supply) -> tuple[CoinBars, dict[str, str]]:
    about, dataset = supply.plan.data[coin], winner.record.trial.dataset
    frame = supply.continued(coin)
    if frame["timestamp"].iloc[-1] <= about.last:
        supply.warn(f"{coin} has no bars after the run's, so it learns from the held-out ones.")
    frame = frame.tail(supply.plan.study.last or len(frame)).reset_index(drop=True)
    first, last = frame["timestamp"].iloc[[0, -1]]
    whole = {"validation_start": first, "test_start": first, "end": last}
    samples = Samples(frame, dataset.model_copy(update=whole))
    moved = samples.test[samples.log_returns(samples.test) != 0]

    # A part begins one row after its first origin, and no target crosses into the next part.
    test_row = moved[-TEST_CHANGES:].min(initial=len(samples.close) - 2) + 1
    earlier = moved[moved + dataset.horizon < test_row]
    had = int(np.count_nonzero(winner.samples.log_returns(winner.samples.validation)))
    count = min(had, max(VALIDATION_CHANGES, round(VALIDATION_SHARE * len(moved))))
    validation_row = earlier[-count:].min(initial=test_row - 1) + 1
    validation, test = samples.timestamps.iloc[[validation_row, test_row]]
    if validation <= dataset.validation_start:
        raise InputError(
            f"{coin} has too few newer bars for a refit to learn anything new: its training would "
            f"end before {iso(validation)}, as the run's did. Fetch or import newer bars."
        )
    dates = {"start": first, "validation_start": validation, "test_start": test, "end": last}
    bars = CoinBars(frame, about.interval, about.market, notes=tuple(supply.notes.get(coin, ())))
    return bars, {key: iso(time) for key, time in dates.items()}

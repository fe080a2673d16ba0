"""Finding runs, and where each stands."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from cryptotune.api.outputs import METHOD_VERSION, basis_of, is_concluded, stored_outcome
from cryptotune.errors import CryptotuneError, InputError, unknown
from cryptotune.names import checked_name
from cryptotune.proposers import Standing, standings
from cryptotune.proposers.contest import Records
from cryptotune.store import Store, StoreLike, open_store
from cryptotune.trials import Plan, RunFolder

RunLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Leader:
    """The best search trial so far of one coin, fold and model."""

    coin: str
    fold: int
    model: str
    done: int
    to_do: int
    settings: str | None
    val_rmse_vs_naive: float | None


@dataclass(frozen=True)
class Status:
    name: str
    state: Literal["finished", "unfinished", "failed", "unreadable"]
    """`failed`: unfinished, with trials that crashed in the latest search."""
    created: datetime | None = None
    coins: tuple[str, ...] = ()
    done: int = 0
    to_do: int = 0
    verdicts: dict[str, str] = field(default_factory=dict)
    """Empty where the run has gone on since its files were written."""
    notes: tuple[str, ...] = ()
    failures: dict[str, list[str]] = field(default_factory=dict)
    """For each cause, the trials that crashed with it."""
    best: tuple[Leader, ...] = ()
    caveats: tuple[str, ...] = ()
    """The notes without which the verdicts would mislead."""


def find_run(name: RunLike, store: Store) -> RunFolder:
    """By its name, as `latest`, or by the path or URL of its own folder."""
    name = os.fspath(name)
    if name == "latest" and (folders := run_folders(store)):
        return folders[-1]
    if "/" in name or name == ".":
        folder = RunFolder(open_store(name))
        if folder.exists():
            return folder
        raise InputError(
            f"{name} holds no run.json. Give a run's own folder, or its name and --store."
        )
    folder = RunFolder(store.under(f"runs/{checked_name('run', name)}"))
    if folder.exists():
        return folder
    if (beside := RunFolder(open_store(name))).exists():
        return beside
    names = [folder.name for folder in run_folders(store)]
    none = f"{store.url} has no runs. Make one with `cryptotune search`, or give another --store."
    raise InputError(unknown("run", name, names) if names else none)


def list_runs(store: StoreLike = None) -> list[Status]:
    """The store's runs, oldest first, without `best`."""
    return list(_statuses(run_folders(open_store(store))))


def _statuses(folders: list[RunFolder]) -> Iterator[Status]:
    for folder in folders:
        try:
            yield status_of(folder, with_best=False)
        except CryptotuneError as error:
            yield Status(folder.name, "unreadable", notes=(str(error),))


def status_of(folder: RunFolder, with_best: bool = True) -> Status:
    plan, outcome = folder.plan(), stored_outcome(folder)
    outdated = outcome is not None and outcome.method != METHOD_VERSION
    # A finished run is listed from its records' names alone, if they are those of its outcome.
    if outcome and not (with_best or outdated) and is_concluded(folder, plan, outcome):
        contests, done = [], outcome.done
    else:
        records = folder.records()
        if outcome and outcome.basis != basis_of(plan, records):
            outcome = None
        elif outcome and outdated:
            outcome = outcome.model_copy(update=_judged_again(folder, plan, records))
        contests = [s for s in standings(plan, records) if s.contest.is_counted]
        done = sum(standing.done for standing in contests)
    to_do = sum(standing.to_do for standing in contests)
    missing = {t.key for s in contests for t in (*s.missing_search, *s.missing_reruns)}
    failures: dict[str, list[str]] = {}
    for key, failure in (folder.failures() if to_do else {}).items():
        if key in missing:
            failures.setdefault(failure.cause, []).append(failure.where)
    networks = [standing for standing in contests if not standing.contest.is_baseline]
    return Status(
        folder.name,
        "failed" if failures else "unfinished" if to_do else "finished",
        plan.created,
        tuple(plan.coins),
        done,
        to_do,
        outcome.verdicts if outcome else {},
        tuple(outcome.notes) if outcome else (),
        failures,
        tuple(_leader(folder, standing) for standing in networks if with_best),
        (parent.note,) if (parent := folder.parent()) else (),
    )


def _judged_again(folder: RunFolder, plan: Plan, records: Records) -> dict[str, Any]:
    """A verdict that an earlier method gave may be wrong, so it is never shown."""
    from cryptotune.evaluation import Results
    from cryptotune.evaluation.verdict import notes, verdicts

    try:
        results = Results(folder, plan, records)
        return {"verdicts": verdicts(results), "notes": notes(results)}
    except CryptotuneError as error:
        return {"verdicts": {}, "notes": [str(error)]}


def _leader(folder: RunFolder, standing: Standing) -> Leader:
    settings = ratio = None
    if (winner := standing.winner) and winner.val_rmse is not None:
        settings = str(winner.trial.settings)
        ratio = winner.val_rmse / folder.samples(winner.trial.dataset).naive_val_rmse
    return Leader(*standing.contest.id, standing.done, standing.to_do, settings, ratio)


def run_folders(store: Store, prefix: str = "") -> list[RunFolder]:
    """In the order created. A run whose date cannot be read may be the latest, so it comes last."""
    created = {}
    for name in (name for name in store.folders("runs") if name.startswith(prefix)):
        own, date = store.under(f"runs/{name}"), datetime.max.replace(tzinfo=UTC)
        with suppress(CryptotuneError, ValueError, KeyError, TypeError, OverflowError):
            if not own.exists("run.json"):
                continue
            written = json.loads(own.read("run.json"))["created"]
            date = datetime.fromisoformat(written).astimezone(UTC)
        created[RunFolder(own)] = date
    return sorted(created, key=created.__getitem__)

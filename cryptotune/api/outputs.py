"""Writes the files that derive from a run's records, and knows when they are up to date."""

import json
from collections.abc import Iterable
from importlib import metadata
from typing import TYPE_CHECKING

from pydantic import BaseModel

from cryptotune.proposers.contest import Records
from cryptotune.store.base import is_listed
from cryptotune.trials import Plan, RunFolder
from cryptotune.trials.folder import file_hash, saved_model_stem
from cryptotune.trials.trial import digest

if TYPE_CHECKING:
    from cryptotune.evaluation import Results

OUTCOME_FILE = "outcome.json"
METHOD_VERSION = 2
"""Raised whenever the same records would give another verdict."""


class Outcome(BaseModel):
    """`outcome.json`: the run in brief. It is written last, so it vouches for the other files."""

    basis: str
    """A hash of the plan and of the keys of the records that the files were made from."""
    trainings: str = ""
    """A hash that changes when a damaged trial is trained again, which keeps its key."""
    method: int = 1
    finished: bool
    done: int
    """How many trials are in, no change's aside."""
    verdicts: dict[str, str]
    notes: list[str]
    files: dict[str, str]
    """Each derived file's hash."""


def basis_of(plan: Plan, keys: Iterable[str]) -> str:
    """`keys` are those of the run's records."""
    # The last two only chose the bars, which the keys stand for.
    study = plan.study.model_dump(mode="json", exclude={"max_minutes", "outliers", "lookahead"})
    return digest([study, sorted(keys), metadata.version("cryptotune")])


def is_concluded(folder: RunFolder, plan: Plan, outcome: Outcome) -> bool:
    """Whether `outcome` is that of the finished run as it stands. No record is read."""
    return outcome.finished and outcome.basis == basis_of(plan, folder.keys())


def _trainings(records: Records) -> str:
    return digest({key: [r.seconds, r.val_rmse, r.model_hash] for key, r in records.items()})


def stored_outcome(folder: RunFolder) -> Outcome | None:
    """`outcome.json`, if it is sound. It may be out of date."""
    return folder.parsed(OUTCOME_FILE, Outcome)


def current_outcome(folder: RunFolder, plan: Plan, records: Records) -> Outcome | None:
    """The stored outcome, if it and every file that it lists are whole and up to date."""
    outcome = stored_outcome(folder)
    if not outcome or outcome.basis != basis_of(plan, records):
        return None
    if (outcome.trainings, outcome.method) != (_trainings(records), METHOD_VERSION):
        return None
    try:
        current = all(
            is_listed(path) and file_hash(folder.store.read(path)) == hashed
            for path, hashed in outcome.files.items()
        )
    except (OSError, ValueError):
        return None
    return outcome if current and "summary.csv" in outcome.files else None


def write_outputs(folder: RunFolder) -> None:
    """Rebuild the derived files from the plan and the records that the store holds now.

    All of it is one update of the outcome. Of two writers, the later one therefore starts after
    the earlier, or starts again, and older results never stay in the place of newer ones.
    """
    folder.store.update(OUTCOME_FILE, lambda _: _write(folder).model_dump_json(indent=1).encode())


def _write(folder: RunFolder) -> Outcome:
    from cryptotune.evaluation import Results
    from cryptotune.evaluation.files import files
    from cryptotune.evaluation.verdict import notes, verdicts
    from cryptotune.report import report_files

    store, records = folder.store, folder.records()
    results = Results(folder, folder.plan(), records)
    models, lost = _models(results)
    sentences, caveats = verdicts(results), notes(results) + lost
    derived = files(results) | models | report_files(results, sentences, caveats)
    derived["summary.md"] += "".join(f"\n\n{note}\n" for note in lost).encode()
    for path, data in derived.items():
        store.write(path, data)
    for part in ("models", "tables", "charts"):
        for path in {f"{part}/{name}" for name in store.files(part)} - derived.keys():
            store.delete(path)
    return Outcome(
        basis=basis_of(results.plan, records),
        trainings=_trainings(records),
        method=METHOD_VERSION,
        finished=results.finished,
        done=sum(s.done for s in results.standings if s.contest.is_counted),
        verdicts=sentences,
        notes=caveats,
        files={path: file_hash(data) for path, data in derived.items()},
    )


def _models(results: "Results") -> tuple[dict[str, bytes], list[str]]:
    """The last fold's best rerun of each coin and model, with all that is needed to feed it, and
    a note on each that is lost."""
    found, lost = {}, []
    for (coin, model), folds in results.rows.items():
        record = folds[-1].best_rerun
        if not (record and record.scaling):
            continue
        if data := results.folder.model(record):
            dataset = record.trial.dataset
            about = {
                "seed": record.trial.seed,
                "lookback": record.trial.cell.lookback,
                **dataset.model_dump(include={"interval", "features", "target", "horizon"}),
                **record.scaling.model_dump(),
                **({"caveat": caveat} if (caveat := results.caveat(coin)) else {}),
            }
            found[f"{saved_model_stem(record)}.keras"] = data
            found[f"{saved_model_stem(record)}.scaling.json"] = json.dumps(about, indent=1).encode()
        else:
            lost.append(
                f"{coin}, {model}: its saved network is missing or damaged. Repeat the search to "
                "train it again."
            )
    return found, lost

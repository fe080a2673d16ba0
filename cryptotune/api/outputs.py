"""Writes the files that derive from a run's records, and knows when they are up to date."""

import json
from importlib import metadata
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from cryptotune.proposers.contest import Records
from cryptotune.trials import Plan, RunFolder
from cryptotune.trials.folder import file_hash
from cryptotune.trials.trial import digest

if TYPE_CHECKING:
    from cryptotune.evaluation import Results


class Outcome(BaseModel):
    """`outcome.json`: the run in brief. It is written last, so it vouches for the other files."""

    basis: str
    """A hash of the plan and the records that the files were made from."""
    finished: bool
    verdicts: dict[str, str]
    notes: list[str]
    files: dict[str, str]
    """Each derived file's hash."""


def basis_of(plan: Plan, records: Records) -> str:
    study = plan.study.model_dump(mode="json", exclude={"max_minutes"})
    return digest([study, sorted(records), metadata.version("cryptotune")])


def current_outcome(folder: RunFolder, plan: Plan, records: Records) -> Outcome | None:
    """The stored outcome, if it and every file that it lists are whole and up to date."""
    try:
        outcome = Outcome.model_validate_json(folder.store.read("outcome.json"))
        current = outcome.basis == basis_of(plan, records) and all(
            ".." not in path
            and not path.startswith("/")
            and file_hash(folder.store.read(path)) == hashed
            for path, hashed in outcome.files.items()
        )
    except (FileNotFoundError, ValidationError):
        return None
    return outcome if current else None


def write_outputs(results: "Results", records: Records) -> Outcome:
    from cryptotune.evaluation.files import files
    from cryptotune.evaluation.verdict import notes, verdicts

    store = results.folder.store
    derived = files(results) | _models(results)
    for path, data in derived.items():
        store.write(path, data)
    for folder in ("models", "tables", "charts"):
        for path in {f"{folder}/{name}" for name in store.files(folder)} - derived.keys():
            store.delete(path)
    outcome = Outcome(
        basis=basis_of(results.plan, records),
        finished=results.finished,
        verdicts=verdicts(results),
        notes=notes(results),
        files={path: file_hash(data) for path, data in derived.items()},
    )
    store.write("outcome.json", outcome.model_dump_json(indent=1).encode())
    return outcome


def _models(results: "Results") -> dict[str, bytes]:
    """The last fold's best rerun of each coin and model, with all that is needed to feed it."""
    found = {}
    for (coin, model), folds in results.rows.items():
        record = folds[-1].best_rerun
        if record and record.scaling and (data := results.folder.model(record)):
            dataset = record.trial.dataset
            about = {
                "seed": record.trial.seed,
                "lookback": record.trial.cell.lookback,
                **dataset.model_dump(include={"interval", "features", "target", "horizon"}),
                **record.scaling.model_dump(),
            }
            found[f"models/{coin}/{model}.keras"] = data
            found[f"models/{coin}/{model}.scaling.json"] = json.dumps(about, indent=1).encode()
    return found

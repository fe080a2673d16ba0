"""Copies a run into another store, where it opens as the same run."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from cryptotune.api.listing import RunLike, find_run
from cryptotune.api.outputs import OUTCOME_FILE, basis_of, stored_outcome
from cryptotune.errors import CryptotuneError, InputError
from cryptotune.store import Store, StoreLike, open_store
from cryptotune.trials import RunFolder
from cryptotune.trials.folder import file_hash

PLAN = "run.json"


@dataclass(frozen=True)
class Exported:
    url: str
    """The copy's own folder."""
    copied: int
    skipped: int

    def __str__(self) -> str:
        return (
            f"Exported to {self.url}: {self.copied:,} files copied and verified, "
            f"{self.skipped:,} already there."
        )


def export_run(run: RunLike, destination: StoreLike, store: StoreLike = None) -> Exported:
    """Copy the run, finished or not, to `runs/<its name>` in the store `destination`."""
    return export_folder(find_run(run, open_store(store)), destination)


def export_folder(source: RunFolder, destination: StoreLike) -> Exported:
    source.plan()  # A copy of a damaged or newer run could not be vouched for.
    target = checked_target(source, destination).store
    # The plan goes first and claims the place. The outcome vouches for the rest, so it goes last.
    claimed = target.create(PLAN, source.store.read(PLAN))
    if not claimed:
        _refuse_another(source, RunFolder(target))
    paths = [path for path in source.store.files() if not path.startswith("checkpoints/")]
    newer = _newer_results(source, RunFolder(target))
    paths = [path for path in paths if path not in newer]
    copy = partial(_copy, source, target)
    copied = [copy(PLAN) or claimed]
    with ThreadPoolExecutor(16) as pool:
        copied += pool.map(copy, [path for path in paths if path not in (PLAN, OUTCOME_FILE)])
    for path in {f"failures/{name}" for name in target.files("failures")}.difference(paths):
        target.delete(path)
    if OUTCOME_FILE in paths:
        copied.append(copy(OUTCOME_FILE))
    return Exported(target.url, sum(copied), copied.count(False))


def _newer_results(source: RunFolder, target: RunFolder) -> set[str]:
    """The copy's derived files, if they are up to date and the run's own are not."""
    ours, theirs = stored_outcome(source), stored_outcome(target)
    if not theirs or theirs.basis != basis_of(source.plan(), source.keys()):
        return set()
    if ours and ours.basis == theirs.basis and ours.method >= theirs.method:
        return set()
    return {OUTCOME_FILE, *theirs.files, *(ours.files if ours else ())}


def checked_target(source: RunFolder, destination: StoreLike) -> RunFolder:
    """Where the copy will go, if it can be written and holds nothing that would be lost."""
    if not destination:
        raise InputError("Name the folder or s3://bucket/prefix to export to.")
    root = open_store(destination)
    target = RunFolder(root.under(f"runs/{source.name}"))
    if f"{target.store.url}/".startswith(f"{source.store.url}/"):
        raise InputError(f"{root.url} is where this run is kept. Export it to another place.")
    if target.exists():
        _refuse_another(source, target)
    elif target.store.files():
        raise InputError(f"{target.store.url} holds files that are no run. Export elsewhere.")
    target.store.check_writable()
    return target


def _refuse_another(source: RunFolder, target: RunFolder) -> None:
    """A run keeps its time of creation through every extension and every copy."""
    if not source.exists() or source.plan().created != target.plan().created:
        problem = "is a different run of the same name"
    elif set(target.keys()) - set(source.keys()):
        problem = "has been extended since, and has trials that this run lacks"
    else:
        return
    raise InputError(f"{target.store.url} {problem}. It is left as it is: export elsewhere.")


def _copy(source: RunFolder, target: Store, path: str) -> bool:
    """True if the file had to be written."""
    data, old = _content(source.store, path), _content(target, path)
    if data is None or data == old:  # A running search may have removed it.
        return False
    if old is not None and _is_damaged(source, path, data):
        return False
    target.write(path, data)
    if _content(target, path) != data:
        raise CryptotuneError(
            f"{target.url}/{path} reads back otherwise than it was written. The run itself is "
            "unharmed. Repeat the export, or export elsewhere."
        )
    return True


def _is_damaged(folder: RunFolder, path: str, data: bytes) -> bool:
    """Of a file that cannot be derived, whose copy may be the only sound one left."""
    if path.startswith("data/"):
        return not folder.has_sound_bars(path.removeprefix("data/").removesuffix(".parquet"))
    if not path.startswith("trials/"):
        return False
    key, _, ending = path.removeprefix("trials/").partition(".")
    return folder.record(key) is None if ending == "json" else file_hash(data) not in ending


def _content(store: Store, path: str) -> bytes | None:
    try:
        return store.read(path)
    except FileNotFoundError:
        return None

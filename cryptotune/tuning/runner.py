"""Runs a schedule as one Tune experiment, whose workers live from its first pack to its last."""

import tempfile
import time
from typing import Any

from ray import tune

from cryptotune.errors import CryptotuneError
from cryptotune.tuning.packs import Pack
from cryptotune.tuning.progress import OnProgress
from cryptotune.tuning.resources import Resources
from cryptotune.tuning.schedule import Schedule
from cryptotune.tuning.trainable import Order, PackTrainable, Report

MAX_IDLE_SECONDS = 60.0
"""A worker waits this long for trials that are still to be proposed, then gives up its place."""


class _PackSearcher(tune.search.Searcher):
    """Suggests the schedule's packs, and tells the schedule what became of them."""

    def __init__(self, schedule: Schedule, run_url: str, on_progress: OnProgress) -> None:
        super().__init__()
        self._schedule, self._run_url, self._on_progress = schedule, run_url, on_progress
        self._packs: dict[str, Pack | None] = {}
        self._free: list[str] = []
        self._busy_until: dict[str, float] = {}

    def suggest(self, trial_id: str) -> Any:
        if self._schedule.finished:
            return self.FINISHED
        # Tune gives the next trial to the actor that has just come free.
        worker = self._free.pop() if self._free else None
        pack = self._schedule.next_pack(worker)
        if pack is None and not self._worth_keeping(worker):
            return None
        self._packs[trial_id] = pack
        return {"order": Order(self._run_url, pack, 0 if pack else 0.05 * len(self._packs))}

    def _worth_keeping(self, worker: str | None) -> bool:
        """Tune ends an actor that has no trial, and a new one must load and compile again."""
        idle = sum(pack is None for pack in self._packs.values())
        return (
            worker is not None
            and idle < self._schedule.foreseen
            and time.monotonic() - self._busy_until[worker] < MAX_IDLE_SECONDS
        )

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        report: Report = result["report"]
        if pack := self._packs[trial_id]:
            keys = set(report.keys)
            self._schedule.recorded(trial for trial in pack.trials if trial.key in keys)
            self._on_progress(self._schedule.progress())

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        pack = self._packs.pop(trial_id, None)
        report: Report | None = result["report"] if result and not error else None
        if report and report.fatal:
            raise CryptotuneError(report.error)
        if report:
            self._free.append(report.worker)
        if pack and report:
            self._busy_until[report.worker] = time.monotonic()
            self._schedule.ended(pack, report.worker, report.error)
        elif pack:
            self._schedule.ended(pack, None, "Its worker died, perhaps for lack of memory.")
        if pack:
            self._on_progress(self._schedule.progress())

    # The records are the only state, so Tune's own snapshots hold nothing.
    def save(self, checkpoint_path: str) -> None:
        open(checkpoint_path, "wb").close()  # noqa: PTH123

    def __getstate__(self) -> dict[str, Any]:
        return {}


def run(schedule: Schedule, run_url: str, resources: Resources, on_progress: OnProgress) -> None:
    """Work through `schedule` on the Ray session that is open."""
    if schedule.finished:
        return
    with tempfile.TemporaryDirectory(prefix="cryptotune-", ignore_cleanup_errors=True) as scratch:
        tuner = tune.Tuner(
            tune.with_resources(PackTrainable, resources.request),
            tune_config=tune.TuneConfig(
                search_alg=_PackSearcher(schedule, run_url, on_progress),
                num_samples=-1,
                max_concurrent_trials=resources.workers,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="cryptotune",
                storage_path=scratch,
                verbose=0,
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            tuner.fit()
        except Exception as error:
            raise _own_cause(error) or error from None


def _own_cause(error: BaseException | None) -> CryptotuneError | None:
    """Tune wraps what a searcher raises."""
    while error and not isinstance(error, CryptotuneError):
        error = error.__cause__ or error.__context__
    return error

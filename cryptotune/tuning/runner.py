"""Runs a schedule as one Tune experiment, whose workers live from its first pack to its last."""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from ray import tune

from cryptotune.compiler import users_flags
from cryptotune.errors import CryptotuneError, InputError
from cryptotune.tuning.interrupts import on_ctrl_c
from cryptotune.tuning.packs import Pack
from cryptotune.tuning.progress import OnProgress
from cryptotune.tuning.resources import CALLERS_SESSION, Resources
from cryptotune.tuning.schedule import Schedule
from cryptotune.tuning.trainable import Order, PackTrainable, Report
from cryptotune.tuning.worker import Post

MAX_IDLE_SECONDS = 60.0
"""A worker waits this long for trials that are still to be proposed, then gives up its place."""
WAIT, WAIT_SECONDS = "CRYPTOTUNE_WORKER_PATIENCE", 1800
"""How long a search waits without any worker. A new instance may take a quarter of an hour."""
NOTICE_SECONDS = 45


class _PackSearcher(tune.search.Searcher):
    """Suggests the schedule's packs, and tells the schedule what became of them."""

    def __init__(self, schedule: Schedule, post: Post, on_progress: OnProgress) -> None:
        super().__init__()
        self._schedule, self._post, self._on_progress = schedule, post, on_progress
        self._packs: dict[str, Pack | None] = {}
        self._free: list[str] = []
        self._busy_until: dict[str, float] = {}
        self._failure: Exception | None = None

    def suggest(self, trial_id: str) -> Any:
        if self._failure:
            raise self._failure
        if self._schedule.finished:
            return self.FINISHED
        # Tune gives the next trial to the actor that has just come free.
        worker = self._free.pop() if self._free else None
        pack = self._schedule.next_pack(worker)
        if pack is None and not self._worth_keeping(worker):
            return None
        self._packs[trial_id] = pack
        return {"order": Order(self._post, pack, 0 if pack else min(0.05 * len(self._packs), 2))}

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
        report = result["report"] if result and not error else None
        try:
            self._ended(self._packs.pop(trial_id, None), report)
        except Exception as failure:
            # Tune would swallow it here, and then wait for ever. It lets `suggest` raise.
            self._failure = self._failure or failure

    def _ended(self, pack: Pack | None, report: Report | None) -> None:
        if report and report.fatal:
            raise CryptotuneError(report.error)
        if report:
            self._free.append(report.worker)
            self._busy_until.setdefault(report.worker, time.monotonic())
        if pack and report:
            self._busy_until[report.worker] = time.monotonic()
            self._schedule.ended(pack, report.worker, report.error)
        elif pack:
            self._schedule.ended(pack, None, _cause_of_death())
        if pack:
            self._on_progress(self._schedule.progress())

    # The records are the only state, so Tune's own snapshots hold nothing.
    def save(self, checkpoint_path: str) -> None:
        open(checkpoint_path, "wb").close()  # noqa: PTH123

    def __getstate__(self) -> dict[str, Any]:
        return {}


def _cause_of_death() -> str:
    cause = "Its worker died, perhaps for lack of memory, which fewer --workers would relieve."
    return f"{cause} Also check your XLA_FLAGS: {users_flags()}" if users_flags() else cause


class _Watch(tune.Callback):
    """Ends a search that gets no worker, for which Tune would wait for ever, and says why."""

    def __init__(
        self,
        schedule: Schedule,
        device: str,
        notify: Callable[[str], None],
        autoscaler_failures: Callable[[], list[str]],
    ) -> None:
        self._schedule, self._kind, self._notify = schedule, device.upper(), notify
        self._autoscaler_failures = autoscaler_failures
        self._last_heard: dict[str, float] = {}
        self._running: set[str] = set()
        self.interrupted = False
        self._since, self._noticed = time.monotonic(), False
        try:
            self._patience = float(os.environ.get(WAIT) or WAIT_SECONDS)
        except ValueError:
            raise InputError(f"{WAIT} must be a number of seconds.") from None

    def interrupt(self) -> None:
        """Tune frees its actors after an error but not after Ctrl-C, so Ctrl-C becomes an error."""
        self.interrupted = True

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._schedule.started()
        self._running.add(trial.trial_id)

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._running.discard(trial.trial_id)
        self._since, self._noticed = time.monotonic(), False

    on_trial_error = on_trial_complete

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        if self.interrupted:
            raise InterruptedError
        for failure in self._autoscaler_failures():
            if failure not in self._last_heard:
                self._notify(f"Autoscaler: {failure}")
            self._last_heard[failure] = time.monotonic()
        waited = 0 if self._running else time.monotonic() - self._since
        if waited > self._patience:
            raise CryptotuneError(self._why_none_came())
        if waited > NOTICE_SECONDS and not self._noticed:
            self._noticed = True
            self._notify(f"Waiting for a {self._kind} worker. New instances take some minutes.")

    def _why_none_came(self) -> str:
        reasons = [text for text, heard in self._last_heard.items() if heard > self._since]
        advice = (
            "".join(["The autoscaler reported:\n", *(f"- {reason}\n" for reason in reasons)])
            if reasons
            else "See `ray status` on the head: other work may hold the nodes, or AWS may refuse "
            "new ones for lack of quota or of spot capacity. "
        )
        return (
            f"No {self._kind} worker came within {self._patience:.0f} s. {advice}Finished trials "
            "are kept: repeat the command to go on."
        )

    def __getstate__(self) -> dict[str, Any]:
        return {}


def run(
    schedule: Schedule,
    post: Post,
    resources: Resources,
    on_progress: OnProgress,
    notify: Callable[[str], None],
    autoscaler_failures: Callable[[], list[str]] = list,
) -> None:
    """Work through `schedule` on the Ray session that is open.

    `autoscaler_failures` is called many times a second, and returns those since the last call.
    """
    if schedule.finished:
        return
    watch = _Watch(schedule, resources.device, notify, autoscaler_failures)
    ray_stays_up = resources.address == CALLERS_SESSION
    with tempfile.TemporaryDirectory(prefix="cryptotune-", ignore_cleanup_errors=True) as scratch:
        tuner = tune.Tuner(
            tune.with_resources(PackTrainable, resources.request),
            tune_config=tune.TuneConfig(
                search_alg=_PackSearcher(schedule, post, on_progress),
                num_samples=-1,
                max_concurrent_trials=resources.workers,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name="cryptotune",
                storage_path=scratch,
                verbose=0,
                callbacks=[watch],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            with on_ctrl_c(watch.interrupt) if ray_stays_up else nullcontext():
                tuner.fit()
        except Exception as error:
            if watch.interrupted:
                raise KeyboardInterrupt from None
            raise _own_cause(error) or error from None


def _own_cause(error: BaseException | None) -> CryptotuneError | None:
    """Tune wraps what a searcher raises."""
    if error is None or isinstance(error, CryptotuneError):
        return error
    return _own_cause(error.__cause__ or error.__context__)

"""Trains a run's missing trials: picks the workers, opens Ray, and runs the schedule."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from cryptotune.proposers import Contest, standings
from cryptotune.proposers.contest import Records
from cryptotune.trials import Plan, RunFolder
from cryptotune.tuning.capacity import Capacity
from cryptotune.tuning.contract import contract_for
from cryptotune.tuning.progress import OnProgress, Progress
from cryptotune.tuning.resources import Resources, planned_resources
from cryptotune.tuning.schedule import Schedule
from cryptotune.tuning.session import cluster_session, local_session, quiet_tune
from cryptotune.tuning.worker import Post

Stage = tuple[Resources, Callable[[Contest], bool]]


def train_missing(
    folder: RunFolder,
    plan: Plan,
    records: Records,
    workers: int | None,
    deadline: float,
    on_progress: OnProgress,
    device: str = "auto",
    address: str | None = None,
    notify: Callable[[str], None] = lambda message: None,
) -> None:
    """`address` is None, `auto` or a head's `host:port`. Jobs addresses are not for this call."""
    folder.clear("failures")
    standing = [s for s in standings(plan, records) if s.contest.is_counted]
    to_do, done = sum(s.to_do for s in standing), sum(s.done for s in standing)
    resources = planned_resources(to_do, workers, device, address)
    on_progress(Progress(done, done + to_do))
    with ExitStack() as stack:
        capacity, contract = None, None
        failures: Callable[[], list[str]] = list
        if resources.address:
            stack.enter_context(cluster_session(resources.address))
            from cryptotune.tuning import nodes

            if autoscaler := nodes.find_autoscaler():
                failures = nodes.AutoscalerFailures(autoscaler).poll
            capacity = nodes.survey(autoscaler)
            resources = capacity.resources(resources, to_do)
            contract = stack.enter_context(contract_for(folder.store))
            nodes.check_nodes(contract)
            notify(f"Training with {resources}.")
        else:
            trains = any(s.to_do and not s.contest.is_baseline for s in standing)
            preload = ["cryptotune.tuning.loaded", "cryptotune.tuning.trainable"] if trains else []
            session = local_session(resources.workers, preload, _load_report, resources.device)
            stack.enter_context(session)
        from cryptotune.tuning import runner

        stack.enter_context(quiet_tune())
        stages = _stages(resources, capacity)
        schedules = [
            Schedule(folder, plan, records, given.workers, given.width, deadline, wanted)
            for given, wanted in stages
        ]
        for (given, _), schedule in zip(stages, schedules, strict=True):
            others = [other.progress() for other in schedules if other is not schedule]
            report = partial(_report, on_progress, others)
            post = Post(folder.store.url, given.device, contract)
            runner.run(schedule, post, given, report, notify, failures)
        from cryptotune.report.drawing import vega_script

        vega_script()  # It is bundled while Ray stops and the charts are drawn.


def _stages(resources: Resources, capacity: Capacity | None) -> list[Stage]:
    """Baselines take no GPU, and go first, so that no card is paid for while they run."""
    if resources.device == "cpu":
        return [(resources, lambda contest: True)]
    on_cpus = capacity.beside_gpus(resources) if capacity else replace(resources, device="cpu")
    return [
        (on_cpus, lambda contest: contest.is_baseline),
        (resources, lambda contest: not contest.is_baseline),
    ]


def _report(on_progress: OnProgress, others: list[Progress], own: Progress) -> None:
    parts = [own, *others]
    on_progress(replace(own, done=sum(p.done for p in parts), total=sum(p.total for p in parts)))


def _load_report() -> None:
    """What the results will need, loaded while Ray's start is waited for."""
    import cryptotune.report  # noqa: F401

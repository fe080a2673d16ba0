"""Trains a run's missing trials: picks the workers, opens Ray, and runs the schedule."""

from cryptotune.proposers import standings
from cryptotune.proposers.contest import Records
from cryptotune.trials import Plan, RunFolder
from cryptotune.tuning.progress import OnProgress
from cryptotune.tuning.resources import planned_resources
from cryptotune.tuning.schedule import Schedule
from cryptotune.tuning.session import local_session, quiet_tune


def train_missing(
    folder: RunFolder,
    plan: Plan,
    records: Records,
    workers: int | None,
    deadline: float,
    on_progress: OnProgress,
) -> None:
    resources = planned_resources(sum(s.to_do for s in standings(plan, records)), workers)
    schedule = Schedule(folder, plan, records, resources.workers, resources.width, deadline)
    on_progress(schedule.progress())
    with local_session(resources.workers):
        from cryptotune.tuning import runner

        with quiet_tune():
            schedule.started()
            runner.run(schedule, folder.store.url, resources, on_progress)

"""The search: plan, train what is missing, and write the results."""

import math
import time
from collections.abc import Mapping
from typing import Any

from cryptotune import baselines
from cryptotune.api.export import checked_target, export_folder
from cryptotune.api.listing import RunLike, find_run
from cryptotune.api.outline import outline_of
from cryptotune.api.outputs import write_outputs
from cryptotune.api.planning import Data, OnFetch, Prepared, prepare
from cryptotune.api.remote import train_as_job
from cryptotune.api.run import Run
from cryptotune.data.reading import ReadOptions
from cryptotune.errors import CryptotuneError, InputError
from cryptotune.messages import Notify, warn
from cryptotune.proposers import standings
from cryptotune.store import StoreLike, open_store
from cryptotune.study import StudyLike, load_study
from cryptotune.trials import ENGINE_VERSION, Plan, Record, RunFolder
from cryptotune.trials.plan import CoinBars
from cryptotune.tuning.launch import train_missing
from cryptotune.tuning.progress import OnProgress
from cryptotune.tuning.resources import cluster_address, is_jobs_address


def search(
    study: StudyLike = None,
    *,
    data: Data | Mapping[str, CoinBars] | None = None,
    read: ReadOptions | None = None,
    store: StoreLike = None,
    name: str | None = None,
    refresh: bool = False,
    workers: int | None = None,
    address: str | None = None,
    device: str = "auto",
    export: StoreLike = None,
    notify: Notify = warn,
    on_progress: OnProgress = lambda progress: None,
    on_fetch: OnFetch = lambda label, share: None,
    **settings: Any,
) -> Run:
    """Run a search, or the rest of it, and return the run.

    `study` is a preset's name, a YAML file or a mapping, and further keywords change its settings.
    `data`, a DataFrame or a file, is searched as the one coin without being imported.
    `address` names a Ray cluster, and `export` a second store that gets a copy of the run.
    """
    began = time.time()
    prepared = prepare(
        load_study(study, settings),
        open_store(store),
        name=name,
        data=data,
        read=read or ReadOptions(),
        refresh=refresh,
        notify=notify,
        on_fetch=on_fetch,
    )
    return _finish(prepared, began, store, workers, address, device, export, notify, on_progress)


def resume(
    run: RunLike = "latest",
    *,
    store: StoreLike = None,
    workers: int | None = None,
    address: str | None = None,
    device: str = "auto",
    export: StoreLike = None,
    notify: Notify = warn,
    on_progress: OnProgress = lambda progress: None,
) -> Run:
    """Finish a run from its frozen bars and its stored study, and return it.

    `run` is a name in the store, `latest`, or a run's folder or URL. The rest is as for `search`.
    """
    began, folder = time.time(), find_run(run, open_store(store))
    plan = folder.plan()
    prepared = Prepared(folder, plan, {coin: folder.frozen_bars(coin, plan) for coin in plan.coins})
    return _finish(prepared, began, store, workers, address, device, export, notify, on_progress)


def _finish(
    prepared: Prepared,
    began: float,
    store: StoreLike,
    workers: int | None,
    address: str | None,
    device: str,
    export: StoreLike,
    notify: Notify,
    on_progress: OnProgress,
) -> Run:
    baselines.require(prepared.plan.study.baselines)
    folder = prepared.folder
    if export:
        checked_target(folder, export)
    plan = folder.begin(prepared.plan, prepared.bars)
    records = _usable_records(folder, plan)
    to_do = sum(standing.to_do for standing in standings(plan, records))
    for line in outline_of(prepared, records, workers, device, address).brief_lines:
        notify(line)
    if to_do:
        if plan.engine_version != ENGINE_VERSION:
            raise InputError(
                f"The run '{folder.name}' was trained by engine version {plan.engine_version}, and "
                f"this is version {ENGINE_VERSION}, so it cannot be extended. Give another --name."
            )
        deadline = began + 60 * (plan.study.max_minutes or math.inf)
        if (cluster := cluster_address(address)) and is_jobs_address(cluster):
            train_as_job(folder, plan, workers, deadline, on_progress, device, cluster, notify)
        else:
            train_missing(
                folder, plan, records, workers, deadline, on_progress, device, address, notify
            )
    run = concluded(Run(folder, store))
    if export:
        notify(str(export_folder(folder, export)))
    return run


def _usable_records(folder: RunFolder, plan: Plan) -> dict[str, Record]:
    """The stored records, with no change's added, and less any winner whose model is lost."""
    records = folder.records()
    for standing in standings(plan, records):
        if standing.contest.model == "naive":
            for trial in standing.missing:
                records[trial.key] = baselines.fit(trial, folder.samples(trial.dataset))
                folder.add(records[trial.key])
        elif (best := standing.best_rerun) and best.model_hash and not folder.model(best):
            folder.discard(records.pop(best.trial.key))
    return records


def concluded(run: Run) -> Run:
    """Bring the run's files up to date, and fail if it has no result or lost trials to crashes."""
    if not run.outcome:
        write_outputs(run.folder)
        run = Run(run.folder, run.store)
    if run.outcome and run.outcome.finished:
        run.folder.clear("checkpoints")
    elif failures := list(run.results.failures.values()):
        raise CryptotuneError(
            f"{len(failures)} of the trials crashed. The first was {failures[0].where}, with: "
            f"{failures[0].cause}\n"
            f"The rest are summarised in {run.url}. Repeat the command to try them again."
        )
    if not run.summary["model"].isin(run.study.models).any():
        raise CryptotuneError(
            "Every network diverged, so there is nothing to compare with no change. "
            "Lower space.learning_rate, or add other optimizers and activations."
        )
    return run

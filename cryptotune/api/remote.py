"""A search as a job on a cluster's head, where it outlives the machine that submitted it."""

import math
import time
from contextlib import suppress

from pydantic import BaseModel

from cryptotune.api.run import Run
from cryptotune.cluster.jobs import POLL_SECONDS, Jobs
from cryptotune.errors import CryptotuneError
from cryptotune.messages import Notify
from cryptotune.store import Store, open_store
from cryptotune.trials import Plan, RunFolder
from cryptotune.trials.trial import digest
from cryptotune.tuning.contract import Contract
from cryptotune.tuning.launch import train_missing
from cryptotune.tuning.progress import OnProgress, Progress

NEWS = ".news.json"


class _Request(BaseModel):
    """The study and the bars are in the run's folder already."""

    contract: Contract
    workers: int | None
    device: str
    seconds: float | None
    """What is left of the time limit. The two machines' clocks need not agree."""


class _News(BaseModel):
    """Left in the run's folder by the job, for whoever follows it."""

    progress: Progress | None = None
    messages: list[str] = []


def train_as_job(
    folder: RunFolder,
    plan: Plan,
    workers: int | None,
    deadline: float,
    on_progress: OnProgress,
    device: str,
    address: str,
    notify: Notify,
) -> None:
    """Submit the search, unless the cluster is at it already, and follow it to its end."""
    cluster, store = Jobs(address), folder.store
    subject = f"{folder.name} {digest([store.url, plan.study.model_dump(mode='json')])}"
    if job := cluster.under_way(subject):
        notify(f"Following the job {job}, which is running this search already.")
    else:
        store.delete(NEWS)
        seconds = None if deadline == math.inf else deadline - time.time()
        request = _Request(
            contract=Contract.offered(store), workers=workers, device=device, seconds=seconds
        )
        job = cluster.submit(serve, request.model_dump_json(), subject)
        notify(f"Submitted as the job {job}. It goes on without this machine.")
    notify(f"To end it: ray job stop --address {address} {job}")
    told = 0

    def pass_on_news() -> None:
        nonlocal told
        with suppress(FileNotFoundError, ValueError, CryptotuneError):  # The job goes on anyway.
            news = _News.model_validate_json(store.read(NEWS))
            for message in news.messages[told:]:
                notify(message)
            told = len(news.messages)
            if news.progress:
                on_progress(news.progress)

    try:
        cluster.result(job, pass_on_news)
    except KeyboardInterrupt:
        notify(f"The job {job} is still running, and its workers still cost money.")
        raise
    store.delete(NEWS)


def serve(text: str) -> str:
    """The job itself, on the head."""
    from cryptotune.api.searching import concluded

    request = _Request.model_validate_json(text)
    deadline = time.time() + (math.inf if request.seconds is None else request.seconds)
    try:
        request.contract.check()
    finally:
        request.contract.withdraw()
    folder = RunFolder(open_store(request.contract.url))
    reporter = _Reporter(folder.store)
    train_missing(
        folder,
        folder.plan(),
        folder.records(),
        request.workers,
        deadline,
        reporter.on_progress,
        request.device,
        "auto",
        reporter.notify,
    )
    return concluded(Run(folder)).url


class _Reporter:
    def __init__(self, store: Store) -> None:
        self._store, self._news, self._written = store, _News(), -math.inf

    def notify(self, message: str) -> None:
        self._news.messages.append(message)
        self._write()

    def on_progress(self, progress: Progress) -> None:
        self._news.progress = progress
        if time.monotonic() - self._written >= POLL_SECONDS:
            self._write()

    def _write(self) -> None:
        with suppress(CryptotuneError):  # No search is worth stopping for its news.
            self._store.write(NEWS, self._news.model_dump_json().encode())
        self._written = time.monotonic()

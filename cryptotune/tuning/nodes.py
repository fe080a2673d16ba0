"""Asks the nodes of the open Ray session what they have, and whether they can do the work."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from cryptotune.errors import CryptotuneError
from cryptotune.tuning.autoscaler import Autoscaler, LogReader, find
from cryptotune.tuning.capacity import HEAD, Capacity, NodeType
from cryptotune.tuning.contract import Contract, versions

T = TypeVar("T")
Node = Mapping[str, Any]
"""An entry of `ray.nodes()`."""
ANSWER_SECONDS = 300
POLL_SECONDS = 5
_LOST = (
    ray.exceptions.NodeDiedError,
    ray.exceptions.TaskUnschedulableError,
    ray.exceptions.WorkerCrashedError,
)


def live_nodes() -> list[Node]:
    return [node for node in ray.nodes() if node["Alive"]]


def ask(nodes: list[Node], question: Callable[..., T], *arguments: Any) -> list[tuple[Node, T]]:
    """Each node's answer. A node that is lost meanwhile, as spot instances are, is left out."""
    # A process of its own each time, so that no later worker inherits what a question loaded.
    tasks = (_pinned(question, node["NodeID"], max_calls=1, max_retries=0) for node in nodes)
    pending = [task.remote(*arguments) for task in tasks]
    answers, failures = [], []
    for node, answer in zip(nodes, pending, strict=True):
        try:
            answers.append((node, ray.get(answer, timeout=ANSWER_SECONDS)))
        except _LOST:
            continue
        except ray.exceptions.RayError as error:
            failures.append(_explained(node, getattr(error, "cause", error)))
    if failures:  # Raised only now, since Ray prints a traceback for each error left unfetched.
        raise failures[0]
    return answers


def _pinned(work: Callable[..., Any], node_id: str, **options: Any) -> Any:
    """A task or an actor that runs on that node only, however busy it is."""
    pin = NodeAffinitySchedulingStrategy(node_id, soft=False)
    return ray.remote(num_cpus=0, **options)(work).options(scheduling_strategy=pin)


def _explained(node: Node, cause: BaseException) -> CryptotuneError:
    if isinstance(cause, CryptotuneError):
        return cause
    if isinstance(cause, ray.exceptions.GetTimeoutError):
        return CryptotuneError(
            f"The node {node['NodeManagerHostname']} did not answer within {ANSWER_SECONDS} s. "
            "See `ray status` on the head, and repeat the command."
        )
    last_line = str(cause).strip().rpartition("\n")[2] or type(cause).__name__
    return CryptotuneError(
        f"The node {node['NodeManagerHostname']} cannot run cryptotune {versions()['cryptotune']}: "
        f"{last_line}\nInstall that version, with its dependencies, on every node."
    )


def find_autoscaler() -> Autoscaler | None:
    answers = ask([node for node in live_nodes() if HEAD in node["Resources"]], find)
    return answers[0][1] if answers else None


def survey(autoscaler: Autoscaler | None) -> Capacity:
    live = [NodeType(node["Resources"]) for node in live_nodes()]
    return Capacity(live, autoscaler.config if autoscaler else None)


def check_nodes(contract: Contract) -> None:
    """Raise unless every node that could take a pack meets the contract."""
    able = [node for node in live_nodes() if node["Resources"].get("CPU")]
    ask(able, Contract.check, contract)


class AutoscalerFailures:
    """Follows the autoscaler's log from the driver, without ever waiting for the head."""

    def __init__(self, autoscaler: Autoscaler) -> None:
        self._reader = _pinned(LogReader, autoscaler.node_id).remote(autoscaler)
        self._pending: ray.ObjectRef | None = None
        self._due = 0.0

    def poll(self) -> list[str]:
        """The failures that have arrived since the last call."""
        if self._pending is None and time.monotonic() >= self._due:
            self._pending = self._reader.failures.remote()
        found: list[str] = []
        if self._pending and ray.wait([self._pending], timeout=0)[0]:
            with suppress(ray.exceptions.RayError):  # No search is worth stopping for its news.
                found = ray.get(self._pending)
            self._pending, self._due = None, time.monotonic() + POLL_SECONDS
        return found

"""Asks the nodes of the open Ray session what they have, and whether they can do the work."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import psutil
import ray
import yaml
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from cryptotune.errors import CryptotuneError
from cryptotune.tuning.capacity import HEAD, Capacity, NodeType
from cryptotune.tuning.contract import Contract, versions

T = TypeVar("T")
Node = Mapping[str, Any]
"""An entry of `ray.nodes()`."""
ANSWER_SECONDS = 300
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
    task = ray.remote(num_cpus=0, max_calls=1, max_retries=0)(question)
    pins = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes)
    pending = [task.options(scheduling_strategy=pin).remote(*arguments) for pin in pins]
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


def survey() -> Capacity:
    nodes = live_nodes()
    heads = [node for node in nodes if HEAD in node["Resources"]]
    answers = ask(heads, _autoscaler_config)
    config = answers[0][1] if answers else None
    return Capacity([NodeType(node["Resources"]) for node in nodes], config)


def check_nodes(contract: Contract) -> None:
    """Raise unless every node that could take a pack meets the contract."""
    able = [node for node in live_nodes() if node["Resources"].get("CPU")]
    ask(able, Contract.check, contract)


def _autoscaler_config() -> dict[str, Any] | None:
    """On the head: the file that its autoscaler was started with. Ray has no call for it."""
    session = ray.get_runtime_context().get_session_name()
    for process in psutil.process_iter(["cmdline"]):
        options = dict(word.partition("=")[::2] for word in process.info["cmdline"] or ())
        if session in options.get("--logs-dir", "") and "--autoscaling-config" in options:
            file = Path(process.cwd(), Path(options["--autoscaling-config"]).expanduser())
            config = yaml.safe_load(file.read_bytes())
            return {"max_workers": config.get("max_workers", 2)} | {
                key: config[key] for key in ("available_node_types", "head_node_type")
            }
    return None

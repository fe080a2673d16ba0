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


def live_nodes() -> list[Node]:
    return [node for node in ray.nodes() if node["Alive"]]


def ask(nodes: list[Node], question: Callable[..., T], *arguments: Any) -> list[tuple[Node, T]]:
    """Each node's answer. A node that is lost meanwhile, as spot instances are, is left out."""
    # A process of its own each time, so that no later worker inherits what a question loaded.
    task = ray.remote(num_cpus=0, max_calls=1, max_retries=0)(question)
    pins = (NodeAffinitySchedulingStrategy(node["NodeID"], soft=False) for node in nodes)
    pending = [task.options(scheduling_strategy=pin).remote(*arguments) for pin in pins]
    answers = []
    for node, answer in zip(nodes, pending, strict=True):
        try:
            answers.append((node, ray.get(answer, timeout=ANSWER_SECONDS)))
        except (ray.exceptions.NodeDiedError, ray.exceptions.TaskUnschedulableError):
            continue
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            if isinstance(cause, CryptotuneError):
                raise cause from None
            raise CryptotuneError(
                f"The node {node['NodeManagerHostname']} cannot run cryptotune "
                f"{versions()['cryptotune']}: {str(cause).strip().splitlines()[-1]}\n"
                "Install that version, with its dependencies, on every node."
            ) from None
    return answers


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

"""Reports from each node of a running cluster: versions, devices, and access to the store."""

import platform
import socket
from collections.abc import Callable
from importlib import metadata

from pydantic import BaseModel, TypeAdapter

from cryptotune.cluster import jobs
from cryptotune.errors import CryptotuneError
from cryptotune.store import Store
from cryptotune.tuning.contract import Contract, contract_for, versions
from cryptotune.tuning.resources import is_jobs_address
from cryptotune.tuning.session import cluster_session
from cryptotune.tuning.worker import UNSEEN_GPU


class NodeReport(BaseModel):
    host: str
    address: str
    versions: dict[str, str]
    cpus: float
    gpus: float
    """How many Ray offers."""
    cards: list[str]
    """Those that TensorFlow sees."""
    store_usable: bool
    problems: list[str]


REPORTS = TypeAdapter(list[NodeReport])


def probe(address: str, store: Store) -> list[NodeReport]:
    with contract_for(store) as contract:
        if not is_jobs_address(address):
            return _reports(address, contract)
        cluster = jobs.Jobs(address)
        job = cluster.submit(serve, contract.model_dump_json(), "check")
        return REPORTS.validate_json(cluster.result(job))


def _reports(address: str, contract: Contract) -> list[NodeReport]:
    with cluster_session(address):
        from cryptotune.tuning import nodes

        answers = nodes.ask(nodes.live_nodes(), _report, contract)
    return sorted((report for _, report in answers), key=lambda report: report.address)


def _report(contract: Contract) -> NodeReport:
    import ray

    from cryptotune.engine import devices

    own = ray.get_runtime_context().get_node_id()
    node = next(node for node in ray.nodes() if node["NodeID"] == own)
    gpus, cards = node["Resources"].get("GPU", 0), devices.gpus()
    store_problems = _problems(contract.check_store)
    problems = _problems(contract.check_versions) + store_problems
    if gpus and not cards:
        problems.append(UNSEEN_GPU.format(node=socket.gethostname()))
    return NodeReport(
        host=socket.gethostname(),
        address=node["NodeManagerAddress"],
        versions=versions() | {"ray": metadata.version("ray"), "python": platform.python_version()},
        cpus=node["Resources"].get("CPU", 0),
        gpus=gpus,
        cards=cards,
        store_usable=not store_problems,
        problems=problems,
    )


def _problems(check: Callable[[], None]) -> list[str]:
    try:
        check()
    except CryptotuneError as error:
        return [str(error)]
    return []


def serve(request: str) -> str:
    """The check as a job, on the head."""
    return REPORTS.dump_json(_reports("auto", Contract.model_validate_json(request))).decode()

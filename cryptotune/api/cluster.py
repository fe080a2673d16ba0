"""Writing a cluster's files, and checking them and the running cluster."""

from dataclasses import dataclass
from pathlib import Path

from cryptotune.cluster.deployment import Deployment
from cryptotune.cluster.probe import NodeReport, probe
from cryptotune.cluster.validation import faults
from cryptotune.store import StoreLike, open_store
from cryptotune.tuning.resources import cluster_address

__all__ = ["Checked", "Deployment", "check_cluster"]

DEFAULT_FILE = Path("cryptotune-cluster/cluster.yaml")


@dataclass(frozen=True)
class Checked:
    file: Path | None
    faults: list[str]
    nodes: list[NodeReport]

    @property
    def problems(self) -> list[str]:
        return [*self.faults, *(problem for node in self.nodes for problem in node.problems)]


def check_cluster(
    file: Path | None = None, address: str | None = None, store: StoreLike = None
) -> Checked:
    """Validate the autoscaler's YAML and, given an address, ask each node that is up."""
    address = cluster_address(address)
    if file is None and (DEFAULT_FILE.exists() or not address):
        file = DEFAULT_FILE
    found = faults(file) if file else []
    return Checked(file, found, probe(address, open_store(store)) if address else [])

"""What a Ray cluster has, or can grow to, and the workers that a search gets from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cryptotune.errors import InputError
from cryptotune.tuning.resources import Resources

CARD_GIGABYTES = {
    **{"T4": 15, "V100": 16, "A10G": 22, "L4": 22, "A100": 40, "L40S": 44},
    **{"H100": 79, "H200": 139},
}
"""By Ray's name for the card. Where a card has several sizes, the smallest."""
UNKNOWN_CARD_GIGABYTES = 8
HEAD = "node:__internal_head__"
"""The resource that only the head has."""


@dataclass(frozen=True)
class NodeType:
    resources: Mapping[str, float]
    count: int = 1

    def places(self, request: Mapping[str, float]) -> int:
        """How many workers fit on one such node."""
        return int(min(self.resources.get(name, 0) / need for name, need in request.items()))

    @property
    def card_bytes(self) -> int:
        """Of the smallest card, where the node may come with one of several."""
        cards = filter(None, (name.partition("accelerator_type:")[2] for name in self.resources))
        sizes = (CARD_GIGABYTES.get(card, UNKNOWN_CARD_GIGABYTES) for card in cards)
        return min(sizes, default=UNKNOWN_CARD_GIGABYTES) << 30


@dataclass(frozen=True)
class Capacity:
    live: Sequence[NodeType]
    autoscaler: Mapping[str, Any] | None = None
    """The autoscaler's configuration. A cluster scaled to zero shows its GPUs nowhere else."""

    def resources(self, planned: Resources, most: int) -> Resources:
        """The plan made firm, at the cluster's largest size: pending packs are what grow it."""
        cards = [node.card_bytes for node in self._types() if node.resources.get("GPU")]
        device = planned.device if planned.device != "auto" else "gpu" if cards else "cpu"
        firm = replace(planned, device=device, card_bytes=min(cards, default=0), counted=True)
        if not (places := self._places(firm.request)):
            wanted, remedy = (
                ("a GPU and a CPU", "Add GPU workers, or use --device cpu.")
                if device == "gpu"
                else ("a CPU", "Start a worker node with `ray start --address`.")
            )
            raise InputError(
                f"No node of this Ray cluster offers {wanted}, and no autoscaler can add one. "
                + remedy
            )
        limit = planned.workers if planned.counted else most
        return replace(firm, workers=max(1, min(places, limit)))

    def beside_gpus(self, networks: Resources) -> Resources:
        """The baselines' workers: those that start no GPU node, if the cluster has any."""
        on_cpus = replace(networks, device="cpu")
        places = self._places(on_cpus.request, gpus=False)
        return replace(on_cpus, workers=max(1, min(places, networks.workers)))

    def _types(self) -> list[NodeType]:
        return [*self.live, *self._scalable()]

    def _scalable(self) -> list[NodeType]:
        config = self.autoscaler or {"available_node_types": {}}
        types = (
            NodeType(node.get("resources", {}), node.get("max_workers", config["max_workers"]))
            for name, node in config["available_node_types"].items()
            if name != config["head_node_type"]
        )
        return [node for node in types if node.count]

    def _places(self, request: Mapping[str, float], gpus: bool = True) -> int:
        def places(node: NodeType) -> int:
            return node.places(request) if gpus or not node.resources.get("GPU") else 0

        grown = sum(places(node) for node in self.live if HEAD in node.resources)
        room = self.autoscaler["max_workers"] if self.autoscaler else 0
        for node in sorted(self._scalable(), key=places, reverse=True):
            grown += places(node) * min(node.count, room)
            room -= min(node.count, room)
        return max(grown, sum(map(places, self.live)))

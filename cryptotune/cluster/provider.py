"""Ray's node provider for AWS, extended to try one kind of instance after another.

When AWS refuses a node type, Ray's autoscaler asks for it again for ever, whatever the priorities
of the others. So the workers have one node type, whose `node_config` lists `Alternatives`. The
autoscaler's YAML names this class, and both `ray up` and the head load it.
"""

import copy
import logging
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import boto3
from ray.autoscaler._private.aws.node_provider import AWSNodeProvider
from ray.autoscaler.node_launch_exception import NodeLaunchException

from cryptotune.errors import CryptotuneError
from cryptotune.store.credentials import load_credentials
from cryptotune.tuning.autoscaler import REFUSED

logger = logging.getLogger(__name__)

NodeConfig = dict[str, Any]
"""The arguments of EC2's RunInstances, and Ray's `SubnetIds`."""

ALTERNATIVES = "Alternatives"
COOLDOWN_SECONDS = 30.0
"""How long a refused alternative is passed over. The autoscaler asks again every few seconds."""
THROTTLE_SECONDS = 3.0
THROTTLE_ATTEMPTS = 5
_BUSY = {"RequestLimitExceeded", "InternalError", "ServiceUnavailable", "Unavailable"}
_QUOTA = "Raise the region's quota of {} vCPUs for this family, under Service Quotas → Amazon EC2."
_REMEDIES = {
    "MaxSpotInstanceCountExceeded": _QUOTA.format("spot"),
    "VcpuLimitExceeded": _QUOTA.format("on-demand"),
    "UnauthorizedOperation": "Deploy stack.yaml again, and check your organisation's policies.",
}


@dataclass(frozen=True)
class Refusal:
    code: str
    message: str

    @property
    def is_busy(self) -> bool:
        """A server's error without a body has its HTTP status for a code."""
        return self.code in _BUSY or self.code.startswith("5")

    def __str__(self) -> str:
        # The encoded part is long, and differs each time.
        quote = " ".join(self.message.partition("Encoded authorization")[0].split())
        return f'{self.code}: "{quote}" {_REMEDIES.get(self.code, "")}'.strip()


def alternatives(node_config: Mapping[str, Any]) -> list[NodeConfig]:
    """Each complete request of a node type, in order of preference."""
    shared = {key: value for key, value in node_config.items() if key != ALTERNATIVES}
    return [shared | own for own in node_config.get(ALTERNATIVES) or [{}]]


class FallbackProvider(AWSNodeProvider):
    def __init__(self, provider_config: dict[str, Any], cluster_name: str) -> None:
        # Ray makes its clients once, from boto3's default session.
        if boto3.DEFAULT_SESSION is None:
            boto3.setup_default_session()
        load_credentials(boto3.DEFAULT_SESSION)
        super().__init__(provider_config, cluster_name)
        self._launching = threading.Lock()
        self._refused_until: dict[str, float] = {}

    def create_node(
        self, node_config: NodeConfig, tags: dict[str, str], count: int
    ) -> dict[str, Any]:
        """Launch `count` instances, each from the first alternative that AWS grants."""
        if ALTERNATIVES not in node_config:
            return super().create_node(node_config, tags, count)
        created: dict[str, Any] = {}
        with self._launching:
            for request in alternatives(node_config):
                # One at a time: AWS may grant a part of a larger request, or refuse it whole.
                while len(created) < count and (granted := self._launch(request, tags)):
                    created |= granted
        if len(created) < count:
            # Without an error, the autoscaler would wait ten minutes for the rest.
            raise CryptotuneError(
                "No other kind of instance is left to try, so these are asked for again. To allow "
                "more, give `cryptotune cluster config` other --gpu-type values, or --on-demand."
            )
        return created

    def _launch(self, request: NodeConfig, tags: dict[str, str]) -> dict[str, Any]:
        """One instance by its id, or none if AWS refuses it."""
        market = request.get("InstanceMarketOptions", {}).get("MarketType", "on-demand")
        kind, key = f"{market} {request.get('InstanceType')}", repr(request)
        if time.monotonic() < self._refused_until.get(key, 0):
            return {}
        for _ in range(THROTTLE_ATTEMPTS):
            outcome = self._try_each_zone(request, tags)
            if not isinstance(outcome, Refusal):
                return outcome
            if not outcome.is_busy:
                logger.warning("%s %s with %s", REFUSED, kind, outcome)
                self._refused_until[key] = time.monotonic() + COOLDOWN_SECONDS
                return {}
            time.sleep(THROTTLE_SECONDS)
        # That EC2 itself is busy is no reason to pay for a later alternative.
        raise CryptotuneError(f"{REFUSED} {kind} with {outcome}")

    def _try_each_zone(self, request: NodeConfig, tags: dict[str, str]) -> dict[str, Any] | Refusal:
        """Ray reports only the last zone's refusal, and that zone may just lack the type."""
        refusals = []

        def note(parsed: dict[str, Any], **_: Any) -> None:
            if error := parsed.get("Error"):
                refusals.append(Refusal(error["Code"], error["Message"]))

        events, event = self.ec2_fail_fast.meta.client.meta.events, "after-call.ec2.RunInstances"
        events.register(event, note)
        try:
            return super().create_node(request, tags, 1)
        except NodeLaunchException:
            # A quota holds in every zone. A zone that was too busy to answer has not been tried.
            return max(
                refusals, key=lambda r: (r.code in _REMEDIES, r.is_busy, r.code != "Unsupported")
            )
        finally:
            events.unregister(event, note)

    @staticmethod
    def fillout_available_node_types_resources(cluster_config: dict[str, Any]) -> dict[str, Any]:
        """Give each node type the size of its first alternative, and the cards of them all.

        Ray's own version fills in nothing if the region lacks a single instance type.
        """
        config = copy.deepcopy(cluster_config)
        ec2 = boto3.client("ec2", config["provider"]["region"])
        for node in config["available_node_types"].values():
            names = [request["InstanceType"] for request in alternatives(node["node_config"])]
            pages = ec2.get_paginator("describe_instance_types").paginate(
                Filters=[{"Name": "instance-type", "Values": names}]
            )
            offered = {kind["InstanceType"]: kind for kind in pages.search("InstanceTypes")}
            if missing := sorted({*names} - offered.keys()):
                logger.warning("%s has no %s.", ec2.meta.region_name, " and no ".join(missing))
            found = _resources([offered[name] for name in names if name in offered])
            given = node.get("resources", {})
            # What is given for alternatives is only a guess. Elsewhere it counts, as in Ray.
            guessed = ALTERNATIVES in node["node_config"]
            node["resources"] = given | found if guessed else found | given
        return config


def _resources(instance_types: list[dict[str, Any]]) -> dict[str, int]:
    if not instance_types:
        return {}
    cards = [kind.get("GpuInfo", {}).get("Gpus", []) for kind in instance_types]
    found = {
        "CPU": instance_types[0]["VCpuInfo"]["DefaultVCpus"],
        "GPU": sum(card["Count"] for card in cards[0]),
        **{f"accelerator_type:{card['Name']}": 1 for own in cards for card in own},
    }
    return {name: count for name, count in found.items() if count}

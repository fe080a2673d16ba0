"""Finds the faults in an autoscaler YAML, also those that Ray's own validation lets through."""

import copy
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import botocore.session
import yaml
from botocore.validate import ParamValidator

from cryptotune.errors import InputError, unknown

PROVIDER = "cryptotune.cluster.provider.FallbackProvider"
_REWRITE = "Repeat `cryptotune cluster config` with --force."
# Ray's images with a CUDA before 12.6.3, which miscompiles for an H100 and later cards.
_OLD_CUDA = re.compile(r"rayproject/ray:.*-(gpu|cu11\d|cu12[0-5])\b")
_ON_SHUTDOWN = "InstanceInitiatedShutdownBehavior"
_REQUIRED = (
    *("available_node_types", "initialization_commands"),
    *("setup_commands", "head_setup_commands", "worker_setup_commands"),
    *("head_start_ray_commands", "worker_start_ray_commands"),
)
_PROVIDER_KEYS = (
    *("type", "module", "region", "availability_zone", "cache_stopped_nodes", "security_group"),
    *("use_internal_ips", "use_external_head_ip", "key_pair", "cloudwatch"),
)


def faults(file: Path) -> list[str]:
    """Each fault with its remedy. It contacts nobody, so it cannot know what the account lacks."""
    try:
        config = yaml.safe_load(file.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(
            f"Cannot read {file}: {error}\nWrite one with `cryptotune cluster config`."
        ) from None
    provider = config.get("provider") if isinstance(config, dict) else None
    if not isinstance(provider, dict) or not (provider.get("type") == "aws" or _is_ours(provider)):
        raise InputError(
            f"{file} is not the YAML of a Ray cluster on AWS. Write one with "
            "`cryptotune cluster config`."
        )
    missing = [
        f"{key} is missing, so Ray would fail or use an unsafe default. Give it, even as []."
        for key in _REQUIRED
        if key not in config
    ]
    return missing or _by_ray(config) or [*_of_cluster(config), *_of_nodes(config)]


def _is_ours(provider: dict[str, Any]) -> bool:
    return (provider.get("type"), provider.get("module")) == ("external", PROVIDER)


def _by_ray(config: dict[str, Any]) -> list[str]:
    from ray.autoscaler._private.util import prepare_config, validate_config

    logging.getLogger(prepare_config.__module__).setLevel(logging.ERROR)
    try:
        validate_config(prepare_config(copy.deepcopy(config)))
    except Exception as error:  # Ray raises whatever a malformed file happens to cause.
        return [f"Ray refuses the file: {getattr(error, 'message', error)}"]
    return []


def _of_cluster(config: dict[str, Any]) -> Iterator[str]:
    provider = config["provider"]
    for key in provider:
        if key not in _PROVIDER_KEYS:
            yield unknown("provider key", key, _PROVIDER_KEYS)
    if "region" not in provider:
        yield "provider.region is missing. Name the bucket's region."
    if "--autoscaling-config" not in str(config["head_start_ray_commands"]):
        yield f"The head would start no autoscaler, so no worker would come. {_REWRITE}"
    if provider.get("cache_stopped_nodes", True):
        yield "Idle nodes would be stopped, not ended. Set provider.cache_stopped_nodes: false."
    if re.search(r"dashboard-host\W+0\.0\.0\.0", str(config.get("head_start_ray_commands"))):
        yield "The dashboard would listen on every address. Use --dashboard-host=127.0.0.1."
    if config.get("auth_mode") == "disabled":
        yield "Whoever reaches the cluster could run code on it. Set auth_mode: token."
    if _OLD_CUDA.search(image := config.get("docker", {}).get("image", "")):
        yield (
            f"The ptxas of {image} miscompiles for an H100 and later cards. {_REWRITE} Leave out "
            "--image, or give a newer one."
        )
    if sum("priority" in node for node in config["available_node_types"].values()) > 1:
        yield f"Ray never goes on to a lower priority when AWS refuses a node type. {_REWRITE}"
    for path in config.get("file_mounts", {}).values():
        if not Path(path).expanduser().exists():
            yield f"file_mounts names {path}, which is missing. Repeat `cryptotune cluster config`."


def _of_nodes(config: dict[str, Any]) -> Iterator[str]:
    from cryptotune.cluster.provider import ALTERNATIVES, alternatives

    ec2 = botocore.session.get_session().get_service_model("ec2")
    shape = ec2.operation_model("RunInstances").input_shape
    for name, node in config["available_node_types"].items():
        given = node["node_config"]
        listed = given.get(ALTERNATIVES, [])
        if not isinstance(listed, list) or not all(isinstance(own, dict) for own in listed):
            yield f"The {ALTERNATIVES} of {name} must be like [{{InstanceType: g6.xlarge}}]."
            continue
        # Ray's own provider would send the list to AWS as it is.
        requests = alternatives(given) if _is_ours(config["provider"]) else [given]
        ends_itself = "UserData" in given and given.get(_ON_SHUTDOWN) == "terminate"
        if ALTERNATIVES in given and not ends_itself:
            yield (
                f"If the head fails, {name} would go on costing money. Give it the watchdog as "
                f"UserData, and {_ON_SHUTDOWN}: terminate."
            )
        if ALTERNATIVES in given and not listed:
            yield f"The {ALTERNATIVES} of {name} are empty. List an InstanceType."
        yield from dict.fromkeys(
            f for request in requests for f in _of_request(name, request, shape)
        )


def _of_request(name: str, given: dict[str, Any], shape: Any) -> Iterator[str]:
    request = {key: value for key, value in given.items() if key != "SubnetIds"}  # Ray's own
    report = ParamValidator().validate(request | {"MinCount": 1, "MaxCount": 1}, shape)
    for line in report.generate_report().splitlines():
        yield f"The node_config of {name}: {line.partition(', must be one of')[0]}."
    if "IamInstanceProfile" not in given:
        yield f"{name} has no IamInstanceProfile. Name the stack's, for access to the store."
    if not {"LaunchTemplate", "SecurityGroupIds"} & given.keys():
        yield (
            f"Ray may open {name} to SSH from anywhere. Give it the stack's LaunchTemplate, "
            "or SecurityGroupIds."
        )

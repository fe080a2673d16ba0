"""The files that `cluster config` writes, tried on Ray's own code, cfn-lint and moto."""

import base64
import re
import subprocess
import sys
from importlib import metadata

import pytest
import yaml

from cryptotune import bundled
from cryptotune.cluster.deployment import Deployment
from cryptotune.cluster.validation import faults
from cryptotune.errors import InputError
from cryptotune.tuning.capacity import HEAD, Capacity, NodeType
from cryptotune.tuning.resources import planned_resources
from tests.cluster.account import PLACE, account

WATCHDOG = bundled.FOLDER / "cluster/watchdog.sh"


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a földer: #1")
    with account(folder, prefix="team/runs", max_workers=3, on_demand=True) as made:
        yield made


@pytest.fixture(scope="module")
def written(aws):
    return aws.folder


@pytest.fixture(scope="module")
def bootstrapped(aws):
    return aws.bootstrapped()


def test_the_stack_passes_cfn_lint(written):
    from cfnlint.api import ManualArgs, lint

    assert (
        lint((written / "stack.yaml").read_text(), config=ManualArgs(regions=["us-east-1"])) == []
    )


def test_after_rays_bootstrap_every_node_admits_only_ssh_from_one_range(bootstrapped, aws):
    nodes = [node["node_config"] for node in bootstrapped["available_node_types"].values()]
    ((group_id,),) = {tuple(node["SecurityGroupIds"]) for node in nodes}
    (group,) = aws.ec2.describe_security_groups(GroupIds=[group_id])["SecurityGroups"]
    rules = group["IpPermissions"]
    ranges = [(rule["FromPort"], r["CidrIp"]) for rule in rules for r in rule["IpRanges"]]
    assert ranges == [(22, "203.0.113.7/32")]
    assert [pair["GroupId"] for rule in rules for pair in rule["UserIdGroupPairs"]] == [group_id]
    for node in nodes:
        assert len(node["SubnetIds"]) > 1 and node["ImageId"].startswith("ami-")
        profile = aws.session.client("iam").get_instance_profile(
            InstanceProfileName=node["IamInstanceProfile"]["Name"]
        )
        assert len(profile["InstanceProfile"]["Roles"]) == 1


def test_workers_start_from_zero_and_spot_comes_before_on_demand(bootstrapped):
    markets = ["InstanceMarketOptions" in offer for offer in gpu(bootstrapped)["Alternatives"]]
    assert markets == [True] * 3 + [False] * 3
    worker = bootstrapped["available_node_types"]["gpu"]
    assert (worker["min_workers"], worker["resources"]["GPU"]) == (0, 1)


def test_the_yaml_has_every_command_list_that_ray_fills_in_only_for_its_own_provider(bootstrapped):
    from ray.autoscaler._private.providers import _get_default_config

    needed = {key for key in _get_default_config({"type": "aws"}) if key.endswith("_commands")}
    assert needed and needed <= bootstrapped.keys()


def test_the_image_has_a_cuda_whose_ptxas_suits_an_h100(written, bootstrapped):
    image = bootstrapped["docker"]["image"]
    assert f"FROM {image}\n" in (written / "Dockerfile").read_text()
    # XLA warns of every version up to 12.6.2, and TensorFlow is built for CUDA 12.
    assert 127 <= int(image.rpartition("-cu")[2]) < 130


@pytest.mark.parametrize("kind", ["spot g4dn.xlarge", "on-demand g5.xlarge"])
def test_each_worker_is_launched_with_the_watchdog_and_ends_when_it_shuts_down(
    bootstrapped, aws, kind
):
    assert "UserData" not in head(bootstrapped)
    aws.stock[kind] = 1
    (instance,) = aws.provider().create_node(gpu(bootstrapped), {}, 1)

    def given(name):
        found = aws.ec2.describe_instance_attribute(InstanceId=instance, Attribute=name)
        return found[name[0].upper() + name[1:]]["Value"]

    assert base64.b64decode(given("userData")) == WATCHDOG.read_bytes()
    assert given("instanceInitiatedShutdownBehavior") == "terminate"


@pytest.mark.parametrize(
    ("ray_is_up", "in_a_trial", "last_minute"),
    [
        ("0", "0", 60),
        ("now >= 20", "0", 30),
        ("now >= 59", "now >= 60 && now < 200", 210),
        ("now >= 5", "now >= 6 && now < 8 || now >= 17 && now < 18", 28),
        ("now >= 5 && now < 9 || now >= 14", "0", 15),  # A restart of Ray is no trial.
    ],
)
def test_the_watchdog_shuts_down_only_a_worker_long_without_a_trial(
    ray_is_up, in_a_trial, last_minute
):
    stand_ins = f"""
        seconds=0
        sleep() {{ ((seconds += $1, now = seconds / 60)); }}
        has_ray() {{ (({ray_is_up})); }}
        has_work() {{ (({in_a_trial})); }}
        shutdown() {{ echo $(((seconds + 30) / 60)); }}
    """
    # What the two questions find on a real worker is tested in test_aws.py.
    loop = "(\n" + WATCHDOG.read_text().partition("\n(\n")[2]
    printed = subprocess.check_output(["/bin/bash", "-c", stand_ins + loop], env={"PATH": ""})
    assert int(printed) == last_minute


def test_a_search_finds_the_gpus_of_the_cluster_while_it_has_no_worker(bootstrapped):
    capacity = Capacity([NodeType({"CPU": 1, HEAD: 1})], bootstrapped)
    networks = capacity.resources(planned_resources(100, address="auto"), 100)
    assert (networks.device, networks.workers, networks.card_bytes >> 30) == ("gpu", 3 * 2, 15)
    assert capacity.beside_gpus(networks).workers == 1


def test_the_gpus_are_found_where_ray_cannot_fill_in_the_resources(written):
    # `ray up` only warns if it cannot ask AWS about the types.
    config = yaml.safe_load((written / "cluster.yaml").read_bytes())
    capacity = Capacity([NodeType({"CPU": 1, HEAD: 1})], config)
    networks = capacity.resources(planned_resources(100, address="auto"), 100)
    assert (networks.device, networks.workers) == ("gpu", 3 * 2)


def test_the_printed_commands_reuse_nothing_of_an_earlier_stack(cli):
    place = ("--bucket", "my-bucket", "--region", "us-east-1")
    printed = cli("cluster", "config", *place, "--ssh-from", "203.0.113.7").stdout
    assert "--parameter-overrides SshFrom=203.0.113.7/32" in printed
    assert "ray up --yes --no-config-cache" in printed


def test_the_roles_reach_only_the_stores_prefix(written):
    text = (written / "stack.yaml").read_text()
    assert set(re.findall(r"s3:::([^\"]*)", text)) == {"my-bucket/team/runs/*", "my-bucket"}
    access = yaml.safe_load(text)["Resources"]["StoreAccess"]["Properties"]["PolicyDocument"]
    assert access["Statement"][1]["Condition"] == {"StringLike": {"s3:prefix": "team/runs/*"}}
    assert not re.search(r"(s3|ec2|iam):\*", text)


def test_the_nodes_wheel_installs_and_holds_the_same_code(written, tmp_path):
    from cryptotune.tuning.contract import versions

    (wheel,) = (written / "packages").glob("*.whl")
    assert all(
        wheel.name in (written / name).read_text() for name in ("cluster.yaml", "Dockerfile")
    )
    install = ["install", "--no-deps", "--no-index", "--no-compile", f"--target={tmp_path}", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    code = "from cryptotune.tuning.contract import *; print(PACKAGE, versions()['cryptotune'])"
    found = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert found.strip() == f"{tmp_path / 'cryptotune'} {versions()['cryptotune']}"
    assert (tmp_path / "cryptotune/bundled/search/default.yaml").exists()
    assert (tmp_path / "bin/cryptotune").exists()
    pins = (written / "packages/constraints.txt").read_text().split()
    assert {f"{n}=={metadata.version(n)}" for n in ("ray", "tensorflow", "botocore")} <= set(pins)


def head(config):
    return config["available_node_types"]["head"]["node_config"]


def gpu(config):
    return config["available_node_types"]["gpu"]["node_config"]


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda c: c.update(max_wrokers=1), "Ray refuses"),
        (lambda c: c["provider"].update(regoin="x"), "Did you mean 'region'"),
        (lambda c: c["provider"].pop("cache_stopped_nodes"), "stopped, not ended"),
        (lambda c: c.pop("setup_commands"), "setup_commands is missing"),
        (lambda c: c["head_start_ray_commands"].append("--dashboard-host 0.0.0.0"), "dashboard"),
        (lambda c: c.update(auth_mode="disabled"), "auth_mode: token"),
        (lambda c: c["file_mounts"].update({"/x": "/no/such"}), "/no/such"),
        (lambda c: c["docker"].update(image="rayproject/ray:2.61.0-py311-gpu"), "H100"),
        (lambda c: c["provider"].update(type="aws"), 'Unknown parameter in input: "Alternatives"'),
        (lambda c: [n.update(priority=1) for n in c["available_node_types"].values()], "priority"),
        (lambda c: gpu(c)["Alternatives"].append({"InstanceTyp": "g6.xlarge"}), "InstanceTyp"),
        (lambda c: gpu(c).update(Alternatives=["g6.xlarge"]), "must be like"),
        (lambda c: gpu(c).pop("UserData"), "go on costing money"),
        (lambda c: gpu(c).update(InstanceInitiatedShutdownBehavior="stop"), "go on costing money"),
        (lambda c: gpu(c).update(Alternatives=[]), "are empty"),
        (lambda c: c["provider"].pop("region"), "region is missing"),
        (lambda c: c.update(head_start_ray_commands=["ray start --head"]), "no autoscaler"),
        (lambda c: gpu(c).pop("IamInstanceProfile"), "no IamInstanceProfile"),
        (lambda c: head(c).update(InstanceTyp="x"), "InstanceTyp"),
        (lambda c: head(c).pop("IamInstanceProfile"), "no IamInstanceProfile"),
        (lambda c: head(c).pop("LaunchTemplate"), "SSH from anywhere"),
    ],
)
def test_check_finds_each_fault(written, tmp_path, spoil, fault):
    config = yaml.safe_load((written / "cluster.yaml").read_bytes())
    spoil(config)
    (tmp_path / "spoilt.yaml").write_text(yaml.safe_dump(config))
    (found,) = faults(tmp_path / "spoilt.yaml")
    assert fault in found


@pytest.mark.parametrize(
    "wrong",
    [
        {"bucket": "a; reboot"},
        {"region": "mars"},
        {"prefix": "*"},
        {"prefix": ""},
        {"name": "$(id)"},
        {"image": "a b"},
        {"gpu_types": ("m5.large",)},
        {"max_workers": 0},
        {"ssh_from": "0.0.0.0/0"},
        {"ssh_from": "home"},
    ],
    ids=str,
)
def test_an_unsafe_value_is_refused_and_nothing_is_written(wrong, tmp_path):
    with pytest.raises(InputError, match="--" + next(iter(wrong))[:3]):
        Deployment(**PLACE | wrong).write(tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_commands_write_and_check_the_files_and_keep_a_users_edits(cli, tmp_path):
    assert "cluster config" in cli("cluster", "check", code=2).stderr
    config = ("cluster", "config", "--store", "s3://my-bucket/p", "--region", "eu-west-1")
    assert "SshFrom=" in cli(*config).stdout
    assert "is valid" in cli("cluster", "check").stdout
    file = tmp_path / "cryptotune-cluster/cluster.yaml"
    offers = gpu(yaml.safe_load(file.read_bytes()))["Alternatives"]
    assert [offer["InstanceMarketOptions"] for offer in offers] == [{"MarketType": "spot"}] * 3
    file.write_text("edited")
    assert "--force" in cli(*config, code=2).stderr
    assert file.read_text() == "edited"

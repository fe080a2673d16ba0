"""The YAML of `cluster config` under Ray's real autoscaler, with moto as EC2.

The tests follow one cluster through its life, so they run in this order.
"""

import time

import pytest
import yaml

from cryptotune.tuning.autoscaler import STOPPED
from tests.cluster.account import NO_CAPACITY, NO_QUOTA, NO_SPOT_QUOTA, account
from tests.cluster.instances import Instances
from tests.cluster.lab import HEAD, HOST, listing
from tests.cluster.searches import SMALLEST, count, hosts_of, search
from tests.servers import using, wait_for

pytestmark = pytest.mark.cluster


@pytest.fixture(scope="module")
def aws(s3, tmp_path_factory):
    with account(tmp_path_factory.mktemp("cluster"), HOST, on_demand=True, max_workers=2) as made:
        yield made


@pytest.fixture(scope="module")
def instances(aws, machine):
    with Instances(aws, machine) as made:
        yield made


@pytest.fixture(scope="module")
def head(aws, instances, machine, s3):
    config = aws.bootstrapped()
    tags = {"ray-node-type": "head", "ray-user-node-type": "head"}
    (own,) = aws.provider().create_node(
        config["available_node_types"]["head"]["node_config"], tags, 1
    )
    # The lab has no Docker and no package index, and its machines start with nothing to stop.
    config |= {"docker": {}, "file_mounts": {}, "setup_commands": [], "worker_setup_commands": []}
    config["idle_timeout_minutes"] = 60  # Only a watchdog may end a worker, however slow the tests.
    config["worker_start_ray_commands"].remove("ray stop")
    with machine("head", 2) as made, using(s3.endpoint):
        (made.folder / "autoscaler.yaml").write_text(yaml.safe_dump(config))
        made.lead(
            f"--dashboard-host={HEAD}",
            "--autoscaling-config=autoscaler.yaml",
            AWS_ENDPOINT_URL_EC2=aws.endpoint,
            RAY_enable_autoscaler_v2="1",
            RAY_CLOUD_INSTANCE_ID=own,
            RAY_NODE_TYPE_NAME="head",
            **instances.reachable_from(made),
        )
        yield made


def workers():
    return [n for n in listing("nodes") if n["state"] == "ALIVE" and not n["is_head_node"]]


def in_a_trial(instance):
    return bool(instance.machine.processes("Trainable.train"))


def test_a_search_quotes_a_zero_quota_and_goes_on_when_later_types_are_granted(
    aws, head, instances
):
    driver = head.start(*search("refused"))
    driver.wait_until(lambda: "Training with up to 4 GPU workers" in driver.output, "the start")
    began = time.monotonic()
    driver.wait_until(lambda: "No other kind of instance" in driver.output, "the refusals")
    assert time.monotonic() - began < 60
    for kind, (_, code, message) in (("spot", NO_SPOT_QUOTA), ("on-demand", NO_QUOTA)):
        assert f'AWS refused {kind} g4dn.xlarge with {code}: "{message}"' in driver.output
    assert not aws.workers()

    aws.refusal = lambda kind, zone: NO_CAPACITY
    aws.stock.update({"spot g6.xlarge": 1, "on-demand g4dn.xlarge": 5})
    # A pack reaches a worker, which then misses the card that the lab does not have.
    output = driver.finish(code=1)
    assert "offers Ray a GPU, but TensorFlow sees none" in output
    assert output.count("AWS refused spot g4dn.xlarge with MaxSpot") == 1
    wait_for(lambda: len(workers()) == 2, "both workers to join")
    assert aws.kinds() == ["on-demand g4dn.xlarge", "spot g6.xlarge"]
    # Each offers what it has, and not the cards of all the alternatives.
    assert not any("accelerator_type:T4" in node["resources_total"] for node in workers())


def test_without_an_autoscaler_an_idle_worker_ends_itself_and_one_in_a_long_trial_does_not(
    head, instances
):
    both = instances.booted.values()
    assert len(both) == 2, "this needs the workers of the test before"
    wait_for(lambda: not any(map(in_a_trial, both)), "the last search's packs to end")
    endless = SMALLEST | {"epochs": 100_000}
    driver = head.start(*search("long", "auto", "--device=cpu", "--workers=1", **endless))
    driver.wait_until(lambda: any(map(in_a_trial, both)), "the trial")
    idle, busy = sorted(both, key=in_a_trial)
    (autoscaler,) = head.processes("v2/monitor.py")
    autoscaler.terminate()
    driver.wait_until(lambda: STOPPED in driver.output, "word of the autoscaler")
    idle.start_clock()
    busy.start_clock()
    wait_for(lambda: idle.shut_down, "the idle worker to end")
    assert idle.minutes == pytest.approx(10, abs=0.1)
    wait_for(lambda: busy.minutes > 21 or busy.shut_down, "twice that time")
    assert not busy.shut_down and not hosts_of("long")
    busy.stop_clock()
    driver.kill()
    idle.machine.processes("raylet/raylet")[0].terminate()  # As in a shutdown, Ray signs off.
    wait_for(lambda: not in_a_trial(busy) and len(workers()) == 1, "the trial and the worker to go")


def test_a_worker_that_a_frozen_search_holds_without_a_trial_ends_itself(head, instances):
    (worker,) = (instance for instance in instances.booted.values() if not instance.shut_down)
    driver = head.start(*search("frozen", "auto", "--device=cpu", "--workers=1"))
    driver.wait_until(lambda: count("frozen") > 2, "the first network")
    with driver.frozen():
        worker.start_clock()
        wait_for(lambda: worker.shut_down, "the worker to end")
        assert worker.machine.processes("ray::PackTrainable")

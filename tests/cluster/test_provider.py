"""The node provider, with the written YAML, against an account that refuses instances."""

from collections import Counter

import pytest

from cryptotune.cluster import provider
from cryptotune.errors import CryptotuneError
from cryptotune.tuning.capacity import HEAD, Capacity, NodeType
from cryptotune.tuning.resources import planned_resources
from tests.cluster.account import (
    NO_CAPACITY,
    NO_SPOT_QUOTA,
    NOT_IN_ZONE,
    THROTTLED,
    account,
    no_quota,
)

TYPES = ("g4dn.xlarge", "g6.xlarge", "g5.xlarge")
KINDS = [f"{market} {name}" for market in ("spot", "on-demand") for name in TYPES]


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    with account(tmp_path_factory.mktemp("cluster"), on_demand=True) as made:
        yield made, made.bootstrapped()


@pytest.fixture
def aws(deployed):
    made = deployed[0]
    made.stock, made.refusal, made.asked = Counter(), no_quota, []
    yield made
    if ids := [worker["InstanceId"] for worker in made.workers()]:
        made.ec2.terminate_instances(InstanceIds=ids)


@pytest.fixture
def launch(deployed, aws):
    own, config = aws.provider(), deployed[1]["available_node_types"]["gpu"]["node_config"]
    return lambda count: own.create_node(config, {}, count)


def test_nothing_else_is_asked_for_while_the_first_type_is_granted(aws, launch):
    aws.stock = Counter(dict.fromkeys(KINDS, 9))
    assert len(launch(2)) == 2
    assert aws.kinds() == aws.asked == ["spot g4dn.xlarge"] * 2


def test_each_type_gives_what_it_has_and_on_demand_comes_after_every_spot_type(aws, launch):
    aws.stock = Counter({"spot g4dn.xlarge": 1, "spot g5.xlarge": 2, "on-demand g6.xlarge": 9})
    assert len(launch(4)) == 4
    assert aws.kinds() == ["on-demand g6.xlarge", "spot g4dn.xlarge", *["spot g5.xlarge"] * 2]
    assert list(dict.fromkeys(aws.asked)) == KINDS[:5]


def test_a_request_that_is_met_in_part_fails_and_keeps_its_instances(aws, launch):
    aws.stock["spot g6.xlarge"] = 1
    with pytest.raises(CryptotuneError, match="No other kind"):
        launch(2)
    assert aws.kinds() == ["spot g6.xlarge"]


def test_a_refused_type_is_passed_over_for_a_while_and_then_preferred_again(
    aws, launch, monkeypatch
):
    aws.refusal = lambda kind, zone: NO_CAPACITY
    aws.stock["spot g6.xlarge"] = 9
    launch(1)
    aws.stock["spot g4dn.xlarge"], aws.asked = 9, []
    launch(1)
    now = provider.time.monotonic
    monkeypatch.setattr(provider.time, "monotonic", lambda: now() + 31)
    launch(1)
    assert aws.asked == ["spot g6.xlarge", "spot g4dn.xlarge"]


def test_zones_that_lack_the_type_do_not_hide_the_reason_of_the_one_that_has_it(
    aws, launch, caplog
):
    aws.refusal = lambda kind, zone: NO_SPOT_QUOTA if zone == "us-east-1c" else NOT_IN_ZONE
    aws.stock["spot g6.xlarge"] = 1
    launch(1)
    (said,) = (record.getMessage() for record in caplog.records if record.name == provider.__name__)
    assert said.startswith(
        'AWS refused spot g4dn.xlarge with MaxSpotInstanceCountExceeded: "Max spot instance count '
    )
    assert "Service Quotas" in said


@pytest.mark.parametrize("in_one_zone", [NOT_IN_ZONE, NO_CAPACITY])
def test_throttling_is_waited_out_and_never_leads_to_a_later_type(
    aws, launch, monkeypatch, in_one_zone
):
    monkeypatch.setattr(provider, "THROTTLE_SECONDS", 0)
    aws.stock["on-demand g4dn.xlarge"] = 9
    aws.refusal = lambda kind, zone: in_one_zone if zone == "us-east-1a" else THROTTLED
    with pytest.raises(CryptotuneError, match="RequestLimitExceeded"):
        launch(1)
    assert set(aws.asked) == {"spot g4dn.xlarge"}

    def easing(kind, zone):
        aws.stock[kind] = int(len(aws.asked) > 8)  # More requests than there are zones.
        return THROTTLED

    aws.refusal, aws.asked = easing, []
    launch(1)
    assert aws.kinds() == ["spot g4dn.xlarge"]


@pytest.mark.parametrize(
    ("types", "workers", "gigabytes"),
    [
        (["g5.12xlarge", "g4dn.xlarge"], 4 * 4 * 2, 15),
        (["g99.xlarge", "p5.48xlarge"], 4 * 8 * 2, 79),
        (["g99.xlarge"], 4 * 2, 8),
    ],
)
def test_a_search_is_sized_for_the_regions_first_type_and_its_packs_for_the_smallest_card(
    deployed, aws, types, workers, gigabytes
):
    config = deployed[1]
    listed = {"Alternatives": [{"InstanceType": name} for name in types]}
    gpu = {"resources": {"CPU": 4, "GPU": 1}, "node_config": listed}
    config = config | {"available_node_types": config["available_node_types"] | {"gpu": gpu}}
    filled = provider.FallbackProvider.fillout_available_node_types_resources(config)
    capacity = Capacity([NodeType({HEAD: 1})], filled)
    given = capacity.resources(planned_resources(100, address="auto"), 100)
    assert (given.workers, given.card_bytes >> 30) == (workers, gigabytes)
    assert filled["available_node_types"]["head"]["resources"] == {"CPU": 1}

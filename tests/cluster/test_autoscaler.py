"""Ray's real autoscaler, with a provider that starts its nodes as local processes."""

import pytest
import yaml

from tests.cluster.lab import HEAD, hosts_alive, listing
from tests.cluster.searches import STUDY, folder_of, search
from tests.servers import wait_for

pytestmark = pytest.mark.cluster

PROVIDER = "ray.autoscaler._private.fake_multi_node.node_provider"
COMMANDS = ("initialization", "setup", "head_setup", "worker_setup")


@pytest.fixture(scope="module")
def head(machine):
    from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID

    worker = {"CPU": 1, "object_store_memory": 100_000_000}
    switches = ("use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check")
    config = {
        "cluster_name": "test",
        "max_workers": 2,
        "upscaling_speed": 2,
        "idle_timeout_minutes": 0.3,
        "provider": {"type": "external", "module": f"{PROVIDER}.FakeMultiNodeProvider"}
        | dict.fromkeys((*switches, "launch_multiple"), True),
        "head_node_type": "ray.head.default",
        "available_node_types": {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            "cpu": {"resources": worker, "node_config": {}, "min_workers": 0, "max_workers": 2},
        },
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
        **{f"{kind}_commands": [] for kind in (*COMMANDS, "head_start_ray", "worker_start_ray")},
    }
    with machine("head", 2) as made:
        (made.folder / "autoscaler.yaml").write_text(yaml.safe_dump(config))
        made.lead(
            f"--dashboard-host={HEAD}",
            "--autoscaling-config=autoscaler.yaml",
            RAY_FAKE_CLUSTER="1",
            AUTOSCALER_UPDATE_INTERVAL_S="1",
            RAY_enable_autoscaler_v2="1",
            RAY_CLOUD_INSTANCE_ID=FAKE_HEAD_NODE_ID,
            RAY_OVERRIDE_NODE_ID_FOR_TESTING=FAKE_HEAD_NODE_ID,
        )
        yield made


def test_the_cluster_grows_from_zero_under_an_optuna_search_and_shrinks_after_it(head):
    assert len(hosts_alive()) == 1
    optuna = {"mode": "optuna", "trials": 16, "prune": False, "epochs": 300}
    # Two batch sizes make two packs of each generation, however short its trials are.
    rates = {"low": 1e-4, "high": 1e-2, "log": True}
    space = STUDY["space"] | {"learning_rate": rates, "batch_size": [16, 32]}
    one_contest = {"coins": ["sim-walk"], "models": STUDY["models"][:1], "space": space}
    driver = head.start(*search("grown", **optuna, **one_contest))
    driver.wait_until(lambda: len(hosts_alive()) == 3, "two workers")
    assert "up to 2 CPU workers" in driver.finish()
    workers = [r.worker for r in folder_of("grown").records().values() if r.trial.settings]
    assert (len(workers), len(set(workers))) == (16 + 2, 2)
    wait_for(lambda: len(hosts_alive()) == 1, "the workers to go")
    assert len(listing("nodes")) >= 3


def test_a_search_that_gets_no_worker_in_time_ends_with_a_message(head):
    output = head.run(*search("waiting"), code=1, CRYPTOTUNE_WORKER_PATIENCE="0.5")
    assert "No CPU worker came" in output and "quota" in output

"""A head and two workers that share nothing but a network and an S3 server."""

import json
import time

import pytest

from cryptotune.store import open_store
from cryptotune.trials import RunFolder
from tests.cluster.lab import GCS, HOME, JOBS, TOKEN, hosts_alive, listing
from tests.cluster.searches import (
    NETWORKS,
    SMALLEST,
    STORE,
    STUDY,
    TRIALS,
    assert_same_as,
    changed_code,
    count,
    folder_of,
    hosts_of,
    search,
)
from tests.servers import SECRETS, keys, wait_for

pytestmark = pytest.mark.cluster

IN_OWN_SESSION = """
import json, sys, ray, cryptotune
ray.init("auto", logging_level="ERROR")
try:
    cryptotune.search(json.loads(sys.argv[1]), store=sys.argv[2], name=sys.argv[3])
except cryptotune.CryptotuneError as error:
    print(error)
print("Ray answers", ray.get(ray.remote(lambda: 42).remote()))
"""


def under_way(command, name):
    """Wait until some networks are trained and many are not."""
    command.wait_until(lambda: count(name) >= 4, "the first records")
    assert count(name) < TRIALS - 4


def leaks(data):
    return [secret for secret in (*SECRETS.values(), TOKEN) if secret.encode() in data]


def gone(machine):
    machine.kill()
    wait_for(lambda: machine.address not in hosts_alive(), "Ray to miss the node")


def test_a_local_search_on_s3_keeps_its_keys_out_of_rays_listings(local_run):
    listed = (local_run / "listings").read_bytes()
    assert b"ResourceTrainable" in listed
    assert b"CANARY" in listed  # An actor's variable, as Tune would pass the keys.
    assert not leaks(listed)
    assert count("local") == TRIALS


def test_a_search_uses_both_workers_and_gives_the_summary_of_a_local_run(nodes, local_run):
    head = nodes["head"]
    output = head.run(*search("whole", GCS, "--export=copy"), **keys("driver"))
    assert "2 CPU workers" in output
    assert hosts_of("whole").keys() == {"one", "two"}
    assert_same_as("whole", "local")
    copy = RunFolder(open_store(head.folder / "copy/runs/whole"))
    assert copy.records() == folder_of("whole").records()


def test_a_worker_lost_in_mid_pack_costs_no_trial(nodes, machine, local_run, tmp_path):
    # Only the driver has this code, so a checkpoint also shows that the workers run the driver's.
    often = ("CHECKPOINT_SECONDS = 60.0", "CHECKPOINT_SECONDS = 0.001")
    code = changed_code(tmp_path, "engine/training.py", *often)
    driver = nodes["head"].start(*search("lost"), **code)
    driver.wait_until(lambda: folder_of("lost").store.files("checkpoints"), "a checkpoint")
    driver.wait_until(lambda: hosts_of("lost")["two"], "the second worker's first record")
    nodes["two"].kill()
    try:
        driver.finish()
        assert 0 < hosts_of("lost")["two"] < 6  # its first pack had six trials
        assert_same_as("lost", "local")
        assert not folder_of("lost").store.files("checkpoints")
    finally:
        nodes["two"] = machine("two", 5).join()


def test_a_killed_driver_is_resumed_without_repeating_a_trial(nodes, local_run):
    driver = nodes["head"].start(*search("killed"))
    under_way(driver, "killed")
    driver.kill()
    before = folder_of("killed").records()
    assert len(before) < TRIALS
    nodes["head"].run(*search("killed"))
    assert before.items() <= folder_of("killed").records().items()
    assert_same_as("killed", "local")


def test_a_search_outlasts_twenty_seconds_without_s3(nodes, s3, local_run):
    driver = nodes["head"].start(*search("outage"))
    under_way(driver, "outage")
    s3.stop()
    time.sleep(20)
    s3.start()
    driver.finish()
    assert_same_as("outage", "local")


def test_the_same_run_started_twice_at_once_has_each_trial_once(nodes, local_run):
    drivers = [nodes["head"].start(*search("twice", "auto", "--workers=1")) for _ in range(2)]
    assert all("Training with" in driver.finish() for driver in drivers)
    assert_same_as("twice", "local")


def test_a_submitted_search_outlives_the_laptop(nodes, machine, laptop, local_run):
    submitter = laptop.start(*search("job", JOBS))
    submitter.wait_until(lambda: "Submitted" in submitter.output, "the submission")
    laptop.kill()
    with machine("other", 7, "driver") as other:
        follower = other.start(*search("job", JOBS))
        status = json.loads(other.run("cryptotune", "runs", "job", "--json", "--store", STORE))
        assert status["state"] == "unfinished" and status["done"] + status["to_do"] == NETWORKS
        output = follower.finish()
    assert "running this search already" in output and f"of {NETWORKS} trials" in output
    assert [job["status"] for job in listing("jobs") if job["submission_id"]] == ["SUCCEEDED"]
    assert_same_as("job", "local")


def test_a_search_in_the_callers_session_leaves_it_running(nodes):
    study = json.dumps(STUDY | SMALLEST)
    output = nodes["head"].run("python", "-c", IN_OWN_SESSION, study, STORE, "own")
    assert "Ray answers 42" in output
    assert hosts_of("own").total() == 7


def test_workers_with_other_code_are_refused_naming_both_versions(nodes, tmp_path):
    from cryptotune.tuning.contract import versions

    code = changed_code(tmp_path, "engine/training.py", "= 60.0", "= 61.0")
    study = json.dumps(STUDY | SMALLEST)
    output = nodes["head"].run("python", "-c", IN_OWN_SESSION, study, STORE, "other", **code)
    assert f"has cryptotune {versions()['cryptotune']}, but the search comes from" in output
    assert output.count("+code.") == 2
    assert not hosts_of("other")


def test_a_folder_that_the_cluster_does_not_share_is_refused(nodes, laptop):
    for where, address in ((nodes["head"], "auto"), (laptop, JOBS)):
        output = where.run(*search("disk", address, store=f"{HOME}/store"), code=1)
        assert "Nodes share no disk: use --store s3://" in output
        records = RunFolder(open_store(where.folder / "store/runs/disk")).records().values()
        assert {record.trial.model for record in records} == {"naive"}


def test_a_gpu_that_can_never_come_is_refused(nodes, laptop):
    output = laptop.run(*search("never", JOBS, "--device=gpu"), code=2)
    assert "no autoscaler can add one" in output


@pytest.mark.parametrize(
    ("where", "address", "token", "message"),
    [
        ("laptop", JOBS, "wrong", "cluster's token"),
        ("head", GCS, "wrong", "cluster's token"),
        ("laptop", JOBS.replace("8265", "8266"), TOKEN, "does not answer"),
        ("head", GCS.replace("6379", "6378"), TOKEN, "No Ray cluster answers"),
        ("laptop", "auto", TOKEN, "Cannot join"),
    ],
    ids=["jobs-token", "head-token", "jobs-port", "head-port", "no-cluster"],
)
def test_a_cluster_that_cannot_be_joined_is_explained(
    nodes, laptop, where, address, token, message
):
    check = ("cryptotune", "cluster", "check", "--address", address, "--store", STORE)
    assert message in nodes.get(where, laptop).run(*check, code=1, RAY_AUTH_TOKEN=token)


def test_a_node_without_keys_or_a_working_gpu_is_reported_and_refused(nodes, machine, laptop):
    bare = machine("bare", 6, None)
    try:
        bare.join("--num-gpus=1")
        check = ("cryptotune", "cluster", "check", "--address", JOBS, "--store", STORE)
        report = laptop.run(*check, code=1)
        refusal = nodes["head"].run(*search("keyless"), code=1)
    finally:
        gone(bare)
    assert report.count("store: can read and write") == 3
    assert report.count("tensorflow 2.") == 4
    assert "1 CPU, 1 GPU; TensorFlow sees no GPU\n  store: cannot read and write" in report
    assert "bare offers Ray a GPU" in report
    assert "The node bare cannot use the store" in refusal and "each needs its own" in refusal
    assert not hosts_of("keyless")


def test_packs_go_to_the_node_with_a_declared_gpu_and_nowhere_else(nodes, machine, tmp_path):
    card = machine("card", 10)
    try:
        card.join("--num-gpus=1")
        command = search("gpu", baselines=["arima"], **SMALLEST)
        assert "card offers Ray a GPU, but TensorFlow sees none" in nodes["head"].run(
            *command, code=1
        )
        assert not hosts_of("gpu")
        # There is no card, so this copy of the code only claims to see one.
        seeing = ('[detail.get("device_name", "GPU") for detail in details]', '["Stand-in"]')
        nodes["head"].run(*command, **changed_code(tmp_path, "engine/devices.py", *seeing))
    finally:
        gone(card)
    assert hosts_of("gpu") == {"card": 7}
    records = folder_of("gpu").records().values()
    devices = {(record.trial.model, record.worker.partition(" ")[2]) for record in records}
    assert devices == {("gru6", "(gpu: Stand-in)"), ("arima", "(cpu)"), ("naive", "")}


def test_no_secret_is_in_the_store_the_logs_or_rays_listings(nodes, laptop):
    laptop.run(*search("secret", JOBS, **SMALLEST))
    nodes["head"].run(*search("secret", **SMALLEST | {"seeds": 2}), **keys("driver"))
    for kind in ("jobs", "actors", "tasks", "runtime_envs"):
        assert (listed := listing(kind))
        assert not leaks(json.dumps(listed).encode()), kind
    store = open_store(STORE)
    assert not [path for path in store.files() if leaks(store.read(path))]
    files = [path for path in laptop.folder.parent.rglob("*") if path.is_file()]
    assert any(path.name == "gcs_server.out" for path in files)
    assert not [path for path in files if leaks(path.read_bytes())]

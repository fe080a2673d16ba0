"""Which workers a search gets, here and on a cluster, and how wide its packs are."""

from importlib import metadata
from unittest.mock import Mock

import pytest
from packaging.requirements import Requirement

from cryptotune.errors import CryptotuneError, InputError
from cryptotune.store import DiskStore
from cryptotune.tuning import machine
from cryptotune.tuning.capacity import HEAD, Capacity, NodeType
from cryptotune.tuning.contract import contract_for
from cryptotune.tuning.resources import Resources, cluster_address, planned_resources
from tests.builders import TINY, contest_of

BARE_HEAD = NodeType({HEAD: 1})


@pytest.fixture(autouse=True)
def no_cluster(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def on(capacity, most=1000, **wishes):
    return capacity.resources(planned_resources(most, address="auto", **wishes), most)


def autoscaler(most, **types):
    nodes = {name: {"resources": given, "max_workers": n} for name, (given, n) in types.items()}
    return {"max_workers": most, "head_node_type": "head", "available_node_types": nodes}


def test_the_plan_names_the_workers_and_their_place(monkeypatch):
    assert str(planned_resources(3, 8, "cpu")) == "3 CPU workers on this machine"
    monkeypatch.setenv("RAY_ADDRESS", "http://head:8265")
    assert str(planned_resources(9)) == "all the workers on the cluster at http://head:8265"
    assert cluster_address("local") is None
    with pytest.raises(InputError, match="Jobs address"):
        cluster_address("ray://head:10001")


def test_local_gpus_come_from_nvidia_smi(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert planned_resources(9).device == "cpu"
    with pytest.raises(InputError, match="finds none"):
        planned_resources(9, device="gpu")
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 24576; echo 8192")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert planned_resources(9, 9, "gpu") == Resources(4, "gpu", card_bytes=8 << 30)


@pytest.mark.parametrize(("missing", "device"), [(None, "gpu"), ("nvidia-cuda-nvcc", "cpu")])
def test_auto_takes_a_card_only_with_all_of_tensorflows_libraries(
    missing, device, monkeypatch, tmp_path
):
    """PyTorch brings NVIDIA's libraries too, but not its compiler."""
    (tmp_path / "nvidia").mkdir()
    for need in map(Requirement, metadata.requires("tensorflow")):
        if need.name.startswith("nvidia") and not (missing and need.name.startswith(missing)):
            (version,) = (bound.version for bound in need.specifier if bound.operator == ">=")
            info = tmp_path / f"{need.name.replace('-', '_')}-{version}.dist-info"
            info.mkdir()
            (info / "METADATA").write_text(f"Name: {need.name}\nVersion: {version}\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(machine, "cards", lambda: [8 << 30])
    assert planned_resources(9).device == device


@pytest.mark.parametrize(("limit", "workers"), [("max", 50), (str(21 * 10**9), 10), ("1000", 1)])
def test_a_machine_of_many_cores_gets_the_workers_that_fit_its_memory_and_its_containers(
    limit, workers, monkeypatch, tmp_path
):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(machine, "MEMORY_LIMITS", [tmp_path / "absent", tmp_path / "memory.max"])
    monkeypatch.setattr(machine, "cores", lambda: 128)
    monkeypatch.setattr("psutil.virtual_memory", lambda: Mock(available=100 * 10**9))
    monkeypatch.setattr("psutil.Process.memory_info", lambda self: Mock(rss=10**9))
    assert planned_resources(1000, device="cpu").workers == workers


def test_a_cluster_is_used_to_its_largest_size_and_no_further():
    config = autoscaler(3, big=({"CPU": 8}, 2), small=({"CPU": 2}, 5), off=({"GPU": 1}, 0))
    capacity = Capacity([NodeType({HEAD: 1, "CPU": 1}), NodeType({"CPU": 2})], config)
    assert (on(capacity).device, on(capacity).workers) == ("cpu", 1 + 8 + 8 + 2)
    assert (on(capacity, workers=5).workers, on(capacity, most=4).workers) == (5, 4)


def test_auto_takes_gpus_and_sizes_packs_for_the_smallest_card():
    cards = [NodeType({"CPU": 4, "GPU": 1, f"accelerator_type:{name}": 1}) for name in ("L4", "T4")]
    capacity = Capacity([BARE_HEAD, NodeType({"CPU": 3}), *cards])
    given = on(capacity)
    assert (given.workers, given.request, given.card_bytes) == (4, {"CPU": 1, "GPU": 0.5}, 15 << 30)
    assert (capacity.beside_gpus(given).workers, capacity.beside_gpus(given).device) == (3, "cpu")
    assert on(capacity, device="cpu").request == {"CPU": 1}


@pytest.mark.parametrize(("nodes", "device"), [([], "auto"), ([NodeType({"CPU": 4})], "gpu")])
def test_a_request_that_no_node_can_meet_is_refused(nodes, device):
    with pytest.raises(InputError, match="no autoscaler can add one"):
        on(Capacity([BARE_HEAD, *nodes]), device=device)


def test_packs_narrow_as_networks_grow_and_cards_shrink():
    def width(units, gigabytes, device="gpu"):
        layers = [{"type": "lstm", "units": units}, TINY[-1]]
        contest, _ = contest_of(models=[{"net": layers}], **{"space.lookback": 64})
        trial = contest.search_trial(next(iter(contest.space.cells())), 1)
        return Resources(1, device, card_bytes=gigabytes << 30).width(trial)

    assert (width(8, 15), width(64, 79)) == (64, 16)
    assert 16 > width(512, 22) > width(512, 8) >= width(2048, 8) == 1
    assert width(8, 15, "cpu") == 1


def test_a_contract_holds_only_with_the_same_store_and_versions(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://user:hunter2@host")
    with contract_for(DiskStore(tmp_path / "a")) as contract:
        contract.check()
        assert "hunter2" not in contract.model_dump_json()
        with pytest.raises(CryptotuneError, match="share no disk"):
            contract.model_copy(update={"url": str(tmp_path / "b")}).check()
        older = contract.model_copy(update={"versions": contract.versions | {"keras": "1.0"}})
        with pytest.raises(CryptotuneError, match=r"has keras 3\..* from keras 1\.0"):
            older.check()
    assert not list((tmp_path / "a").iterdir())

"""Three trained runs, each on the first 900 of 1,300 bars."""

import shutil

import pytest

import cryptotune
from cryptotune.api import searching
from cryptotune.tuning.schedule import Schedule
from cryptotune.tuning.worker import Worker
from tests.builders import finished_run, simulated, work_through
from tests.servers import moto_endpoint, s3_url  # noqa: F401

CELL = {"optimizer": "adam", "activation": "tanh", "batch_size": 64, "learning_rate": 0.01}


@pytest.fixture(scope="session")
def bars():
    return simulated(1300)


@pytest.fixture(scope="session")
def other_bars():
    return simulated(1300, seed=1)


@pytest.fixture(scope="session")
def trained(tmp_path_factory, bars, other_bars):
    root = tmp_path_factory.mktemp("trained")
    shared = {"space": CELL, "epochs": 8, "seeds": 2}
    finished_run(root / "runs/plain", bars[:900], **shared)
    paper = {"protocol": "paper", "target": "price", "gaps": "fill"}
    holed = bars[:900].drop(index=[300, 790]).reset_index(drop=True)
    finished_run(root / "runs/paper", holed, **shared | paper)
    joined = bars.join(other_bars.drop(columns="timestamp").add_prefix("btc."))
    wide = {"features": ["close", "volume", "btc.close"], "horizon": 3, "folds": 2}
    finished_run(
        root / "runs/wide",
        joined[:900].drop(index=[300, 790]).reset_index(drop=True),
        **shared | wide,
    )
    return root


@pytest.fixture
def store(trained, tmp_path):
    """A copy to change, where the `cli` fixture looks for one."""
    return shutil.copytree(trained, tmp_path / "cryptotune-store")


@pytest.fixture
def run(store):
    return cryptotune.open_run("plain", store)


@pytest.fixture
def without_ray(monkeypatch):
    """Searches train in this process."""

    def train(folder, plan, records, *_, **__):
        work_through(Schedule(folder, plan, records, workers=1), Worker(folder.store.url))

    monkeypatch.setattr(searching, "train_missing", train)

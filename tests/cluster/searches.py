"""One small study, and ways to look at its runs in S3."""

import io
import shutil
from collections import Counter

import pandas as pd
import yaml

from cryptotune.store import open_store
from cryptotune.trials import RunFolder
from cryptotune.tuning.contract import PACKAGE
from tests.builders import TINY

STORE = "s3://bucket/team/store"
STUDY = {
    "coins": ["sim-pattern", "sim-walk"],
    "models": [{"gru6": TINY}, {"lstm4": [{"type": "lstm", "units": 4}, TINY[-1]]}],
    "baselines": [],
    "last": 1500,
    "epochs": 60,
    "patience": None,
    "seeds": 2,
    "space": {
        "optimizer": ["adam", "sgd", "rmsprop"],
        "activation": ["tanh", "relu"],
        "batch_size": 16,
        "lookback": 2,
    },
}
SMALLEST = {"coins": ["sim-walk"], "models": STUDY["models"][:1], "epochs": 2, "seeds": 1}
NETWORKS = 2 * 2 * (3 * 2 + 2)
"""For each coin and model: its cells and its reruns."""
TRIALS = NETWORKS + 2
"""With each coin's record of no change."""


def settings_of(**changes):
    flow = {"default_flow_style": True, "width": 1000}
    return [
        f"--set={key}={yaml.safe_dump([value], **flow).strip()[1:-1]}"
        for key, value in (STUDY | changes).items()
    ]


def search(name, address="auto", *options, store=STORE, **changes):
    """The command line."""
    where = [f"--name={name}", f"--address={address}", f"--store={store}"]
    return ["cryptotune", "search", *where, *options, *settings_of(**changes)]


def folder_of(name):
    return RunFolder(open_store(f"{STORE}/runs/{name}"))


def count(name):
    return sum(path.endswith(".json") for path in folder_of(name).store.files("trials"))


def hosts_of(name):
    """How many networks each machine trained."""
    records = folder_of(name).records().values()
    return Counter(record.worker.partition(":")[0] for record in records if record.trial.settings)


def assert_same_as(name, reference):
    """The run has each of the reference's trials exactly once, and its very figures."""
    own, other = folder_of(name).store, folder_of(reference).store
    assert folder_of(name).records().keys() == folder_of(reference).records().keys()
    assert count(name) == TRIALS
    for file in ("summary.csv", "trials.csv"):
        found, expected = (_untimed(store.read(file)) for store in (own, other))
        pd.testing.assert_frame_equal(found, expected, check_exact=True)


def _untimed(text):
    table = pd.read_csv(io.BytesIO(text))
    return table.drop(columns=[name for name in table if "seconds" in name or name == "worker"])


def changed_code(parent, file, old, new):
    """Settings that run a copy of cryptotune in which one file differs."""
    copy = parent / "code" / "cryptotune"
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    text = (copy / file).read_text()
    assert old in text
    (copy / file).write_text(text.replace(old, new))
    return {"PYTHONPATH": str(copy.parent)}

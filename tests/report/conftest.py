import os
import shutil

import pytest

from cryptotune.api.outputs import write_outputs
from tests.report.made_up import made_up

QUIET = "--disable-background-networking --disable-component-update --disable-sync --no-first-run"


@pytest.fixture(scope="session")
def rich(tmp_path_factory):
    """A run with every kind of chart, and with its files written."""
    results = made_up(
        tmp_path_factory.mktemp("runs") / "rich",
        coins=("007", "naïve"),
        bars=1400,
        gaps=(100, 101, 900),
        models=["gru"],
        baselines=[],
        mode="optuna",
        trials=16,
        space={"optimizer": ["adam", "sgd"], "activation": ["relu", "tanh", "linear"]},
        folds=2,
        seeds=3,
        epochs=30,
        stored=True,
    )
    write_outputs(results.folder)
    return results


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    flags = QUIET.split() + ["--no-sandbox"] * (os.geteuid() == 0)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)

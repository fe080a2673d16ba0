"""Fixtures for the whole suite."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from cryptotune import compiler

compiler.set_flags()  # The engine is tested in this process, and must compile as in a worker.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_prices():
    """The folder of real price files named by CRYPTOTUNE_TEST_DATA; without one, a skip."""
    if "CRYPTOTUNE_TEST_DATA" not in os.environ:
        pytest.skip("CRYPTOTUNE_TEST_DATA names no folder of real price files")
    return Path(os.environ["CRYPTOTUNE_TEST_DATA"]).resolve()


@pytest.fixture
def cli(tmp_path):
    """Run `cryptotune ARGUMENTS` as a process in `tmp_path`, with the default store there."""

    def run(*arguments, code=0, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "cryptotune", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run

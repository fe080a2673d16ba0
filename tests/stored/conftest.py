"""A store as version 0.1 wrote it, in format 1 and by engine 1. It must never be made anew.

`format-1.tar.xz` holds 50 imported bars of `coin`, and the runs `grid` and `optuna`, less their
charts, tables and pages. All its prices are simulated. Each run's `study.yaml` gives its settings.
"""

import tarfile
from pathlib import Path

import pytest

from cryptotune.cli import main


@pytest.fixture
def old_store(tmp_path):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path / "store", filter="data")
    return tmp_path / "store"


@pytest.fixture
def call(old_store, capfd):
    """Run a command on that store in this process. Returns stdout, or stderr if it must fail."""

    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as ended:
            main([*map(str, arguments), "--store", str(old_store)])
        printed = capfd.readouterr()
        assert (ended.value.code or 0) == code, printed.err
        return printed.err if code else printed.out

    return run


@pytest.fixture
def no_charts(monkeypatch):
    monkeypatch.setattr("cryptotune.report.report_files", lambda *_: {})

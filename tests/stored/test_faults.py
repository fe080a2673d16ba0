"""Each fault of a store ends in a clear error or a repair, and costs no finished trial."""

import errno
import io
import itertools
import json
import os
import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pytest

from cryptotune import open_run
from cryptotune.data import simulate
from cryptotune.data.bars import SIMULATED, Bars
from cryptotune.trials.folder import file_hash
from tests.stored.folders import contents, repeat

pytestmark = pytest.mark.usefixtures("no_charts")


@pytest.fixture
def run(old_store):
    return old_store / "runs/grid"


def truncate(*files):
    assert files
    for file in files:
        os.truncate(file, file.stat().st_size // 2)


def reruns(run):
    return [record for record in open_run(run).records.values() if record.model_hash]


def test_a_truncated_record_leaves_the_run_unfinished_and_the_summary_says_so(call, run):
    truncate(run / f"trials/{reruns(run)[0].trial.key}.json")
    status = json.loads(call("runs", "grid", "--json"))
    assert (status["state"], status["to_do"], status["verdicts"]) == ("unfinished", 1, {})
    assert "The run is unfinished" in call("report", "grid")
    assert pd.read_csv(run / "summary.csv", index_col="model")["seeds"]["tiny"] == 1
    listed = json.loads(call("runs", "--json"))[0]
    assert (listed["state"], list(listed["verdicts"])) == ("unfinished", ["sim-pattern"])


def test_a_trial_that_is_trained_again_is_summed_up_again(call, run):
    call("report", "grid")
    opened = open_run(run)
    before = opened.summary["rmse"][0]
    for record in reruns(run):  # Other hardware gives other figures.
        truncate(run / f"trials/{record.trial.key}.json")
        changed = {"seconds": 9.0, "predicted": tuple(price + 1 for price in record.predicted)}
        opened.folder.add(record.model_copy(update=changed))
    assert open_run(run).summary["rmse"][0] > 5 * before


def test_a_truncated_model_is_stood_in_for_by_its_copy(call, run):
    saved = contents(run / "models")
    truncate(*run.glob("trials/*.keras"))
    call("report", "grid")
    call(*repeat(run))
    assert contents(run / "models") == saved


def test_a_model_with_no_sound_copy_is_named(call, run):
    truncate(*run.rglob("*.keras"))
    assert "missing or damaged" in call("predict", "grid", code=1)
    assert "tiny: its saved network is missing or damaged" in call("report", "grid")


def test_truncated_bars_are_refused_until_a_repeat_restores_them(call, run, monkeypatch):
    bars = run / "data/sim-pattern.parquet"
    before = pd.read_parquet(bars)
    truncate(bars)
    # Simulated anew on another processor, they would differ in their last digit.
    monkeypatch.setattr(simulate, "simulate", lambda coin: Bars(before, "1m", SIMULATED))
    for command in ("report", "predict"):
        assert "sim-pattern.parquet is missing or damaged" in call(command, "grid", code=1)
    call(*repeat(run))
    assert pd.read_parquet(bars).equals(before)


@pytest.mark.parametrize(
    ("spoil", "code", "message"),
    [
        (lambda text: text[:500], 1, "run.json is damaged"),
        (lambda text: text.replace('format_version": 1', 'format_version": 9'), 2, "version 9"),
    ],
)
def test_a_truncated_or_newer_plan_is_refused_by_every_command(
    call, run, tmp_path, spoil, code, message
):
    (run / "run.json").write_text(spoil((run / "run.json").read_text()))
    before = contents(run)
    for command in ("runs", "report", "predict", "evaluate", "refit"):
        assert message in call(command, "grid", code=code)
    assert message in call("export", "grid", tmp_path / "copy", code=code)
    assert message in call(*repeat(run), code=code)
    assert message in call("runs")
    assert contents(run) == before


def test_a_disk_that_fills_at_any_write_costs_nothing_once_there_is_room(call, run, monkeypatch):
    call("report", "grid")
    whole, fsync = contents(run), os.fsync
    for room in (0, 1, 2, 5, 20):
        writes = itertools.count()

        def filling(file, room=room, writes=writes):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            fsync(file)

        (run / "summary.csv").unlink(missing_ok=True)
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", filling)
            assert "No space left on device" in call(*repeat(run), code=1)
        assert contents(run).items() <= whole.items()
        assert list(run.rglob("*.draft")) == []
    call(*repeat(run))
    assert contents(run) == whole


@pytest.fixture
def as_a_user(old_store):
    """Run a command as a process that must obey permissions, which root's need not."""
    humble = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.geteuid() == 0)
    if humble and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv")

    def run(*arguments, code=0):
        command = [*humble, sys.executable, "-m", "cryptotune", *arguments, "--store", old_store]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout

    yield run
    subprocess.run(["chmod", "-R", "u+rwX", old_store], check=True)


def test_a_read_only_store_can_be_exported_and_a_search_says_why_it_stops(
    as_a_user, old_store, run, tmp_path
):
    subprocess.run(["chmod", "-R", "a-w", old_store], check=True)
    as_a_user("export", "grid", tmp_path / "copy")
    assert contents(tmp_path / "copy/runs/grid") == contents(run)
    assert "allow writing there" in as_a_user(*repeat(run), code=1)


def test_commands_that_only_read_write_nothing(call, old_store):
    def traces():
        return {path: path.stat().st_mtime_ns for path in old_store.rglob("*")}

    before = traces()
    for command in ("runs", "predict"):
        call(command, "grid")
    assert traces() == before


def test_an_unreadable_folder_is_not_taken_for_an_empty_one(as_a_user, run):
    (run / "trials").chmod(0)
    grid, optuna = json.loads(as_a_user("runs", "--json"))
    assert (grid["state"], optuna["state"]) == ("unreadable", "finished")
    assert "trials: Permission denied" in grid["notes"][0]


def test_code_in_a_saved_model_is_never_run(call, run, tmp_path):
    from keras.src.utils.python_utils import func_dump

    expected, trace = call("predict", "grid", "--json"), tmp_path / "ran"
    code = func_dump(eval(f"lambda x: open({str(trace)!r}, 'w').close() or x"))
    function = {"class_name": "__lambda__", "config": {"value": code}}
    layer = {"module": "keras.layers", "class_name": "Lambda", "config": {"function": function}}
    folder = open_run(run).folder
    for record in reruns(run):
        changed = io.BytesIO()
        with (
            zipfile.ZipFile(io.BytesIO(folder.model(record))) as old,
            zipfile.ZipFile(changed, "w") as new,
        ):
            config = json.loads(old.read("config.json"))
            config["config"]["layers"].append(layer)
            for name in old.namelist():
                new.writestr(name, json.dumps(config) if name == "config.json" else old.read(name))
        (run / f"trials/{record.trial.key}.json").unlink()
        folder.add(record, changed.getvalue())
        assert folder.record(record.trial.key).model_hash == file_hash(changed.getvalue())
    assert call("predict", "grid", "--json") == expected
    assert not trace.exists()

import json
import shutil
import subprocess
import sys

import click
import pandas as pd
import pytest

from cryptotune import cli as commands
from cryptotune import open_run
from cryptotune.proposers import propose
from cryptotune.trials import Failure
from tests.report.made_up import made_up

SMALL = {"models": ["gru"], "baselines": [], "seeds": 2, "epochs": 5, "space.batch_size": 16}


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    root = tmp_path_factory.mktemp("reported")
    made_up(root / "runs/z-old", stored=True, **SMALL)
    open_run("z-old", root).report()
    made_up(root / "runs/a-new", most=5, stored=True, **SMALL)
    return root


@pytest.fixture
def store(reported, tmp_path):
    return shutil.copytree(reported, tmp_path / "store")


@pytest.fixture
def call(store, capsys):
    """Run a command in this process, and return its stdout, or its stderr if it must fail."""

    def run(*arguments, code=0):
        with pytest.raises(SystemExit) as ended:
            commands.main([*arguments, "--store", str(store)])
        printed = capsys.readouterr()
        assert (ended.value.code or 0) == code, printed.err
        return printed.err if code else printed.out

    return run


def loaded_by(*arguments):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
        "from cryptotune.cli import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, check=True)
    return set(done.stderr.decode().split())


def every_command(command):
    yield command
    for child in getattr(command, "commands", {}).values():
        yield from every_command(child)


@pytest.mark.parametrize("command", [*every_command(commands.cryptotune)], ids=lambda c: c.name)
def test_every_commands_help_has_an_example(command):
    assert "cryptotune " in command.get_help(click.Context(command)).partition("Example")[2]


def test_help_and_the_list_of_runs_load_nothing_heavy(store):
    heavy = {"ray", "sklearn", "scipy", "tensorflow", "vl_convert", "optuna"}
    assert not loaded_by("predict", "--help") & {*heavy, "pandas", "numpy", "pydantic"}
    assert not loaded_by("runs", "--store", str(store)) & heavy


def test_runs_are_listed_oldest_first_with_their_state_and_verdict(call, store):
    old, new = json.loads(call("runs", "--json"))
    assert [old[key] for key in ("name", "state", "done", "to_do")] == ["z-old", "finished", 22, 0]
    assert [new[key] for key in ("name", "state", "done", "to_do")] == [
        "a-new",
        "unfinished",
        5,
        17,
    ]
    assert open_run("z-old", store).verdicts["coin"] in call("runs")
    assert call("runs", "latest").startswith("a-new  unfinished  5 of 22 trials")


def test_an_extended_run_is_no_longer_finished_and_loses_its_verdict(call, store):
    made_up(store / "runs/z-old", most=0, **SMALL | {"seeds": 3})
    old = json.loads(call("runs", "--json"))[0]
    assert (old["state"], old["to_do"], old["verdicts"]) == ("unfinished", 1, {})


def test_a_damaged_run_hides_no_other_and_no_older_one_passes_for_the_latest(call, store):
    (store / "runs/a-new/run.json").write_text("{")
    assert [run["state"] for run in json.loads(call("runs", "--json"))] == [
        "finished",
        "unreadable",
    ]
    assert "a-new/run.json is damaged" in call("predict", "latest", code=1)


def test_one_run_shows_its_best_so_far_and_why_trials_crashed(call, store):
    run = open_run("a-new", store)
    for trial in propose(run.plan, run.records)[:2]:
        run.folder.add_failure(Failure(trial=trial, cause="Out of memory\x1b[2J"))
    text = call("runs", "a-new")
    best = run.trials.nsmallest(1, "val_rmse").iloc[0]
    assert text.startswith("a-new  failed")
    assert f"({best['optimizer']}, {best['activation']}, batch_size 16" in text
    assert "2 crashed with: Out of memory [2J" in text


def test_report_rebuilds_every_derived_file(call, store):
    folder = store / "runs/z-old"
    call("report", "z-old")  # The page names the store, which has moved.
    derived = json.loads((folder / "outcome.json").read_text())["files"]
    before = {path: (folder / path).read_bytes() for path in derived}
    for path in derived:
        (folder / path).unlink()
    call("report", "z-old")
    assert {"summary.csv", "report.html", "charts/coin/grid.png"} <= before.keys()
    assert [path for path in derived if (folder / path).read_bytes() != before[path]] == []


def test_a_dry_run_prints_the_plan_and_the_cost_and_makes_no_run(call, store):
    text = call("search", "--study", "demo", "--dry-run", "--price-per-hour", "2")
    for fact in ("sim-walk (simulated)", "362 trials to do", "Estimated time", "Cost at 2 an hour"):
        assert fact in text
    assert sorted(path.name for path in (store / "runs").iterdir()) == ["a-new", "z-old"]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["report", "z-olf"], 2, "Did you mean 'z-old'?"),
        (["runs", "no/where"], 2, "holds no run.json"),
        (["predict", "a-new"], 1, "has no trained network for coin"),
        (["search", "--price-per-hour", "2"], 2, "needs --dry-run"),
    ],
)
def test_a_mistake_gets_its_cause(call, arguments, code, cause):
    assert cause in call(*arguments, code=code)


def test_the_stored_summary_reads_back_as_the_computed_one(store):
    run = open_run("z-old", store)
    assert run.outcome
    pd.testing.assert_frame_equal(run.summary, run.results.summary, check_dtype=False, rtol=1e-15)

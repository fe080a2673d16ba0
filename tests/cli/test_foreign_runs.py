"""Run folders that are damaged, unfinished, or made by someone else."""

import json

import pytest

import cryptotune
from cryptotune import CryptotuneError, InputError, open_run
from cryptotune.api import outputs, searching
from cryptotune.cli import main
from cryptotune.proposers import propose
from cryptotune.trials import Failure
from cryptotune.tuning.schedule import Schedule
from tests.builders import simulated
from tests.data.internet import Internet
from tests.report.made_up import made_up

SMALL = {"models": ["gru"], "baselines": [], "seeds": 2, "epochs": 5}
SMALL |= {"space.batch_size": 16, "space.activation": "tanh"}


@pytest.fixture(autouse=True)
def no_charts(monkeypatch):
    monkeypatch.setattr("cryptotune.report.report_files", lambda *_: {})


@pytest.fixture
def folder(tmp_path):
    made_up(tmp_path / "runs/sent", stored=True, **SMALL)
    open_run("sent", tmp_path).report()
    return tmp_path / "runs/sent"


@pytest.fixture
def printed(tmp_path, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit):
            main([*arguments, "--store", str(tmp_path)])
        return "".join(capsys.readouterr())

    return run


def change(file, edit):
    content = json.loads(file.read_text())
    edit(content)
    file.write_text(json.dumps(content))


@pytest.mark.parametrize("link", ["charts", "models/coin", "checkpoints"])
def test_a_link_in_a_run_costs_no_file_outside_it(folder, tmp_path, printed, link):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("kept")
    (folder / link).parent.mkdir(exist_ok=True)
    (folder / link).symlink_to(tmp_path / "mine")
    assert "is a link" in printed("report", "sent")
    with pytest.raises(InputError, match="is a link"):
        cryptotune.search(data=simulated(), coins="coin", store=tmp_path, name="sent", **SMALL)
    assert "is a link" in printed("runs")
    assert [file.name for file in (tmp_path / "mine").iterdir()] == ["notes.txt"]


def test_a_link_in_an_exports_target_costs_no_file_outside_it(folder, tmp_path, printed):
    printed("export", "sent", str(tmp_path / "copy"))
    (tmp_path / "mine").mkdir()
    (tmp_path / "copy/runs/sent/tables").rename(tmp_path / "aside")
    (tmp_path / "copy/runs/sent/tables").symlink_to(tmp_path / "mine")
    assert "is a link" in printed("export", "sent", str(tmp_path / "copy"))
    assert list((tmp_path / "mine").iterdir()) == []


def test_a_refits_verdict_is_listed_with_its_caveat(folder, printed):
    (folder / "refit.txt").write_text("first")
    open_run(folder).report()
    for arguments in (["runs"], ["runs", "sent"]):
        assert printed(*arguments).count("refits the winners of 'first'") == 1


@pytest.mark.parametrize(
    "edit",
    [
        lambda plan: plan["data"].clear(),
        lambda plan: plan["study"].update(coins=None),
        lambda plan: plan["data"]["coin"].update(datasets=[]),
        lambda plan: plan["data"]["coin"]["datasets"][0].update(coin="../other"),
    ],
)
def test_a_plan_whose_coins_and_data_disagree_is_unreadable(folder, tmp_path, edit):
    change(folder / "run.json", edit)
    assert cryptotune.list_runs(tmp_path)[0].state == "unreadable"


@pytest.mark.parametrize("path", ["tables", "a\0", "../sent/run.json"])
def test_an_outcome_that_lists_odd_files_is_not_believed(folder, path):
    hashed = outputs.file_hash((folder / "run.json").read_bytes())
    change(folder / "outcome.json", lambda outcome: outcome["files"].update({path: hashed}))
    assert open_run(folder).outcome is None


def test_a_runs_words_cannot_steer_the_terminal(folder, printed):
    change(folder / "outcome.json", lambda outcome: outcome.update(verdicts={"coin": "a\x1b]0;b"}))
    assert "a ]0;b" in printed("runs")
    for record in open_run(folder).records.values():
        change(folder / f"trials/{record.trial.key}.json", lambda r: r.update(note="c\x1b]0;d"))
    assert "c ]0;d" in printed("report", "sent")


def test_a_record_with_too_few_forecasts_is_named(folder):
    key = next(key for key, record in open_run(folder).records.items() if record.predicted)
    change(folder / f"trials/{key}.json", lambda record: record["predicted"].pop())
    with pytest.raises(CryptotuneError, match=f"{key}.json is damaged"):
        open_run(folder).report()


def test_a_run_with_no_scores_says_so(tmp_path, printed):
    made_up(tmp_path / "runs/begun", most=1, **SMALL)
    assert printed("report", "begun").startswith("Nothing has been scored yet.")


def test_the_plan_and_the_progress_count_the_same_trials(tmp_path):
    made_up(tmp_path / "runs/begun", most=5, stored=True, **SMALL)  # four cells and no change
    plan = cryptotune.dry_run(data=simulated(), coins="coin", store=tmp_path, name="begun", **SMALL)
    run = open_run("begun", tmp_path)
    progress = Schedule(run.folder, run.plan, run.records, workers=1).progress()
    assert (progress.done, progress.total) == (plan.done, plan.done + plan.to_do) == (4, 6)


def test_a_search_names_the_first_trial_that_crashed(tmp_path):
    results = made_up(tmp_path / "runs/begun", most=1, **SMALL)
    results.folder.add_failure(Failure(trial=propose(results.plan, {})[0], cause="Out of memory"))
    with pytest.raises(CryptotuneError, match=r"coin, gru \(adam, tanh, batch_size 16.*of memory"):
        searching.concluded(open_run("begun", tmp_path))


def test_a_search_shows_its_download(monkeypatch, printed):
    Internet(monkeypatch)
    assert "100%" in printed("search", "--coin", "xrp", "--set", "last=1500", "--dry-run")

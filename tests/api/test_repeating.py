"""Searches that are interrupted, repeated, narrowed or reported while they run."""

import html
import json
import re
import shlex
import shutil
import threading
import warnings

import pandas as pd
import pytest

import cryptotune
from cryptotune import DataWarning, InputError
from cryptotune.api import outputs, searching
from cryptotune.cli import main
from cryptotune.data.reading import ReadOptions
from tests.api.conftest import CELL
from tests.builders import TINY, simulated

STUDY = {"models": [{"tiny": TINY}], "baselines": [], "space": CELL, "epochs": 3, "seeds": 2}
pytestmark = pytest.mark.usefixtures("without_ray")


@pytest.fixture(autouse=True)
def no_chart_files(monkeypatch):
    monkeypatch.setattr("cryptotune.report.page.chart_files", lambda *_: {})


@pytest.fixture
def search(tmp_path, bars):
    cryptotune.import_bars(bars[:900], "coin", store=tmp_path)
    return lambda **options: cryptotune.search(STUDY, store=tmp_path, **options)


@pytest.fixture
def interrupted(search, monkeypatch, tmp_path):
    def ctrl_c(*_):
        raise KeyboardInterrupt

    def begin(**options):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(searching, "train_missing", ctrl_c)
            search(**options)
        return cryptotune.open_run("latest", tmp_path)

    return begin


@pytest.mark.parametrize("options", [{}, {"name": "mine"}, {"last": 700}])
def test_newer_bars_do_not_restart_an_interrupted_search(
    search, interrupted, tmp_path, bars, options
):
    begun = interrupted(**options)
    cryptotune.import_bars(bars, "coin", store=tmp_path)
    left_out = "newer ones after 2000-01-01T14:59:00Z, up to 2000-01-01T21:39:00Z"
    with pytest.warns(DataWarning, match=left_out):
        run = search(**options)
    assert [(one.name, one.state) for one in cryptotune.list_runs(tmp_path)] == [
        (begun.name, "finished")
    ]
    assert run.predictions["timestamp"].max() == bars["timestamp"][899]
    assert any(left_out in note for note in run.notes)


def test_a_file_that_has_grown_does_not_restart_it_either(search, interrupted, bars):
    begun = interrupted(data=bars[:900])
    with pytest.warns(DataWarning, match="newer ones"):
        assert search(data=bars).name == begun.name


def test_a_finished_run_a_new_name_a_refresh_and_corrected_prices_start_afresh(
    search, interrupted, tmp_path, bars, other_bars
):
    begun = interrupted(data=bars[:900])

    def planned(**options):
        return cryptotune.dry_run(STUDY, store=tmp_path, notify=print, **options).name

    assert planned(data=bars) == begun.name
    assert planned(data=bars, name="other") == "other"
    assert planned(data=bars, refresh=True) != begun.name
    assert planned(data=other_bars) != begun.name
    assert planned(data=bars.drop(index=range(300, 320))) != begun.name
    assert planned(data=bars.assign(volume=other_bars["volume"])) != begun.name
    search(data=bars[:900])
    assert planned(data=bars) != begun.name
    with pytest.raises(InputError, match="cannot be extended"):
        planned(data=bars, name=begun.name)


def test_a_search_at_another_interval_or_an_upgrade_does_not_confuse_the_two(
    search, interrupted, tmp_path, bars, monkeypatch
):
    begun, finished = interrupted(), search(interval="2m")
    cryptotune.import_bars(bars, "coin", store=tmp_path)
    monkeypatch.setattr(outputs.metadata, "version", lambda name: "99")
    assert cryptotune.dry_run(STUDY, store=tmp_path).name == begun.name
    assert cryptotune.dry_run(STUDY, store=tmp_path, interval="2m").name != finished.name


def test_resume_needs_only_the_runs_folder(search, interrupted, tmp_path, bars):
    whole = search(name="whole").summary.drop(columns="seconds")
    moved = shutil.move(interrupted().url, tmp_path / "elsewhere")
    run = cryptotune.resume(moved, store=tmp_path / "empty")
    pd.testing.assert_frame_equal(run.summary.drop(columns="seconds"), whole)
    assert not (tmp_path / "empty").exists()


def test_the_reports_command_repeats_the_run_from_anywhere(tmp_path, bars, monkeypatch, capsys):
    store, file = tmp_path / "my store's", tmp_path / "berlin.csv"
    bars[:900].assign(timestamp=bars["timestamp"].dt.tz_localize(None)).to_csv(file, index=False)
    read = ReadOptions(timezone="Europe/Berlin")
    run = cryptotune.search(STUDY, data=file, read=read, store=store)
    page = run.folder.store.read("report.html").decode()
    words = shlex.split(html.unescape(re.search("<pre><code>(.*?)</code>", page)[1]))
    file.unlink()
    run.folder.clear("trials")
    monkeypatch.chdir("/")
    with pytest.raises(SystemExit) as ended:
        main(words[1:])
    assert not ended.value.code
    assert [one.name for one in cryptotune.list_runs(store)] == [run.name]
    pd.testing.assert_frame_equal(cryptotune.open_run(run.name, store).predictions, run.predictions)


def test_a_report_from_a_run_opened_during_its_search_keeps_the_final_results(search, interrupted):
    early = interrupted()
    assert early.summary["model"].tolist() == ["naive"]
    store = search().folder.store
    final = {path: store.read(path) for path in store.files()}
    early.report()
    assert "models/coin/tiny.keras" in final
    assert {path: store.read(path) for path in store.files()} == final
    assert early.summary["model"].tolist() == ["tiny", "naive"]


def test_a_slow_report_does_not_overwrite_a_search_that_ends_meanwhile(
    search, interrupted, monkeypatch
):
    early, models, read = interrupted(), outputs._models, threading.Event()
    written = threading.Event()

    def slow(results):
        if not read.is_set():
            read.set()
            written.wait(20)
        return models(results)

    def conclude(run, concluded=searching.concluded):
        threading.Timer(3, written.set).start()
        return concluded(run)

    monkeypatch.setattr(outputs, "_models", slow)
    monkeypatch.setattr(searching.RunFolder, "begin", lambda self, plan, bars: plan)
    monkeypatch.setattr(searching, "concluded", conclude)
    reporter = threading.Thread(target=early.report)
    reporter.start()
    read.wait()
    run = search()
    reporter.join()
    assert json.loads(run.folder.store.read("outcome.json"))["finished"]
    assert run.folder.store.exists("models/coin/tiny.keras")


def test_an_export_keeps_the_copys_newer_results(search, interrupted, tmp_path):
    early = interrupted()
    early.report()
    stale = {path: early.folder.store.read(path) for path in ("summary.csv", outputs.OUTCOME_FILE)}
    copy = search().export(tmp_path / "copy")
    for path, data in stale.items():
        early.folder.store.write(path, data)
    early.export(tmp_path / "copy")
    assert cryptotune.open_run(copy).outcome.finished


@pytest.mark.parametrize(
    "narrower", [{"coins": ["b"]}, {"models": [{"tiny": TINY}], "coins": ["b", "c"]}]
)
def test_dropping_coins_or_models_changes_no_p_value(tmp_path, narrower):
    for seed, coin in enumerate("abc"):
        cryptotune.import_bars(simulated(900, seed=seed), coin, store=tmp_path)
    study = STUDY | {"models": [{"tiny": TINY}, {"other": TINY[:1] + TINY[2:]}]}
    whole = cryptotune.search(study, store=tmp_path, name="run").summary
    run = cryptotune.search(study | narrower, store=tmp_path, name="run")
    tested = ["coin", "model", "p_value", "p_detrended", "beats_naive"]
    expected = run.summary[["coin", "model"]].merge(whole[tested])
    pd.testing.assert_frame_equal(run.summary[tested], expected)
    assert any("also corrected for 4 rows" in note for note in run.notes)
    later = run.evaluate(simulated(1300, seed=1), coin="b", model="tiny").summary.iloc[0]
    assert later["p_value"] / later["p_unadjusted"] == pytest.approx(6)


def test_a_dropped_baseline_is_still_one_to_beat(search, bars):
    options = {"name": "run", "data": simulated(4000), "epochs": 8}
    rows = [search(baselines=names, **options).summary.iloc[0] for names in (["arima"], [])]
    assert [(row["beats_naive"], row["beats_baselines"]) for row in rows] == [(True, False)] * 2


def test_trying_cells_one_by_one_counts_each_and_searching_them_together_does_not(search):
    def factor(sizes):
        row = search(name="run", **{"space.batch_size": sizes}).summary.iloc[0]
        return row["p_value"] / row["p_unadjusted"]

    assert factor([64]) == 1
    search(name="run", **{"space.batch_size": [32]})
    assert any("corrected for 1 row" in note for note in search(name="run").notes)
    assert factor([32, 64]) == 1


def test_python_callers_are_warned_at_their_own_line_and_the_run_keeps_the_note(search, bars):
    holed = bars[:900].copy()
    holed.loc[[10, 20], "close"] = None
    with pytest.warns(DataWarning, match="Dropped 2 rows") as heard:
        run = search(data=holed, coins="coin")
    assert heard[0].filename == __file__
    assert "coin: Dropped 2 rows: 2 without a positive close." in cryptotune.open_run(run.url).notes
    with warnings.catch_warnings(action="error", category=DataWarning):
        search()


def test_bars_that_the_default_leaves_out_are_warned_of(search):
    with pytest.warns(DataWarning, match="last 10,080 bars, and leaves out 20 others"):
        run = search(data=simulated(10_100), epochs=1)
    assert any("leaves out 20 others" in note for note in run.notes)

"""Exporting a run between disks and S3. Its records are made up: only their bytes matter."""

import pytest

from cryptotune.api.export import export_run
from cryptotune.api.run import open_run
from cryptotune.api.searching import search
from cryptotune.errors import CryptotuneError, InputError
from cryptotune.proposers import propose
from cryptotune.store import DiskStore, open_store
from cryptotune.trials import Record, RunFolder
from cryptotune.trials.plan import CoinBars
from tests.builders import plan_of, simulated
from tests.servers import moto_endpoint, s3_url  # noqa: F401


def made_up(store, records=3):
    folder = RunFolder(open_store(store).under("runs/a"))
    plan = folder.begin(plan_of(), {"coin": CoinBars(simulated(), "1m")})
    for trial in propose(plan, {})[:records]:
        folder.add(Record(trial=trial, status="ok", seconds=1, val_rmse=1, epochs=1))
    return folder


def contents(store):
    return {path: store.read(path) for path in store.files()}


@pytest.mark.parametrize("source", ["disk", "s3"])
@pytest.mark.parametrize("target", ["disk", "s3"])
def test_an_export_opens_as_the_run_and_repeats_only_what_is_missing(
    source, target, tmp_path, request
):
    roots = {"disk": tmp_path, "s3": request.getfixturevalue("s3_url")}
    here, there = f"{roots[source]}/here", f"{roots[target]}/there"
    folder = made_up(here)
    first = export_run("a", there, here)
    copy = open_store(first.url)
    assert (first.copied, first.skipped) == (6, 0)
    assert contents(copy) == contents(folder.store)
    assert open_run("a", there).records == open_run(first.url).records == folder.records()

    copy.write("data/coin.parquet", b"cut short")
    made_up(here, records=4)
    again = export_run("latest", there, here)
    assert (again.copied, again.skipped) == (2, 5)
    assert contents(copy) == contents(folder.store)


def another_run(here, there):
    made_up(there)


def an_extended_copy(here, there):
    export_run("a", there, here)
    made_up(there, records=5)


def foreign_files(here, there):
    DiskStore(there).write("runs/a/summary.csv", b"mine")


@pytest.mark.parametrize("occupy", [another_run, an_extended_copy, foreign_files])
def test_an_export_overwrites_nothing_that_is_not_its_own(occupy, tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    made_up(here)
    occupy(here, there)
    before = contents(DiskStore(there))
    with pytest.raises(InputError, match=r"(?i)export elsewhere"):
        export_run("a", there, here)
    assert contents(DiskStore(there)) == before


def test_damaged_records_models_and_bars_never_replace_their_copies(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    folder = made_up(here, records=0)
    trial = propose(folder.plan(), {})[0]
    folder.add(Record(trial=trial, status="ok", seconds=1, val_rmse=1, epochs=1), b"weights")
    copy = open_store(export_run("a", there, here).url)
    before = contents(copy)
    for name in folder.store.files("trials"):
        folder.store.write(f"trials/{name}", b"{")
    folder.store.write("data/coin.parquet", b"PAR1")
    assert export_run("a", there, here).copied == 0
    assert contents(copy) == before


def test_a_run_is_not_exported_into_itself(tmp_path):
    made_up(tmp_path)
    for destination in (tmp_path, tmp_path / "runs/a/inside"):
        with pytest.raises(InputError, match="where this run is kept"):
            export_run("a", destination, tmp_path)


def test_a_write_that_goes_wrong_is_noticed(tmp_path, monkeypatch):
    made_up(tmp_path / "here")
    write = DiskStore.write
    monkeypatch.setattr(DiskStore, "write", lambda self, path, data: write(self, path, data[:-1]))
    with pytest.raises(CryptotuneError, match="reads back otherwise"):
        export_run("a", tmp_path / "there", tmp_path / "here")


def test_a_search_checks_its_export_before_it_begins(tmp_path):
    made_up(tmp_path / "there")
    with pytest.raises(InputError, match="different run"):
        search(coins=["sim-walk"], name="a", store=tmp_path / "here", export=tmp_path / "there")
    assert not DiskStore(tmp_path / "here").files()


def test_the_command_prints_where_the_copy_is(cli, tmp_path):
    made_up(tmp_path / "cryptotune-store")
    done = cli("export", "a", "out")
    assert done.stdout.strip() == str(tmp_path / "out/runs/a")
    assert "6 files copied and verified" in done.stderr

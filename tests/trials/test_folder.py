import json

import pytest

from cryptotune import CryptotuneError, InputError
from cryptotune.proposers import propose
from cryptotune.trials import Record, RunFolder
from cryptotune.trials.plan import CoinBars
from tests.builders import begun_run, simulated


@pytest.fixture
def run(tmp_path):
    folder, plan = begun_run(tmp_path)
    return folder, plan, propose(plan, {})[0]


def scored(trial, val_rmse):
    return Record(trial=trial, status="ok", seconds=1, val_rmse=val_rmse)


def truncate(path):
    path.write_bytes(path.read_bytes()[:-7])


def test_the_first_record_of_a_trial_stays_with_its_model(run, tmp_path):
    folder, _, trial = run
    folder.add(scored(trial, 1.0), b"first")
    folder.add(scored(trial, 2.0), b"second")
    (record,) = folder.records().values()
    assert (record.val_rmse, folder.model(record)) == (1.0, b"first")
    assert len(list(tmp_path.glob("trials/*.keras"))) == 1


def test_a_truncated_record_counts_as_missing_and_is_replaced(run, tmp_path):
    folder, _, trial = run
    folder.add(scored(trial, 1.0))
    truncate(tmp_path / f"trials/{trial.key}.json")
    assert folder.records() == {}
    folder.add(scored(trial, 2.0))
    assert folder.record(trial.key).val_rmse == 2.0


def test_a_truncated_model_counts_as_missing(run, tmp_path):
    folder, _, trial = run
    folder.add(scored(trial, 1.0), b"a whole model")
    truncate(next(tmp_path.glob("trials/*.keras")))
    assert folder.model(folder.record(trial.key)) is None


def test_truncated_bars_are_refused_until_the_search_restores_them(run, tmp_path):
    folder, plan, trial = run
    truncate(tmp_path / "data/coin.parquet")
    with pytest.raises(CryptotuneError, match="missing or damaged"):
        RunFolder(folder.store).frame(trial.dataset)
    folder.begin(plan, {"coin": CoinBars(simulated(), "1m")})
    assert RunFolder(folder.store).frame(trial.dataset).equals(simulated())


def test_a_newer_format_is_refused_by_name(run, tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="format version 2, and this cryptotune reads up to"):
        run[0].plan()

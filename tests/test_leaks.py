"""Changing later bars never changes an earlier choice or forecast."""

import numpy as np
import pytest

from cryptotune.data.bars import COLUMNS, Bars
from cryptotune.data.features import joined
from cryptotune.proposers import standings
from tests.builders import finished_run, simulated

SMALL = {
    "optimizer": ["adam", "sgd"],
    "activation": ["tanh", "relu"],
    "batch_size": 32,
    "lookback": 1,
}
STUDIES = {
    "the default protocol": {},
    "the price target": {"target": "price"},
    "all five features": {"features": list(COLUMNS)},
    "another coin": {"features": ["close", "btc.close", "btc.volume"]},
    "filled gaps": {"gaps": "fill"},
    "a longer horizon": {"horizon": 5},
    "folds": {"folds": 3},
    "pruning": {"prune": True},
    "optuna": {"mode": "optuna", "trials": 12, "space.learning_rate": {"low": 1e-4, "high": 0.1}},
}


def outcome(path, frame, settings):
    folder = finished_run(path, frame, **{"space": SMALL, "seeds": 2, "epochs": 8} | settings)
    found = [s for s in standings(folder.plan(), folder.records()) if not s.contest.is_baseline]
    return [(standing, folder.samples(standing.contest.dataset)) for standing in found]


@pytest.mark.parametrize("name", STUDIES)
def test_later_bars_change_no_scaler_score_winner_or_earlier_forecast(name, tmp_path):
    own, btc = (Bars(simulated(900, seed=seed).drop([200, 201]), "1m") for seed in (0, 1))
    frame = joined("coin", own, {"btc": btc})
    before = outcome(tmp_path / "before", frame, STUDIES[name])

    for fold in range(len(before)):
        for offset in (0, 40):  # from the first test bar, and from one inside the test part
            cut = before[fold][0].contest.dataset.test_start + np.timedelta64(offset, "m")
            changed = frame.copy()
            later = changed["timestamp"] >= cut
            factors = np.random.default_rng(0).uniform(0.5, 2, (later.sum(), frame.shape[1] - 1))
            changed.loc[later, frame.columns.drop("timestamp")] *= factors
            after = outcome(tmp_path / f"after-{fold}-{offset}", changed, STUDIES[name])

            for (old, samples), (new, _) in zip(before[: fold + 1], after, strict=False):
                assert [(c.trial.cell, c.status, c.records[-1].val_curve) for c in old.cells] == [
                    (c.trial.cell, c.status, c.records[-1].val_curve) for c in new.cells
                ]
                assert old.winner.trial.cell == new.winner.trial.cell
                assert old.best_rerun.trial.seed == new.best_rerun.trial.seed
                known = int((samples.timestamps.iloc[samples.test] < cut).sum())
                assert known > offset
                for a, b in zip(old.reruns, new.reruns, strict=True):
                    assert a.scaling == b.scaling
                    assert a.predicted[:known] == b.predicted[:known]
            assert before[fold][0].reruns[0].predicted != after[fold][0].reruns[0].predicted


def test_scaling_a_series_changes_no_ranking_and_no_relative_error(tmp_path):
    frame = simulated()
    ((plain, _),) = outcome(tmp_path / "plain", frame, {})
    ((tiny, _),) = outcome(tmp_path / "tiny", frame.assign(close=frame["close"] * 1e-10), {})
    scores = [[cell.records[-1].val_rmse for cell in standing.cells] for standing in (plain, tiny)]
    np.testing.assert_allclose(np.array(scores[0]) * 1e-10, scores[1], rtol=1e-7)
    assert plain.winner.trial.cell == tiny.winner.trial.cell

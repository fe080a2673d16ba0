"""The proposers, with made-up scores in the place of training."""

import math
import random
from collections import Counter

import pytest

from cryptotune.proposers import generations, propose, standings
from cryptotune.trials import Record
from tests.builders import plan_of

RATES = {"space.learning_rate": {"low": 1e-5, "high": 1e-1, "log": True}}


def score(trial):
    """Best for adamax, tanh and batch 32, at a learning rate of 1e-3. SGD with relu diverges."""
    cell = trial.cell
    if (cell.optimizer, cell.activation) == ("sgd", "relu"):
        return None
    misses = (cell.optimizer != "adamax") + (cell.activation != "tanh") + (cell.batch_size != 32)
    return 1 + misses + abs(math.log10(cell.learning_rate) + 3) + 1 / trial.epochs


def record_of(trial, scorer=score, epochs=None):
    value = scorer(trial) if trial.settings else 1.0
    status = "ok" if value else "diverged"
    return Record(
        trial=trial, status=status, seconds=1, val_rmse=value, epochs=epochs or trial.epochs
    )


def finish(plan, records=None, batch=lambda trials: trials, **how):
    records = dict(records or {})
    while missing := propose(plan, records):
        records |= {trial.key: record_of(trial, **how) for trial in batch(missing)}
    return records


def searched(records):
    return [record.trial for record in records.values() if record.trial.stage == "search"]


def test_the_grid_runs_every_cell_then_reruns_the_best_with_ten_new_seeds():
    plan = plan_of()
    records = finish(plan)
    assert len({trial.cell for trial in searched(records)}) == len(searched(records)) == 80
    standing = standings(plan, records)[0]
    assert {str(record.trial.cell) for record in standing.reruns} == {
        "adamax, tanh, batch_size 32, learning_rate 0.001, lookback 4"
    }
    seeds = {record.trial.seed for record in standing.reruns}
    assert len(seeds) == 10
    assert seeds.isdisjoint(trial.seed for trial in searched(records))
    assert Counter(cell.status for cell in standing.cells) == {"ok": 76, "diverged": 4}


def test_no_rerun_is_proposed_while_a_cell_is_missing():
    plan = plan_of()
    *others, naive = propose(plan, {})
    records = {trial.key: record_of(trial) for trial in [*others[1:], naive]}
    assert propose(plan, records) == others[:1]


def test_when_every_cell_diverges_nothing_is_retried_or_rerun():
    plan = plan_of()
    standing = standings(plan, finish(plan, scorer=lambda trial: None))[0]
    assert (standing.all_diverged, standing.winner, standing.reruns) == (True, None, ())


def test_more_seeds_add_only_the_new_reruns():
    assert [t.seed for t in propose(plan_of(seeds=12), finish(plan_of()))] == [11, 12]


def test_halving_keeps_the_best_eighth_of_each_rung():
    plan = plan_of(prune=True)
    records = finish(plan)
    assert Counter(trial.epochs for trial in searched(records)) == {3: 80, 24: 10, 150: 2}
    standing = standings(plan, records)[0]
    assert Counter(c.status for c in standing.cells) == {"ok": 2, "pruned": 74, "diverged": 4}
    assert standing.winner.val_rmse == 1 + 1 / 150


def test_a_cell_that_stopped_early_is_not_trained_again_on_the_next_rung():
    plan = plan_of(prune=True)
    records = {t.key: record_of(t) for t in propose(plan, {})}
    records = finish(plan, records, epochs=9)
    assert Counter(trial.epochs for trial in searched(records)) == {3: 80, 24: 10}


def test_a_cell_that_diverges_after_promotion_gives_its_place_to_the_next():
    def late(trial):
        return None if trial.epochs > 3 and trial.cell.activation == "tanh" else score(trial)

    plan = plan_of(prune=True)
    standing = standings(plan, finish(plan, scorer=late))[0]
    assert standing.winner.val_rmse == 2 + 1 / 150


@pytest.mark.parametrize(("trials", "cells"), [(40, 40), (75, 75), (500, 80)])
def test_optuna_trains_distinct_cells_or_the_whole_space(trials, cells):
    found = searched(finish(plan_of(mode="optuna", prune=False, trials=trials)))
    assert len({trial.cell for trial in found}) == len(found) == cells


def test_optuna_learns_from_earlier_generations():
    found = searched(finish(plan_of(mode="optuna", prune=False, trials=64, **RATES)))
    distance = [abs(math.log10(trial.cell.learning_rate) + 3) for trial in found]
    # Random rates lie 1 decade from the best on average.
    assert sum(distance[32:]) / 32 < 0.7


@pytest.mark.parametrize("settings", [{"prune": True}, {"mode": "optuna", "trials": 20, **RATES}])
def test_the_order_in_which_trials_finish_changes_nothing(settings):
    plan, rng = plan_of(**settings), random.Random(0)
    piecemeal = finish(plan, batch=lambda trials: rng.sample(trials, min(3, len(trials))))
    assert piecemeal.keys() == finish(plan).keys()


def test_more_optuna_trials_keep_the_earlier_ones():
    settings = {"mode": "optuna", "prune": False, **RATES}
    earlier = finish(plan_of(trials=12, **settings))
    later = finish(plan_of(trials=20, **settings), earlier)
    assert searched(later)[:12] == searched(earlier)
    assert len(searched(later)) == 20


def test_a_finished_optuna_run_opens_without_asking_optuna(monkeypatch):
    plan = plan_of(mode="optuna", **RATES)
    records = finish(plan)
    monkeypatch.delattr(generations, "_proposals")
    assert propose(plan, records) == []


def test_a_space_searched_whole_becomes_optunas_history_when_it_is_widened():
    settings = {"mode": "optuna", "prune": False}
    earlier = finish(plan_of(**settings, **{"space.batch_size": [16, 32]}))
    plan = plan_of(trials=48, **settings)
    cells = standings(plan, finish(plan, earlier))[0].cells
    assert [cell.trial for cell in cells[:40]] == searched(earlier)


@pytest.mark.parametrize("seed", range(4))
def test_widening_a_space_keeps_the_records_of_a_generation_that_it_had_cut_short(seed):
    settings = {"mode": "optuna", "prune": False, "trials": 16, "seed": seed}
    settings["space.activation"] = ["sigmoid", "tanh", "linear"]
    earlier = finish(plan_of(**settings, **{"space.batch_size": [32]}))
    plan = plan_of(**settings)
    cells = standings(plan, finish(plan, earlier))[0].cells
    assert [cell.trial for cell in cells[:12]] == searched(earlier)
    assert len({cell.trial.cell for cell in cells}) == 16

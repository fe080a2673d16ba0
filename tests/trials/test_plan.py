import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cryptotune import InputError
from cryptotune.data.samples import Samples
from cryptotune.proposers import propose
from cryptotune.trials import Trial
from tests.builders import contest_of, frame_of, plan_of, simulated


def part_starts(frame, **settings):
    """Each fold's (first validation row, first test row, rows in all)."""
    times = frame["timestamp"]
    return [
        (*times.searchsorted([d.validation_start, d.test_start]), times.searchsorted(d.end) + 1)
        for d in plan_of(frame, **settings).coins["coin"].datasets
    ]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [(500, 600, 700)]),
        ({"protocol": "paper"}, [(600, 600, 700)]),
        (
            {"validation_start": "2000-01-01T05:00", "test_start": "2000-01-01T08:00"},
            [(300, 480, 700)],
        ),
        ({"test_start": "2000-01-01T08:00"}, [(400, 480, 700)]),
        ({"validation_start": "2000-01-01T05:00"}, [(300, 500, 700)]),
        ({"split": [3, 1, 1], "folds": 3}, [(300, 400, 500), (400, 500, 600), (500, 600, 700)]),
    ],
)
def test_shares_and_dates_split_the_bars_in_time_order(settings, expected):
    assert part_starts(simulated(700), **settings) == expected


@given(bars=st.integers(900, 1500), folds=st.integers(1, 4), horizon=st.integers(1, 9))
def test_each_fold_learns_from_its_past_and_no_bar_is_tested_twice(bars, folds, horizon):
    frame = simulated(bars)
    datasets = plan_of(frame, folds=folds, horizon=horizon).coins["coin"].datasets
    parts = [Samples(frame, dataset) for dataset in datasets]
    for fold in parts:
        assert fold.train.max() + horizon <= fold.validation.min()
        assert fold.validation.max() + horizon <= fold.test.min()
    for earlier, later in itertools.pairwise(parts):
        assert earlier.test.max() + horizon == later.test.min()
    assert parts[-1].test.max() + horizon == bars - 1


def test_automatic_gaps_join_only_when_skipping_loses_a_fifth_before_the_test_part():
    def rule(missing):
        frame = simulated(1400).drop(missing).reset_index(drop=True)
        plan = plan_of(frame, test_start="2000-01-01T16:40")  # row 1000
        return plan.coins["coin"].datasets[0].gaps

    assert rule(range(50, 1000, 50)) == "skip"
    assert rule(range(10, 1000, 10)) == "join"
    assert rule(range(1010, 1390, 10)) == "skip"


@pytest.mark.parametrize(
    ("frame", "settings", "message"),
    [
        (simulated(40), {}, "40 bars in the chosen span, too few"),
        (simulated(150), {}, "The test part of coin has 21 price changes"),
        (frame_of([*np.arange(1, 601), *[600] * 100]), {}, "test part of coin has 0 price changes"),
        (frame_of(range(1, 701)), {"features": ["volume"]}, "have no volume"),
        (simulated(700), {"test_start": "2030-01-01"}, "test_start is 2030-01-01, but"),
    ],
)
def test_bars_that_cannot_be_judged_are_refused(frame, settings, message):
    with pytest.raises(InputError, match=message):
        plan_of(frame, **settings)


def test_the_default_name_follows_the_study_and_the_bars_but_not_the_time_limit():
    name = plan_of().default_name
    assert plan_of(max_minutes=3).default_name == name
    assert plan_of(seed=1).default_name != name
    assert plan_of(simulated(seed=1)).default_name != name


def test_a_wider_study_keeps_the_keys_of_the_narrower():
    narrow = plan_of(**{"space.batch_size": [16]})
    wide = plan_of(seeds=20, **{"space.lookback": [2, 4]}).extending(narrow, "run")
    assert {t.key for t in propose(narrow, {})} < {t.key for t in propose(wide, {})}


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (lambda: plan_of(protocol="paper"), "protocol was holdout and is now paper"),
        (lambda: plan_of(**{"space.lookback": [8]}), "look-back is fixed at 4, not 8"),
        (lambda: plan_of(simulated(800)), "700 1m bars .* not 800 1m bars"),
        (lambda: plan_of(simulated(seed=1)), "the prices in them differ"),
    ],
)
def test_a_run_is_not_extended_by_what_changes_its_meaning(changed, message):
    with pytest.raises(InputError, match=message):
        changed().extending(plan_of(), "run")


CHANGES = {
    "seed": 5,
    "patience": None,
    "min_delta": 0.01,
    "shuffle": False,
    "target": "price",
    "horizon": 2,
    "split": [4, 1, 1],
    "space.learning_rate": [0.01],
    "space.units": [9],
}


@given(st.sets(st.sampled_from(sorted(CHANGES))), st.sets(st.sampled_from(sorted(CHANGES))))
def test_keys_are_equal_exactly_when_the_settings_are(first, second):
    def key(names):
        contest, _ = contest_of(**{name: CHANGES[name] for name in names})
        trial = contest.search_trial(next(contest.space.cells()), 3, number=len(names))
        assert Trial.model_validate_json(trial.model_dump_json()).key == trial.key
        return trial.key

    assert (key(first) == key(second)) == (first == second)

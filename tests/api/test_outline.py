import pytest

import cryptotune
from cryptotune.api.durations import spoken
from tests.builders import simulated
from tests.report.made_up import made_up

GRID = {"models": ["gru"], "baselines": [], "coins": ["coin"], "workers": 1}


def test_the_plan_counts_the_trials_and_says_what_is_left_out(tmp_path):
    frame = simulated(1000).drop(index=range(400, 1000, 7))
    plan = cryptotune.dry_run(data=frame, store=tmp_path, last=700, protocol="paper", **GRID)
    assert (plan.done, plan.to_do) == (0, 4 * 5 * 4 + 10)
    left_out = f"{len(frame) - 700} bars before the last 700"
    for fact in (left_out, "count as adjacent", "optimistic", "ago"):
        assert fact in "\n".join(plan.brief_lines)
    assert "test on 100 from" in str(plan)
    assert list(tmp_path.iterdir()) == []


def test_the_estimate_follows_the_work_the_workers_and_the_limit(tmp_path):
    def seconds(**changes):
        settings = GRID | {"patience": None} | changes
        return cryptotune.dry_run(data=simulated(7000), store=tmp_path, **settings).seconds

    low, high = seconds()
    assert 0 < low < high < 3 * low
    assert seconds(epochs=300)[0] == pytest.approx(2 * low, rel=0.1)
    assert seconds(workers=2)[0] == pytest.approx(low / 2, rel=0.1)
    assert seconds(prune=True)[1] < high / 2
    low, high = seconds(max_minutes=1)
    assert 30 < low < 60 < high < 90


def test_a_runs_records_set_the_pace(tmp_path):
    settings = {"models": ["gru"], "baselines": [], "patience": None, "space.optimizer": "adam"}
    settings |= {"space.batch_size": 32, "seeds": 1000}
    made_up(tmp_path / "runs/begun", most=6, stored=True, **settings)  # 1 to 2 s a trial
    plan = cryptotune.dry_run(data=simulated(), store=tmp_path, name="begun", **GRID | settings)
    assert (plan.done, plan.to_do) == (5, 1000)
    assert 750 < plan.seconds[0] < 1500 < plan.seconds[1] < 3000
    assert plan.cost(3600) == pytest.approx(plan.seconds)


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0, "1 s"), (600, "10 min"), (9000, "2.5 h"), (864_000, "10 days"), (1e8, "3.2 years")],
)
def test_a_length_of_time_is_given_in_a_fitting_unit(seconds, words):
    assert spoken(seconds) == words

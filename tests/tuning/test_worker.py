"""A worker whose device has too little memory."""

import pytest

from cryptotune.engine.lanes import Lanes
from cryptotune.proposers import propose
from cryptotune.tuning.packs import Pack
from cryptotune.tuning.worker import Worker
from tests.builders import begun_run

import tensorflow as tf  # isort: skip


@pytest.fixture
def run(tmp_path):
    space = {"activation": ["tanh", "relu", "linear"], "batch_size": 32, "lookback": 1}
    folder, plan = begun_run(tmp_path, epochs=2, space=space)
    return folder, tuple(trial for trial in propose(plan, {}) if trial.settings)


def limit_device(monkeypatch, most):
    """Training over `most` lanes now runs out of memory. Returns the widths that are refused."""
    refused, train = [], Lanes.train

    def limited(self, slots, learners, epochs):
        if epochs and (lanes := slots[0].shape[0]) > most:
            refused.append(lanes)
            raise tf.errors.ResourceExhaustedError(None, None, "Out of memory while allocating")
        return train(self, slots, learners, epochs)

    monkeypatch.setattr(Lanes, "train", limited)
    return refused


def test_a_pack_that_runs_out_of_memory_goes_on_narrower_and_so_do_later_ones(run, monkeypatch):
    (folder, trials), refused = run, limit_device(monkeypatch, 2)
    worker = Worker(folder.store.url)
    keys = [key for part in (trials[:8], trials[8:]) for key in worker.run(Pack(part, 64))]
    assert refused == [8, 4]
    assert keys == [trial.key for trial in trials]
    assert {record.epochs for record in folder.records().values()} == {2}


def test_a_trial_that_does_not_fit_even_alone_fails_with_the_cause(run, monkeypatch):
    (folder, trials), refused = run, limit_device(monkeypatch, 0)
    with pytest.raises(MemoryError, match=r"too little memory for 1 at a time: Out of memory"):
        list(Worker(folder.store.url).run(Pack(trials[:2], 16)))
    assert refused == [2, 1]

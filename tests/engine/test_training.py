import numpy as np
import pytest

from cryptotune.engine import dropout, keras_model, training
from cryptotune.engine.lanes import network_of
from cryptotune.engine.learner import FEW_SAMPLES, epoch_order, initial_weights
from cryptotune.store import DiskStore
from tests.builders import contest_of

import keras  # isort: skip
import tensorflow as tf  # isort: skip

CELL = {"optimizer": "adam", "activation": "tanh", "batch_size": 32, "lookback": 1}


def trials_of(epochs=4, space=None, **settings):
    contest, samples = contest_of(space=CELL | (space or {}), **settings)
    return [contest.search_trial(cell, epochs) for cell in contest.space.cells()], samples


def by_key(trials, samples, *how):
    return {t.record.trial.key: t for t in training.train(trials, samples, *how)}


def test_a_trial_gives_the_same_result_alone_and_in_any_pack_even_beside_one_that_diverges():
    space = {
        "optimizer": ["adam", "sgd"],
        "activation": ["linear", "sigmoid"],
        "learning_rate": [0.02, 1e6],
        "dropout": [0.0, 0.3],
        "lookback": 3,
    }
    trials, samples = trials_of(30, space, patience=2)
    alone = by_key(trials, samples)
    assert {trained.record.status for trained in alone.values()} == {"ok", "diverged"}
    assert len({trained.record.epochs for trained in alone.values()}) > 3
    for order in (trials, trials[::-1]):
        packed = by_key(order, samples, 3)
        for trial in trials:
            one, other = alone[trial.key].record, packed[trial.key].record
            if trial.cell.learning_rate < 1:
                assert (other.status, other.epochs) == ("ok", one.epochs)
                np.testing.assert_allclose(other.val_curve, one.val_curve, rtol=1e-5)


def test_early_stopping_waits_its_patience_and_keeps_the_best_epochs_weights():
    space = {"learning_rate": 0.05}
    (trial,), samples = trials_of(150, space, patience=3, min_delta=0)
    (stopped,) = training.train([trial], samples)
    curve = stopped.record.val_curve
    best = int(np.argmin(curve)) + 1
    assert stopped.record.epochs == best + 3 < 150
    assert stopped.record.val_rmse == min(curve)
    (plain,) = training.train(*trials_of(best, space, patience=None))
    for kept, expected in zip(stopped.weights, plain.weights, strict=True):
        np.testing.assert_array_equal(kept, expected)


def test_a_gain_below_min_delta_does_not_count():
    (trained,) = training.train(*trials_of(150, patience=4, min_delta=0.5))
    assert trained.record.epochs == 5
    assert trained.record.val_rmse == trained.record.val_curve[0]


def test_each_epoch_has_a_fresh_order_that_follows_from_the_seed():
    def order(epoch, **settings):
        (trial,), _ = trials_of(**settings)
        return epoch_order(trial, np.arange(50), epoch).tolist()

    assert order(0) == order(0) != order(1)
    assert order(0) != order(0, seed=1)
    assert sorted(order(1)) == order(1, shuffle=False) == list(range(50))


def test_a_search_trial_carries_no_forecast_of_the_test_part():
    (trained,) = training.train(*trials_of())
    assert trained.record.predicted == ()


class Killed(Exception):
    pass


class DyingStore(DiskStore):
    """Its process is killed right after its third write."""

    writes = 0

    def write(self, path, data):
        super().write(path, data)
        self.writes += 1
        if self.writes == 3:
            raise Killed


@pytest.mark.parametrize("patience", [None, 50])
def test_a_long_trial_goes_on_from_its_checkpoint_to_the_same_result(
    patience, tmp_path, monkeypatch
):
    trials, samples = trials_of(6, patience=patience)
    (whole,) = training.train(trials, samples)
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(Killed):
        list(training.train(trials, samples, checkpoints=DyingStore(tmp_path)))
    second = DyingStore(tmp_path)
    (resumed,) = training.train(trials, samples, checkpoints=second)
    assert second.writes == 2  # after epochs 4 and 5
    assert resumed.record.losses == whole.record.losses
    assert resumed.record.val_rmse == whole.record.val_rmse
    assert second.files() == []


@pytest.mark.parametrize(("model", "target"), [("bilstm", "return"), ("cnn_gru", "price")])
def test_plain_keras_reproduces_the_stored_predictions_from_the_saved_file(model, target, tmp_path):
    space = CELL | {"lookback": 2, "units": 8, "activation": "relu"}
    contest, samples = contest_of(models=[model], target=target, epochs=2, space=space)
    trial = contest.reruns(next(contest.space.cells()))[0]
    (trained,) = training.train([trial], samples)
    (tmp_path / "m.keras").write_bytes(keras_model.to_file(trial, trained.weights))

    scaling, close = trained.record.scaling, samples.close
    values = np.diff(np.log(close), prepend=0) if target == "return" else close
    inputs = (values - scaling.offsets[0]) / scaling.scales[0]
    windows = np.stack([inputs[origin - 1 : origin + 1, None] for origin in samples.test])
    outputs = keras.saving.load_model(tmp_path / "m.keras")(windows).numpy()[:, 0].astype(float)
    outputs = outputs * scaling.target_scale + scaling.target_offset
    prices = close[samples.test] * np.exp(outputs) if target == "return" else outputs
    moves = np.array(trained.record.predicted) - close[samples.test]
    np.testing.assert_allclose(prices - close[samples.test], moves, atol=1e-5 * np.abs(moves).max())


def test_initial_weights_are_distributed_as_keras_draws_them():
    (trial,), _ = trials_of(models=["cnn_lstm"], space={"kernel_size": 3})
    ours = initial_weights(network_of(trial), 0)
    theirs = keras_model._build(trial.layers, "tanh", (1, 1)).get_weights()
    for a, b in zip(ours, theirs, strict=True):
        assert a.shape == b.shape
        if a.ndim == 1:
            np.testing.assert_array_equal(a, b)
        else:
            assert a.std() == pytest.approx(b.std(), rel=0.15)
    np.testing.assert_allclose(ours[3] @ ours[3].T, np.eye(256), atol=1e-5)


def test_dropout_masks_have_their_rate_and_are_independent():
    def masks(update=1, layer=0):
        seeds, rates = tf.constant([1, 2], tf.uint32), tf.constant([0.25, 0.25])
        mask = dropout.mask(seeds, tf.constant([update] * 2), layer, rates, (100, 8, 50), 50)
        return mask.numpy().transpose(0, 2, 3, 1).reshape(2, -1)

    first, other_seed = masks()
    assert set(first) == {0, np.float32(1 / 0.75)}
    assert np.mean(first == 0) == pytest.approx(0.25, abs=0.01)
    others = [other_seed, masks(update=2)[0], masks(layer=1)[0], np.roll(first, 1)]
    assert np.abs(np.corrcoef([first, *others])[0, 1:]).max() < 0.02


@pytest.mark.parametrize("count", [FEW_SAMPLES, FEW_SAMPLES + 1])
def test_an_epochs_order_depends_on_the_seed_and_the_epoch_alone(count):
    (trial,), origins = trials_of()[0], 3 * np.arange(count)
    for epoch in (0, 1, 0):
        expected = np.random.default_rng([trial.seed, 1, epoch]).permutation(origins)
        np.testing.assert_array_equal(epoch_order(trial, origins, epoch), expected)

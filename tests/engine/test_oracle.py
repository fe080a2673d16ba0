"""The engine against plain Keras, from the same weights and batches.

Each check runs the programs for a CPU, and those for a card, here on the CPU.
"""

import numpy as np
import pytest

from cryptotune.architectures import Dropout, last_recurrent
from cryptotune.engine import devices, dropout, keras_model, training
from cryptotune.engine.lanes import network_of
from cryptotune.engine.learner import epoch_order, initial_weights
from tests.builders import contest_of, simulated

import keras  # isort: skip
import tensorflow as tf  # isort: skip

OPTIMIZERS = ["adam", "sgd", "adamax", "rmsprop"]
ACTIVATIONS = ["sigmoid", "softmax", "relu", "tanh", "linear"]
MODELS = ["cnn_gru", "cnn_lstm", "lstm", "bilstm", "gru", "simple_rnn"]
EPOCHS, BATCH = 3, 64  # the 137 or so training samples end in a short batch


def windows(samples, origins, lookback):
    return np.stack([samples.inputs[origin - lookback + 1 : origin + 1] for origin in origins])


class Oracle:
    """Keras's layers, loss and optimizers. Only the dropout masks are handed in."""

    def __init__(self, trial, samples):
        self.samples, self.masks = samples, {}
        x = window = keras.Input((trial.cell.lookback, len(trial.dataset.features)))
        for i, layer in enumerate(trial.layers):
            if isinstance(layer, Dropout):
                self.masks[i] = keras.Input(x.shape[1:])
                x = x * self.masks[i]
            else:
                whole = i < last_recurrent(trial.layers)
                x = keras_model.keras_layer(layer, trial.cell.activation, whole)(x)
        self.model = keras.Model([window, *self.masks.values()], x)

        @tf.function(reduce_retracing=True, autograph=False)
        def gradients(inputs, targets):
            with tf.GradientTape() as tape:
                loss = keras.losses.MeanSquaredError()(targets, self.model(inputs))
            return loss, tape.gradient(loss, self.model.trainable_weights)

        self.gradients = gradients

    def mask(self, trial, update, layer, count):
        *steps, width = self.masks[layer].shape[1:]
        seed, rate = tf.constant([trial.seed], tf.uint32), tf.constant([trial.layers[layer].rate])
        shape = (width, steps[0] if steps else 1, trial.cell.batch_size)
        by_unit = dropout.mask(seed, tf.constant([update]), layer, rate, shape, shape[2]).numpy()[0]
        return by_unit.T[:count].reshape(count, *steps, width)

    def fit(self, trial):
        self.model.set_weights(initial_weights(network_of(trial), trial.seed))
        optimizer = keras.optimizers.get(trial.cell.optimizer)
        optimizer.learning_rate = trial.cell.learning_rate
        update, losses, size = 0, [], trial.cell.batch_size
        for epoch in range(trial.epochs):
            order, total = epoch_order(trial, self.samples.train, epoch), 0
            for origins in np.split(order, range(size, len(order), size)):
                update += 1
                masks = [self.mask(trial, update, layer, len(origins)) for layer in self.masks]
                inputs = [windows(self.samples, origins, trial.cell.lookback), *masks]
                loss, gradients = self.gradients(inputs, self.samples.targets(origins))
                optimizer.apply(gradients, self.model.trainable_weights)
                total += float(loss) * len(origins)
            losses.append(total / len(order))
        return self.model.get_weights(), losses


def check(model, lookback, optimizers, activations, batch_size=BATCH):
    contest, samples = contest_of(
        simulated(280),
        models=[model],
        features=["close", "volume"],
        split=[2, 1, 1],
        patience=None,
        space={
            "optimizer": optimizers,
            "activation": activations,
            "batch_size": batch_size,
            "lookback": lookback,
        },
    )
    assert len(samples.train) % batch_size
    for activation in activations:
        cells = [cell for cell in contest.space.cells() if cell.activation == activation]
        trials = [contest.search_trial(cell, EPOCHS) for cell in cells]
        oracle = Oracle(trials[0], samples)
        alone = list(training.train(trials, samples))
        with devices.shaped_for(devices.GPU):
            side_by_side = list(training.train(trials, samples, len(trials)))
        for trial, *both in zip(trials, alone, side_by_side, strict=True):
            expected, losses = oracle.fit(trial)
            for trained in both:
                compare(trained, expected, losses)


def compare(trained, expected, losses):
    trial = trained.record.trial
    start = initial_weights(network_of(trial), trial.seed)
    moved, error = (
        np.concatenate([(a - b).ravel() for a, b in zip(weights, expected, strict=True)])
        for weights in (start, trained.weights)
    )
    # Against the distance travelled, since some cells move their weights very little.
    assert np.linalg.norm(error) < 2e-3 * np.linalg.norm(moved), trial.cell
    assert np.quantile(np.abs(error), 0.999) < 2e-6, trial.cell
    np.testing.assert_allclose(trained.record.losses, losses, rtol=2e-5)


@pytest.mark.parametrize("lookback", [1, 3])
@pytest.mark.parametrize("model", MODELS)
def test_every_optimizer_and_activation_gives_keras_weights(model, lookback):
    check(model, lookback, OPTIMIZERS, ACTIVATIONS)


@pytest.mark.parametrize("model", ["bilstm", "gru", "simple_rnn"])
def test_long_windows_give_keras_weights(model):
    check(model, 9, ["adam"], ["tanh", "softmax"])


@pytest.mark.parametrize(
    ("merge_mode", "lookback"), [("sum", 2), ("mul", 6), ("ave", 4), ("concat", 9)]
)
def test_a_users_layer_list_gives_keras_weights(merge_mode, lookback):
    layers = [
        {"type": "conv1d", "filters": 5, "kernel_size": 3},
        {"type": "dropout", "rate": 0.3},
        {"type": "gru", "units": 4, "bidirectional": True, "merge_mode": merge_mode},
        {"type": "dense", "units": 3, "activation": "sigmoid"},
        {"type": "lstm", "units": 4, "activation": "tanh"},
        {"type": "dense", "units": 3, "activation": "relu"},
        {"type": "dense", "units": 1},
    ]
    check({"mine": layers}, lookback, ["adam"], ["relu"])


@pytest.mark.parametrize(("lookback", "batch_size"), [(3, 10), (3, 50), (5, 7)])
def test_a_batch_of_any_size_gives_keras_weights(lookback, batch_size):
    layers = [
        {"type": "simple_rnn", "units": 40},
        {"type": "dropout", "rate": 0.3},
        {"type": "gru", "units": 70},
        {"type": "dense", "units": 1},
    ]
    check({"mine": layers}, lookback, ["rmsprop"], ["tanh"], batch_size)

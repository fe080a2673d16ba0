"""A layer list as a plain Keras model: the format in which trained networks are saved."""

import functools
import random
import tempfile
from pathlib import Path
from typing import Any

import keras

from cryptotune.architectures import (
    Activation,
    Conv1D,
    Dense,
    Dropout,
    Layer,
    last_recurrent,
)
from cryptotune.engine.learner import Arrays
from cryptotune.trials import Trial

_RECURRENT = {
    "gru": keras.layers.GRU,
    "lstm": keras.layers.LSTM,
    "simple_rnn": keras.layers.SimpleRNN,
}


def keras_layer(layer: Layer, searched: Activation, whole: bool) -> Any:
    """`whole` makes a recurrent layer return every time step."""
    if isinstance(layer, Dropout):
        return keras.layers.Dropout(layer.rate)
    activation = layer.activation or searched
    if isinstance(layer, Dense):
        return keras.layers.Dense(layer.units, activation)
    if isinstance(layer, Conv1D):
        return keras.layers.Conv1D(
            layer.filters, layer.kernel_size, padding="causal", activation=activation
        )
    recurrent = _RECURRENT[layer.type](layer.units, activation, return_sequences=whole)
    if layer.bidirectional:
        return keras.layers.Bidirectional(recurrent, merge_mode=layer.merge_mode)
    return recurrent


def _build(layers: tuple[Layer, ...], searched: Activation, window: tuple[int, int]) -> Any:
    last = last_recurrent(layers)
    built = [keras_layer(layer, searched, i < last) for i, layer in enumerate(layers)]
    return keras.Sequential([keras.Input(window), *built])


_build_once = functools.lru_cache(maxsize=2)(_build)


def _arguments(trial: Trial) -> tuple[tuple[Layer, ...], Activation, tuple[int, int]]:
    return trial.layers, trial.cell.activation, (trial.cell.lookback, len(trial.dataset.features))


def to_file(trial: Trial, weights: Arrays) -> bytes:
    """A `.keras` file. Its model maps scaled windows (B, T, F) to scaled targets (B, 1)."""
    # A card has no memory to spare for it, and on some Keras cannot even build a layer.
    with keras.device("cpu:0"), tempfile.TemporaryDirectory() as folder:
        model = _build_once(*_arguments(trial))
        model.set_weights(weights)
        path = Path(folder, "model.keras")
        model.save(path)
        return path.read_bytes()


def from_file(trial: Trial, data: bytes) -> Any:
    """The model of `trial` with the file's weights. Only they are read, so a file runs no code."""
    users = random.getstate()  # Keras seeds each new layer from it.
    model = _build(*_arguments(trial))
    random.setstate(users)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.keras")
        path.write_bytes(data)
        model.load_weights(path)
    return model

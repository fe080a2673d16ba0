"""One process of the peer, Keras on JAX. It answers each line of JSON with another.

It trains with SGD, Keras's cheapest optimizer, and keeps XLA's autotuning and TF32.
"""

import json
import os
import sys
import time

import jax
import numpy as np
from contents import Bundle, device_name

os.environ["KERAS_BACKEND"] = "jax"
sys.modules["tensorflow"] = None  # Keras would load it, just because it is installed.

import keras  # noqa: E402


class Clock(keras.callbacks.Callback):
    """Counts whole epochs for some seconds. What `fit` does before the first is not timed."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def on_train_begin(self, logs: object = None) -> None:
        self._began = time.perf_counter()

    def on_epoch_end(self, epoch: int, logs: object = None) -> None:
        self.epoch_seconds = (time.perf_counter() - self._began) / (epoch + 1)
        self.model.stop_training = self.epoch_seconds * (epoch + 1) >= self._seconds


def main() -> None:
    manifest, kind = Bundle().manifest(), None
    for line in sys.stdin:
        name, batch_size, seconds = json.loads(line)
        if kind != (name, batch_size):
            kind = name, batch_size
            model = keras.models.model_from_json(manifest.keras_models[name])
            steps = manifest.steps_per_execution
            model.compile(
                keras.optimizers.SGD(1e-3), "mse", steps_per_execution=steps, jit_compile=True
            )
            shape = manifest.samples, *model.input_shape[1:]
            x = np.random.default_rng(0).standard_normal(shape, np.float32)
        clock = Clock(seconds)
        model.fit(x, x[:, -1, :1], batch_size, epochs=10**6, verbose=0, callbacks=[clock])
        print(
            json.dumps({"epoch_seconds": clock.epoch_seconds, "device": device_name(jax)}),
            flush=True,
        )


if __name__ == "__main__":
    main()

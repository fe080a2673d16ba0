"""The peer: the search as an expert would script it, with Ray Tune over Keras `fit`.

It reuses actors, gives each worker one thread, compiles with XLA under the engine's flags, runs
many steps in each call, unrolls short windows, keeps JAX's compiled programs for the reruns, and
validates only once.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from cryptotune import compiler
from cryptotune.tuning.session import WORKER_SETTINGS, local_session, quiet_tune

SEEDS = 10
STEPS_PER_EXECUTION = 32


def parts(path: Path, lookback: int) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Windows of scaled log returns and their targets, split 5:1:1."""
    returns = np.diff(np.log(pd.read_parquet(path)["close"].to_numpy()))
    edges = [0, len(returns) * 5 // 7, len(returns) * 6 // 7, len(returns)]
    scaled = (returns / returns[: edges[1]].std()).astype(np.float32)
    rows = np.lib.stride_tricks.sliding_window_view(scaled, lookback + 1)
    pieces = np.split(rows, [edge - lookback for edge in edges[1:3]])
    return {
        name: (piece[:, :-1, None].copy(), piece[:, -1:].copy())
        for name, piece in zip(("train", "validation", "test"), pieces, strict=True)
    }


def build(keras, model: str, activation: str, lookback: int):
    layers, unroll = keras.layers, lookback <= 4
    if model == "cnn_gru":
        body = [
            layers.Conv1D(256, 1, activation=activation),
            layers.GRU(256, activation, return_sequences=True, unroll=unroll),
            layers.GRU(256, activation, unroll=unroll),
        ]
    else:
        recurrent = (layers.GRU if model == "gru" else layers.LSTM)(100, activation, unroll=unroll)
        first = layers.Bidirectional(recurrent) if model == "bilstm" else recurrent
        body = [first, layers.Dropout(0.1)]
    return keras.Sequential([keras.Input((lookback, 1)), *body, layers.Dense(1)])


def settings(options: argparse.Namespace, scratch: str) -> dict[str, str]:
    # That option speeds Keras up on the other models.
    slows = compiler.OLDER_GENERATOR if options.models == ["cnn_gru"] else ""
    return {
        "KERAS_BACKEND": options.backend,
        "OMP_NUM_THREADS": "1",
        "JAX_COMPILATION_CACHE_DIR": f"{scratch}/jax",
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        "XLA_FLAGS": compiler.flags(without=slows, deterministic=False),
    }


def trainable(options: argparse.Namespace):
    from ray import tune

    class Fit(tune.Trainable):
        def setup(self, config):
            if options.backend == "jax":  # Keras would load it, just because it is installed.
                sys.modules.setdefault("tensorflow", None)
            self.parts = parts(options.data, options.lookback)

        def reset_config(self, new_config):
            return True

        def step(self):
            import keras

            cell = self.config["cell"]
            keras.utils.set_random_seed(cell["seed"])
            model = build(keras, cell["model"], cell["activation"], options.lookback)
            optimizer = keras.optimizers.get(cell["optimizer"])
            optimizer.learning_rate = 0.001
            model.compile(
                optimizer, "mse", steps_per_execution=STEPS_PER_EXECUTION, jit_compile=True
            )
            model.fit(*self.parts["train"], cell["batch_size"], options.epochs, verbose=0)
            x, y = self.parts["test" if cell["seed"] else "validation"]
            model.steps_per_execution = 1  # Or JAX would take each window for a batch of its own.
            rmse = float(np.sqrt(np.mean((model.predict_on_batch(x) - y) ** 2)))
            keras.backend.clear_session(free_memory=False)
            return {"rmse": rmse, "done": True}

    return tune.with_resources(Fit, {"CPU": 1, "GPU": options.gpu / options.workers})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda path: Path(path).resolve())
    parser.add_argument("--backend", choices=["jax", "tensorflow"], required=True)
    parser.add_argument("--models", nargs="+", required=True)
    parser.add_argument("--activations", nargs="+", required=True)
    parser.add_argument("--lookback", type=int, required=True)
    parser.add_argument("--epochs", type=int, required=True)
    parser.add_argument("--workers", type=int, required=True)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument(
        "--rerun", type=json.loads, default={}, help="{model: cell}, in the place of its winners"
    )
    options = parser.parse_args()
    device = "gpu" if options.gpu else "cpu"

    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.dict(WORKER_SETTINGS, settings(options, scratch)),
        local_session(options.workers, ["ray.tune", "keras"], device=device),
    ):
        from ray import tune

        fit = trainable(options)

        def run(cells: list[dict]) -> list[tuple[float, dict]]:
            with quiet_tune():
                results = tune.Tuner(
                    fit,
                    param_space={"cell": tune.grid_search(cells)},
                    tune_config=tune.TuneConfig(
                        reuse_actors=True,
                        max_concurrent_trials=options.workers,
                        trial_dirname_creator=lambda trial: trial.trial_id,
                    ),
                    run_config=tune.RunConfig(
                        storage_path=scratch,
                        verbose=0,
                        checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                    ),
                ).fit()
            if results.errors:
                raise results.errors[0]
            return [(result.metrics["rmse"], result.config["cell"]) for result in results]

        searched = run(
            [
                {"model": m, "optimizer": o, "activation": a, "batch_size": b, "seed": 0}
                for b in (16, 32, 64, 128)  # the longest first
                for m in options.models
                for o in ("adam", "sgd", "adamax", "rmsprop")
                for a in options.activations
            ]
        )
        finite = sorted((pair for pair in searched if np.isfinite(pair[0])), key=lambda p: -p[0])
        winners = {cell["model"]: cell for _, cell in finite} | options.rerun
        reruns = [cell | {"model": model} for model, cell in winners.items()]
        run([cell | {"seed": seed + 1} for cell in reruns for seed in range(SEEDS)])
    print(json.dumps(winners))


if __name__ == "__main__":
    main()

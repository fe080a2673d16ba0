"""cryptotune beside its peer, as whole commands with the same cells, epochs and reruns.

The second peer is stopped once it has taken longer than the first, unless --to-the-end.
"""

import argparse
import compileall
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cryptotune
from benchmarks.timing import print_row, timed
from cryptotune.architectures import multiply_adds
from cryptotune.data.simulate import simulate

BACKENDS = ("jax", "tensorflow")
ALL = ("sigmoid", "softmax", "relu", "tanh", "linear")


@dataclass(frozen=True)
class Workload:
    models: tuple[str, ...]
    activations: tuple[str, ...]
    bars: int
    lookback: int
    epochs: int
    target: float
    """The least speed-up over the faster peer that we aim for."""


WORKLOADS = {
    "gru-1": Workload(("gru",), ALL, 2600, 1, 150, 10),
    "lstms-4": Workload(("lstm", "bilstm"), ALL, 10_800, 4, 10, 6),
    "cnn_gru-1": Workload(("cnn_gru",), ("tanh",), 10_800, 1, 30, 3),
    "cnn_gru-4": Workload(("cnn_gru",), ("tanh",), 10_800, 4, 10, 2),
    "gru-30": Workload(("gru",), ("tanh",), 10_800, 30, 10, 2),
    "cnn_gru-30": Workload(("cnn_gru",), ("tanh",), 10_800, 30, 1, 2),
}


def ours(work: Workload, data: Path, options: argparse.Namespace) -> float:
    study = {
        "models": work.models,
        "baselines": [],
        "last": None,
        "epochs": work.epochs,
        "patience": None,
        "space": {"activation": work.activations, "lookback": work.lookback},
    }
    data.with_name("study.yaml").write_text(json.dumps(study))
    return timed(
        [
            *("-m", "cryptotune", "search", "--data", data),
            *("--study", data.with_name("study.yaml")),
            *("--store", data.parent, "--name", "run", "--device", options.device),
        ]
    ).seconds


def peer(work: Workload, data: Path, options: argparse.Namespace, backend: str, limit: float):
    # On noise the winner is luck, and its batch size decides what the reruns cost.
    (winners,) = cryptotune.open_run("run", data.parent).best.values()
    return timed(
        [
            *("-m", "benchmarks.peer", data, "--backend", backend, "--workers", options.workers),
            *("--models", *work.models, "--activations", *work.activations),
            *("--lookback", work.lookback, "--epochs", work.epochs, "--rerun", json.dumps(winners)),
            *(["--gpu"] if options.device == "gpu" else []),
        ],
        limit,
    ).seconds


def arithmetic(store: Path, batch_size: int | None) -> tuple[float, float]:
    """The needed operations, and the training time. An update costs three forward passes."""
    run = cryptotune.open_run("run", store)
    operations = seconds = 0
    for record in run.records.values():
        trial = record.trial
        if trial.settings and batch_size in (None, trial.cell.batch_size):
            samples = len(run.folder.samples(trial.dataset).train) * record.epochs
            operations += 6 * multiply_adds(trial.layers, 1, trial.cell.lookback) * samples
            seconds += record.seconds
    return operations, seconds


def peak(workers: int) -> float:
    """One worker's operations a second on a large product, while all are at it."""
    command = [sys.executable, "-m", "benchmarks.peak"]
    with ThreadPoolExecutor(workers) as pool:
        return statistics.mean(map(float, pool.map(subprocess.check_output, [command] * workers)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--workers", type=int, default=os.cpu_count(), help="of the peer")
    parser.add_argument("--peers", nargs="*", choices=BACKENDS, default=BACKENDS)
    parser.add_argument("--to-the-end", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.names) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(unknown)}")

    for folder in (Path(cryptotune.__file__).parent, Path(__file__).parent):
        compileall.compile_dir(folder, quiet=1)
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if options.device == "cpu" else {}
    os.environ.update(hidden)
    columns = ["cryptotune", "JAX peer", "TF peer", "speed-up", "aim", "of peak", "at batch 128"]
    print_row("workload", *columns, "GFLOP/s at peak", "arithmetic at peak", heading=True)
    for name in options.names or WORKLOADS:
        work = WORKLOADS[name]
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder, "walk.parquet")
            simulate("sim-walk", work.bars).frame.to_parquet(data)
            before, own = peak(options.workers), ours(work, data, options)
            most = (before + peak(options.workers)) / 2  # It drifts on a shared machine.
            (operations, training), at_128 = (arithmetic(data.parent, b) for b in (None, 128))
            shares = [f"{o / t / most:.0%}" for o, t in [(operations, training), at_128]]
            peers, fastest = dict.fromkeys(BACKENDS, ""), math.inf
            for backend in options.peers:
                limit = math.inf if options.to_the_end else fastest
                seconds = peer(work, data, options, backend, limit)
                peers[backend] = f"{seconds:.0f} s" if seconds < math.inf else f"> {limit:.0f} s"
                fastest = min(fastest, seconds)
        ratios = [f"{fastest / own:.1f}×" if options.peers else "", f"{work.target}×"]
        floor = f"{operations / most / options.workers:.0f} s"
        print_row(name, f"{own:.1f} s", *peers.values(), *ratios, *shares, round(most / 1e9), floor)


if __name__ == "__main__":
    main()

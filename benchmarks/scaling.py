"""How a search's time, memory and requests grow with its workers, trials and bars.

Each case is one whole `cryptotune search` on simulated minutes, in a store of its own.
"""

import argparse
import json
import os
import socket
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import cryptotune
from benchmarks.timing import print_row, timed
from cryptotune.data.simulate import simulate

WEEK, YEAR = 10_080, 525_600
ONE_CELL = {"optimizer": "adam", "activation": "tanh", "batch_size": 128}
BRIEF = {"models": "gru", "baselines": [], "epochs": 2, "patience": None, "space": ONE_CELL}


@dataclass(frozen=True)
class Case:
    bars: int
    study: dict = field(default_factory=dict)
    options: tuple[str, ...] = ()
    program: tuple[str, ...] = ("-m", "cryptotune")


def many(trials: int) -> Case:
    """Trials that take almost no time, so that all the rest shows."""
    rates = [1e-4 * (1 + i / 100) for i in range(trials // 16)]
    space = {"activation": ["sigmoid", "relu", "tanh", "linear"], "learning_rate": rates}
    return Case(500, BRIEF | {"epochs": 1, "space": space | {"batch_size": 128, "lookback": 1}})


UNPACKED = """
from cryptotune.tuning import cost
cost.trial_seconds = lambda *_: 1e3
import cryptotune.__main__
"""
"""Takes each trial for a long one, so that each is a pack of its own."""
LSTMS = {"models": ["lstm", "bilstm"], "baselines": []}
CNN_GRU = {"models": "cnn_gru", "baselines": [], "space": {"activation": "tanh"}}
GRID = BRIEF | {"space": {"activation": "tanh"}}
BASELINES = BRIEF | {"baselines": ["arima", "prophet", "xgboost"]}
CASES = {
    "default": Case(WEEK),
    "1-worker": Case(WEEK, LSTMS, ("--workers", "1")),
    "2-workers": Case(WEEK, LSTMS, ("--workers", "2")),
    "cnn-1-worker": Case(WEEK, CNN_GRU, ("--workers", "1")),
    "cnn-2-workers": Case(WEEK, CNN_GRU, ("--workers", "2")),
    "2k-trials": many(2_000),
    "2k-packs": replace(many(2_000), program=("-c", UNPACKED)),
    "20k-trials": many(20_000),
    "10-weeks": Case(10 * WEEK, GRID),
    "week": Case(WEEK, GRID),
    "year": Case(YEAR, BRIEF | {"epochs": 1}),
    "folds": Case(WEEK, GRID | {"folds": 5}),
    "folds-year": Case(YEAR, BRIEF | {"epochs": 1, "seeds": 2, "folds": 5}),
    "baselines": Case(WEEK, BASELINES),
    "baselines-year": Case(YEAR, BASELINES | {"epochs": 1, "seeds": 2}),
    "optuna": Case(WEEK, {"models": "gru", "baselines": [], "mode": "optuna"}),
    "optuna-1k": Case(
        500,
        BRIEF
        | {"mode": "optuna", "trials": 1000, "prune": False}
        | {"space": ONE_CELL | {"learning_rate": {"low": 1e-5, "high": 1e-1, "log": True}}},
    ),
}
COMMANDS = {
    "runs": "cryptotune.list_runs(store)",
    "runs run": "cryptotune.open_run('run', store).status",
    "report run": "cryptotune.open_run('run', store).report()",
    "predict run": "cryptotune.open_run('run', store).predict()",
    "export run {copy}": "cryptotune.open_run('run', store).export(copy + '2')",
}


@contextmanager
def counting_requests() -> Iterator[list[None]]:
    """An entry for each request of any boto3 client in the commands started meanwhile."""
    requests: list[None] = []
    with socket.socket(type=socket.SOCK_DGRAM) as monitor:
        monitor.bind(("127.0.0.1", 0))
        monitor.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**24)
        os.environ.update(AWS_CSM_ENABLED="true", AWS_CSM_PORT=str(monitor.getsockname()[1]))

        def count() -> None:
            while event := monitor.recv(2**16):
                requests.extend([None] * (json.loads(event)["Type"] == "ApiCallAttempt"))

        thread = threading.Thread(target=count)
        thread.start()
        try:
            yield requests
        finally:
            monitor.sendto(b"", monitor.getsockname())
            thread.join()


def search(name: str, folder: Path, store: str, data: Path | None) -> list[object]:
    """Print the case's row, and return its command."""
    case = CASES[name]
    cryptotune.import_bars(data or simulate("sim-pattern", case.bars).frame, "coin", store=store)
    (folder / "study.yaml").write_text(json.dumps({"last": case.bars} | case.study))
    command = [*case.program, "search", "--study", folder / "study.yaml", *case.options]
    command += ["--name", "run", "--store", store]
    with counting_requests() as requests:
        began, timing = time.time(), timed(command)
    records = cryptotune.open_run("run", store).records
    trained = [record for record in records.values() if record.trial.model != "naive"]
    files = [(Path(store, f"runs/run/trials/{r.trial.key}.json"), r) for r in trained]
    starts = [path.stat().st_mtime - r.seconds - began for path, r in files if path.exists()]
    memory = max(timing.worker_bytes.values(), key=max)
    workers = 1 if name.endswith("1-worker") else len({record.worker for record in trained})
    print_row(
        name,
        f"{len(trained):,}",
        f"{timing.seconds:.1f} s",
        f"{min(starts):.1f} s" if starts else "",
        f"{sum(record.seconds for record in trained) / workers / timing.seconds:.0%}",
        f"{timing.own_cpu_seconds:.1f} s",
        f"{memory[len(memory) // 4] / 1e9:.2f}, {max(memory) / 1e9:.2f} GB",
        f"{len(requests):,}" if requests else "",
    )
    return command


def other_commands(repeat: list[object], store: str, copy: Path) -> None:
    """Each as a process of its own, through the command line and through Python."""
    times = [f"repeat {timed(repeat).seconds:.1f}"]
    for words, call in COMMANDS.items():
        cli = timed(["-m", "cryptotune", *words.format(copy=copy).split(), "--store", store])
        api = timed(["-c", f"import cryptotune; store, copy = {store!r}, '{copy}'; {call}"])
        times.append(f"{words.removesuffix(' {copy}')} {cli.seconds:.1f} / {api.seconds:.1f}")
    print_row("", f"CLI / Python, in seconds: {', '.join(times)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=CASES, metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--stores", help="a folder or S3 prefix for the stores, which stay there")
    parser.add_argument("--data", type=Path, help="a price file in the place of simulated bars")
    parser.add_argument("--commands", action="store_true", help="time other commands on each run")
    options = parser.parse_args()
    columns = ["case", "trials", "time", "first trial starts", "training", "driver's CPU"]
    print_row(*columns, "worker after a quarter, at most", "S3 requests", heading=True)
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder:
            store = f"{options.stores or folder}/{uuid.uuid4().hex}"
            repeat = search(name, Path(folder), store, options.data)
            if options.commands:
                other_commands(repeat, store, Path(folder, "copy"))


if __name__ == "__main__":
    main()

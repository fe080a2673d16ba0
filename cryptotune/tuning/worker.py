"""What a worker does with a pack. It reads the run's bars and writes its records itself."""

import gc
import os
import socket
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from cryptotune import baselines
from cryptotune.errors import CryptotuneError
from cryptotune.store import open_store
from cryptotune.store.base import PATIENCE, PATIENCE_SECONDS
from cryptotune.trials import Record, RunFolder, Trial
from cryptotune.tuning.contract import Contract
from cryptotune.tuning.packs import Pack, program_of
from cryptotune.tuning.session import WORKER_SETTINGS

MAX_PROGRAMS = 48
"""The default study has 40."""
UNSEEN_GPU = (
    "The node {node} offers Ray a GPU, but TensorFlow sees none there. Install the NVIDIA driver "
    "and `cryptotune[gpu]` on it, or use --device cpu."
)


@dataclass(frozen=True)
class Post:
    """The job that each worker of a search takes up."""

    run_url: str
    device: str
    contract: Contract | None
    """None where the workers are the search's own child processes."""

    def taken_up(self) -> "Worker":
        """Make this process a worker. TensorFlow must not have run anything yet."""
        os.environ.update(WORKER_SETTINGS)
        # A worker may well start in the middle of an outage.
        os.environ.setdefault(PATIENCE, str(PATIENCE_SECONDS))
        if self.contract:
            self.contract.check()
        if self.device == "cpu":
            # Ray hides no card from those who ask for none.
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
            return Worker(self.run_url)

        from cryptotune.tuning.loaded import devices

        if not (cards := devices.gpus()):
            raise CryptotuneError(UNSEEN_GPU.format(node=socket.gethostname()))
        return Worker(self.run_url, f"gpu: {cards[0]}")


class Worker:
    def __init__(self, run_url: str, device: str = "cpu") -> None:
        self._folder = RunFolder(open_store(run_url))
        self.name = f"{socket.gethostname()}:{os.getpid()} ({device})"
        self.spent = False
        """It holds so many compiled programs that a fresh process should take its place."""
        self._widest: dict[Hashable, int] = {}
        """The lanes left to each program that has run out of the device's memory."""

    def run(self, pack: Pack) -> Iterator[str]:
        """Finish the pack's trials, yielding each one's key once its record is stored."""
        for record, model in self._results(pack):
            self._folder.add(record.model_copy(update={"worker": self.name}), model)
            yield record.trial.key

    def _results(self, pack: Pack) -> Iterator[tuple[Record, bytes | None]]:
        folder = self._folder
        samples = folder.samples(pack.trials[0].dataset)
        if pack.trials[0].settings is None:
            yield from ((baselines.fit(trial, samples), None) for trial in self._missing(pack))
            return

        from cryptotune.tuning.loaded import devices, keras_model, program, training

        checkpoints, kind = folder.store.under("checkpoints"), program_of(pack.trials[0])
        while True:
            trials, width = self._missing(pack), min(pack.width, self._widest.get(kind, pack.width))
            try:
                for trained in training.train(trials, samples, width, checkpoints, pack.deadline):
                    record, weights = trained.record, trained.weights
                    kept = record.trial.stage == "rerun" and record.status == "ok"
                    yield record, keras_model.to_file(record.trial, weights) if kept else None
                break
            except devices.OutOfMemoryError as error:
                if error.lanes == 1:
                    raise
                self._widest[kind] = error.lanes // 2
            gc.collect()  # The error's traceback may still hold the device's arrays.
        self.spent = program.compiled_count() > MAX_PROGRAMS

    def _missing(self, pack: Pack) -> Iterator[Trial]:
        """Checked as late as possible: another driver may be working on the same run."""
        return (trial for trial in pack.trials if self._folder.record(trial.key) is None)

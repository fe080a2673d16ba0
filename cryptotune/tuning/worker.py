"""What a worker does with a pack. It reads the run's bars and writes its records itself."""

import os
import socket
from collections.abc import Iterator

from cryptotune import baselines
from cryptotune.store import open_store
from cryptotune.trials import Record, RunFolder
from cryptotune.tuning.packs import Pack


class Worker:
    def __init__(self, run_url: str) -> None:
        self._folder = RunFolder(open_store(run_url))
        self.name = f"{socket.gethostname()}:{os.getpid()}"

    def run(self, pack: Pack) -> Iterator[str]:
        """Finish the pack's trials, yielding each one's key once its record is stored."""
        for record, model in self._results(pack):
            self._folder.add(record.model_copy(update={"worker": self.name}), model)
            yield record.trial.key

    def _results(self, pack: Pack) -> Iterator[tuple[Record, bytes | None]]:
        folder = self._folder
        samples = folder.samples(pack.trials[0].dataset)
        # Checked as late as possible: another driver may be working on the same run.
        trials = (trial for trial in pack.trials if folder.record(trial.key) is None)
        if pack.trials[0].settings is None:
            yield from ((baselines.fit(trial, samples), None) for trial in trials)
            return

        from cryptotune.engine import keras_model, training

        checkpoints = folder.store.under("checkpoints")
        for trained in training.train(trials, samples, pack.width, checkpoints, pack.deadline):
            record = trained.record
            kept = record.trial.stage == "rerun" and record.status == "ok"
            yield record, keras_model.to_file(record.trial, trained.weights) if kept else None

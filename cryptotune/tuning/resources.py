"""How many workers a search gets, and what each asks of Ray."""

import os
from dataclasses import dataclass

import psutil

from cryptotune.trials import Trial

WORKER_BYTES = 1_500_000_000


@dataclass(frozen=True)
class Resources:
    workers: int

    @property
    def request(self) -> dict[str, float]:
        return {"CPU": 1}

    def width(self, trial: Trial) -> int:
        """On a CPU, one trial at a time is as fast as several side by side."""
        return 1


def local_resources(most: int, workers: int | None = None) -> Resources:
    """A worker for each core, as far as the free memory and the `most` trials allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    affordable = min(cores or 1, psutil.virtual_memory().available // WORKER_BYTES)
    return Resources(max(1, min(workers or affordable, most)))

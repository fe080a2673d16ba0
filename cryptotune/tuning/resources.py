"""How many workers a search gets, and what each asks of Ray."""

import os
import sys
from dataclasses import dataclass

from cryptotune.architectures import activation_values, is_small, multiply_adds
from cryptotune.errors import InputError, unknown
from cryptotune.trials import Trial
from cryptotune.tuning import machine

DEVICES = ("auto", "cpu", "gpu")
WORKER_BYTES = 2_000_000_000
WORKERS_PER_GPU = 2
"""One trains while the other compiles or writes to the store."""
MAX_WIDTH, MAX_SMALL_WIDTH = 16, 64
"""A card is filled by fewer lanes of a large network than of a small one."""
CALLERS_SESSION = "the open Ray session"


@dataclass(frozen=True)
class Resources:
    workers: int
    device: str = "cpu"
    """`auto` only in the plan for a cluster, which has not been asked yet."""
    address: str | None = None
    """None for a Ray of the search's own, on this machine."""
    card_bytes: int = 0
    """The memory of the smallest card that a pack may meet."""
    counted: bool = True
    """False where `workers` is only the least that a cluster will give."""

    def __str__(self) -> str:
        kind = "" if self.device == "auto" else f"{self.device.upper()} "
        place = f"the cluster at {self.address}" if self.address else "this machine"
        place = f"in {CALLERS_SESSION}" if self.address == CALLERS_SESSION else f"on {place}"
        if not self.counted:
            return f"all the {kind}workers {place}"
        limit = "up to " if self.address else ""
        return f"{limit}{self.workers} {kind}worker{'s' * (self.workers != 1)} {place}"

    @property
    def request(self) -> dict[str, float]:
        return {"CPU": 1, "GPU": 1 / WORKERS_PER_GPU} if self.device == "gpu" else {"CPU": 1}

    def width(self, trial: Trial) -> int:
        """The most trials that train side by side. On a CPU, one at a time is as fast."""
        if self.device != "gpu" or trial.settings is None:
            return 1
        # Half of a worker's share is left to CUDA's context and XLA's scratch space.
        lanes = self.card_bytes // (2 * WORKERS_PER_GPU) // lane_bytes(trial)
        small = is_small(trial.layers, len(trial.dataset.features), trial.cell.lookback)
        return min(MAX_SMALL_WIDTH if small else MAX_WIDTH, 1 << max(lanes.bit_length() - 1, 0))


def lane_bytes(trial: Trial) -> int:
    """A generous estimate of the memory that one trial takes on a card, in float32."""
    weights = multiply_adds(trial.layers, len(trial.dataset.features), 2)
    values = activation_values(trial.layers, trial.cell.lookback) * max(trial.cell.batch_size, 256)
    # Weights: old and new with two moments each, the gradient, and one copy for the best.
    # Values: before and after the activation, and a gradient for each.
    return 4 * (8 * weights + 4 * values)


def cluster_address(address: str | None) -> str | None:
    """Where a search goes: `address`, the caller's own session or RAY_ADDRESS. None is here."""
    if address and address.startswith("ray://"):
        raise InputError(
            "A search over Ray Client would end with this machine's connection. Give the "
            "cluster's Jobs address instead, such as --address http://127.0.0.1:8265."
            + origin_of(address)
        )
    if address and is_jobs_address(address):
        return address
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        return CALLERS_SESSION
    if not address and (named := os.environ.get("RAY_ADDRESS")):
        return cluster_address(named)
    return None if address == "local" else address or None


def origin_of(address: str) -> str:
    """The end of a message about an address that the user may never have typed."""
    if address != os.environ.get("RAY_ADDRESS"):
        return ""
    return (
        "\nThe address comes from the variable RAY_ADDRESS. To search on this machine, unset it, "
        "or give --address local."
    )


def is_jobs_address(address: str) -> bool:
    return address.startswith(("http://", "https://"))


def planned_resources(
    most: int, workers: int | None = None, device: str = "auto", address: str | None = None
) -> Resources:
    """What a search of `most` trials will use, as far as that is known without starting Ray."""
    if device not in DEVICES:
        raise InputError(unknown("device", device, DEVICES))
    if address := cluster_address(address):
        return Resources(max(1, min(workers or 1, most)), device, address, counted=bool(workers))
    # Without the gpu extra's libraries, TensorFlow could not use a card that is there.
    wanted = device == "gpu" or (device == "auto" and machine.has_cuda_libraries())
    cards = machine.cards() if wanted else []
    if device == "gpu" and not cards:
        raise InputError(
            "--device gpu needs an NVIDIA card, and nvidia-smi finds none on this machine. "
            "Use --device cpu, or give a cluster's --address."
        )
    count = workers or min(machine.cores(), machine.free_bytes() // WORKER_BYTES)
    if cards:
        count = min(count, WORKERS_PER_GPU * len(cards))
    return Resources(
        max(1, min(count, most)), "gpu" if cards else "cpu", card_bytes=min(cards, default=0)
    )

"""What this machine offers a search. In a container, its limits count, not the host's."""

import os
import shutil
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import psutil
from packaging.requirements import Requirement

MEMORY_LIMITS = [
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
]


def cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def free_bytes() -> int:
    sizes = [int(psutil.virtual_memory().available)]
    for limit in MEMORY_LIMITS:
        with suppress(OSError, ValueError):  # There is no limit.
            sizes.append(int(limit.read_text()) - psutil.Process().memory_info().rss)
    return min(sizes)


def cards() -> list[int]:
    """The memory of each card that this process may use."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) in ("", "-1"):
        return []
    answer = subprocess.run(query + [f"--id={visible}"] * bool(visible), capture_output=True)
    return [int(line) << 20 for line in answer.stdout.splitlines() if line.strip().isdigit()]


def has_cuda_libraries() -> bool:
    """Whether all that `tensorflow[and-cuda]` adds is installed. PyTorch brings only some of it."""
    try:
        needed = [
            need
            for need in map(Requirement, metadata.requires("tensorflow") or [])
            if need.marker
            and need.marker.evaluate({"extra": "and-cuda"})
            and not need.marker.evaluate({"extra": ""})
        ]
        return bool(needed) and all(metadata.version(n.name) in n.specifier for n in needed)
    except metadata.PackageNotFoundError:
        return False

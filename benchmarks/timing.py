"""Times a whole command, and watches the processes that it starts."""

import contextlib
import math
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field

import psutil


@dataclass
class Timing:
    seconds: float = math.inf
    """Infinite for a command that was stopped."""
    own_cpu_seconds: float = 0.0
    """Of the first process alone: a search's driver."""
    worker_bytes: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    """Each Ray worker's resident memory, sampled every second."""


def timed(arguments: list[object], limit: float = math.inf) -> Timing:
    """Run `python ARGUMENTS`, and stop it after `limit` seconds."""
    command, timing = [sys.executable, *map(str, arguments)], Timing()
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=output)
        driver = psutil.Process(process.pid)
        while time.perf_counter() - began < limit:
            with contextlib.suppress(subprocess.TimeoutExpired):
                if process.wait(1):
                    output.seek(0)
                    sys.exit(f"{' '.join(command)} failed:\n{output.read()}")
                timing.seconds = time.perf_counter() - began
                return timing
            with contextlib.suppress(psutil.Error):
                timing.own_cpu_seconds = sum(driver.cpu_times()[:2])
                for child in driver.children(recursive=True):
                    if "Trainable" in "".join(child.cmdline()[:1]):
                        timing.worker_bytes[child.pid].append(child.memory_info().rss)
        for member in (driver, *driver.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()
    return timing


def print_row(*cells: object, heading: bool = False) -> None:
    """A line of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    if heading:
        print("|---" * len(cells) + "|")

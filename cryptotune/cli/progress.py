"""A search's progress on stderr: a live bar in a terminal, and plain lines elsewhere."""

import math
import sys
import time

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from cryptotune.api.durations import spoken
from cryptotune.tuning.progress import Progress

PLAIN_LINE_SECONDS = 15


class Display:
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._live = Live(console=self._console, transient=True, redirect_stdout=False)
        self._printed = -math.inf

    def notify(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    def update(self, progress: Progress) -> None:
        lines = [f"{progress.done:,} of {progress.total:,} trials"]
        if progress.seconds_left is not None and progress.done < progress.total:
            lines[0] += f", about {spoken(progress.seconds_left)} left"
        if best := progress.best:
            lines.append(
                f"Best so far: {best.dataset.coin}, {best.model} ({best.settings}), at "
                f"{progress.best_vs_naive:.4f} times no change on validation"
            )
        if sys.stderr.isatty():
            bar = ProgressBar(progress.total, progress.done, width=40)
            self._live.update(Group(bar, Text("  " + "\n".join(lines))))
            self._live.start()
        elif time.monotonic() - self._printed >= PLAIN_LINE_SECONDS:
            self._printed = time.monotonic()
            self.notify(". ".join(lines) + ".")

    def close(self) -> None:
        self._live.stop()

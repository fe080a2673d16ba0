"""A script of the bundle as a process of its own, which can be ended when its time is up."""

import json
import math
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path


class Child:
    """It reads and prints lines of JSON. `deadline` is a `time.monotonic()`."""

    def __init__(self, script: str, arguments: list, settings: dict[str, str], deadline: float):
        self._deadline, self._lines = deadline, queue.SimpleQueue()
        self._process = subprocess.Popen(
            [sys.executable, Path(__file__).with_name(script), *map(str, arguments)],
            env=os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} | settings,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        threading.Thread(target=self._listen, daemon=True).start()

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *error: object) -> None:
        self._process.kill()
        self._process.wait()

    def tell(self, message: object) -> None:
        try:
            self._process.stdin.write(f"{json.dumps(message)}\n".encode())
        except BrokenPipeError:
            raise ChildProcessError from None

    def answer(self) -> dict:
        """Raises TimeoutError at the deadline, and ChildProcessError if the process has ended."""
        left = max(0, self._deadline - time.monotonic())
        try:
            line = self._lines.get(timeout=None if math.isinf(left) else left)
        except queue.Empty:
            raise TimeoutError from None
        if line is None:
            raise ChildProcessError
        return json.loads(line)

    def _listen(self) -> None:
        for line in self._process.stdout:
            if line.startswith(b"{"):  # Libraries may print too.
                self._lines.put(line)
        self._lines.put(None)

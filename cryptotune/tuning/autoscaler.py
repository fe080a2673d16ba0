"""What Ray has no call for: the autoscaler's configuration, and why it gets no instances.

Both are in files on the head, which the autoscaler's command line names.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import ray
import yaml

REFUSED = "AWS refused"
"""How cryptotune's node provider begins each refusal that it logs."""
STOPPED = (
    "It has stopped, so no worker will be added. Start the head again, as with `ray up`, and "
    "repeat the command."
)
# The last two are Ray's own words, for any provider. The count of nodes would make each line new.
_FAILURE = re.compile(
    rf" -- (?:({REFUSED} .*)|Failed to launch \d+ nodes of type \S+: (.*)"
    r"|(Ray installation failed on .*))"
)


@dataclass(frozen=True)
class Autoscaler:
    """The head's autoscaler process, as it was when a search began."""

    node_id: str
    pid: int
    config: Mapping[str, Any]
    """Only its node types and limits."""
    log: Path
    log_bytes: int


class LogReader:
    """On the head: follows an autoscaler's log."""

    def __init__(self, autoscaler: Autoscaler) -> None:
        self._pid, self._log, self._offset = autoscaler.pid, autoscaler.log, autoscaler.log_bytes

    def failures(self) -> list[str]:
        """What the autoscaler has failed at since the last call."""
        found = ["".join(groups) for groups in _FAILURE.findall(self._new_lines())]
        return found if self._is_running() else [*found, STOPPED]

    def _new_lines(self) -> str:
        if not self._log.exists():
            return ""
        with self._log.open("rb") as log:
            if log.seek(0, os.SEEK_END) < self._offset:  # Ray starts a new file when one is full.
                self._offset = 0
            log.seek(self._offset)
            whole, newline, _ = log.read().rpartition(b"\n")
        self._offset += len(whole + newline)
        return whole.decode(errors="replace")

    def _is_running(self) -> bool:
        try:
            return psutil.Process(self._pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


def find() -> Autoscaler | None:
    """On the head: the autoscaler of the open Ray session, if it has one."""
    context = ray.get_runtime_context()
    for process in psutil.process_iter(["cmdline"]):
        options = dict(word.partition("=")[::2] for word in process.info["cmdline"] or ())
        logs, file = options.get("--logs-dir", ""), options.get("--autoscaling-config")
        if file and context.get_session_name() in logs:
            whole = yaml.safe_load(Path(process.cwd(), Path(file).expanduser()).read_bytes())
            config = {"max_workers": whole.get("max_workers", 2)} | {
                key: whole[key] for key in ("available_node_types", "head_node_type")
            }
            log = Path(logs, "monitor.log")
            size = log.stat().st_size if log.exists() else 0
            return Autoscaler(context.get_node_id(), process.pid, config, log, size)
    return None

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cryptotune.tuning.interrupts import ctrl_c_later


@pytest.fixture(autouse=True)
def pythons_own_handler():
    """A job in a shell's background starts with the signal ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def test_a_ctrl_c_waits_for_the_end_of_the_work():
    done = []

    @ctrl_c_later()
    def work():
        signal.raise_signal(signal.SIGINT)
        done.append("all")

    with pytest.raises(KeyboardInterrupt):
        work()
    assert done == ["all"]


def test_work_in_another_thread_runs_as_it_is():
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(ctrl_c_later()(lambda: "done")).result() == "done"


def test_a_ctrl_c_that_breaks_into_an_exec_still_exits_with_130(tmp_path):
    """Each dataclass is made by `exec`, so that happens while a command loads its modules."""
    (tmp_path / "command.py").write_text(
        "from cryptotune import cli\n"
        "cli.cryptotune.command('go')(lambda: exec('raise KeyboardInterrupt'))\n"
        "cli.main(['go'])\n"
    )
    assert subprocess.run([sys.executable, "-m", "command"], cwd=tmp_path).returncode == 130

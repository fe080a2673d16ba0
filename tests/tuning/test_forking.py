"""Workers forked from one loaded process, on this machine's real Ray."""

import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")

LIBRARY = """
import os
with open(os.environ["LOADS"], "a") as loads:
    print(os.getpid(), file=loads)
"""
SESSION = """
import os, pathlib, psutil
from cryptotune.tuning.session import local_session

def loads():
    return [int(pid) for pid in pathlib.Path(os.environ["LOADS"]).read_text().split()]

with local_session(2, ["library"]):
    import ray

    @ray.remote(num_cpus=1)
    class Worker:
        def pid(self):
            import library
            return os.getpid()

        def variable(self, name):
            return os.environ.get(name)

    def started(**options):
        worker = Worker.options(**options).remote()
        return worker, psutil.Process(ray.get(worker.pid.remote(), timeout=120))

{}
"""


@pytest.fixture
def in_session(tmp_path):
    def run(inside, after=""):
        (tmp_path / "library.py").write_text(LIBRARY)
        code = SESSION.format(textwrap.indent(textwrap.dedent(inside), "    ")) + after
        path = os.pathsep.join([str(tmp_path), *sys.path])
        env = os.environ | {"PYTHONPATH": path, "LOADS": str(tmp_path / "loads")}
        done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


def test_libraries_load_once_and_each_worker_ends_alone(in_session):
    in_session(
        """
        (first, one), (second, other) = started(), started()
        ray.kill(first)
        one.wait(60)
        third, new = started()
        assert ray.get(second.pid.remote()) == other.pid
        assert loads() == [other.ppid()] == [new.ppid()]
        family = psutil.Process().children(recursive=True)
        """,
        after="assert not psutil.wait_procs(family, 90)[1]",
    )


def test_a_worker_ends_with_its_stand_in(in_session):
    in_session("""
        worker, process = started()
        for child in psutil.Process().children(recursive=True):
            if any(word.endswith("stand_in.py") for word in child.cmdline()[:2]):
                child.kill()
        process.wait(60)
        """)


def test_workers_outlive_a_lost_server_and_new_ones_load_for_themselves(in_session):
    in_session("""
        first, one = started()
        server = one.parent()
        server.kill()
        server.wait(60)
        second, other = started()
        assert ray.get(first.pid.remote()) == one.pid
        assert loads() == [server.pid, other.pid]
        """)


def test_a_worker_gets_its_runtime_environment(in_session):
    in_session("""
        worker, _ = started(runtime_env={"env_vars": {"COLOUR": "green"}})
        assert ray.get(worker.variable.remote("COLOUR")) == "green"
        """)

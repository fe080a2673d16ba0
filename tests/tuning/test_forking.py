"""Workers forked from one loaded process, on this machine's real Ray."""

import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")

LIBRARY = """
import os, time
first = not os.path.exists(os.environ["LOADS"])
with open(os.environ["LOADS"], "a") as loads:
    print(os.getpid(), file=loads)
if first:
    {}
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
    def run(inside, after="", first_load="pass", **variables):
        (tmp_path / "library.py").write_text(LIBRARY.format(first_load))
        code = SESSION.format(textwrap.indent(textwrap.dedent(inside), "    ")) + after
        path = os.pathsep.join([str(tmp_path), *sys.path])
        env = os.environ | {"PYTHONPATH": path, "LOADS": str(tmp_path / "loads")} | variables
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


def test_no_other_user_can_reach_the_server_or_rays_files(in_session):
    in_session("""
        worker, _ = started()
        folder = pathlib.Path(os.environ["CRYPTOTUNE_FORK_SERVER"]).parent
        assert folder.stat().st_mode & 0o077 == 0
        assert list(folder.glob("*/session_latest/sockets/raylet"))
        """)


FORKED = "worker, process = started(); assert loads() == [process.ppid()]"


def test_workers_are_forked_where_python_ignores_the_users_packages(in_session):
    in_session(FORKED, PYTHONNOUSERSITE="1")


def test_loading_may_take_longer_than_ray_waits_for_a_worker(in_session):
    in_session(FORKED, first_load="time.sleep(15)", RAY_worker_register_timeout_seconds="4")


def test_workers_load_for_themselves_if_the_server_cannot(in_session):
    alone = "worker, process = started(); assert loads()[1:] == [process.pid]"
    in_session(alone, first_load="raise MemoryError")


def test_loading_the_workers_libraries_starts_no_thread_that_a_fork_would_miss():
    code = """if True:
        import pathlib, cryptotune.tuning.loaded, cryptotune.tuning.trainable
        print(*(path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")))"""
    threads = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert len([name for name in threads if name != "jemalloc_bg_thd"]) == 1  # It handles forks.

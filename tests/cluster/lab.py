"""Machines on one host. Each has its own network, name, processes and working folder."""

import json
import os
import secrets
import shlex
import subprocess
import sys
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from cryptotune.tuning.contract import PACKAGE
from tests.servers import aws_settings, keys, wait_for

HOST, HEAD = "10.77.0.1", "10.77.0.2"
"""The tests and S3 are on the bridge itself. No machine has a route beyond it."""
GCS, JOBS = f"{HEAD}:6379", f"http://{HEAD}:8265"
TOKEN = secrets.token_hex(16)
HOME = "/mnt"
"""The same path on every machine, and on each another folder."""
SETTINGS = aws_settings(f"http://{HOST}:8333") | {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "PYTHONPATH": str(PACKAGE.parent),
    "HOME": HOME,
    "RAY_TMPDIR": HOME,
    "RAY_AUTH_TOKEN": TOKEN,
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_worker_prestart": "0",
    "RAY_worker_niceness": "0",  # They share their cores with all the other machines.
}
SMALL = "--object-store-memory=100000000"


def sh(command):
    subprocess.run(shlex.split(command), check=True)


def lay_bridge():
    sh("ip link add bridge0 type bridge")
    sh(f"ip address add {HOST}/24 dev bridge0")
    sh("ip link set bridge0 address 02:00:00:00:00:01 up")


class Machine:
    def __init__(self, parent, name, number, identity="node", **settings):
        self.name, self.address = name, f"10.77.0.{number}"
        self.folder = parent / f"{name}-{uuid.uuid4().hex[:6]}"
        self.folder.mkdir()
        # Without this file, a Ray head asks the clouds' metadata addresses where it is.
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        self._settings = SETTINGS | (keys(identity) if identity else {}) | settings
        setup = f"hostname {name}; mount --bind {shlex.quote(str(self.folder))} {HOME}"
        # The machine lasts as long as its first process, which ends when the tests' pipe closes.
        self._holder = subprocess.Popen(
            [
                *("unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child", "bash"),
                *("-ec", f"{setup}; echo up; read"),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert self._holder.stdout.readline() == b"up\n"
        self._first = psutil.Process(self._holder.pid).children()[0]
        self._link = f"v{self._first.pid}"
        sh(f"ip link add {self._link} type veth peer name eth0 netns {self._first.pid}")
        sh(f"ip link set {self._link} master bridge0 up")
        inside = f"nsenter --target {self._first.pid} --net ip"
        sh(f"{inside} address add {self.address}/24 dev eth0")
        sh(f"{inside} link set eth0 address 02:00:00:00:00:{number:02x} up")
        sh(f"{inside} link set lo up")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.kill()

    def kill(self):
        """As a spot instance goes: the link first, and then every process at once."""
        if self._holder.poll() is None:
            sh(f"ip link delete {self._link}")
            self._first.kill()
            self._holder.communicate()

    def start(self, *command, **settings):
        entry = ["nsenter", f"--target={self._first.pid}", "--net", "--uts", "--pid", "--mount"]
        command = [*entry, "env", f"--chdir={HOME}", *map(str, command)]
        return Command(command, self._settings | settings, self.folder)

    def run(self, *command, code=0, **settings):
        return self.start(*command, **settings).finish(code)

    def processes(self, text):
        """Those of this machine whose command line holds `text`."""
        found = []
        for process in psutil.process_iter(["cmdline"]):
            with suppress(OSError):
                here = Path(f"/proc/{process.pid}/ns/pid").samefile(
                    f"/proc/{self._first.pid}/ns/pid"
                )
                if here and text in " ".join(process.info["cmdline"] or ()):
                    found.append(process)
        return found

    def lead(self, *options, **settings):
        """Start a Ray head that trains nothing itself."""
        # A node whose link drops is missed after about 20 s instead of a minute.
        checks = {"initial_delay_ms": 0, "period_ms": 1000, "timeout_ms": 4000}
        settings |= {f"RAY_health_check_{key}": str(value) for key, value in checks.items()}
        self._ray("--head", "--port=6379", "--num-cpus=0", *options, **settings)

    def join(self, *options):
        self._ray(f"--address={GCS}", "--num-cpus=1", *options)
        return self

    def _ray(self, *options, **settings):
        own = f"--node-ip-address={self.address}"
        ray = self.start("ray", "start", "--block", own, SMALL, *options, **settings)
        ray.wait_until(lambda: "Ray runtime started" in ray.output, "Ray to start")


class Command:
    def __init__(self, command, settings, folder):
        self._log = folder / f"{uuid.uuid4().hex}.log"
        with self._log.open("w") as log:
            settings = settings | {"PYTHONUNBUFFERED": "1"}
            self._process = subprocess.Popen(command, env=settings, stdout=log, stderr=log)

    @property
    def output(self):
        return self._log.read_text()

    @property
    def running(self):
        return self._process.poll() is None

    def wait_until(self, condition, what):
        """Wait for `condition`, which must come while the command still runs."""

        def reached():
            assert self.running, f"ended before {what}:\n{self.output}"
            return condition()

        return wait_for(reached, what)

    def finish(self, code=0):
        assert self._process.wait(900) == code, self.output
        assert "Traceback" not in self.output, self.output
        return self.output

    @contextmanager
    def frozen(self):
        """As after Ctrl-Z."""
        outer = psutil.Process(self._process.pid)
        outer.children()[0].suspend()
        try:
            yield
        finally:
            outer.resume()  # nsenter has stopped with its child, and wakes it in turn.

    def kill(self):
        psutil.Process(self._process.pid).children()[0].kill()
        self._process.wait()


def listing(kind):
    """What Ray shows of its jobs, actors, tasks, nodes or runtime_envs."""
    import requests

    with requests.Session() as session:
        session.trust_env = False
        path = "jobs/" if kind == "jobs" else f"v0/{kind}?detail=1&limit=10000"
        reply = session.get(f"{JOBS}/api/{path}", headers={"Authorization": f"Bearer {TOKEN}"})
    reply.raise_for_status()
    found = json.loads(reply.text)
    return found if kind == "jobs" else found["data"]["result"]["result"]


def hosts_alive():
    return sorted(node["node_ip"] for node in listing("nodes") if node["state"] == "ALIVE")

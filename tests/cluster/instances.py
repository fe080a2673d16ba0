"""A lab machine for each instance of an account, which Ray's autoscaler sets up as on EC2."""

import base64
import itertools
import shlex
import sys
from threading import Thread

from werkzeug import Request, Response
from werkzeug.serving import make_server

from tests.cluster.lab import HOME, HOST, SETTINGS

# It hands the target and the command to the tests, since no machine can enter another.
SSH = """#!{python} -S
import itertools, sys, urllib.request
words = list(itertools.dropwhile(lambda word: "@" not in word, sys.argv[1:]))
urllib.request.urlopen("{url}/" + words[0].partition("@")[2], " ".join(words[1:]).encode())
"""
# The clock stands still until the file `running` exists, and then runs many times too fast.
CLOCK = """
sleep() { until [[ -e running ]]; do command sleep 0.2; done; echo "$1" >>slept; }
shutdown() { touch shut_down; }
"""


class Instance:
    """A booted worker. Its user data runs with stand-ins for `sleep` and `shutdown`."""

    def __init__(self, machine, user_data):
        self.machine = machine
        (machine.folder / ".bashrc").write_text(f"PATH={shlex.quote(SETTINGS['PATH'])}")
        (machine.folder / "slept").touch()
        (machine.folder / "user-data").write_text(CLOCK + user_data)
        machine.start("bash", "user-data")

    def start_clock(self):
        (self.machine.folder / "running").touch()

    def stop_clock(self):
        (self.machine.folder / "running").unlink()

    @property
    def minutes(self):
        return sum(map(int, (self.machine.folder / "slept").read_text().split())) / 60

    @property
    def shut_down(self):
        return (self.machine.folder / "shut_down").exists()


class Instances:
    """`booted` has each by its private address, from the autoscaler's first SSH command on."""

    def __init__(self, account, machine):
        self.booted, self._account, self._machine = {}, account, machine
        self._numbers = itertools.count(20)
        self._server = make_server(HOST, 0, Request.application(self._run), threaded=True)

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        for instance in self.booted.values():
            instance.machine.kill()

    def reachable_from(self, head):
        """The settings with which the head's `ssh` leads here."""
        (ssh := head.folder / "ssh").write_text(
            SSH.format(python=sys.executable, url=f"http://{HOST}:{self._server.port}")
        )
        ssh.chmod(0o755)
        return {"PATH": f"{HOME}:{SETTINGS['PATH']}"}

    def _run(self, request):
        address = request.path[1:]
        if address not in self.booted:
            self.booted[address] = self._boot(address)
        self.booted[address].machine.run("bash", "-c", request.get_data(as_text=True))
        return Response()

    def _boot(self, address):
        (found,) = (w for w in self._account.workers() if w["PrivateIpAddress"] == address)
        given = self._account.ec2.describe_instance_attribute(
            InstanceId=found["InstanceId"], Attribute="userData"
        )
        small = {"RAY_DEFAULT_OBJECT_STORE_MAX_MEMORY_BYTES": "100000000"}
        machine = self._machine(found["InstanceId"], next(self._numbers), **small)
        return Instance(machine, base64.b64decode(given["UserData"]["Value"]).decode())

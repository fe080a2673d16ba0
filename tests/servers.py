"""S3 servers for tests: moto's, which needs nothing, and SeaweedFS, which checks keys."""

import ctypes
import json
import logging
import os
import shutil
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from moto.server import ThreadedMotoServer

CLONE_NEWNET = 0x40000000
SECRETS = {name: f"{name}-secret-c1f07be59a" for name in ("admin", "driver", "node", "reader")}


def keys(identity):
    return {"AWS_ACCESS_KEY_ID": f"{identity}-key", "AWS_SECRET_ACCESS_KEY": SECRETS[identity]}


def aws_settings(endpoint):
    """Settings under which boto3 asks nobody but `endpoint`."""
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }


@contextmanager
def using(endpoint, identity="driver"):
    """This process and its children talk to `endpoint`, and forget the user's own AWS settings."""
    others = {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}
    with patch.dict(os.environ, others | aws_settings(endpoint) | keys(identity), clear=True):
        yield


def wait_for(condition, what, seconds=400):
    """The first true value of `condition()`."""
    until = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < until, f"waited in vain for {what}"
        time.sleep(0.2)
    return value


@pytest.fixture(scope="session")
def moto_endpoint():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    with using(endpoint):
        boto3.Session().client("s3").create_bucket(Bucket="bucket")
    yield endpoint
    server.stop()


@pytest.fixture
def s3_url(moto_endpoint):
    """An empty prefix on moto's server."""
    with using(moto_endpoint):
        yield f"s3://bucket/{uuid.uuid4().hex}"


@contextmanager
def own_network():
    """Move this process into a network namespace that has only loopback, and back afterwards."""
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open() as before:
        assert libc.unshare(CLONE_NEWNET) == 0, "the cluster tests need root"
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            libc.setns(before.fileno(), CLONE_NEWNET)


class SeaweedFS:
    """A server with one bucket, `bucket`. Its ports are fixed, so it needs `own_network`."""

    def __init__(self, folder, host="127.0.0.1"):
        assert shutil.which("weed"), "the cluster tests need SeaweedFS's `weed` on the PATH"
        self.endpoint, self._folder, self._host = f"http://{host}:8333", folder, host
        # No identity that cryptotune uses is an Admin, whose writes would create a missing bucket.
        rights = {
            "admin": ["Admin", "Read", "List", "Write"],
            "driver": ["Read", "List", "Write"],
            "node": ["Read:bucket", "List:bucket", "Write:bucket"],
            "reader": ["Read:bucket", "List:bucket", "Write:bucket/elsewhere/*"],
        }
        identities = [
            {
                "name": name,
                "credentials": [{"accessKey": f"{name}-key", "secretKey": SECRETS[name]}],
                "actions": actions,
            }
            for name, actions in rights.items()
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()

    def start(self):
        options = ["-dir=/tmp", "-ip=127.0.0.1", "-master.telemetry=false"]
        options += ["-s3", f"-s3.ip.bind={self._host}", "-s3.config=s3.json"]
        # A race in electing a master can leave the server spinning, so it holds no election.
        options += ["-master.peers=none", "-volume.max=100", "-master.volumeSizeLimitMB=64"]
        # Its sockets have fixed names in /tmp, so its folder stands in for /tmp. The program is
        # opened first, in case that is where it lies.
        script = 'exec 3<"$(command -v weed)"; mount --bind . /tmp; exec /proc/self/fd/3 "$@"'
        command = ["unshare", "--mount", "bash", "-ec", script, "weed", "server", *options]
        with (self._folder / "log").open("a") as log:
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)
        with using(self.endpoint, "admin"):
            admin = boto3.Session().client("s3", config=Config(retries={"total_max_attempts": 1}))

        def ready():
            assert self._process.poll() is None, (self._folder / "log").read_text()
            try:
                return admin.put_object(Bucket="bucket", Key="ready", Body=b"1")
            except (BotoCoreError, ClientError):
                return None

        wait_for(ready, "SeaweedFS")

    def stop(self):
        self._process.kill()
        self._process.wait()

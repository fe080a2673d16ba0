"""Credentials from instance metadata and from `aws login`, each against a stand-in on loopback."""

import hashlib
import json
import time
from datetime import UTC, datetime, timedelta
from threading import Thread
from unittest.mock import patch

import boto3
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from werkzeug import Request, Response
from werkzeug.serving import make_server

from cryptotune.errors import CryptotuneError
from cryptotune.store import open_store

ROLES = "/latest/meta-data/iam/security-credentials/"
STEPS = ["/latest/api/token", ROLES, f"{ROLES}worker"]
SESSION = "arn:aws:iam::123456789012:user/me"


def in_minutes(minutes):
    return (datetime.now(UTC) + timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%SZ")


@pytest.fixture
def serve(s3_url, monkeypatch):
    """Start a server on a function of the request. There are no keys in the environment."""
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    servers = []

    def start(answer):
        servers.append(make_server("127.0.0.1", 0, Request.application(answer), threaded=True))
        Thread(target=servers[-1].serve_forever, args=[0.01]).start()
        return f"http://127.0.0.1:{servers[-1].port}"

    yield start
    for server in servers:
        server.shutdown()


@pytest.fixture
def metadata(serve, monkeypatch):
    """The paths that are each answered too late once. Like the stack's nodes, it wants a token."""
    slow = []
    keys = {"AccessKeyId": "role-key", "SecretAccessKey": "s", "Token": "t"}
    bodies = ["token", "worker", json.dumps(keys | {"Expiration": in_minutes(360)})]

    def answer(request):
        if request.path in slow:
            slow.remove(request.path)
            time.sleep(1.5)  # botocore waits for 1 s.
        if request.method == "GET" and request.headers.get("x-aws-ec2-metadata-token") != "token":
            return Response(status=401)
        return Response(bodies[STEPS.index(request.path)])

    monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", serve(answer))
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    return slow


def key_that_signed(wire):
    return wire.requests[-1].headers["Authorization"].partition(b"Credential=")[2].split(b"/")[0]


@pytest.mark.parametrize("v1_disabled", ["false", "true"])
@pytest.mark.parametrize("step", STEPS)
def test_one_slow_answer_from_instance_metadata_is_outlasted(
    s3_url, metadata, wire, monkeypatch, step, v1_disabled
):
    monkeypatch.setenv("AWS_EC2_METADATA_V1_DISABLED", v1_disabled)
    metadata.append(step)
    open_store(s3_url).write("file", b"1")
    assert not metadata
    assert key_that_signed(wire) == b"role-key"


def test_a_process_that_found_no_credentials_looks_again_the_next_time(s3_url, metadata):
    metadata += [STEPS[0]] * 3
    with pytest.raises(CryptotuneError, match="instance profile"):
        open_store(s3_url).files()
    assert open_store(s3_url).files() == []


def test_the_autoscalers_provider_outlasts_a_slow_answer_too(metadata, wire):
    from cryptotune.cluster.provider import FallbackProvider

    metadata.append(STEPS[0])
    with patch.object(boto3, "DEFAULT_SESSION", None):
        # Ray keeps one client for each region, so this is one that no other test uses.
        assert FallbackProvider({"region": "eu-north-1"}, "test").non_terminated_nodes({}) == []
    assert key_that_signed(wire) == b"role-key"


@pytest.fixture
def log_in(serve, tmp_path, monkeypatch):
    """Leave the files that `aws login` leaves, and answer each renewal with `renewal`."""

    def leave(minutes_left, renewal):
        pem = ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        keys = {"accessKeyId": "login-key", "secretAccessKey": "s", "sessionToken": "t"}
        token = {
            "accessToken": keys
            | {"accountId": "123456789012", "expiresAt": in_minutes(minutes_left)},
            **{"refreshToken": "r", "clientId": "c", "dpopKey": pem.decode()},
        }
        name = hashlib.sha256(SESSION.encode()).hexdigest()
        (tmp_path / f"{name}.json").write_text(json.dumps(token))
        (tmp_path / "config").write_text(f"[default]\nlogin_session = {SESSION}\n")
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        monkeypatch.setenv("AWS_LOGIN_CACHE_DIRECTORY", str(tmp_path))
        monkeypatch.setenv("AWS_ENDPOINT_URL_SIGNIN", serve(lambda request: renewal))

    return leave


@pytest.mark.parametrize(("minutes_left", "key"), [(15, b"login-key"), (-1, b"renewed-key")])
def test_credentials_from_aws_login_are_used_and_renewed(s3_url, log_in, wire, minutes_left, key):
    keys = {"accessKeyId": "renewed-key", "secretAccessKey": "s", "sessionToken": "t"}
    renewed = {"accessToken": keys, "expiresIn": 900, "refreshToken": "r", "tokenType": "aws_sigv4"}
    log_in(minutes_left, Response(json.dumps(renewed)))
    open_store(s3_url).write("file", b"1")
    assert key_that_signed(wire) == key


def test_a_login_that_has_ended_asks_for_aws_login_and_nothing_else(s3_url, log_in):
    denied = {"x-amzn-errortype": "AccessDeniedException"}
    log_in(-1, Response('{"error": "TOKEN_EXPIRED", "message": "Expired"}', 401, denied))
    with pytest.raises(CryptotuneError, match=r"expired.*'aws login'\.$"):
        open_store(s3_url).files()

"""What needs no cluster: a Jobs server's odd replies, and the settings that a node is sent."""

import json
import os
import re
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from unittest.mock import patch

import pytest

from cryptotune.cluster import jobs
from cryptotune.errors import CryptotuneError
from cryptotune.store import DiskStore
from cryptotune.tuning.contract import contract_for
from cryptotune.tuning.session import cluster_session


def test_a_tunnel_that_accepts_and_stays_silent_ends_with_a_message(monkeypatch):
    monkeypatch.setattr(jobs, "SILENCE_SECONDS", 0.1)
    monkeypatch.setenv("RAY_AUTH_TOKEN", "token")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(CryptotuneError, match=r"does not answer.*timed out"):
            jobs.Jobs(address)


@pytest.fixture
def server(monkeypatch):
    """Its address, and the status and body with which it answers each path."""
    monkeypatch.setenv("RAY_AUTH_TOKEN", "token")
    replies = {"/api/version": (200, '{"ray_version": "2.61.0"}')}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = replies[self.path]
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        Thread(target=http.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{http.server_port}", replies
        http.shutdown()


@pytest.mark.parametrize("body", ["", "{}", "[]", "<html>"])
def test_a_server_that_is_not_rays_ends_with_a_message(server, body):
    address, replies = server
    replies["/api/version"] = (200, body)
    with pytest.raises(CryptotuneError, match="Check the address"):
        jobs.Jobs(address)


@pytest.fixture
def tokenless(cli, tmp_path):
    """The error of a command on a machine that has no token, given RAY_ADDRESS."""

    def run(address, *arguments):
        env = {"RAY_ADDRESS": address, "RAY_AUTH_TOKEN": "", "HOME": str(tmp_path)}
        return cli(*arguments, code=1, env=env).stderr

    return run


@pytest.fixture
def dead_port():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield deaf.getsockname()[1]


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_a_dead_ray_address_is_named_and_not_blamed_on_a_token(tokenless, dead_port, scheme):
    address = f"{scheme}127.0.0.1:{dead_port}"
    error = tokenless(address, "search", "--coin", "sim-walk", "--set", "baselines=[]")
    assert re.search(f"answers? at {address}: .*refused", error)
    assert "RAY_ADDRESS" in error and "--address local" in error
    assert "token" not in error.rpartition("Error")[2]


def test_a_given_address_outranks_ray_address(tokenless, dead_port):
    error = tokenless("no address", "cluster", "check", "--address", f"127.0.0.1:{dead_port}")
    assert f"answers at 127.0.0.1:{dead_port}" in error and "RAY_ADDRESS" not in error


def test_a_missing_token_is_blamed_where_a_cluster_asks_for_one(tokenless, server):
    address, replies = server
    replies["/api/version"] = (401, "Unauthorized: Missing authentication token")
    error = tokenless(address, "cluster", "check")
    assert f"no token for {address}" in error and "RAY_ADDRESS" in error


def test_a_dashboards_address_without_http_is_refused_at_once(server):
    bare = server[0].removeprefix("http://")
    with pytest.raises(CryptotuneError, match=f"write http://{bare}"), cluster_session(bare):
        pass


def test_a_job_that_a_restarted_head_has_forgotten_is_not_said_to_go_on(server):
    address, replies = server
    replies["/api/jobs/j"] = (404, "Job j does not exist")
    with pytest.raises(CryptotuneError, match="forgets its jobs"):
        jobs.Jobs(address).result("j", lambda: pytest.fail("It waited."))


@pytest.mark.parametrize(
    ("status", "message", "log", "said"),
    [
        ("STOPPED", "Job was intentionally stopped.", "Running", "j was stopped"),
        ("FAILED", "Job supervisor actor died: out of memory", "Running", "out of memory"),
        ("FAILED", None, "", "ended as FAILED"),
        ("FAILED", None, "ModuleNotFoundError: No module named 'arch'", "cryptotune installed"),
    ],
)
def test_a_job_without_an_answer_says_why_it_ended(server, status, message, log, said):
    address, replies = server
    job = {"type": "SUBMISSION", "entrypoint": "python", "status": status, "message": message}
    replies["/api/jobs/j"] = (200, json.dumps(job))
    replies["/api/jobs/j/logs"] = (200, json.dumps({"logs": log}))
    with pytest.raises(CryptotuneError, match=said) as raised:
        jobs.Jobs(address).result("j")
    assert ("installed" in str(raised.value)) == ("installed" in said)


@pytest.mark.parametrize("own", [{}, {"AWS_ENDPOINT_URL": "http://node"}])
def test_only_a_node_without_an_endpoint_takes_the_submitters(own, tmp_path):
    sent = {"AWS_ENDPOINT_URL_S3": "http://laptop"}
    with (
        patch.dict(os.environ, sent, clear=True),
        contract_for(DiskStore(tmp_path)) as contract,
        patch.dict(os.environ, own, clear=True),
    ):
        contract.check_store()
        taken = dict(os.environ)
    assert taken == (own or sent)

"""What needs no cluster: a silent Jobs server, and the settings that a node is sent."""

import os
import socket
from unittest.mock import patch

import pytest

from cryptotune.cluster import jobs
from cryptotune.errors import CryptotuneError
from cryptotune.store import DiskStore
from cryptotune.tuning.contract import contract_for


def test_a_tunnel_that_accepts_and_stays_silent_ends_with_a_message(monkeypatch):
    monkeypatch.setattr(jobs, "SILENCE_SECONDS", 0.1)
    monkeypatch.setenv("RAY_AUTH_TOKEN", "token")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(CryptotuneError, match=r"does not answer.*timed out"):
            jobs.Jobs(address)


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

import uuid

import pytest
from botocore.httpsession import URLLib3Session

from cryptotune.store import open_store
from tests.servers import SeaweedFS, moto_endpoint, own_network, s3_url, using  # noqa: F401


@pytest.fixture(scope="module")
def seaweed(tmp_path_factory):
    with own_network(), SeaweedFS(tmp_path_factory.mktemp("weed")) as weed, using(weed.endpoint):
        yield weed


@pytest.fixture(params=["disk", "moto", pytest.param("seaweed", marks=pytest.mark.cluster)])
def store(request, tmp_path):
    if request.param == "seaweed":
        request.getfixturevalue("seaweed")
        return open_store(f"s3://bucket/{uuid.uuid4().hex}")
    return open_store(tmp_path if request.param == "disk" else request.getfixturevalue("s3_url"))


@pytest.fixture
def wire(monkeypatch):
    """The requests sent. Each of `faults` takes the place of one, given a way to send it."""
    send = URLLib3Session.send

    class Wire:
        requests, faults = [], []

    def tapped(session, request):
        Wire.requests.append(request)
        fault = Wire.faults.pop(0) if Wire.faults else None
        return fault(lambda: send(session, request)) if fault else send(session, request)

    monkeypatch.setattr(URLLib3Session, "send", tapped)
    return Wire

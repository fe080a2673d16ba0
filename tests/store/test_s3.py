"""What is particular to S3: faults on the way, refusals, and the number of requests."""

import socket
from pathlib import Path
from unittest.mock import Mock

import boto3
import pytest
from botocore.awsrequest import AWSResponse
from botocore.exceptions import ConnectionClosedError
from urllib3.exceptions import SSLError

from cryptotune.errors import CryptotuneError, InputError
from cryptotune.store import open_store
from cryptotune.trials import Record, RunFolder
from cryptotune.trials.plan import CoinBars
from cryptotune.tuning.schedule import Schedule
from tests.builders import plan_of, simulated
from tests.servers import SECRETS, using


def replying(status, body):
    def fault(send):
        response = AWSResponse("", status, {}, None)
        response._content = body.encode()
        return response

    return fault


def answering(status, code):
    return replying(status, f"<Error><Code>{code}</Code></Error>")


def losing_the_answer(send):
    send()
    raise ConnectionClosedError(endpoint_url="")


def test_passing_errors_are_outlasted(s3_url, wire):
    store = open_store(s3_url)
    wire.faults += [answering(503, "SlowDown"), answering(500, "InternalError"), losing_the_answer]
    store.write("file", b"1")
    assert store.read("file") == b"1"
    assert not wire.faults


@pytest.mark.parametrize(
    ("status", "code"), [(400, "PriorRequestNotComplete"), (200, "InternalError")]
)
def test_what_botocore_would_retry_is_retried(s3_url, wire, status, code):
    store = open_store(s3_url)
    wire.faults += [answering(status, code)]
    store.write("file", b"1")
    assert store.read("file") == b"1"


@pytest.mark.parametrize(
    ("code", "remedy"), [("RequestTimeTooSkewed", "clock"), ("InvalidObjectState", "archived")]
)
def test_a_lasting_refusal_gets_its_own_remedy(s3_url, wire, code, remedy):
    wire.faults += [answering(403, code)]
    with pytest.raises(CryptotuneError, match=remedy):
        open_store(s3_url).read("file")


def test_a_role_that_cannot_be_assumed_is_not_blamed_on_the_bucket(
    s3_url, wire, tmp_path, monkeypatch
):
    (tmp_path / "config").write_text(
        "[profile keys]\naws_access_key_id = a\naws_secret_access_key = b\n[profile default]\n"
        "role_arn = arn:aws:iam::123456789012:role/tuner\nsource_profile = keys\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    refusal = "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>"
    wire.faults += [replying(403, refusal)] * 2
    with pytest.raises(CryptotuneError, match="AssumeRole was refused"):
        open_store(s3_url).read("file")


def test_a_page_that_is_empty_but_not_the_last_ends_no_listing(s3_url, wire):
    more = "<IsTruncated>true</IsTruncated><NextContinuationToken>on</NextContinuationToken>"
    for page in (more, "<Contents><Key>file</Key></Contents>"):
        wire.faults += [replying(200, f"<ListBucketResult>{page}</ListBucketResult>")]
    assert open_store("s3://bucket").files() == ["file"]
    assert "continuation-token=on" in wire.requests[-1].url


def test_a_reply_that_tls_breaks_off_is_asked_for_again(s3_url, wire):
    def broken_off(send):
        response = send()
        response.raw.read = Mock(side_effect=SSLError("bad record mac"))
        return response

    store = open_store(s3_url)
    store.write("file", b"1")
    wire.faults += [broken_off]
    assert store.read("file") == b"1"
    assert not wire.faults


def test_a_conditional_write_whose_answer_is_lost_counts_once(s3_url, wire):
    store = open_store(s3_url)
    wire.faults += [losing_the_answer]
    assert store.create("file", b"a")
    wire.faults += [None, losing_the_answer]
    store.update("file", lambda old: old + b"b")
    assert store.read("file") == b"ab"


def test_retries_are_bounded(s3_url, wire, monkeypatch):
    monkeypatch.setenv("CRYPTOTUNE_S3_PATIENCE", "0.3")
    wire.faults += [answering(503, "SlowDown")] * 100
    with pytest.raises(CryptotuneError, match=r"after trying for .*SlowDown"):
        open_store(s3_url).read("file")
    assert len(wire.requests) < 10


def test_a_server_that_never_answers_is_named(monkeypatch):
    monkeypatch.setattr("cryptotune.store.connection.FIRST_CONTACT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        with using(endpoint), pytest.raises(CryptotuneError, match=f"at {endpoint}"):
            open_store("s3://bucket/prefix").exists("file")


def test_a_missing_bucket_is_not_taken_for_a_missing_file(s3_url):
    with pytest.raises(CryptotuneError, match="bucket does not exist"):
        open_store("s3://absent/prefix").exists("file")


def test_a_denial_means_missing_only_if_the_listing_lacks_the_file(s3_url, wire):
    store = open_store(s3_url)
    store.write("file-2", b"1")
    wire.faults += [answering(403, "AccessDenied")]
    assert not store.exists("file")
    wire.faults += [answering(403, "AccessDenied")]
    with pytest.raises(CryptotuneError, match="s3:GetObject"):
        store.exists("file-2")


def test_without_credentials_the_error_says_where_they_go(s3_url, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(CryptotuneError, match="Set AWS_ACCESS_KEY_ID"):
        open_store(s3_url).files()


def test_the_end_of_a_large_file_takes_one_ranged_request(s3_url, wire):
    store = open_store(s3_url)
    store.write("file", bytes(1_000_000) + b"footer")
    wire.requests.clear()
    with store.open("file") as file:
        file.seek(-6, 2)
        assert file.read() == b"footer"
    assert [request.headers["Range"] for request in wire.requests] == [b"bytes=-65536"]


def test_each_further_trial_costs_one_write_and_one_read(s3_url, wire):
    def requests_for(rates):
        bars = {"coin": CoinBars(simulated(), "1m")}
        cell = {"optimizer": "adam", "activation": "tanh", "batch_size": 16}
        folder = RunFolder(open_store(f"{s3_url}/{len(rates)}"))
        plan = folder.begin(plan_of(space=cell | {"learning_rate": rates}, seeds=1), bars)
        wire.requests.clear()
        schedule = Schedule(folder, plan, {}, workers=2)
        while pack := schedule.next_pack():
            for trial in pack.trials:
                folder.add(Record(trial=trial, status="ok", seconds=1, val_rmse=1, epochs=1))
            schedule.recorded(pack.trials)
            schedule.ended(pack, "worker")
        assert len(folder.records()) == len(rates) + 2
        return len(wire.requests)

    rates = [0.001 * i for i in range(1, 13)]
    assert requests_for(rates) - requests_for(rates[:2]) == 10 * 2


def test_keys_that_would_lead_out_of_a_folder_are_not_listed(s3_url):
    client = boto3.Session().client("s3")
    for key in ("../up", "/root", "folder/", "sound"):
        client.put_object(Bucket="bucket", Key=f"{s3_url.rpartition('/')[2]}/{key}", Body=b"1")
    assert open_store(s3_url).files() == ["sound"]


@pytest.mark.parametrize(
    "location",
    [
        "s3://",
        "s3://id:hunter2@bucket/a",
        "s3://bucket/../a",
        "https://hunter2@b",
        Path("s3://b/a"),
    ],
)
def test_a_malformed_location_is_refused_without_repeating_it(location):
    with pytest.raises(InputError, match="s3://bucket/prefix") as refusal:
        open_store(location)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.cluster
@pytest.mark.parametrize(
    ("identity", "settings", "url", "message"),
    [
        ("driver", {}, "s3://absent/a", "bucket does not exist"),
        ("driver", {"AWS_ACCESS_KEY_ID": "nobody"}, "s3://bucket/a", "rejects the credentials"),
        ("driver", {"AWS_SECRET_ACCESS_KEY": "typo"}, "s3://bucket/a", "rejects the credentials"),
        ("reader", {}, "s3://bucket/a", "s3:PutObject"),
    ],
)
def test_a_store_that_cannot_be_used_stops_a_search_before_ray_loads(
    seaweed, cli, identity, settings, url, message
):
    with using(seaweed.endpoint, identity):
        env = settings | {"PYTHONPROFILEIMPORTTIME": "1"}
        errors = cli("search", "--coin", "sim-walk", "--store", url, code=1, env=env).stderr
    assert message in errors
    loaded = {line.rpartition("|")[2].strip() for line in errors.splitlines()}
    assert loaded & {"ray", "boto3"} == {"boto3"}
    assert SECRETS[identity] not in errors

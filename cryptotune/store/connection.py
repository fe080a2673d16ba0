"""Requests to S3: a bounded wait for passing errors, and plain words for the lasting ones."""

import functools
import os
import random
import time
from typing import Any

import boto3
import botocore.exceptions as errors
from botocore.config import Config
from urllib3.exceptions import SSLError

from cryptotune.errors import CryptotuneError, InputError
from cryptotune.store.base import PATIENCE, PATIENCE_SECONDS
from cryptotune.store.credentials import load_credentials

FIRST_CONTACT_SECONDS = 4.0
"""A server that has never answered is more likely misnamed than restarting."""

_CONFIG = Config(
    # boto3's own retries end within a second of a refused connection, and omit a reply's body.
    retries={"total_max_attempts": 1},
    connect_timeout=5,
    read_timeout=30,
    max_pool_connections=32,
    # Not every server knows the newer checksums. Each write carries an MD5 instead.
    request_checksum_calculation="when_required",
)
_BROKEN = (
    errors.ConnectionError,
    errors.HTTPClientError,
    errors.IncompleteReadError,
    errors.FlexibleChecksumError,
    SSLError,  # botocore lets it through while a body is read.
)
_PASSING = {
    *("RequestTimeout", "RequestTimeoutException", "PriorRequestNotComplete", "SlowDown"),
    *("Throttling", "ConditionalRequestConflict", "OperationAborted", "BadDigest"),
}
_BAD_KEYS = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken"}
_CREDENTIALS = (
    "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or run `aws login`, or give "
    "the machine an instance profile; for a server other than AWS, also set AWS_ENDPOINT_URL."
)
_PERMISSIONS = {
    "get_object": ("read", "s3:GetObject"),
    "list_objects_v2": ("list", "s3:ListBucket"),
    "put_object": ("write", "s3:PutObject"),
    "delete_object": ("delete", "s3:DeleteObject"),
}


class Refused(CryptotuneError):
    """The server's final no to a request."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


class Connection:
    def __init__(self) -> None:
        try:
            session = boto3.Session()
            load_credentials(session)
            self._client = session.client("s3", config=_CONFIG)
        except (errors.NoCredentialsError, errors.MetadataRetrievalError) as error:
            raise CryptotuneError(f"Cannot use S3: {_with_remedy(error)}") from None
        except (errors.BotoCoreError, ValueError) as error:
            raise InputError(f"The AWS settings cannot be used: {_with_remedy(error)}") from None
        self._answered = False

    def request(self, operation: str, **arguments: Any) -> dict[str, Any]:
        """The reply, with its `Body` read in full."""
        url = f"s3://{arguments['Bucket']}/{arguments.get('Key') or arguments.get('Prefix', '')}"
        began, pause = time.monotonic(), 0.1
        while True:
            try:
                reply = getattr(self._client, operation)(**arguments)
                self._answered = True
                return reply | {"Body": reply["Body"].read()} if "Body" in reply else reply
            except errors.ClientError as error:
                if error.operation_name.lower() != operation.replace("_", ""):
                    # boto3 asks STS or SSO for credentials only as it sends the first request.
                    raise CryptotuneError(
                        f"Cannot get credentials for {url}: {error.operation_name} was refused "
                        f"({error.response['Error'].get('Code')}). Check the role of AWS_PROFILE."
                    ) from None
                self._answered = True
                status = error.response["ResponseMetadata"]["HTTPStatusCode"]
                cause = error.response["Error"].get("Code") or str(status)
                if status not in (429, 500, 502, 503, 504) and cause not in _PASSING:
                    raise Refused(_explained(cause, operation, url), cause) from None
            except _BROKEN as error:
                cause = type(error).__name__
            except errors.BotoCoreError as error:
                raise CryptotuneError(f"Cannot use {url}: {_with_remedy(error)}") from None
            if (waited := time.monotonic() - began) >= self._patience():
                server = self._client.meta.endpoint_url.rpartition("@")[2]
                raise CryptotuneError(
                    f"Cannot reach {url} at {server}, after trying for {waited:.0f} s ({cause}). "
                    "Nothing stored is lost. Check the network and AWS_ENDPOINT_URL, and repeat "
                    "the command."
                )
            time.sleep(random.uniform(pause / 2, pause))
            pause = min(2 * pause, 4)

    def _patience(self) -> float:
        usual = PATIENCE_SECONDS if self._answered else FIRST_CONTACT_SECONDS
        try:
            return float(os.environ.get(PATIENCE) or usual)
        except ValueError:
            raise InputError(f"{PATIENCE} must be a number of seconds.") from None


def _with_remedy(error: Exception) -> str:
    """botocore's errors about `aws login` give their own."""
    cause = f"{str(error).rstrip('.')}."
    return cause if "'aws login'" in cause else f"{cause} {_CREDENTIALS}"


def _explained(code: str, operation: str, url: str) -> str:
    """Only the error's code is shown: the server's own text may repeat a key or a signature."""
    verb, permission = _PERMISSIONS[operation]
    if code == "NoSuchBucket":
        remedy = "The bucket does not exist. Create it, or correct its name and AWS_ENDPOINT_URL."
    elif code in _BAD_KEYS:
        remedy = f"The server rejects the credentials. {_CREDENTIALS}"
    elif code in ("AccessDenied", "403"):
        remedy = (
            f"Access is denied. Check the bucket's name, and allow these credentials {permission} "
            "there, or use another location."
        )
    elif code == "RequestTimeTooSkewed":
        remedy = "This machine's clock is too far from the server's. Set it."
    elif code == "InvalidObjectState":
        remedy = "The file has been archived, as to Glacier. Restore it."
    elif code == "NotImplemented":
        remedy = "The server must support conditional writes (If-Match, If-None-Match). Upgrade it."
    else:
        remedy = "Check the location, AWS_DEFAULT_REGION and AWS_ENDPOINT_URL."
    return f"Cannot {verb} {url} ({code}). {remedy}"


def connection() -> Connection:
    """One for the process, as long as its AWS settings stay the same."""
    settings = frozenset(item for item in os.environ.items() if item[0].startswith("AWS_"))
    return _connection(os.getpid(), settings)


@functools.lru_cache(maxsize=1)
def _connection(process: int, settings: object) -> Connection:
    return Connection()

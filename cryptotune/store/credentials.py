"""Finds AWS credentials in boto3's usual places, with more patience than boto3 has."""

import time
from contextlib import suppress

import boto3
from botocore.exceptions import MetadataRetrievalError, NoCredentialsError

PAUSES = (0.2, 1.0)
"""Seconds between the attempts. A machine that has no credentials at all waits them out too."""


def load_credentials(session: boto3.Session) -> None:
    """Have `session` find its credentials, or raise botocore's reason.

    Call it before making a client: one that was made without credentials never looks again.
    botocore takes one slow answer from instance metadata for a lack of credentials. Its setting for
    more attempts does not help, since that never repeats the request for the metadata token.
    """
    for pause in PAUSES:
        with suppress(MetadataRetrievalError):
            if session.get_credentials():
                return
        time.sleep(pause)
    if not session.get_credentials():
        raise NoCredentialsError

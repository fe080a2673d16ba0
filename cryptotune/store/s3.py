"""A store under a prefix of an S3 bucket."""

import base64
import hashlib
import random
import re
import time
import uuid
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, cast

from cryptotune.errors import CryptotuneError, InputError
from cryptotune.store.base import Store, is_listed
from cryptotune.store.connection import Refused, connection
from cryptotune.store.ranged import RangedFile

TAIL_BYTES = 1 << 16
"""Fetched on opening a file: all of a small one, and a parquet file's footer."""
UPDATE_ATTEMPTS = 60
PAGE_SIZE = 1000


class S3Store(Store):
    """It holds no credentials: boto3 finds them, and the endpoint, in the usual places."""

    def __init__(self, url: str) -> None:
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        parts = [part for part in prefix.split("/") if part]
        if not re.fullmatch(r"\w[\w.-]{1,253}\w", self._bucket, re.ASCII) or {".", ".."} & {*parts}:
            # The location is not repeated, since it may hold a key.
            raise InputError(
                "An S3 location is s3://bucket/prefix, without keys, a host or '..' in it. Keys go "
                "in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL."
            )
        self._prefix = "".join(f"{part}/" for part in parts)
        self.url = "/".join([f"s3://{self._bucket}", *parts])

    def open(self, path: str) -> BinaryIO:
        tail = self._get(path, Range=f"bytes=-{TAIL_BYTES}")

        def fetch(start: int, end: int) -> bytes:
            part = self._get(path, Range=f"bytes={start}-{end - 1}")
            if part.get("ETag") != tail["ETag"]:
                raise CryptotuneError(
                    f"{self.url}/{path} was replaced while it was being read. Repeat the command."
                )
            return part["Body"]

        size = int(tail.get("ContentRange", "").rpartition("/")[2] or len(tail["Body"]))
        return cast(BinaryIO, RangedFile(size, tail["Body"], fetch))

    def read(self, path: str) -> bytes:
        return self._get(path)["Body"]

    def exists(self, path: str) -> bool:
        try:
            # Unlike HEAD, this says whether it is the file or the bucket that is missing.
            self._get(path, Range="bytes=0-0")
        except FileNotFoundError:
            return False
        return True

    def write(self, path: str, data: bytes) -> None:
        self._put(path, data)

    def create(self, path: str, data: bytes) -> bool:
        return self._put_if(path, data, IfNoneMatch="*")

    def update(self, path: str, change: Callable[[bytes | None], bytes]) -> None:
        for attempt in range(UPDATE_ATTEMPTS):
            try:
                old = self._get(path)
            except FileNotFoundError:
                old = {}
            condition = {"IfMatch": old["ETag"]} if old else {"IfNoneMatch": "*"}
            if self._put_if(path, change(old.get("Body")), **condition):
                return
            time.sleep(random.uniform(0, 0.02 * attempt))
        raise CryptotuneError(
            f"Other commands keep changing {self.url}/{path}. Repeat this one when they are done."
        )

    def delete(self, path: str) -> None:
        self._request("delete_object", Key=self._prefix + path)

    def files(self, folder: str = "") -> list[str]:
        return sorted(filter(is_listed, self._list(folder, "Contents", "Key")))

    def folders(self, folder: str = "") -> list[str]:
        found = self._list(folder, "CommonPrefixes", "Prefix", Delimiter="/")
        return sorted(filter(is_listed, {name.removesuffix("/") for name in found}))

    def under(self, folder: str) -> Store:
        return S3Store(f"{self.url}/{folder}")

    def _request(self, operation: str, **arguments: Any) -> dict[str, Any]:
        return connection().request(operation, Bucket=self._bucket, **arguments)

    def _get(self, path: str, **options: str) -> dict[str, Any]:
        key = self._prefix + path
        try:
            return self._request("get_object", Key=key, **options)
        except Refused as error:
            if error.code == "InvalidRange":  # An empty file has no range.
                return {"Body": b""}
            if error.code == "NoSuchKey" or (error.code == "AccessDenied" and self._lacks(key)):
                raise FileNotFoundError(f"{self.url}/{path} does not exist.") from None
            raise

    def _lacks(self, key: str) -> bool:
        """AWS may answer 'denied' for a missing file, if one may list only part of the bucket."""
        first = self._request("list_objects_v2", Prefix=key, MaxKeys=1).get("Contents", [])
        return key not in (entry["Key"] for entry in first)

    def _put(self, path: str, data: bytes, **options: Any) -> None:
        md5 = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        self._request("put_object", Key=self._prefix + path, Body=data, ContentMD5=md5, **options)

    def _put_if(self, path: str, data: bytes, **condition: str) -> bool:
        """A retry can be refused because its own first try arrived, so each write is signed."""
        writer = uuid.uuid4().hex
        try:
            self._put(path, data, Metadata={"writer": writer}, **condition)
        except Refused as error:
            if error.code not in ("PreconditionFailed", "NoSuchKey"):
                raise
            try:
                return writer in self._get(path, Range="bytes=0-0").get("Metadata", {}).values()
            except FileNotFoundError:
                return False
        return True

    def _list(self, folder: str, section: str, field: str, **options: str) -> Iterator[str]:
        prefix = self._prefix + (f"{folder.rstrip('/')}/" if folder else "")
        while True:
            page = self._request("list_objects_v2", Prefix=prefix, MaxKeys=PAGE_SIZE, **options)
            yield from (entry[field].removeprefix(prefix) for entry in page.get(section, []))
            if not page.get("IsTruncated"):
                return
            options["ContinuationToken"] = page["NextContinuationToken"]

"""Bytes on a disk or in S3, behind one small interface."""

import os

from cryptotune.errors import InputError
from cryptotune.store.base import Store
from cryptotune.store.disk import DiskStore

__all__ = ["DiskStore", "Store", "StoreLike", "open_store"]

StoreLike = Store | str | os.PathLike[str] | None
DEFAULT = "cryptotune-store"


def open_store(location: StoreLike = None) -> Store:
    """The store at `location`; without one, at `CRYPTOTUNE_STORE` or `./cryptotune-store`."""
    if isinstance(location, Store):
        return location
    url = os.fspath(location or os.environ.get("CRYPTOTUNE_STORE") or DEFAULT)
    if url.startswith("s3://"):
        from cryptotune.store.s3 import S3Store  # boto3 is slow to load

        return S3Store(url)
    # A Path turns s3://bucket into s3:/bucket, which must not become a folder.
    if "://" in url or url.startswith("s3:"):
        raise InputError(
            f"A store is a folder or s3://bucket/prefix, not '{url.partition(':')[0]}:…'. "
            "Name an S3 server other than AWS in AWS_ENDPOINT_URL."
        )
    return DiskStore(url)

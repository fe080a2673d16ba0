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
    if "://" in url:
        raise InputError(f"The store '{url}' is neither a folder nor s3://bucket/prefix.")
    return DiskStore(url)

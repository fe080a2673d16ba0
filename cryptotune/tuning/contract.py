"""What a node must share with whoever starts a search: the code, and the store."""

import functools
import hashlib
import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path

from pydantic import BaseModel, ConfigDict

import cryptotune
from cryptotune.errors import CryptotuneError
from cryptotune.store import DiskStore, Store, open_store

PACKAGE = Path(cryptotune.__file__).parent
_ENDPOINTS = ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")
_S3_SETTINGS = (*_ENDPOINTS, "AWS_DEFAULT_REGION")


class Contract(BaseModel):
    """It appears in Ray's listings, so it holds no secret."""

    model_config = ConfigDict(frozen=True)

    url: str
    mark: str
    """A hidden file in the store. A node that finds it has the same store, not a namesake."""
    versions: dict[str, str]
    s3_settings: dict[str, str]
    """For nodes that have none of their own."""

    @classmethod
    def offered(cls, store: Store) -> "Contract":
        """Write the mark, and return this process's terms."""
        mark = f".mark-{uuid.uuid4().hex}"
        store.write(mark, b"mark")
        settings = {key: os.environ.get(key, "") for key in _S3_SETTINGS}
        shared = {key: value for key, value in settings.items() if value and "@" not in value}
        return cls(url=store.url, mark=mark, versions=versions(), s3_settings=shared)

    def withdraw(self) -> None:
        with suppress(CryptotuneError):  # A mark that stays behind harms nothing.
            open_store(self.url).delete(self.mark)

    def check(self) -> None:
        """Raise unless this node meets the terms."""
        self.check_versions()
        self.check_store()

    def check_versions(self) -> None:
        for name, own in versions().items():
            # A cluster's installed version may label code that was sent to it: the hash decides.
            if own.rpartition("+code.")[2] != self.versions[name].rpartition("+code.")[2]:
                raise CryptotuneError(
                    f"The node {socket.gethostname()} has {name} {own}, but the search comes from "
                    f"{name} {self.versions[name]}. Install the same version on both. On AWS, "
                    "repeat `cryptotune cluster config` and `ray up`."
                )

    def check_store(self) -> None:
        has_endpoint = any(map(os.environ.get, _ENDPOINTS))
        for key, value in self.s3_settings.items():
            if not (has_endpoint and key in _ENDPOINTS):
                os.environ.setdefault(key, value)
        node, store = socket.gethostname(), open_store(self.url)
        try:
            if not store.exists(self.mark):
                raise CryptotuneError("It does not see the files that were just written there.")
            store.check_writable()
        except (CryptotuneError, OSError) as error:
            remedy = (
                "Nodes share no disk: use --store s3://bucket/prefix, or a folder that every node "
                "mounts at the same path."
                if isinstance(store, DiskStore)
                else "Keys are never sent to a node: each needs its own, or an instance profile."
            )
            raise CryptotuneError(
                f"The node {node} cannot use the store {self.url}. {error} {remedy}"
            ) from None


@contextmanager
def contract_for(store: Store) -> Iterator[Contract]:
    contract = Contract.offered(store)
    try:
        yield contract
    finally:
        contract.withdraw()


def versions() -> dict[str, str]:
    """Of the code that decides a trial's result and writes its model."""
    found = {name: metadata.version(name) for name in ("cryptotune", "tensorflow", "keras")}
    return found | {"cryptotune": f"{found['cryptotune']}+code.{_code_hash()}"}


@functools.cache
def _code_hash() -> str:
    code = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*.py"), key=Path.as_posix):
        code.update(path.read_text(encoding="utf-8").encode())
    return code.hexdigest()[:12]


def shipped_code() -> dict[str, list[str]]:
    """The runtime environment with which a cluster runs this very code."""
    return {"py_modules": [str(PACKAGE)], "excludes": ["__pycache__"]}

"""What every store does. Paths are relative, with `/` between their parts."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import BinaryIO

PATIENCE = "CRYPTOTUNE_S3_PATIENCE"
PATIENCE_SECONDS = 180
"""How long a request outlasts an outage, unless the variable named above says otherwise."""


def is_listed(path: str) -> bool:
    """Listings leave out hidden files, and any path that could lead out of its folder."""
    return all(part and part[0] != "." and "\\" not in part for part in path.split("/"))


class Store(ABC):
    """A tree of files in which every write is atomic: readers see all of it or none."""

    url: str
    """An absolute location that `open_store` accepts on any machine that can reach it."""

    @abstractmethod
    def open(self, path: str) -> BinaryIO:
        """A seekable view that never mixes two versions of the file. Raises FileNotFoundError."""

    def read(self, path: str) -> bytes:
        """The whole file. Raises FileNotFoundError."""
        with self.open(path) as file:
            return file.read()

    @abstractmethod
    def exists(self, path: str) -> bool: ...

    @abstractmethod
    def write(self, path: str, data: bytes) -> None:
        """Create or replace the file."""

    @abstractmethod
    def create(self, path: str, data: bytes) -> bool:
        """Write the file unless it exists. Of several writers, exactly one gets True."""

    @abstractmethod
    def update(self, path: str, change: Callable[[bytes | None], bytes]) -> None:
        """Replace the file by `change(old)`, losing no other update. It may be called again."""

    @abstractmethod
    def delete(self, path: str) -> None:
        """Remove the file, if it is there."""

    def check_writable(self) -> None:
        """Raise unless a file can be written and removed."""
        probe = f".probe-{uuid.uuid4().hex}"
        self.write(probe, b"probe")
        self.delete(probe)

    def refuse_links(self) -> None:  # noqa: B027 (only a disk has links)
        """Raise if a path in the store could lead to a file outside it."""

    @abstractmethod
    def files(self, folder: str = "") -> list[str]:
        """The sorted paths of all files below `folder`, relative to it."""

    @abstractmethod
    def folders(self, folder: str = "") -> list[str]:
        """The sorted names of the folders directly in `folder`."""

    @abstractmethod
    def under(self, folder: str) -> "Store":
        """The store whose root is `folder`."""

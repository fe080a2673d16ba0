"""A store in a folder."""

import functools
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from cryptotune.errors import CryptotuneError, InputError
from cryptotune.store.base import Store, is_listed

ABANDONED_SECONDS = 3600
"""A draft this old has lost its writer."""


class DiskStore(Store):
    """Drafts and locks have names that start with a dot, and listings leave them out."""

    def __init__(self, folder: str | Path) -> None:
        self._root = Path(folder).expanduser().resolve()
        self.url = str(self._root)

    def open(self, path: str) -> BinaryIO:
        with _reading():
            return (self._root / path).open("rb")

    def exists(self, path: str) -> bool:
        with _reading():
            return (self._root / path).is_file()

    def write(self, path: str, data: bytes) -> None:
        with self._writing(path) as target, _draft(target, data) as draft:
            draft.replace(target)

    def create(self, path: str, data: bytes) -> bool:
        with self._writing(path) as target, _draft(target, data) as draft, _lock(target):
            if target.exists():
                return False
            draft.replace(target)
            return True

    def update(self, path: str, change: Callable[[bytes | None], bytes]) -> None:
        with self._writing(path) as target, _lock(target):
            self.write(path, change(target.read_bytes() if target.exists() else None))

    def delete(self, path: str) -> None:
        if self.exists(path):
            with self._writing(path) as target:
                target.unlink(missing_ok=True)

    def refuse_links(self) -> None:
        for entry in _walk(self._root):
            if entry.is_symlink():
                raise InputError(
                    f"{entry.path} is a link, and a run's folder may hold none. Remove it, or put "
                    "a copy in its place."
                )

    def files(self, folder: str = "") -> list[str]:
        top = self._root / folder
        paths = (Path(entry) for entry in _walk(top) if entry.is_file())
        return sorted(filter(is_listed, (path.relative_to(top).as_posix() for path in paths)))

    def folders(self, folder: str = "") -> list[str]:
        entries = _entries(self._root / folder)
        return sorted(filter(is_listed, (entry.name for entry in entries if entry.is_dir())))

    def under(self, folder: str) -> Store:
        return DiskStore(self._root / folder)

    @contextmanager
    def _writing(self, path: str) -> Iterator[Path]:
        target = self._root / path
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            _sweep(target.parent)
            yield target
        except OSError as error:
            raise CryptotuneError(
                f"Cannot write {target}: {error.strerror}. Nothing stored is lost. Make room or "
                "allow writing there, or give another --store, and repeat the command."
            ) from error


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise CryptotuneError(
            f"Cannot read {error.filename}: {error.strerror}. Allow reading there, and repeat the "
            "command."
        ) from error


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """`os.walk` and `glob` would take a folder that cannot be read for an empty one."""
    with _reading(), suppress(FileNotFoundError, NotADirectoryError):
        return list(os.scandir(folder))
    return []


def _walk(folder: Path) -> Iterator[os.DirEntry[str]]:
    """Every entry below `folder`. It enters no hidden folder and no link to a folder."""
    for entry in _entries(folder):
        yield entry
        if is_listed(entry.name) and entry.is_dir(follow_symlinks=False):
            yield from _walk(Path(entry))


@functools.cache
def _sweep(folder: Path) -> None:
    """Remove the drafts of killed writers. Once a process, since a folder may be large."""
    for draft in folder.glob(f".{'[0-9a-f]' * 32}.draft"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > ABANDONED_SECONDS:
                draft.unlink()


def _lock(target: Path) -> FileLock:
    return FileLock(target.with_name(".lock"))


@contextmanager
def _draft(target: Path, data: bytes) -> Iterator[Path]:
    """A file beside `target` that holds `data` safely on the disk."""
    draft = target.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)

"""Paths and archives → plain files on the disk, within the size limit."""

import gzip
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from cryptotune.data.files.table import quoted
from cryptotune.errors import InputError

MAX_BYTES = 8 * 10**9
"""Of all the files of one command together, unpacked."""
MAX_MEMBERS = 20_000
WORKBOOK = "xl/workbook.xml"
"""The member that makes a zip archive an .xlsx file."""
_BEYOND_PRICES = 50  # no real prices compress by this factor
_NOT_PRICES = (
    ".md",
    ".pdf",
    ".html",
    ".checksum",
    "readme",
    "readme.txt",
    "license",
    "license.txt",
)
_DAMAGED = (
    zipfile.BadZipFile,
    OSError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
)


@dataclass(frozen=True)
class Plain:
    name: str
    path: Path
    """It exists only until the next file is asked for."""


def plain_files(paths: Sequence[Path]) -> Generator[Plain, None, None]:
    """Each file, and each file in a .zip or .gz. Their content tells which is which."""
    for path in paths:
        if not path.is_file():
            cause = "is not a regular file" if path.exists() else "does not exist"
            raise InputError(f"{path} {cause}. Name price files, such as prices/*.csv.")
    later = sum(path.stat().st_size for path in paths)
    _check_size(later, paths[0] if len(paths) == 1 else "The input")
    unpacked = 0
    with tempfile.TemporaryDirectory(prefix="cryptotune-") as folder:
        for path in paths:
            later -= path.stat().st_size
            try:
                for plain in _unpack(path, Path(folder, "unpacked"), unpacked + later):
                    unpacked += plain.path.stat().st_size
                    yield plain
            except _DAMAGED as error:
                raise InputError(
                    f"Cannot read {path}: {quoted(error)}. If it is damaged, download it again."
                ) from None


def _unpack(path: Path, scratch: Path, others: int) -> Iterator[Plain]:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic.startswith(b"\x1f\x8b"):
        _gunzip(path, scratch, others)
        yield Plain(str(path), scratch)
    elif magic in (b"PK\x03\x04", b"PK\x05\x06"):
        with zipfile.ZipFile(path) as archive:
            if WORKBOOK in archive.namelist():
                _check_size(others + sum(member.file_size for member in archive.infolist()), path)
                yield Plain(str(path), path)
                return
            for member in _members(path, archive, others):
                with archive.open(member) as packed, scratch.open("wb") as target:
                    shutil.copyfileobj(packed, target)
                yield Plain(f"{quoted(member.filename)} in {path}", scratch)
    else:
        yield Plain(str(path), path)


def _members(path: Path, archive: zipfile.ZipFile, others: int) -> list[zipfile.ZipInfo]:
    if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
        raise InputError(f"{path} is no .xlsx workbook. Save the sheet as CSV or as .xlsx.")
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir()
        and not PurePosixPath(member.filename).name.startswith(".")
        and not member.filename.lower().endswith(_NOT_PRICES)
    ]
    if not 0 < len(members) <= MAX_MEMBERS:
        raise InputError(
            f"{path} holds {len(members):,} files of prices. Give one with 1 to {MAX_MEMBERS:,}."
        )
    _check_size(others + sum(member.file_size for member in members), path)
    return sorted(members, key=lambda member: member.filename)


def _gunzip(path: Path, scratch: Path, others: int) -> None:
    """A .gz states its size only modulo 4 GiB, so its first megabytes have to give a bomb away."""
    with path.open("rb") as file, gzip.open(file) as packed, scratch.open("wb") as target:
        while block := packed.read(1 << 24):
            target.write(block)
            ratio = target.tell() / file.tell()
            size = ratio * path.stat().st_size if ratio > _BEYOND_PRICES else target.tell()
            _check_size(others + size, path)


def _check_size(size: float, name: object) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} comes to more than {MAX_BYTES / 1e9:g} GB unpacked, the limit. "
            "Import it in smaller parts: they are merged."
        )

"""A file's columns before anything is known of their meaning."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from cryptotune.errors import InputError

SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Cells:
    columns: Mapping[int, pa.ChunkedArray]
    """By position in the table: typed where the file has types, otherwise text."""
    place: Callable[[int], str]
    """Where a user finds the row of this index, such as `line 12`."""
    skipped: int = 0
    """Lines below the header that are no rows of the table."""


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    """A name for each column; all empty in a file without a header."""
    sample: list[list[str]]
    """The first cells of each column that are not empty, as text."""
    read: Callable[[Collection[int], Collection[int]], Cells]
    """Read the columns at the first positions as they are, and those at the second as numbers
    where that is certain to be right."""
    decimal: str | None = "."
    """The decimal mark to assume for `1.234` where nothing else shows it."""
    titles: Sequence[str] = ()
    """The lines above the table."""


class NoTable(InputError):
    """A file, or a sheet of one, has no rows with a time."""


class BadCell(Exception):
    """A cell cannot be used. The caller knows the file and the column."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def quoted(text: object) -> str:
    """A piece of a file, made short and safe for a terminal."""
    return repr(str(text) if len(str(text)) <= 60 else f"{str(text)[:60]}…")

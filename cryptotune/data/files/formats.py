"""Which format a file has, and which of its tables holds the prices.

Its first bytes tell the format, whatever its name.
"""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cryptotune.data.files import headings
from cryptotune.data.files.columns import choose_symbol
from cryptotune.data.files.delimited import delimited_table
from cryptotune.data.files.nested import json_tables
from cryptotune.data.files.options import ReadOptions
from cryptotune.data.files.table import Table, quoted
from cryptotune.data.files.times import is_time
from cryptotune.data.files.typed import arrow_table
from cryptotune.data.files.unpacking import Plain
from cryptotune.data.files.workbook import is_workbook, sheet_tables
from cryptotune.errors import InputError

_JSON = re.compile(r'\ufeff?\s*(\[\s*[\[{\]]|\{\s*["}])')
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


@contextmanager
def open_table(file: Plain, options: ReadOptions) -> Iterator[Table]:
    with file.path.open("rb") as content:
        start = content.read(512)
    if start.startswith(b"PK") and is_workbook(file):
        with tempfile.TemporaryDirectory(prefix="cryptotune-") as folder:
            yield _choose(file, sheet_tables(file, options, Path(folder)), options.symbol)
    elif start.startswith(_ARCHIVES) or start[257:].startswith(b"ustar"):
        raise InputError(
            f"{file.name} is an archive inside another, or neither .zip nor .gz. Unpack it first."
        )
    elif start.startswith(_OLD_OFFICE):
        raise InputError(
            f"{file.name} is an .xls workbook, or has a password. Save the sheet as CSV or as "
            "plain .xlsx."
        )
    elif start.startswith(b"PAR1"):
        yield arrow_table(file, "parquet")
    elif start.startswith(b"ARROW1"):
        yield arrow_table(file, "feather")
    elif _JSON.match(start.decode(options.encoding, "ignore")):
        yield _choose(file, json_tables(file, options.encoding), options.symbol)
    else:
        yield delimited_table(file, options)


def _choose(file: Plain, tables: dict[tuple[str, ...], Table], symbol: str | None) -> Table:
    """Of the tables under their keys or sheet names: the one that is most like a table of bars."""
    fits = {keys: _fit(table) for keys, table in tables.items() if _has_times(table)}
    if not fits:
        raise InputError(
            f"{file.name} holds no prices: it has no rows with a time. Export it again, with a "
            "range that has some."
        )
    named = [keys for keys in fits if symbol and any(headings.same(key, symbol) for key in keys)]
    top = max(fits[keys] for keys in named or fits)
    best = [keys for keys in named or fits if fits[keys] == top]
    shared = set.intersection(*map(set, best)) if len(best) > 1 else set()
    labels = {" ".join(key for key in keys if key not in shared): keys for keys in best}
    label = choose_symbol(file.name, list(labels), symbol if len(best) > 1 else None)
    table = tables[labels[label]]
    return (
        replace(table, name=f"{quoted(label)} in {file.name}") if len(fits) > 1 and label else table
    )


def _has_times(table: Table) -> bool:
    return any(is_time(cell, serial=True) for cells in table.sample for cell in cells[:5])


def _fit(table: Table) -> tuple[bool, int]:
    """Whether the table has several rows, and how many of a bar's six columns."""
    roles = {role for name in table.header for role in headings.roles(name)}
    roles = {"time", *("close" if role == "price" else role for role in roles)}
    columns = len(roles) if any(table.header) else min(len(table.header), 6)
    return max(map(len, table.sample)) > 1, columns

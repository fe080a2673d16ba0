"""Delimited text: its separator, its header and where its table starts."""

import io
from collections import Counter

from cryptotune.data.files import headings
from cryptotune.data.files.body import Body, dated, split
from cryptotune.data.files.options import ReadOptions
from cryptotune.data.files.table import SAMPLE_ROWS, NoTable, Table
from cryptotune.data.files.times import is_time
from cryptotune.data.files.unpacking import Plain
from cryptotune.errors import InputError

_HEAD = 1 << 18  # characters
_DELIMITERS = "\t;|,"  # the comma last: it also stands inside dates and numbers


def delimited_table(file: Plain, options: ReadOptions) -> Table:
    with file.path.open(encoding=options.encoding, errors="replace", newline="") as text:
        head = text.read(_HEAD)
    lines = io.StringIO(head.removeprefix("\ufeff"), newline="").readlines()
    lines = lines[: min(SAMPLE_ROWS, len(lines) - (len(head) == _HEAD))]
    splits = {delimiter: list(split(lines, delimiter)) for delimiter in _DELIMITERS}
    delimiter = max(splits, key=lambda one: sum(dated(cells) for _, cells in splits[one]))
    rows = [cells for _, cells in splits[delimiter]]
    if not any(map(dated, rows)):
        raise NoTable(
            f"{file.name} has no rows with a time and a price. Give CSV, JSON, xlsx, parquet or "
            "feather; for text that is not UTF-8, give --encoding, such as utf-16."
        )
    header, first = _header(rows, options)
    width = Counter(len(cells) for cells in rows[first:] if dated(cells)).most_common(1)[0][0]
    header = header or [""] * width
    if garbled := [name for name in header if "\ufffd" in name and not headings.roles(name)]:
        raise InputError(
            f"The heading '{garbled[0]}' of {file.name} is not {options.encoding} text. "
            "Give --encoding, such as cp1252."
        )
    if len(header) == width - 1 and all(cells[-1] for cells in rows[first:] if dated(cells)):
        header = _with_row_names(header, rows[first])
    sample = [
        [cells[at] for cells in rows[first:] if at < len(cells) and cells[at] and dated(cells)]
        for at in range(len(header))
    ]
    skip = splits[delimiter][first - 1][0] if first else 0
    body = Body(file, options, delimiter, skip, len(header), sample)
    titles = [" ".join(cells) for cells in rows[:first] if cells != header]
    metatrader = "<CLOSE>" in " ".join(header).upper()  # it writes points in every country
    decimal = "." if delimiter == "," or metatrader else None
    return Table(file.name, header, sample, body.read, decimal, titles)


def _header(rows: list[list[str]], options: ReadOptions) -> tuple[list[str] | None, int]:
    """The columns' names, and the index of the first row of prices."""
    full = [at for at, cells in enumerate(rows) if dated(cells)]
    width = Counter(_filled(rows[at]) for at in full).most_common(1)[0][0]
    first = next(at for at in full if _filled(rows[at]) >= width)
    above = [at for at in range(first) if _filled(rows[at]) and not dated(rows[at])]
    fit = {at: _known_names(rows[at], options) for at in above}
    named = max(reversed(above), key=fit.__getitem__, default=None)
    if named is None or (fit[named] < 2 and _filled(rows[above[-1]]) < max(2, width - 1)):
        return None, next(at for at in full if at > max(above, default=-1))
    named = named if fit[named] >= 2 else above[-1]
    first = next(at for at in full if at > named)
    header = rows[named]
    for cells in rows[max(named - 1, 0) : first]:  # pandas writes a line for each level of names
        below = cells is not rows[named] and cells is not rows[named - 1]
        if len(cells) == len(header) and (headings.names_symbol(cells[0]) or below):
            header = [f"{name} {more}".strip() for name, more in zip(header, cells, strict=True)]
    return header, first


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _known_names(cells: list[str], options: ReadOptions) -> int:
    return sum(bool(headings.roles(cell)) or cell in options.columns.values() for cell in cells)


def _with_row_names(header: list[str], first: list[str]) -> list[str]:
    """R leaves the column of row names out of the header."""
    dates_are_named = any("time" in headings.roles(name) for name in header)
    return header if dates_are_named and is_time(first[0]) else ["", *header]

"""The sheets of an .xlsx file, read as CSV: titles, notes and numbers as text occur in both."""

import contextlib
import csv
import itertools
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, time
from pathlib import Path

from cryptotune.data.files.delimited import delimited_table
from cryptotune.data.files.options import ReadOptions
from cryptotune.data.files.table import SAMPLE_ROWS, NoTable, Table, quoted
from cryptotune.data.files.unpacking import WORKBOOK, Plain
from cryptotune.errors import InputError

MAX_WORKBOOK_BYTES = 10**9


def is_workbook(file: Plain) -> bool:
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(file.path) as archive:
        return WORKBOOK in archive.namelist()
    return False


def sheet_tables(file: Plain, options: ReadOptions, folder: Path) -> dict[tuple[str, ...], Table]:
    """The table of each visible sheet that has one. They can be read while `folder` exists."""
    with zipfile.ZipFile(file.path) as archive:
        _check_size(file, sum(member.file_size for member in archive.infolist()))
    try:
        sheets = _write_sheets(file, folder)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise InputError(
            f"Cannot read {file.name}: {quoted(error)}. If it is damaged, save it again."
        ) from None
    tables: dict[tuple[str, ...], Table] = {}
    for title, path in sheets.items():
        with contextlib.suppress(NoTable):
            text = Plain(file.name, path)
            tables[title,] = delimited_table(text, replace(options, encoding="utf-8"))
    return tables


def _write_sheets(file: Plain, folder: Path) -> dict[str, Path]:
    """A line for each row. Rows are streamed, so a stray cell far below the table costs little."""
    import openpyxl  # it takes long to import

    paths, size = {}, 0
    with file.path.open("rb") as content, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(content, read_only=True, data_only=True)
        for index, sheet in enumerate(book.worksheets):
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()  # some programs state them wrongly
            paths[sheet.title] = folder / str(index)
            with paths[sheet.title].open("w", encoding="utf-8", newline="") as text:
                writer = csv.writer(text)
                for cells in _even_rows(sheet.iter_rows(values_only=True)):
                    size += writer.writerow(cells)
                    _check_size(file, size)  # many cells may share one long text
    return paths


def _even_rows(rows: Iterator[Sequence[object]]) -> Iterator[list[str]]:
    """As wide as the first rows. A sheet leaves out the empty cells at the end of a row."""
    head = [list(map(_text, row)) for row in itertools.islice(rows, SAMPLE_ROWS)]
    width = max((at + 1 for cells in head for at, cell in enumerate(cells) if cell), default=0)
    for cells in itertools.chain(head, (list(map(_text, row[:width])) for row in rows)):
        yield cells[:width] + [""] * (width - len(cells)) if any(cells) else []


def _text(cell: object) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())  # its time of day may stand in the next column
    return "" if cell is None else " ".join(str(cell).splitlines())


def _check_size(file: Plain, size: int) -> None:
    if size > MAX_WORKBOOK_BYTES:
        raise InputError(
            f"{file.name} is over 1 GB unpacked, the limit for a workbook. Save the sheet as CSV."
        )

"""Delimited text: its separator, where its table starts, and its cells."""

import contextlib
import csv
import io
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv

from cryptotune.data.files import headings
from cryptotune.data.files.numbers import PADDING, plain_decimal
from cryptotune.data.files.options import ReadOptions
from cryptotune.data.files.table import SAMPLE_ROWS, Cells, Table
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
    splits = {delimiter: list(_split(lines, delimiter)) for delimiter in _DELIMITERS}
    delimiter = max(splits, key=lambda one: sum(_dated(cells) for _, cells in splits[one]))
    rows = [cells for _, cells in splits[delimiter]]
    if not any(map(_dated, rows)):
        raise InputError(
            f"{file.name} has no rows with a time and a price. Give CSV, JSON, parquet or feather; "
            "for text that is not UTF-8, give --encoding, such as utf-16."
        )
    header, first = _header(rows, options)
    width = Counter(len(cells) for cells in rows[first:] if _dated(cells)).most_common(1)[0][0]
    header = header or [""] * width
    if len(header) == width - 1 and all(cells[-1] for cells in rows[first:] if _dated(cells)):
        header = _with_row_names(header, rows[first])
    sample = [
        [cells[at] for cells in rows[first:] if at < len(cells) and cells[at] and _dated(cells)]
        for at in range(len(header))
    ]
    skip = splits[delimiter][first - 1][0] if first else 0
    body = _Body(file, options, delimiter, skip, len(header), sample)
    return Table(file.name, header, sample, body.read, "." if delimiter == "," else None)


def _split(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The number of each row's last line, and its cells."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip(PADDING) for cell in cells]
    except csv.Error:
        raise InputError(
            f"Line {reader.line_num} has a cell of absurd length. Look for an unclosed quote."
        ) from None


def _dated(cells: list[str]) -> bool:
    return len(cells) > 1 and (is_time(cells[0], serial=True) or any(map(is_time, cells[1:8])))


def _header(rows: list[list[str]], options: ReadOptions) -> tuple[list[str] | None, int]:
    """The columns' names, and the index of the first row of prices."""
    full = [at for at, cells in enumerate(rows) if _dated(cells)]
    width = Counter(_filled(rows[at]) for at in full).most_common(1)[0][0]
    first = next(at for at in full if _filled(rows[at]) >= width)
    above = [at for at in range(first) if _filled(rows[at]) and not _dated(rows[at])]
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


@dataclass(frozen=True)
class _Body:
    file: Plain
    options: ReadOptions
    delimiter: str
    skip: int
    """Lines above the first row of prices."""
    width: int
    sample: list[list[str]]

    def read(self, texts: Collection[int], numbers: Collection[int]) -> Cells:
        """Try the quickest way that can be right, then the more forgiving ones."""
        as_text = dict.fromkeys((*numbers, *texts), pa.string())
        decimal = plain_decimal([cell for at in numbers for cell in self.sample[at]])
        if decimal and self.options.decimal in (None, decimal):
            with contextlib.suppress(pa.ArrowInvalid, UnicodeError):
                return self._even(
                    as_text | dict.fromkeys({*numbers} - {*texts}, pa.float64()), decimal
                )
        with contextlib.suppress(pa.ArrowInvalid, UnicodeError):
            return self._even(as_text, ".")
        return self._uneven(as_text)

    def _even(self, types: dict[int, pa.DataType], decimal: str) -> Cells:
        """Rows of one width, with perhaps notes between and below them."""
        notes = []

        def uneven(row: pyarrow.csv.InvalidRow) -> str:
            notes.append(row.number)
            if len(row.text) > 1000 or "\n" in row.text:
                return "error"
            return "error" if _dated(next(_split([row.text], self.delimiter))[1]) else "skip"

        table = pyarrow.csv.read_csv(
            pa.OSFile(str(self.file.path)),
            pyarrow.csv.ReadOptions(
                skip_rows=self.skip,
                column_names=[str(at) for at in range(self.width)],
                encoding=self.options.encoding,
            ),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter, invalid_row_handler=uneven),
            pyarrow.csv.ConvertOptions(
                column_types={str(at): kind for at, kind in types.items()},
                include_columns=[str(at) for at in types],
                decimal_point=decimal,
            ),
        )

        def place(row: int) -> str:
            lines = (line for line, cells in self._rows() if len(cells) == self.width)
            return f"line {next(itertools.islice(lines, row, None), '?')}"

        return Cells({at: table[str(at)] for at in types}, place, len(notes))

    def _uneven(self, positions: Collection[int]) -> Cells:
        """Rows that leave out empty cells at their end, or add some."""
        columns: dict[int, list[str]] = {at: [] for at in positions}
        lines, widths, skipped = [], [], 0
        for line, cells in self._rows():
            if any(cells[self.width :]) and _dated(cells):
                raise InputError(
                    f"Line {line} of {self.file.name} has {len(cells)} cells, where {self.width} "
                    "are expected. Put quotes around values that hold the separator."
                )
            if len(cells) != self.width and not _dated(cells):
                skipped += bool(cells)
                continue
            lines.append(line)
            widths.append(len(cells))
            for at, column in columns.items():
                column.append(cells[at] if at < len(cells) else "")
        kept = len(lines) - (len(widths) > 1 and widths[-1] < min(widths[:-1]))  # cut off mid-line
        arrays = {
            at: pa.chunked_array([cells[:kept]], pa.string()) for at, cells in columns.items()
        }
        return Cells(arrays, lambda row: f"line {lines[row]}", skipped + len(lines) - kept)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        with self.file.path.open(
            encoding=self.options.encoding, errors="replace", newline=""
        ) as text:
            for line, cells in _split(text, self.delimiter):
                if line > self.skip:
                    yield line, cells

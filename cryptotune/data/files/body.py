"""The cells of delimited text, once its separator and first row are known."""

import contextlib
import csv
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv

from cryptotune.data.files.numbers import PADDING, plain_decimal
from cryptotune.data.files.options import ReadOptions
from cryptotune.data.files.table import Cells
from cryptotune.data.files.times import is_time
from cryptotune.data.files.unpacking import Plain
from cryptotune.errors import InputError


def split(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The number of each row's last line, and its cells."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip(PADDING) for cell in cells]
    except csv.Error:
        raise InputError(
            f"Line {reader.line_num} has a cell of absurd length. Look for an unclosed quote."
        ) from None


def dated(cells: list[str]) -> bool:
    return len(cells) > 1 and (is_time(cells[0], serial=True) or any(map(is_time, cells[1:200])))


@dataclass(frozen=True)
class Body:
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
        decimal = decimal or ("." if self.delimiter == "," else None)
        attempts = [(as_text, ".", True)]
        if decimal and self.options.decimal in (None, decimal):
            typed = as_text | dict.fromkeys({*numbers} - {*texts}, pa.float64())
            attempts = [(typed, decimal, False), (typed, decimal, True), *attempts]
        for attempt in attempts:
            with contextlib.suppress(pa.ArrowInvalid, UnicodeError):
                return self._even(*attempt)
        return self._uneven(as_text)

    def _even(self, types: dict[int, pa.DataType], decimal: str, with_notes: bool) -> Cells:
        """Rows of one width, with perhaps notes between and below them."""
        source, encoding = self.file.path, self.options.encoding
        if with_notes:  # pyarrow cannot hand over a note that is not valid UTF-8
            source, encoding = pa.py_buffer(source.read_text(encoding, "replace").encode()), "utf-8"
        notes = []

        def uneven(row: pyarrow.csv.InvalidRow) -> str:
            notes.append(row.number)
            if len(row.text) > 1000 or "\n" in row.text:
                return "error"
            return "error" if dated(next(split([row.text], self.delimiter))[1]) else "skip"

        table = pyarrow.csv.read_csv(
            pa.input_stream(source, compression=None),
            pyarrow.csv.ReadOptions(
                skip_rows=self.skip,
                column_names=[str(at) for at in range(self.width)],
                encoding=encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter, invalid_row_handler=uneven if with_notes else None
            ),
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
            if any(cells[self.width :]) and dated(cells):
                remedy = "Put quotes around values that hold the separator."
                raise self._wrong_width(line, len(cells), remedy)
            if len(cells) != self.width and not dated(cells):
                skipped += bool(cells)
                continue
            lines.append(line)
            widths.append(len(cells))
            for at, column in columns.items():
                column.append(cells[at] if at < len(cells) else "")
        lone = {width for width, rows in Counter(widths).items() if rows == 1}
        for line, width in zip(lines[:-1], widths, strict=False):
            if width in lone and 2 < width < self.width:  # the missing cell may be any of them
                raise self._wrong_width(line, width, "Add the missing cells, or delete the line.")
        kept = len(lines) - (len(widths) > 1 and widths[-1] < min(widths[:-1]))  # cut off mid-line
        arrays = {
            at: pa.chunked_array([cells[:kept]], pa.string()) for at, cells in columns.items()
        }
        return Cells(arrays, lambda row: f"line {lines[row]}", skipped + len(lines) - kept)

    def _wrong_width(self, line: int, cells: int, remedy: str) -> InputError:
        return InputError(
            f"Line {line} of {self.file.name} has {cells} cells, and not {self.width}. {remedy}"
        )

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        with self.file.path.open(
            encoding=self.options.encoding, errors="replace", newline=""
        ) as text:
            for line, cells in split(text, self.delimiter):
                if line > self.skip:
                    yield line, cells

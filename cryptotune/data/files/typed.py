"""Tables whose cells have types: parquet, feather, JSON and DataFrames."""

import json
from collections.abc import Callable, Collection
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from cryptotune.data.files.table import SAMPLE_ROWS, Cells, Table, quoted
from cryptotune.data.files.unpacking import Plain
from cryptotune.errors import InputError

MAX_ROWS = 100_000_000
MAX_JSON_BYTES = 10**9


def arrow_table(file: Plain, kind: str) -> Table:
    """A `parquet` or `feather` file."""
    dataset = ds.dataset(file.path, format=kind)
    names = dataset.schema.names
    if dataset.count_rows() > MAX_ROWS:
        raise InputError(
            f"{file.name} has more than {MAX_ROWS:,} rows, the limit. Import it in smaller parts."
        )
    return _table(
        file.name,
        names,
        dataset.head(SAMPLE_ROWS, batch_readahead=0).columns,
        lambda position: dataset.to_table([names[position]]).column(0),
    )


def json_table(file: Plain, encoding: str) -> Table:
    """A list of rows or records, also inside an object or one to a line; or named columns."""
    if file.path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{file.name} is over 1 GB, the limit for JSON. Save it as CSV.")
    try:
        text = file.path.read_text(encoding).removeprefix("\ufeff").strip()
        value, end = json.JSONDecoder().raw_decode(text)
        if end < len(text):
            value = [json.loads(line) for line in text.splitlines() if line.strip()]
        frame = _json_frame(value)
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{file.name} is no JSON table of prices: {quoted(error)}. Export a list of "
            "[time, open, high, low, close, volume] rows, or CSV."
        ) from None
    return frame_table(frame, file.name)


def frame_table(frame: pd.DataFrame, name: str = "the DataFrame") -> Table:
    """The index counts as a column, and several levels of column names as one name."""
    header = [_label(column) for column in frame.columns]
    series = [frame.iloc[:, position] for position in range(len(header))]
    if not isinstance(frame.index, pd.RangeIndex):
        levels = map(frame.index.get_level_values, range(frame.index.nlevels))
        header = [_label(level) for level in frame.index.names] + header
        series = [pd.Series(level) for level in levels] + series
    head = [_arrow(column.dropna().iloc[:SAMPLE_ROWS]) for column in series]
    return _table(name, header, head, lambda position: _arrow(series[position]))


def _json_frame(value: Any) -> pd.DataFrame:
    if isinstance(value, list):
        if len({len(row) if isinstance(row, list) else None for row in value}) > 1:
            raise ValueError("its rows differ in length")
        return pd.DataFrame(value, dtype=object)
    if not isinstance(value, dict):
        raise ValueError("it holds no list")
    if "columns" in value and "data" in value:
        return pd.DataFrame(value["data"], value.get("index"), value["columns"], dtype=object)
    nested = {key: part for key, part in value.items() if part and isinstance(part, list | dict)}
    for key in ("data", "result", "prices", "candles", "ohlc"):
        if key in nested:
            return _json_frame(nested[key])
    if len(nested) == 1:
        return _json_frame(*nested.values())
    return pd.DataFrame(nested, dtype=object)


def _label(column: object) -> str:
    levels = column if isinstance(column, tuple) else (column,)
    return " ".join(level for level in levels if isinstance(level, str)).strip()


def _arrow(column: pd.Series) -> pa.ChunkedArray:
    plain = column.dtype.kind in "iufM"
    return pa.table({"cells": column if plain else column.astype("str")}).column(0)


def _table(
    name: str,
    header: list[str],
    head: list[pa.ChunkedArray],
    column: Callable[[int], pa.ChunkedArray],
) -> Table:
    def read(texts: Collection[int], numbers: Collection[int]) -> Cells:
        columns = {position: column(position) for position in {*texts, *numbers}}
        return Cells(columns, lambda row: f"row {row + 1}")

    sample = [[str(cell) for cell in cells.drop_null().to_pandas()] for cells in head]
    return Table(name, header, sample, read)

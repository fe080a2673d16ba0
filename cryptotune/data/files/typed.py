"""Tables whose cells have types: parquet, feather and DataFrames."""

from collections.abc import Callable, Collection

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds

from cryptotune.data.files.table import SAMPLE_ROWS, Cells, Table
from cryptotune.data.files.unpacking import Plain
from cryptotune.errors import InputError

MAX_ROWS = 100_000_000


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

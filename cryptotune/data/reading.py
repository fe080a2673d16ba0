"""Files or a DataFrame → clean bars."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from cryptotune.data.bars import COLUMNS, Bars, micros
from cryptotune.data.cleaning import Rows, clean
from cryptotune.data.files.options import ReadOptions
from cryptotune.data.spacing import infer_interval

__all__ = ["ReadOptions", "read_bars"]


def read_bars(
    source: Path | str | pd.DataFrame | Sequence[Path],
    options: ReadOptions = ReadOptions(),  # noqa: B008
    notify: Callable[[str], None] = lambda message: None,
) -> Bars:
    """The bars in `source`."""
    if isinstance(source, pd.DataFrame):
        table = source.reset_index(drop=isinstance(source.index, pd.RangeIndex))
    else:
        readers = {".feather": pd.read_feather, ".parquet": pd.read_parquet}
        paths = [Path(source)] if isinstance(source, Path | str) else source
        table = pd.concat([readers.get(Path(p).suffix, pd.read_csv)(p) for p in paths])
    table = table.rename(columns=str.lower)
    times = micros(pd.to_datetime(table.iloc[:, 0], utc=True))
    values = {name: table[name].to_numpy(float) for name in COLUMNS if name in table}
    frame, _ = clean(Rows("the file", times, values, lambda row: f"row {row + 1}"), options.keep)
    return Bars(frame, infer_interval(micros(frame["timestamp"]), "the file"))

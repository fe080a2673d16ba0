"""The tables in a JSON file, wherever they lie in it."""

import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from cryptotune.data.files import headings
from cryptotune.data.files.table import Table, quoted
from cryptotune.data.files.times import is_time
from cryptotune.data.files.typed import frame_table
from cryptotune.data.files.unpacking import Plain
from cryptotune.errors import InputError

MAX_JSON_BYTES = 10**9
_MAX_TABLES = 2_000
_WRAPPERS = 100  # a longer list holds rows, and is not searched for tables inside them

Keys = tuple[str, ...]


def json_tables(file: Plain, encoding: str) -> dict[Keys, Table]:
    """Every table of one JSON value, or of one to a line, by the keys that lead to it."""
    if file.path.stat().st_size > MAX_JSON_BYTES:
        raise InputError(f"{file.name} is over 1 GB, the limit for JSON. Save it as CSV.")
    try:
        text = file.path.read_text(encoding).removeprefix("\ufeff").strip()
        value, end = json.JSONDecoder().raw_decode(text)
        if end < len(text):
            value = [json.loads(line) for line in text.splitlines() if line.strip()]
        frames = itertools.islice(_frames(value, (), {}), _MAX_TABLES)
        return {keys: frame_table(frame, file.name) for keys, frame in frames}
    except UnicodeError:
        raise InputError(
            f"{file.name} is not {encoding} text. Give --encoding, such as cp1252."
        ) from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{file.name} is no JSON table of prices: {quoted(error)}. Export a list of "
            "[time, open, high, low, close, volume] rows, or CSV."
        ) from None


def _frames(value: Any, keys: Keys, parent: dict) -> Iterator[tuple[Keys, pd.DataFrame]]:
    if not value or not isinstance(value, list | dict):
        return
    if isinstance(value, dict) and not _is_keyed(value):
        columns = _columns(value)
        if columns:
            yield keys, _side_by_side(columns)
        for key, part in value.items():
            if key not in columns:
                yield from _frames(part, (*keys, key), value)
        return
    rows = list(value.values()) if isinstance(value, dict) else value
    index = list(value) if isinstance(value, dict) else parent.get("index")
    if (frame := _rows(rows, index, parent)) is not None:
        yield keys, frame
    if len(rows) <= _WRAPPERS:
        names = list(map(_name, rows))
        for number, (row, name) in enumerate(zip(rows, names, strict=True), 1):
            key = name if name and names.count(name) == 1 else str(number)
            yield from _frames(row, (*keys, key), {})


def _rows(rows: list, index: Any, parent: dict) -> pd.DataFrame | None:
    """Records, lists or single values. The names of a list's cells may stand beside the rows."""
    index = index if isinstance(index, list) and len(index) == len(rows) else None
    if all(isinstance(row, dict) for row in rows):
        nested = any(isinstance(cell, dict) for cell in rows[0].values())
        frame = pd.DataFrame(list(map(_flat, rows)) if nested else rows, index, dtype=object)
        return frame.rename(columns=_short_names(frame.columns)) if nested else frame
    if len(set(map(_shape, rows))) > 1:
        cells = (row.values() if isinstance(row, dict) else row for row in rows[:5] if _shape(row))
        if any(map(_is_dated, cells)):
            raise ValueError("its rows differ in length")
        return None
    if not isinstance(rows[0], list) and index is None:
        return None
    frame = pd.DataFrame(rows, index, dtype=object)
    for names in parent.values():
        fits = isinstance(names, list) and len(names) == frame.shape[1]
        if fits and all(isinstance(name, str) for name in names) and not _is_dated(names):
            return frame.set_axis(names, axis="columns")
    return frame


def _columns(value: dict) -> dict[str, pd.Series]:
    """The members that are columns: values by time, or lists as long as a list of times."""
    by_time = {key: series for key, part in value.items() if (series := _by_time(part)) is not None}
    if by_time:
        return by_time
    lengths = [len(part) for part in value.values() if _is_column(part) and _is_dated(part[:5])]
    return dict(_lists(value, max(lengths))) if lengths else {}


def _by_time(part: Any) -> pd.Series | None:
    """`{time: value, …}` or `[[time, value], …]`."""
    if isinstance(part, dict) and _is_keyed(part) and _is_column(list(part.values())):
        return pd.Series(part, dtype=object)
    pairs = isinstance(part, list) and all(isinstance(row, list) and len(row) == 2 for row in part)
    if pairs and part and _is_dated(part[0][:1]):
        times, values = zip(*part, strict=True)
        return pd.Series(values, pd.Index(times, dtype=object), dtype=object)
    return None


def _lists(value: dict, length: int) -> Iterator[tuple[str, pd.Series]]:
    """Yahoo keeps the prices two levels below their times."""
    for key, part in value.items():
        inner = part[0] if isinstance(part, list) and len(part) == 1 else part
        if _is_column(part) and len(part) == length:
            yield key, pd.Series(part, dtype=object)
        elif isinstance(inner, dict):
            yield from _lists(inner, length)


def _side_by_side(columns: dict[str, pd.Series]) -> pd.DataFrame:
    frame = pd.DataFrame(columns)
    counted = not isinstance(frame.index, pd.RangeIndex) and not isinstance(frame.index[0], str)
    if counted and "prices" in map(str.lower, columns):  # CoinGecko's [milliseconds, price] pairs
        return frame.rename_axis("snapshot")
    return frame.set_axis([""], axis="columns") if len(columns) == 1 else frame


def _flat(record: dict, keys: Keys = ()) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for key, cell in record.items():
        inner = isinstance(cell, dict)
        cells |= _flat(cell, (*keys, key)) if inner else {".".join((*keys, key)): cell}
    return cells


def _short_names(paths: Iterable[str]) -> dict[str, str]:
    """`quote.USD.close` is `close`, unless another column would be too."""
    names = {path: path.rpartition(".")[2] for path in paths}
    return {path: name for path, name in names.items() if list(names.values()).count(name) == 1}


def _shape(row: Any) -> int | str | None:
    return len(row) if isinstance(row, list) else "record" if isinstance(row, dict) else None


def _name(wrapper: Any) -> str | None:
    members = wrapper.items() if isinstance(wrapper, dict) else ()
    return next(
        (part for key, part in members if isinstance(part, str) and headings.names_symbol(key)),
        None,
    )


def _is_keyed(value: dict) -> bool:
    """Whether the keys are times or row numbers, rather than names."""
    keys = list(itertools.islice(value, 20))
    return 2 * sum(key.isdecimal() or is_time(key) for key in keys) > len(keys)


def _is_column(part: Any) -> bool:
    return isinstance(part, list) and bool(part) and not isinstance(part[0], list | dict)


def _is_dated(cells: Iterable[Any]) -> bool:
    return any(isinstance(cell, str | int | float) and is_time(str(cell)) for cell in cells)

"""A table → rows of times and numbers. A cell that cannot be read is refused by its place."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cryptotune.data.cleaning import NO_TIME, Rows, outside_range
from cryptotune.data.files import zones
from cryptotune.data.files.columns import Layout, choose_symbol, find_layout, label
from cryptotune.data.files.headings import same, words
from cryptotune.data.files.numbers import as_text, parse_numbers
from cryptotune.data.files.options import ReadOptions
from cryptotune.data.files.table import BadCell, Cells, Table, quoted
from cryptotune.data.files.times import parse_times
from cryptotune.errors import InputError

_ZONE_TITLE = re.compile(r"(?i)\b(time[ _]?zone|zeitzone|tz|(times|timestamps|dates) (are|in))\b.*")


@dataclass(frozen=True)
class Parsed:
    rows: Rows
    dropped: Counter[str]
    columns: str
    """For people: which column gave what."""
    symbol: str | None


def parse_table(table: Table, options: ReadOptions) -> Parsed:
    """Where the best column of times is unusable, the next one serves."""
    layout = find_layout(table, options)
    refusals = []
    for time in layout.times:
        try:
            return _parse(table, layout, time, options)
        except InputError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _parse(table: Table, layout: Layout, time: int, options: ReadOptions) -> Parsed:
    texts = [at for at in (time, layout.clock, layout.zone, layout.symbol) if at is not None]
    whole = table.read(texts, layout.values.values())
    cells, symbol = _one_symbol(table.name, whole, time, layout.symbol, options.symbol)
    stamps = cells.columns[time]
    if layout.clock is not None:
        stamps = _with_clock(stamps, cells.columns[layout.clock])
    to_utc, zone = _zone(table, layout, time, cells, options)
    try:
        times = parse_times(stamps, to_utc, options.date_order)
        values = _values(table, layout, cells, times, options)
        _refuse_unread_times(stamps, times, values["close"])
    except BadCell as bad:
        raise InputError(f"In {table.name}, {cells.place(bad.row)}: {bad}") from None
    used = {"time": time, **layout.values}
    if not any(table.header) and not options.columns.keys() & values.keys():
        _check_usual_order(table.name, values)
    dropped = Counter({"not a row of the table": cells.skipped})
    dropped["of another symbol"] = len(whole.columns[time]) - len(times)
    columns = ", ".join(
        f"{role}={label(table, at)}" for role, at in used.items() if role in {"time", *values}
    )
    columns += f", zone={zone}" if zone else ""
    return Parsed(Rows(table.name, times, values, cells.place), +dropped, columns, symbol)


def _zone(
    table: Table, layout: Layout, time: int, cells: Cells, options: ReadOptions
) -> tuple[zones.ToUtc, str | None]:
    """The zone of times that carry none, and what the file says of it, if that is used."""
    if options.timezone:
        return partial(zones.to_utc, zone=ZoneInfo(options.timezone)), None
    names = [table.header[at] for at in (layout.clock, time) if at is not None]
    if layout.zone is None:
        names += [found[0] for title in table.titles if (found := _ZONE_TITLE.search(title))]
    if name := next(filter(None, map(zones.named_in, names)), None):
        return zones.by_name(name), quoted(name)
    if layout.zone is not None:
        return zones.by_row(as_text(cells.columns[layout.zone])), label(table, layout.zone)
    return zones.to_utc, None


def _one_symbol(
    name: str, cells: Cells, time: int, column: int | None, wanted: str | None
) -> tuple[Cells, str | None]:
    if column is None:
        return cells, None
    spellings = _spellings(cells.columns[column])
    if len(spellings) > 1:  # titles and totals may stand in that column too
        dated = pc.match_substring_regex(as_text(cells.columns[time]), r"\d")
        spellings = _spellings(cells.columns[column].filter(dated))
    symbols = list({"".join(words(one)): one for one in spellings}.values())
    symbol = choose_symbol(name, symbols, wanted) if symbols else None
    if symbol is None or len(symbols) == 1:
        return cells, symbol
    alike = pa.array([one for one in spellings if same(one, symbol)])
    rows = np.flatnonzero(pc.is_in(as_text(cells.columns[column]), alike).to_numpy())
    chosen = {at: values.take(rows) for at, values in cells.columns.items()}
    return Cells(chosen, lambda row: cells.place(int(rows[row])), cells.skipped), symbol


def _spellings(symbols: pa.ChunkedArray) -> list[str]:
    return [one for one in as_text(pc.unique(symbols.cast(pa.string()))).to_pylist() if one]


def _with_clock(days: pa.ChunkedArray, clocks: pa.ChunkedArray) -> pa.ChunkedArray:
    """Times of day may be written 930, 0930 or 093000, as the longest in the column shows."""
    text = as_text(clocks)
    if pc.all(pc.match_substring_regex(text, r"^\d*$")).as_py():
        longest = pc.max(pc.utf8_length(text)).as_py()
        text = pc.utf8_rpad(pc.utf8_lpad(text, longest + longest % 2, "0"), 6, "0")
        text = pc.replace_substring_regex(text, r"(\d\d)(\d\d)(\d\d)", r"\1:\2:\3")
    return pc.utf8_rtrim_whitespace(pc.binary_join_element_wise(as_text(days), text, " "))


def _values(
    table: Table, layout: Layout, cells: Cells, times: np.ndarray, options: ReadOptions
) -> dict[str, np.ndarray]:
    columns = {role: cells.columns[at] for role, at in layout.values.items()}
    numbers = parse_numbers(columns, options.decimal, table.decimal)
    for role, parsed in numbers.items():
        dated = parsed.unreadable[times[parsed.unreadable] != NO_TIME]
        if len(dated):
            raise BadCell(
                int(dated[0]),
                f"the {role} {quoted(columns[role][dated[0]])} is no number. Correct or empty the "
                f"cell, or check --decimal, --encoding and --column {role}=NAME.",
            )
    return {role: parsed.values for role, parsed in numbers.items()}


def _refuse_unread_times(stamps: pa.ChunkedArray, times: np.ndarray, close: np.ndarray) -> None:
    """A price beside a mere word, such as `Total`, is dropped. Beside a garbled time it is not."""
    rows = np.flatnonzero((times == NO_TIME) & (close > 0))
    garbled = rows[pc.match_substring_regex(as_text(stamps.take(rows)), r"\d").to_numpy()]
    if len(garbled):
        raise BadCell(
            int(garbled[0]),
            f"{quoted(stamps[garbled[0]])} is no time, or does not fit the other rows. Write it "
            "like 2024-03-31 13:00, or check --date-order and --column time=NAME.",
        )


def _check_usual_order(name: str, values: dict[str, np.ndarray]) -> None:
    """Columns without names count as open, high, low, close only if they behave like them."""
    if len(values) == 1:
        return
    if np.mean(outside_range(values)) <= 0.02:
        volume = values.get("volume", np.nan)
        if np.mean((volume >= values["low"]) & (volume <= values["high"])) > 0.9:
            del values["volume"]  # it is an average price
        return
    raise InputError(
        f"{name} has no header, and its columns are not time, open, high, low, close. Name them by "
        "number, such as --column close=3 --column volume=6."
    )

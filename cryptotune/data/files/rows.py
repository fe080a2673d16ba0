"""A table → rows of times and numbers. A cell that cannot be read is refused by its place."""

import contextlib
import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cryptotune.data.cleaning import NO_TIME, Rows
from cryptotune.data.files import zones
from cryptotune.data.files.columns import Layout, choose_symbol, find_layout, label, settle_roles
from cryptotune.data.files.headings import names_closing_time, same, words
from cryptotune.data.files.numbers import Numbers, as_text, parse_numbers
from cryptotune.data.files.options import ReadOptions
from cryptotune.data.files.order import Values
from cryptotune.data.files.table import BadCell, Cells, Table, quoted
from cryptotune.data.files.times import is_time, parse_times
from cryptotune.errors import InputError

_ZONE_TITLE = re.compile(r"(?i)\b(time[ _]?zone|zeitzone|tz|(times|timestamps|dates) (are|in))\b.*")


@dataclass(frozen=True)
class Parsed:
    rows: Rows
    dropped: Counter[str]
    columns: str
    """For people: which column gave what."""
    symbol: str | None
    closing: str | None
    """The heading that shows the times to be closing times, if one does."""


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
    numeric = sorted({*layout.values.values(), *layout.judged})
    whole = table.read(texts, numeric)
    cells, symbol = _one_symbol(table.name, whole, time, layout.symbol, options.symbol)
    stamps = cells.columns[time]
    if layout.clock is not None:
        stamps = _with_clock(stamps, cells.columns[layout.clock])
    to_utc, zone = _zone(table, layout, time, cells, options)
    try:
        times = parse_times(stamps, to_utc, options.date_order)
        numbers = parse_numbers(
            {at: cells.columns[at] for at in numeric}, options.decimal, table.decimal
        )
        roles = layout.values
        if layout.judged:
            judged = Values(times, {at: parsed.values for at, parsed in numbers.items()})
            roles = settle_roles(table, layout, judged, options)
        values = {
            role: _readable(role, cells.columns[at], numbers[at], times)
            for role, at in roles.items()
        }
        _refuse_unread_times(stamps, times, values["close"])
    except BadCell as bad:
        raise InputError(f"In {table.name}, {cells.place(bad.row)}: {bad}") from None
    dropped = Counter({"not a row of the table": cells.skipped})
    dropped["of another symbol"] = len(whole.columns[time]) - len(times)
    columns = ", ".join(
        f"{role}={label(table, at)}" for role, at in {"time": time, **roles}.items()
    )
    columns += f", zone={zone}" if zone else ""
    rows = Rows(table.name, times, values, cells.place)
    return Parsed(rows, +dropped, columns, symbol, _closing_heading(table, time, options))


def _closing_heading(table: Table, time: int, options: ReadOptions) -> str | None:
    """The times' own heading, or that of a column with the same times in another spelling."""

    def first_times(at: int) -> list[int]:
        cells = pa.chunked_array([table.sample[at][:20]], pa.string())
        return parse_times(cells, zones.to_utc, options.date_order).tolist()

    for at, name in enumerate(table.header):
        if names_closing_time(name) and (at == time or any(map(is_time, table.sample[at][:1]))):
            with contextlib.suppress(BadCell):
                if at == time or first_times(at) == first_times(time):
                    return label(table, at)
    return None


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


def _readable(role: str, cells: pa.ChunkedArray, parsed: Numbers, times: np.ndarray) -> np.ndarray:
    """The column's values, unless a row with a time holds something else than a number."""
    dated = parsed.unreadable[times[parsed.unreadable] != NO_TIME]
    if len(dated):
        raise BadCell(
            int(dated[0]),
            f"the {role} {quoted(cells[dated[0]])} is no number. Correct or empty the "
            f"cell, or check --decimal, --encoding and --column {role}=NAME.",
        )
    return parsed.values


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

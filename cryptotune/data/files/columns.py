"""Which column holds what: by the user's word, else by its name, else by its values."""

import itertools
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cryptotune.data.bars import COLUMNS
from cryptotune.data.files import headings
from cryptotune.data.files.numbers import holds_numbers, parse_numbers
from cryptotune.data.files.options import ReadOptions
from cryptotune.data.files.order import Order, Values
from cryptotune.data.files.table import BadCell, Table, quoted
from cryptotune.data.files.times import CLOCK, is_time
from cryptotune.errors import InputError

_ZONE = r"(Africa|America|Asia|Australia|Europe|US)/[\w/-]+|[-+]\d\d:\d\d|(UTC|GMT)[-+][\d:]+"
_JUDGED = 6  # four prices, and a volume on either side of them


@dataclass(frozen=True)
class Layout:
    """Positions in a `Table`."""

    times: list[int]
    """The columns that may give the bar's time, best first."""
    clock: int | None
    """The time of day, where it stands apart from the date."""
    zone: int | None
    """The time zone, where it stands apart from the time."""
    values: dict[str, int]
    """The `COLUMNS` that flags and headings give."""
    judged: list[int]
    """The columns whose values have to show their roles, or to bear out the flags."""
    symbol: int | None


def find_layout(table: Table, options: ReadOptions) -> Layout:
    if not table.header:
        raise InputError(
            f"{table.name} holds no prices. Export it again, with a range that has some."
        )
    given = {role: _position(table, name) for role, name in options.columns.items()}
    times = [given["time"]] if "time" in given else _time_columns(table, set(given.values()))
    clock = _clock_column(table, times[0])
    zone = _zone_column(table, {*times, clock, *given.values()})
    values = {role: given[role] for role in COLUMNS if role in given}
    named = (at for at, name in enumerate(table.header) if headings.names_symbol(name))
    symbol = given.get("symbol", next(named, None))
    judged = []
    if values or not any(table.header):
        judged = _number_columns(table, times[0], {*times, clock, zone, symbol})
    if any(table.header):
        taken = {times[0], clock, zone, *given.values()}
        free = {at: name for at, name in enumerate(table.header) if at not in taken}
        if not {"o", "t"} & {name.lower() for name in table.header}:  # c may be a sheet's third
            free = {at: name for at, name in free.items() if len(name) > 1}
        values = _by_name(table, free, values, options.symbol)
    elif len(rest := {*judged} - {*values.values()}) == 1 and len(judged) < 4:
        values = {"close": rest.pop()} | values
    by_values = not any(table.header) and len(judged) >= 4 and values.keys() <= {"volume"}
    if "close" not in values and not by_values:
        raise _no_column(table, "the close", "close")
    own = headings.qualifier(table.header[values["close"]]) if "close" in values else ""
    if own and symbol is None and "close" not in given:
        choose_symbol(table.name, [own], options.symbol)
    return Layout(times, clock, zone, values, judged if len(judged) >= 4 else [], symbol)


def settle_roles(
    table: Table, layout: Layout, values: Values, options: ReadOptions
) -> dict[str, int]:
    """The positions of the `COLUMNS`, once the values of `layout.judged` are known."""
    order = values.order(layout.judged)
    # Under headings, bounds alone prove too little: an ask and a bid are bounds too.
    if order and (order.settled or not any(table.header)):
        for role in (role for role in COLUMNS if role in options.columns):
            _refuse_contradiction(table, role, layout.values[role], values, order)
    if "close" in layout.values:
        return layout.values
    if not order or not (order.settled or list(order.prices.values()) == layout.judged[:4]):
        raise InputError(
            f"{table.name} has no header, and its values do not show which columns are the open, "
            "high, low and close. Look the order up where the file came from. Then add a header, "
            "or name the columns by number with --column ROLE=NUMBER."
        )
    volume = values.volume(order)
    return order.prices | ({} if volume is None else {"volume": volume}) | layout.values


def _refuse_contradiction(table: Table, role: str, at: int, values: Values, order: Order) -> None:
    shown = [one for one, position in order.prices.items() if values.equal(at, position)]
    if not order.settled and {"open", "close"} & {*shown}:
        shown = list(dict.fromkeys([*shown, "open", "close"]))
    if headings.roles(table.header[at]) & {*shown}:
        return  # The heading says the same, so the user has chosen that price knowingly.
    if shown and role not in shown:
        finding = f"those of the {' or '.join(shown)}"
    elif role != "volume" and not any(table.header) and not values.near(at, order.prices["close"]):
        finding = "far from the prices"
    else:
        return
    raise InputError(
        f"Column {label(table, at)} of {table.name} cannot be the {role}: its values are "
        f"{finding}. A bar's high and low bound its other prices, and its open follows the "
        f"previous close. Correct --column {role}, or leave it out."
    )


def label(table: Table, position: int) -> str:
    return quoted(table.header[position]) if table.header[position] else str(position + 1)


def choose_symbol(name: str, symbols: list[str], wanted: str | None) -> str:
    """The one of `symbols` to read."""
    matching = [one for one in symbols if not wanted or headings.same(one, wanted)]
    if len(matching) == 1:
        return matching[0]
    listed = ", ".join(map(quoted, symbols[:12])) + (", …" if len(symbols) > 12 else "")
    if wanted:
        raise InputError(f"{name} has no single symbol {quoted(wanted)}. Choose from: {listed}.")
    raise InputError(f"{name} holds several symbols: {listed}. Choose one with --symbol.")


def _position(table: Table, wanted: str) -> int:
    exact = [at for at, name in enumerate(table.header) if name == wanted]
    alike = [
        at for at, name in enumerate(table.header) if name and headings.same(name, str(wanted))
    ]
    if exact or alike:
        return (exact or alike)[0]
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(table.header):
        return int(wanted) - 1
    raise InputError(f"{table.name} has no column {quoted(wanted)}. {_choice(table)}")


def _time_columns(table: Table, taken: set[int]) -> list[int]:
    """Counts since 1970 go before dates of the same rank: they need no zone and no day order."""
    ranked = []
    for at, (name, cells) in enumerate(zip(table.header, table.sample, strict=True)):
        bare = headings.is_bare(name)
        named = "time" in headings.roles(name) or (bare and headings.names_closing_time(name))
        counts = all(
            re.fullmatch(r"[\d.,]+([\s'’]\d{3}[\d.,]*)*(e\+?\d+)?", cell, re.I) for cell in cells
        )
        epoch = any(re.match(r"\d{9}", cell) for cell in cells)
        if at in taken or (counts and name and not named and (at > 0 or not bare)):
            continue
        if 2 * sum(is_time(cell, serial=named or not at) for cell in cells) > len(cells):
            ranked.append((headings.time_rank(name), not (epoch and name), at))
    if not ranked:
        raise _no_column(table, "dates or times", "time")
    best = min(ranked)[0]
    return [at for rank, _, at in sorted(ranked) if rank == best][
        : None if any(table.header) else 1
    ]


def _clock_column(table: Table, date: int) -> int | None:
    if any(":" in cell or re.match(r"\d{9}", cell) for cell in table.sample[date]):
        return None
    for at, (name, cells) in enumerate(zip(table.header, table.sample, strict=True)):
        compact = r"|\d{1,6}" if headings.words(name) == ["time"] else ""
        clocks = sum(bool(re.fullmatch(f"(?:{CLOCK}).*{compact}", cell, re.I)) for cell in cells)
        fits = headings.time_rank(name) <= max(2, headings.time_rank(table.header[date]))
        if at != date and fits and 2 * clocks > len(cells):
            return at
    return None


def _zone_column(table: Table, taken: set[int | None]) -> int | None:
    """Under a heading of another kind, three capitals are more likely a coin than a zone."""
    for at, (name, cells) in enumerate(zip(table.header, table.sample, strict=True)):
        spelling = _ZONE if name else f"{_ZONE}|UTC|[A-Z]{{1,3}}[SDEM]T"
        zones = all(re.fullmatch(spelling, cell) for cell in cells)
        if cells and at not in taken and (zones or headings.names_zone(name)):
            return at
    return None


def _by_name(
    table: Table, free: dict[int, str], given: dict[str, int], symbol: str | None
) -> dict[str, int]:
    closes = [given["close"]] if "close" in given else _best(free, "close")
    contents = [(headings.qualifier(table.header[at]), table.sample[at]) for at in closes]
    closes = [at for n, at in enumerate(closes) if contents.index(contents[n]) == n]  # no copies
    symbols = [headings.qualifier(table.header[at]) for at in closes]
    if len(closes) > 1:
        if len(set(symbols)) < len(symbols):
            raise _no_column(table, "the close, of those with the same name", "close")
        closes = [closes[symbols.index(choose_symbol(table.name, symbols, symbol))]]
    if not closes:
        alone = len(table.header) == 2 and len(free) == 1 and headings.is_bare(*free.values())
        return {"close": next(iter(free))} if alone else given
    own = headings.qualifier(table.header[closes[0]])
    others = {headings.qualifier(free[at]) for at in free if "close" in headings.roles(free[at])}
    free = {
        at: name for at, name in free.items() if headings.qualifier(name) not in others - {own, ""}
    }
    found = {role: best[0] for role in COLUMNS if (best := _best(free, role))}
    traded = {
        at: name for at, name in free.items() if re.search("[1-9]", "".join(table.sample[at]))
    }
    if volumes := _best(traded, "volume"):
        in_money = len(volumes) > 1 and _is_worth_of(table, volumes[0], volumes[1], closes[0])
        found["volume"] = volumes[in_money]
    return found | {"close": closes[0]} | given


def _is_worth_of(table: Table, one: int, other: int, close: int) -> bool:
    """Whether one volume is the other in money. The one in coins is wanted, wherever it stands."""
    cells = {at: pa.chunked_array([table.sample[at]], pa.string()) for at in (one, other, close)}
    try:
        worth, coins, price = (part.values for part in parse_numbers(cells, None, ".").values())
        with np.errstate(all="ignore"):
            ratio, price = np.log(worth / coins), np.log(price)
            return bool(
                np.sum(abs(ratio - price) < abs(ratio + price) - 0.1) > np.isfinite(ratio).sum() / 2
            )
    except (BadCell, ValueError):  # the samples are of different rows
        return False


def _best(free: dict[int, str], role: str) -> list[int]:
    ranks = {
        at: rank for at, name in free.items() if (rank := headings.rank(name, role)) is not None
    }
    return [at for at in ranks if ranks[at] == min(ranks.values())]


def _number_columns(table: Table, time: int, taken: set[int | None]) -> list[int]:
    """The first columns of numbers after the time, or before it if it stands last."""
    places = range(time + 1, len(table.header)) or range(time)
    numeric = (at for at in places if at not in taken and holds_numbers(table.sample[at][:50]))

    def repeats_time(at: int) -> bool:
        pairs = zip(table.sample[at], table.sample[time], strict=False)
        return all(len(one) == len(other) > 8 and one[:3] == other[:3] for one, other in pairs)

    return [at for at in itertools.islice(numeric, _JUDGED) if not repeats_time(at)]


def _no_column(table: Table, what: str, role: str) -> InputError:
    return InputError(
        f"Cannot tell which column of {table.name} holds {what}. Name it with "
        f"--column {role}=NAME, or by number. {_choice(table)}"
    )


def _choice(table: Table) -> str:
    if not any(table.header):
        return f"It has no header, so give a number from 1 to {len(table.header)}."
    return f"Its columns: {', '.join(label(table, at) for at in range(len(table.header))[:30])}."

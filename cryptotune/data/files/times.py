"""Times as people write them → microseconds since 1970 in UTC, or `NO_TIME`."""

import contextlib
import re
from collections.abc import Callable
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cryptotune.data.bars import step
from cryptotune.data.cleaning import NO_TIME
from cryptotune.data.files.days import is_day, parse_days
from cryptotune.data.files.numbers import as_text
from cryptotune.data.files.table import BadCell
from cryptotune.data.files.zones import ToUtc, offset

_WIDE_SPACE = "[\u00a0\u202f]"
_HALF_DAY = r"[ -]?[ap]\.? ?m\b\.?"
_MINUTES = r"[:h][0-9]{2}(?::(?:[0-9]{2}(?:[.,][0-9]+)?)?)?"
CLOCK = rf"[0-9]{{1,2}}(?:{_MINUTES}(?:{_HALF_DAY})?|{_HALF_DAY})"
_DOTTED_CLOCK = r"[0-9]{1,2}\.[0-9]{2}(?:\.[0-9]{2})?\b"
_PARTS = (
    rf"(?is)^(?P<day>.{{5,}}?|.*)(?:[T\s,_]+(?P<clock>{CLOCK}|{_DOTTED_CLOCK})\s*(?P<zone>[^.]*))?$"
)
_GROUPS = "[,.'’ ]([0-9]{3})"
_GROUPED = rf"^([0-9]{{1,3}}){_GROUPS * 3}(?:{_GROUPS})?(?:{_GROUPS})?(?:{_GROUPS})?(?:[.,]0*)?$"
_UNGROUPED = r"\1\2\3\4\5\6\7"
_COUNT = r"^[0-9]+(?:[.,][0-9]*)?(?:[eE]\+?[0-9]+)?$"
_COMPACT = r"^(20[0-9]{2}[01][0-9][0-3][0-9])[T ]?([0-2][0-9])([0-5][0-9])([0-5][0-9])?(Z?)$"
_SECONDS = (1e8, 4.1e9)  # 1973 to 2099, so that no two units overlap
_SERIALS = (25_569, 73_000)  # spreadsheets count days, and 1970 began on the first of these
_ROUNDED = (
    "a spreadsheet has rounded this time, and its digits are lost. Import the original file, or "
    "name another column with --column time=NAME."
)


def is_time(text: str, *, serial: bool = False) -> bool:
    """Whether a cell looks like a time. A spreadsheet's day count does only with `serial`."""
    if len(text) > 80:
        return False
    text = re.sub(_GROUPED, _UNGROUPED, re.sub(_WIDE_SPACE, " ", text))
    if re.match(_COUNT, text):
        count = float(text.replace(",", "."))
        return (
            count >= _SECONDS[0] or is_day(text) or (serial and _SERIALS[0] < count < _SERIALS[1])
        )
    parts = re.match(_PARTS, re.sub(_COMPACT, r"\1", text))
    return parts is not None and is_day(parts["day"])


def parse_times(cells: pa.ChunkedArray, to_utc: ToUtc, order: str | None) -> np.ndarray:
    """`to_utc` is for times that carry no zone, and `order` is that of day, month and year."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        aware = getattr(cells.type, "tz", None)
        times = cells.cast(pa.timestamp("us", aware), safe=False).to_numpy().view(np.int64)
        return times if aware else to_utc(times)
    if pa.types.is_floating(cells.type):
        with contextlib.suppress(pa.ArrowInvalid):  # or whole counts are spelled with an exponent
            cells = cells.cast(pa.int64())
    text = cells.cast(pa.string())
    for quick in (_all_counts, _all_iso):
        with contextlib.suppress(pa.ArrowInvalid):
            if (times := quick(text, to_utc)) is not None:
                return times
    text = pc.replace_substring_regex(as_text(text), _WIDE_SPACE, " ")
    text = pc.replace_substring_regex(text, _COMPACT, r"\1 \2:\3:\4\5")
    text = pc.replace_substring_regex(text, _GROUPED, _UNGROUPED)
    counted = pc.and_not(
        pc.match_substring_regex(text, _COUNT), pc.match_substring_regex(text, r"^[0-9]{8}$")
    )
    counts = _counts(pc.replace_substring(pc.if_else(counted, text, None), ",", "."), to_utc)
    written = _written(pc.if_else(counted, "", text), to_utc, order)
    return np.where(counted.to_numpy(), counts, written)


def _all_counts(text: pa.ChunkedArray, to_utc: ToUtc) -> np.ndarray | None:
    """A column of nothing but plain counts since 1970."""
    first = text.slice(0, 1).cast(pa.float64()).to_pylist()
    if not first or first[0] is None or re.match(rf"{_COMPACT}|^\d{{8}}$", text[0].as_py()):
        return None
    return _counts(text, to_utc)


def _all_iso(text: pa.ChunkedArray, to_utc: ToUtc) -> np.ndarray | None:
    """A column of nothing but ISO 8601, either all with an offset or all without."""
    first = text[0].as_py() or "" if len(text) else ""
    if first.endswith(" UTC"):
        text = pc.replace_substring(text, " UTC", "Z")
    aware = re.search(r":\d\d(\.\d+)?(Z| UTC|[-+][\d:]+)$", first)
    times = parse_times(text.cast(pa.timestamp("ns", "UTC" if aware else None)), to_utc, None)
    return times if times.min(initial=0) >= 0 and times.max(initial=0) < _SECONDS[1] * 1e6 else None


def _counts(text: pa.ChunkedArray, to_utc: ToUtc) -> np.ndarray:
    """Seconds, milli-, micro- or nanoseconds since 1970, or days since 1900, each by its size."""
    counts = text.cast(pa.float64()).to_numpy()
    if any(b"e" in (chars := _characters(part)) or b"E" in chars for part in text.chunks):
        rounded = pc.match_substring_regex(text, r"^[0-9](\.[0-9]{0,5})?[eE]").fill_null(False)
        if (
            2 * pc.sum(rounded).as_py()
            > pc.sum(pc.match_substring(text, "e", ignore_case=True)).as_py()
        ):
            raise BadCell(pc.index(rounded, True).as_py(), _ROUNDED)
    times = np.full(len(counts), NO_TIME)
    low, high = np.fmin.reduce(counts, initial=np.inf), np.fmax.reduce(counts, initial=0)
    for per_second in (1, 1e3, 1e6, 1e9):
        least, most = _SECONDS[0] * per_second, _SECONDS[1] * per_second
        if high >= least and low < most:
            with np.errstate(over="ignore"):
                scaled = np.rint(counts * (1e6 / per_second))
            np.copyto(times, scaled, casting="unsafe", where=(counts >= least) & (counts < most))
    if low < _SERIALS[1]:
        serial = (counts > _SERIALS[0]) & (counts < _SERIALS[1])
        seconds = np.rint((np.where(serial, counts, 0) - _SERIALS[0]) * 86_400).astype(np.int64)
        wall = np.where(serial, seconds * step("1s"), NO_TIME)
        times = np.where(serial, to_utc(wall), times)
    return times


def _characters(text: pa.Array) -> bytes:
    """All the cells end to end: searching these is many times quicker than searching each cell."""
    return bytes(text.buffers()[2] or b"")


def _written(text: pa.ChunkedArray, to_utc: ToUtc, order: str | None) -> np.ndarray:
    """Days, times of day and zones repeat, so each spelling is worked out only once."""
    parts = pc.extract_regex(text, _PARTS)
    days = _each_distinct(
        pc.struct_field(parts, "day"),
        lambda texts: [_midnight(day) if day else None for day in parse_days(texts, order)],
    )
    clocks = _each_distinct(pc.struct_field(parts, "clock"), lambda texts: list(map(_clock, texts)))
    stated = pc.replace_substring_regex(pc.struct_field(parts, "zone"), "^Uhr ?", "")
    offsets = _each_distinct(stated, lambda texts: [offset(one or "Z") for one in texts])
    known = (days != NO_TIME) & (clocks != NO_TIME) & (offsets != NO_TIME)
    times = np.where(known, days + clocks - offsets, NO_TIME)
    local = pc.equal(stated, "").to_numpy()
    return np.where(local, to_utc(np.where(local, times, NO_TIME)), times)


def _each_distinct(
    text: pa.ChunkedArray, parse: Callable[[list[str]], list[int | None]]
) -> np.ndarray:
    distinct = pc.unique(text)
    indices = pc.index_in(text, distinct).to_numpy()
    try:
        parsed = parse(distinct.to_pylist())
    except BadCell as bad:
        raise BadCell(int((indices == bad.row).argmax()), str(bad)) from None
    return np.array([NO_TIME if one is None else one for one in parsed], dtype=np.int64)[indices]


def _midnight(day: date) -> int:
    return (day - date(1970, 1, 1)).days * 86_400 * 1_000_000


def _clock(text: str) -> int | None:
    numbers = re.findall("[0-9]+", text)
    hour, minute, second, fraction = [*numbers, "0", "0", "0", "0"][:4]
    half, hours = re.search(r"[ap]", text.lower()), int(hour)
    if hours > (12 if half else 24) or int(minute) > 59 or int(second) > 59:
        return None
    if half:
        hours = hours % 12 + 12 * (half[0] == "p")
    seconds = (hours * 60 + int(minute)) * 60 + int(second)
    return seconds * 1_000_000 + int(fraction[:6].ljust(6, "0"))

"""From the time on a wall clock to UTC. The machine's own zone plays no part."""

import functools
import re
from collections.abc import Callable
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cryptotune.data.bars import step
from cryptotune.data.cleaning import NO_TIME
from cryptotune.data.files.headings import roles, words
from cryptotune.data.files.table import BadCell, quoted

ToUtc = Callable[[np.ndarray], np.ndarray]
"""Takes every row's wall-clock time, with `NO_TIME` for the rows that need no zone."""

# Only abbreviations with one meaning: CST, IST and BST have several.
_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "JST": 9, "KST": 9}
_HOURS |= {"EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "SGT": 8, "HKT": 8}
# People use these for a place's clocks all year, too.
_SEASONAL = {
    **dict.fromkeys(["EST", "EDT"], "America/New_York"),
    **dict.fromkeys(["PST", "PDT"], "America/Los_Angeles"),
    **dict.fromkeys(["CET", "CEST", "MEZ", "MESZ"], "Europe/Berlin"),
}
_VAGUE = re.compile(
    r"[cemp]t|[cm][sd]t|[ew]es?t|a[cew][sd]?t|nz[sd]?t|[abgi]st|sast|msk|brt|ict|myt|pht|trt|wib|"
    r"nyc?|sydney|local|lokal|ortszeit|eastern|central|mountain|pacific|beijing"
)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+])([01]?[0-9])(?::?([0-5][0-9]))?(?: ?[(\[A-Z].*)?")


def offset(text: str) -> int | None:
    """How many microseconds a zone such as `Z`, `EST` or `GMT+05:30` is ahead of UTC."""
    if text.upper() in _HOURS:
        return _HOURS[text.upper()] * step("1h")
    match = _OFFSET.fullmatch(text.upper())
    if not match or re.fullmatch(r"[-+]\d{3}", text):  # -300 may count minutes
        return None
    return int(f"{match[1]}1") * (int(match[2]) * 60 + int(match[3] or 0)) * step("1m")


def named_in(text: str) -> str | None:
    """The zone that a heading or a title names, as `time_est` and `Time (UTC+8)` do."""
    parts = words(re.sub("(?<=[a-z])(?=[A-Z])", " ", text))
    if all(map(roles, parts)):
        return None
    if place := _place(text):
        return place
    if shifted := re.search(r"(?i)(?:UTC|GMT)[ _]?(?:[-+−]|plus|minus|\d)[\w:.]*", text):
        return shifted[0]
    known = [word for word in parts if len(word) > 1 and word.upper() in _HOURS]
    vague = [*filter(_VAGUE.fullmatch, parts), *re.findall(r"[(\[]([A-Z]{1,3}T)[)\]]", text)]
    return next((word.upper() for word in (*known, *vague)), None)


def by_name(name: str) -> ToUtc:
    """For a file that names one zone. A doubtful name is refused only by a row that needs it."""

    def convert(wall: np.ndarray) -> np.ndarray:
        times, place = _in_named(wall, name), _SEASONAL.get(name.upper())
        if place and (differs := times != to_utc(wall, ZoneInfo(place))).any():
            raise BadCell(
                int(differs.argmax()),
                f"the file names the zone {quoted(name)}, which was out of season on this day. "
                f"Give --timezone {place} if its clocks change, or --timezone "
                f"Etc/GMT{-_HOURS[name.upper()]:+d} if they stay on {name.upper()}.",
            )
        return times

    return convert


def by_row(names: pa.ChunkedArray) -> ToUtc:
    """For a file with a column of zones."""
    distinct = pc.unique(names).to_pylist()
    if len(stated := list(filter(None, distinct))) == 1:
        return by_name(stated[0])

    def convert(wall: np.ndarray) -> np.ndarray:
        times, indices = wall.copy(), pc.index_in(names, pa.array(distinct)).to_numpy()
        for index in np.unique(indices[wall != NO_TIME]):
            own = indices == index
            times[own] = _in_named(np.where(own, wall, NO_TIME), distinct[index])[own]
        return times

    return convert


def to_utc(wall: np.ndarray, zone: tzinfo | None = None) -> np.ndarray:
    """Of an hour that the clocks repeat, the order of the rows tells which pass is which."""
    if zone is None or not len(rows := np.flatnonzero(wall != NO_TIME)):
        return wall
    if wall[rows[0]] > wall[rows[-1]]:
        rows = rows[::-1]
    local = pd.DatetimeIndex(wall[rows].view("datetime64[us]"))
    try:
        aware = local.tz_localize(zone, ambiguous="infer")
    except ValueError:
        first = local.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").isna().argmax()
        raise BadCell(
            int(rows[first]),
            f"the clocks of {zone} skipped or repeated {local[first]}, and the other rows do not "
            "show what is meant. Check --timezone, or export times in UTC or with their offset.",
        ) from None
    times = wall.copy()
    times[rows] = aware.as_unit("us").asi8
    return times


def _in_named(wall: np.ndarray, name: str) -> np.ndarray:
    ahead = 0 if name == "0" else offset(name)
    if ahead is not None:
        return to_utc(wall, timezone(timedelta(microseconds=ahead)) if ahead else None)
    if place := _place(name):
        return to_utc(wall, ZoneInfo(place))
    if (needed := wall != NO_TIME).any():
        raise BadCell(
            int(needed.argmax()),
            f"the file names the zone {quoted(name)}, which has no single offset. Give the zone "
            "with --timezone, such as America/New_York or UTC.",
        )
    return wall


def _place(text: str) -> str | None:
    """The zone whose name, or whose city, stands in `text`."""
    if signed := re.search(r"Etc/(?:UTC|GMT(?:-1[0-4]|\+1[0-2]|[-+]\d)?)(?![-+\d])", text):
        return signed[0]
    spaced = f" {' '.join(words(text))} "
    found = [name for name in _places() if f" {name} " in spaced]
    return _places()[max(found, key=len)] if found else None


@functools.cache
def _places() -> dict[str, str]:
    """`europe berlin` and `berlin` both give Europe/Berlin."""
    zones = sorted(zone for zone in available_timezones() if "/" in zone and "Etc/" not in zone)
    cities = filter(re.compile(r"(Africa|America|Asia|Europe)/\w+").fullmatch, zones)
    names = {zone.partition("/")[2]: zone for zone in cities} | {zone: zone for zone in zones}
    return {" ".join(words(name)): zone for name, zone in names.items()}

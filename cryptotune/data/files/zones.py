"""From the time on a wall clock to UTC. The machine's own zone plays no part."""

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd

from cryptotune.data.bars import step
from cryptotune.data.cleaning import NO_TIME
from cryptotune.data.files.table import BadCell, quoted
from cryptotune.errors import InputError

# Only abbreviations with one meaning: CST, IST and BST have several.
_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "JST": 9, "KST": 9}
_HOURS |= {"EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "SGT": 8, "HKT": 8}
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+])([01]?[0-9])(?::?([0-5][0-9]))?(?: ?[(\[A-Z].*)?")


def offset(text: str) -> int | None:
    """How many microseconds a zone such as `Z`, `EST` or `GMT+05:30` is ahead of UTC."""
    if text.upper() in _HOURS:
        return _HOURS[text.upper()] * step("1h")
    match = _OFFSET.fullmatch(text.upper())
    if not match:
        return None
    return int(f"{match[1]}1") * (int(match[2]) * 60 + int(match[3] or 0)) * step("1m")


def zone_in(heading: str) -> tzinfo | None:
    """The zone that a column's name states, as in `Time (UTC+8)` or `Time (Europe/Berlin)`."""
    place = re.search(r"\w+(?:/[\w-]+)+", heading)
    if place and place[0] in available_timezones():
        return ZoneInfo(place[0])
    vague = re.search(r"[(\[]([A-Z]{1,3}T)[)\]]", heading)
    if vague and vague[1] not in _HOURS:
        raise InputError(
            f"The column {quoted(heading)} names a time zone that has no single offset. "
            "Give it with --timezone, such as America/New_York."
        )
    stated = re.search(r"(?:UTC|GMT) ?[-+][\d:]+|\b[A-Z]{3,4}\b(?!.*[A-Z]{3})", heading)
    ahead = offset(stated[0]) if stated else None
    return None if ahead is None else timezone(timedelta(microseconds=ahead))


def to_utc(wall: np.ndarray, zone: tzinfo | None) -> np.ndarray:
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

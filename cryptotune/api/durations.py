"""Lengths of time in words."""

from datetime import UTC, datetime

from cryptotune.data.bars import duration

_UNITS = ((90, 1, "s"), (5400, 60, "min"), (172_800, 3600, "h"), (63_115_200, 86_400, "days"))


def spoken(seconds: float) -> str:
    """A rough length of time."""
    size, unit = next(((s, u) for limit, s, u in _UNITS if seconds < limit), (31_557_600, "years"))
    return f"{max(seconds / size, 1):.{int(unit in ('h', 'years'))}f} {unit}"


def age(opened: datetime, interval: str) -> str:
    """How old the bar that opened then is: `closed 3 min ago`."""
    seconds = (datetime.now(UTC) - opened - duration(interval)).total_seconds()
    return f"closed {spoken(seconds)} ago" if seconds >= 0 else "has not closed yet"

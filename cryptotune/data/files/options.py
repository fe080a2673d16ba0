"""What a user can say about a file that does not say it itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cryptotune.data.bars import COLUMNS, duration
from cryptotune.errors import InputError, unknown

ROLES = ("time", *COLUMNS, "symbol")
_CHOICES = {
    "date_order": ("dmy", "mdy", "ymd"),
    "keep": ("first", "last"),
    "decimal": (".", ","),
    "stamp": ("open", "close"),
}


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """A column's name, or its number from 1, for any of `ROLES`."""
    timezone: str | None = None
    """The zone of times that carry none, such as `Europe/Berlin`. UTC without one."""
    date_order: str | None = None
    """`dmy`, `mdy` or `ymd`, for dates such as 03/04/2024."""
    decimal: str | None = None
    """The decimal mark, for numbers such as 1,234."""
    keep: str | None = None
    """`first` or `last`: which of two different rows for one time to keep."""
    symbol: str | None = None
    """Which symbol to take from a file that holds several."""
    bar_interval: str | None = None
    """The length of the file's bars, where its times are too few or too sparse to show it."""
    encoding: str = "utf-8"
    stamp: str | None = None
    """`open` or `close`: which end of its bar a time marks, whatever the file suggests."""

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in ROLES:
                raise InputError(unknown("column role", role, ROLES))
        for name, valid in _CHOICES.items():
            if getattr(self, name) not in (None, *valid):
                raise InputError(unknown(f"{name} value", getattr(self, name), valid))
        if self.bar_interval:
            duration(self.bar_interval)
        try:
            ZoneInfo(self.timezone or "UTC")
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(
                f"'{self.timezone}' is no time zone. Write it like UTC or America/New_York."
            ) from None
        try:
            " ".encode(self.encoding)
        except (LookupError, ValueError):
            raise InputError(
                f"'{self.encoding}' is no text encoding. Write it like utf-16 or cp1252."
            ) from None

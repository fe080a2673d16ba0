"""An interval and a stretch of time."""

from dataclasses import dataclass
from datetime import datetime

from cryptotune.data.bars import to_micros
from cryptotune.data.coarsening import builds
from cryptotune.errors import InputError


@dataclass(frozen=True)
class Span:
    interval: str | None = None
    last: int | None = None
    """How many bars to keep from the end, after the dates and after coarsening."""
    start: datetime | None = None
    """Inclusive, with a time zone."""
    end: datetime | None = None
    """Exclusive, with a time zone."""

    def bounds(self) -> tuple[int | None, int | None]:
        """`start` and `end` in microseconds."""
        return (
            to_micros(self.start) if self.start else None,
            to_micros(self.end) if self.end else None,
        )


def nearest_interval(coin: str, intervals: list[str], span: Span) -> str | None:
    """The coarsest of `intervals` that is, or builds, the span's."""
    if span.interval:
        return next((one for one in reversed(intervals) if builds(one, span.interval)), None)
    if len(intervals) > 1:
        raise InputError(
            f"{coin} is stored at several intervals: {', '.join(intervals)}. "
            "Choose one with --interval."
        )
    return intervals[0] if intervals else None

"""Calendar days as people write them, and the order of day and month that a file proves."""

import contextlib
import re
from datetime import UTC, date, datetime, timedelta

from cryptotune.data.files.headings import words
from cryptotune.data.files.table import BadCell, quoted

# How the months' names start in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan|ene|gen",
    "feb|fev",
    "mar|mrz|mrt|maa",
    "apr|avr|abr",
    "may|mai|mag|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|aou|ago",
    "sep|set",
    "oct|okt|ott|out",
    "nov",
    "dec|dez|dic",
)
_MONTH = re.compile("|".join(f"({starts})" for starts in _MONTHS))
_ORDERS = ("dmy", "mdy", "ymd")


def is_day(text: str) -> bool:
    return any(_day(text, order) for order in _ORDERS)


def parse_days(texts: list[str], order: str | None) -> list[date | None]:
    """The day of each of the distinct `texts`, or None. Without an `order`, it is the one that
    reads most of them. Raises BadCell, with an index into `texts`, if two read them differently."""
    readings = {one: [_day(text, one) for text in texts] for one in ([order] if order else _ORDERS)}
    # Only years of two digits can be mistaken for days.
    short = not any(re.search(r"\d{4}", text) for text in texts)
    scores = {
        one: (sum(map(bool, days)), short and _plausible({day for day in days if day}))
        for one, days in readings.items()
    }
    best, *rivals = (one for one in scores if scores[one] == max(scores.values()))
    for rival in rivals:
        for index, (day, other) in enumerate(zip(readings[best], readings[rival], strict=True)):
            if day != other:
                raise BadCell(
                    index,
                    f"nothing shows whether {quoted(texts[index])} is written {best} or {rival} "
                    f"(d: day, m: month, y: year). Say which with --date-order.",
                )
    return readings[best]


def _plausible(days: set[date]) -> bool:
    """Bars neither lie in the future nor come once a year."""
    yearly = len(days) > 1 and len({day.year for day in days}) == len(days)
    soon = datetime.now(UTC).date() + timedelta(days=2)
    return all(day <= soon for day in days) and not (yearly and (max(days) - min(days)).days > 360)


def _day(text: str, order: str) -> date | None:
    numbers = re.findall("[0-9]+", text)
    if len(numbers) == 1 and len(numbers[0]) == 8:
        numbers = [numbers[0][:4], numbers[0][4:6], numbers[0][6:]]
    if len(numbers) == 2:
        names = [_MONTH.match(word) for word in words(re.sub("[0-9]", " ", text))]
        months = [name.lastindex for name in names if name]
        if not months:
            return None
        year_first = len(numbers[0]) == 4
        numbers.insert(1, str(months[-1]))  # the last: some weekdays start like March
        order = "ymd" if year_first else "dmy"
    if len(numbers) != 3:
        return None
    parts = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
    if len(parts["y"]) not in (2, 4) or max(len(parts["m"]), len(parts["d"])) > 2:
        return None
    year = int(parts["y"]) + 2000 * (len(parts["y"]) == 2)
    with contextlib.suppress(ValueError):
        return date(year, int(parts["m"]), int(parts["d"])) if 1970 <= year < 2100 else None
    return None

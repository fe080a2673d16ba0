"""Field types that take values as people write them."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    if isinstance(value, range | tuple):
        value = list(value)
    return [_lower(item) for item in (value if isinstance(value, list) else [value])]


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if not values:
        raise ValueError("the list is empty; give at least one value")
    return tuple(dict.fromkeys(values))


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"a number is needed, not {str(value).lower()}")
    return value


def _moment(value: Any) -> str:
    """A day as `2021-03-30`, or a time in UTC as `2021-03-30T12:00:00Z`."""
    text = str(value).strip().replace("/", "-")
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"write '{value}' like 2021-03-30 or 2021-03-30T12:00:00Z") from None
    if not 1900 <= time.year <= 2200:
        raise ValueError(f"'{value}' is not in the years 1900 to 2200")
    if len(text) <= len("2021-03-30"):
        return time.date().isoformat()
    return f"{time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def as_time(moment: str | None) -> datetime | None:
    """When a `Moment` begins."""
    return datetime.fromisoformat(moment).replace(tzinfo=UTC) if moment else None


LOWER = BeforeValidator(_lower)
LISTED = BeforeValidator(_listed)
"""Takes a single value for a list of one, and names in any letter case."""
DISTINCT = AfterValidator(_distinct)
NUMBER = BeforeValidator(_not_boolean)
Moment = Annotated[str, BeforeValidator(_moment)]

"""Which bars a search uses: an interval and a stretch of time, from a file or from the store."""

from dataclasses import dataclass, replace

import numpy as np

from cryptotune.data import simulate
from cryptotune.data.bars import Bars, from_micros, iso, micros, step
from cryptotune.data.coarsening import coarse_opens, coarsen
from cryptotune.data.download import Progress
from cryptotune.data.fetching import supply
from cryptotune.data.span import Span, nearest_interval
from cryptotune.data.stored import open_stored, stored_intervals
from cryptotune.errors import InputError, unknown
from cryptotune.messages import Notify, warn
from cryptotune.names import coin_name
from cryptotune.store import Store

__all__ = ["Selection", "Span", "intervals_of", "load", "obtain", "select", "stored_coins"]


@dataclass(frozen=True)
class Selection:
    bars: Bars
    left_out: int
    """How many of the available bars, at this interval, lie outside the span."""


def select(bars: Bars, span: Span) -> Selection:
    """The bars of `span`, built from finer ones if need be."""
    times = micros(bars.frame["timestamp"])
    if span.interval and step(span.interval) != step(bars.interval):
        opens, left_out = _coarse(times, bars.interval, span.interval, span)
        return Selection(coarsen(bars, span.interval, opens), left_out)
    inside = _inside(times, span)
    if inside.start >= inside.stop:
        raise _nothing_inside(iso(from_micros(times[0])), iso(from_micros(times[-1])), span)
    frame = bars.frame.iloc[inside].reset_index(drop=True)
    return Selection(replace(bars, frame=frame), len(times) - len(frame))


def stored_coins(store: Store) -> list[str]:
    return list(stored_intervals(store))


def load(store: Store, coin: str, span: Span) -> Selection:
    """The stored bars of `span`. It never fetches, and reads only the row groups it needs."""
    coin = coin_name(coin)
    intervals = intervals_of(store, coin)
    with open_stored(store, coin, nearest_interval(coin, intervals, span) or intervals[0]) as file:
        if span.interval and step(span.interval) != step(file.interval):
            opens, left_out = _coarse(file.times(), file.interval, span.interval, span)
            fine = file.bars(opens[0], opens[-1] + step(span.interval))
            return Selection(coarsen(fine, span.interval, opens), left_out)
        part = file.bars(*span.bounds(), span.last)
        inside = _inside(micros(part.frame["timestamp"]), span)
        if inside.start >= inside.stop:
            stored = file.summary()
            raise _nothing_inside(stored.first, stored.last, span)
        bars = select(part, span).bars
        return Selection(bars, file.rows - len(bars.frame))


def obtain(
    store: Store,
    coin: str,
    span: Span,
    *,
    source: str | None = None,
    refresh: bool = False,
    notify: Notify = warn,
    progress: Progress = lambda label, share: None,
) -> Selection:
    """As `load`, but first fetch what the store lacks, and with `refresh` the newest bars."""
    coin = coin_name(coin)
    if not coin.startswith(simulate.PREFIX):
        supply(store, coin, span, source, refresh, notify, progress)
    return load(store, coin, span)


def intervals_of(store: Store, coin: str) -> list[str]:
    """The stored intervals of `coin`, finest first. An unknown coin is refused."""
    stored = stored_intervals(store)
    if coin not in stored:
        cause = unknown("coin", coin, stored) if stored else f"{store.url} holds no bars."
        raise InputError(
            f"{cause} Add prices with `cryptotune data import FILE --coin {coin}` or "
            f"`cryptotune data fetch --coin {coin}`."
        )
    return stored[coin]


def _inside(times: np.ndarray, span: Span) -> slice:
    start, end = span.bounds()
    low = 0 if start is None else int(np.searchsorted(times, start))
    high = len(times) if end is None else int(np.searchsorted(times, end))
    return slice(max(low, high - span.last) if span.last else low, high)


def _coarse(times: np.ndarray, fine: str, coarse: str, span: Span) -> tuple[np.ndarray, int]:
    """When the span's coarse bars open, and how many others there are."""
    opens = coarse_opens(times, fine, coarse)
    chosen = opens[_inside(opens, span)]
    if not len(chosen):
        raise _nothing_inside(iso(from_micros(times[0])), iso(from_micros(times[-1])), span)
    return chosen, len(opens) - len(chosen)


def _nothing_inside(first: str, last: str, span: Span) -> InputError:
    start, end = (bound if bound is None else iso(from_micros(bound)) for bound in span.bounds())
    dates = (f" from {start}" if start else "") + (f" before {end}" if end else "")
    return InputError(
        f"There is no whole {span.interval + ' ' if span.interval else ''}bar{dates}: the prices "
        f"run from {first} to {last}. Change start, end or --interval, or add prices for that time."
    )

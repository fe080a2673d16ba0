"""Deciding whether to fetch, and from which market."""

import difflib
from dataclasses import replace
from functools import partial

from cryptotune.data import sources
from cryptotune.data.bars import from_micros, iso, step
from cryptotune.data.download import DEFAULT_BARS, Download, Progress, Request, now
from cryptotune.data.saving import Saved, other_market
from cryptotune.data.sources.retrying import Retrying
from cryptotune.data.spacing import find_gaps
from cryptotune.data.span import Span, nearest_interval
from cryptotune.data.stored import open_stored, stored_intervals, stored_summary
from cryptotune.errors import CryptotuneError, InputError
from cryptotune.messages import Caution, Notify
from cryptotune.store import Store

_HOLE = 300  # missing bars in a row, a page's worth: more than a quiet market explains


def fetch(store: Store, request: Request, notify: Notify, progress: Progress) -> Saved:
    """Fetch what is missing between the request's start and end."""
    if request.start is not None and request.start >= min(request.end or now(), now()):
        raise InputError("The start must lie before the end, and in the past. Give other dates.")
    market = _market(store, request)
    retrying = Retrying(market.partition(":")[0], notify)
    source = retrying(partial(sources.open_source, market, request.coin))
    download = Download(store, request, source, retrying, notify)
    return download.run(progress)


def _market(store: Store, request: Request) -> str:
    """A bare source's name stands for the stored market there, whichever symbol that has."""
    name, colon, symbol = (request.source or "").strip().partition(":")
    wanted = f"{name.lower()}{colon}{symbol.upper()}"
    intervals = stored_intervals(store).get(request.coin, [])
    for interval in sorted(intervals, key=lambda one: one != request.interval):
        stored = stored_summary(store, request.coin, interval).market
        if stored and wanted in ("", stored, stored.partition(":")[0]):
            return stored
        if stored and interval == request.interval and not request.replace:
            raise InputError(other_market(request.coin, stored, wanted))
    return wanted or sources.DEFAULT


def supply(
    store: Store,
    coin: str,
    span: Span,
    source: str | None,
    refresh: bool,
    notify: Notify,
    progress: Progress,
) -> None:
    """Fetch what a search of `span` needs and the store lacks, saying so."""
    stored = stored_intervals(store)
    interval = nearest_interval(coin, stored.get(coin, []), span)
    start, end = span.bounds()
    wanted = Request(coin, span.interval or "1m", source, start, end, span.last or DEFAULT_BARS)
    if interval is None:
        markets = [stored_summary(store, coin, one).market for one in stored.get(coin, [])]
        if markets and not (any(markets) or source or refresh or start or end):
            return  # imported bars, and nothing asks for others
        notify(f"The store has no {wanted.interval} bars of {coin}. Fetching {_what(wanted)}.")
        try:
            notify(str(fetch(store, replace(wanted, or_finer=True), notify, progress)))
        except CryptotuneError as error:
            near = difflib.get_close_matches(coin, stored.keys() - {coin}, n=1, cutoff=0.5)
            hint = f"Did you mean the stored coin '{near[0]}'? " if near and not markets else ""
            raise type(error)(
                f"No {wanted.interval} bars of {coin} are stored. {hint}{error}"
            ) from None
        return
    bars = wanted.bars * step(span.interval or interval) // step(interval)
    wanted = replace(wanted, interval=interval, bars=bars)
    if refresh:
        notify(f"Fetching the newest {interval} bars of {coin}.")
        notify(str(fetch(store, Request(coin, interval, source), notify, progress)))
    if start is not None or end is not None:
        _cover_dates(store, wanted, notify, progress)


def _cover_dates(store: Store, wanted: Request, notify: Notify, progress: Progress) -> None:
    with open_stored(store, wanted.coin, wanted.interval) as file:
        times, market = file.times(), file.market
    end = min(wanted.end or now(), now())
    times = times[(times >= (wanted.start or 0)) & (times < end)]
    lack = f"The stored {wanted.interval} bars of {wanted.coin} "
    if not len(times):
        notify(f"{lack}lie outside the dates. Fetching {_what(wanted)}.")
        notify(str(fetch(store, wanted, notify, progress)))
        return
    length = step(wanted.interval)
    late = wanted.start is not None and times[0] >= wanted.start + length
    early = wanted.end is not None and times[-1] + 2 * length < end + (end == wanted.end)
    holed = market and wanted.start and find_gaps(times, wanted.interval).longest >= _HOLE
    if not (late or early or holed):
        return
    first, last = iso(from_micros(times[0])), iso(from_micros(times[-1]))
    lack += f"cover the dates only in part, from {first} to {last}."
    if not market:
        notify(Caution(f"{lack} They were imported, and are used as they are."))
        return
    notify(f"{lack} Fetching the rest.")
    try:
        rest = replace(wanted, start=wanted.start or int(times[-1]))
        notify(str(fetch(store, rest, notify, progress)))
    except CryptotuneError as error:
        notify(Caution(f"{lack} {error} Going on with the stored bars."))


def _what(request: Request) -> str:
    until = f" until {iso(from_micros(request.end))}" if request.end else ""
    if request.start is not None:
        return f"them from {iso(from_micros(request.start))}{until}"
    week = request.bars * step(request.interval) == step("1w")
    return f"the last {'week' if week else f'{request.bars:,}'}{until}"

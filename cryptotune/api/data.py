"""Importing, fetching and listing bars."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime

from cryptotune.data.bars import duration, interval_name, to_micros
from cryptotune.data.download import Progress, Request
from cryptotune.data.fetching import fetch
from cryptotune.data.reading import Prices, ReadOptions, read_bars
from cryptotune.data.saving import Saved, save
from cryptotune.data.screening import Faults
from cryptotune.data.selection import intervals_of
from cryptotune.data.span import Span, nearest_interval
from cryptotune.data.stored import Summary, real_coin_name, stored_intervals, stored_summary
from cryptotune.errors import InputError
from cryptotune.messages import Caution, Notify, warn
from cryptotune.names import coin_name
from cryptotune.store import StoreLike, open_store


def import_bars(
    source: Prices,
    coin: str,
    *,
    store: StoreLike = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    replace: bool = False,
    force: bool = False,
    notify: Notify = warn,
) -> Saved:
    """Merge the bars of files or a DataFrame into the store, all of them or none.

    Bars that contradict stored ones are refused, unless `replace`. So are bars that seem to be
    another coin's, unless `force`. Bad ticks are stored as they came, and named.
    """
    name, target = real_coin_name(coin), open_store(store)
    stored = stored_intervals(target).get(name, [])
    lone_bar = stored[0] if len(stored) == 1 else None
    bars = read_bars(source, options, notify, lone_bar=lone_bar, force=force)
    with ThreadPoolExecutor(1) as thread:
        faults = thread.submit(Faults.of, name, bars.frame, bars.interval)
        saved = save(target, name, bars, replace=replace, force=force)
    for note in faults.result().notes():
        notify(Caution(note))
    return saved


def fetch_bars(
    coin: str,
    *,
    store: StoreLike = None,
    source: str | None = None,
    interval: str | None = None,
    start: date | str | None = None,
    end: date | str | None = None,
    replace: bool = False,
    notify: Notify = warn,
    progress: Progress = lambda label, share: None,
) -> Saved:
    """Download the bars from `start` until before `end` that the store lacks.

    `source` and `interval` default to the stored ones, else to Bitstamp and 1m. Without `start`
    it goes on from the last stored bar, else takes the last 10,080. Times without a zone are UTC.
    """
    name, target = real_coin_name(coin), open_store(store)
    interval = interval or nearest_interval(name, stored_intervals(target).get(name, []), Span())
    length = interval_name(duration(interval or "1m"))
    request = Request(name, length, source, _moment(start), _moment(end), replace=replace)
    return fetch(target, request, notify, progress)


def stored_bars(coin: str | None = None, *, store: StoreLike = None) -> list[Summary]:
    """What the store holds for `coin`, or for every coin: an entry for each interval."""
    target = open_store(store)
    if coin is None:
        listed = stored_intervals(target)
    else:
        listed = {coin_name(coin): intervals_of(target, coin_name(coin))}
    return [stored_summary(target, name, one) for name in listed for one in listed[name]]


def _moment(given: date | str | None) -> int | None:
    try:
        return None if given is None else to_micros(datetime.fromisoformat(str(given)))
    except ValueError:
        raise InputError(
            f"'{given}' is no date. Write it like 2021-03-31 or 2021-03-31T12:00."
        ) from None

"""Bars from Yahoo Finance, through yfinance."""

import functools
import logging
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import yfinance
from yfinance.data import YfData
from yfinance.exceptions import YFException, YFPricesMissingError, YFTzMissingError

from cryptotune.data.bars import COLUMNS, step
from cryptotune.data.sources.base import TIMEOUT, Page, Source, Unavailable, refuse_regional_block
from cryptotune.errors import CryptotuneError, InputError

# For each interval: how many days back Yahoo goes, and how many days one request may cover.
_DAYS = {
    "1m": (30, 7),
    "2m": (60, 30),
    "5m": (60, 30),
    "15m": (60, 30),
    "30m": (60, 30),
    "1h": (730, 180),
    "1d": (36_500, 7_000),
    "1w": (36_500, 7_000),
}
_MARGIN = step("10m")  # the limit moves on while we ask


class Yahoo(Source):
    def __init__(self, symbol: str) -> None:
        _configure()
        self._symbol, self._answered = symbol, False
        self.market = f"yahoo:{symbol}"
        self.intervals = list(_DAYS)

    def page(self, interval: str, start: int) -> Page:
        reach, window = (days * step("1d") for days in _DAYS[interval])
        now = int(time.time() * 1e6)
        earliest = now - reach + _MARGIN
        if start < earliest:
            return Page.empty(earliest + _MARGIN, earliest + _MARGIN)
        end = start + window
        # A bar more: yfinance builds 30m bars from 15m ones, and would send the last one half full.
        frame = self._history(interval, start, min(end + step(interval), now))
        self._answered = True
        if frame.empty:
            return Page.empty(end)
        times = pd.DatetimeIndex(frame.index).as_unit("us").asi8
        values = frame[[name.title() for name in COLUMNS]].to_numpy(dtype=float)
        inside = (times >= start) & (times < end)
        return Page(times[inside], values[inside], end)

    def _history(self, interval: str, start: int, end: int) -> pd.DataFrame:
        YfData.cache_get.cache_clear()  # it keeps failed replies too, so a retry would ask nobody
        ticker = yfinance.Ticker(self._symbol)
        try:
            with _checking_status():
                frame = ticker.history(
                    interval="1wk" if interval == "1w" else interval,
                    start=start // 10**6,
                    end=end // 10**6 + 1,
                    auto_adjust=False,
                    actions=False,
                    timeout=TIMEOUT,
                )
            about = ticker.history_metadata
            self.asset = about.get("longName") or about.get("shortName")
            return frame
        except YFTzMissingError:
            raise InputError(
                f"Yahoo knows no symbol {self._symbol}, or is out of order. Look the symbol up "
                "there, and give it as in --source yahoo:BTC-EUR."
            ) from None
        except YFPricesMissingError as error:
            # yfinance raises this for a failure too. Only a real reply describes the symbol.
            reason = error.yahoo_reason or "a reply that is not prices"
            if "doesn't exist" in reason or "symbol" in ticker.history_metadata:
                return pd.DataFrame()
            if "not available" in reason or "delisted" in reason:
                raise CryptotuneError(
                    f"Yahoo refused the request: {reason[:200]!r}. Give other dates or another "
                    "--source."
                ) from error
            self._answered = True
            raise Unavailable(repr(reason[:200]), answered=True) from error
        except (YFException, OSError, ValueError, KeyError, TypeError) as error:
            self._answered |= not isinstance(error, OSError) or isinstance(error, ValueError)
            raise Unavailable(type(error).__name__, answered=self._answered) from error


@contextmanager
def _checking_status() -> Iterator[None]:
    """yfinance's errors leave out the HTTP status, so look at each reply on its way there."""
    client = YfData()

    def get(*arguments: Any, **options: Any) -> Any:
        reply = YfData.get(client, *arguments, **options)
        refuse_regional_block("yahoo", reply.status_code)
        return reply

    client.get = get
    try:
        yield
    finally:
        vars(client).pop("get", None)


@functools.cache
def _configure() -> tempfile.TemporaryDirectory:
    """By default yfinance logs a failure, returns no bars, and keeps a cache in the user's home."""
    yfinance.config.debug.hide_exceptions = False
    logging.getLogger("yfinance").setLevel(logging.CRITICAL)
    cache = tempfile.TemporaryDirectory(prefix="cryptotune-", ignore_cleanup_errors=True)
    yfinance.set_tz_cache_location(cache.name)
    return cache  # which the memo keeps alive until the process ends

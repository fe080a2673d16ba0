"""Bars from an exchange, through ccxt."""

import difflib
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import ccxt
import numpy as np

from cryptotune.data.bars import step
from cryptotune.data.sources.base import TIMEOUT, Page, Source, Unavailable, refuse_regional_block
from cryptotune.errors import CryptotuneError, InputError

_MISLABELLED = {("bitstamp", "1w"), ("kraken", "2w")}  # really 3 days and 15 days
_PAGE, _LARGEST_PAGE = 100, 1000
# ccxt asks these for a shorter window than it advertises, so an empty page would skip bars.
_SHORT_PAGES = {"mexc": 500, "hollaex": 500, "bullish": 100}
_GATE_BARS = 10_000  # Gate refuses a request that starts further back


class Exchange(Source):
    def __init__(self, name: str, symbols: list[str]) -> None:
        """The first of `symbols` that the exchange trades."""
        if name not in ccxt.exchanges:
            raise InputError(
                f"Unknown source '{name}'.{_nearest(name, [*ccxt.exchanges, 'yahoo'])} Give yahoo "
                "or an exchange's id in ccxt, such as bitstamp, binance, coinbase or kraken."
            )
        self._name = name
        self._client = getattr(ccxt, name)(
            {"timeout": TIMEOUT * 1000, "requests_trust_env": True, "enableLastJsonResponse": True}
        )
        if not self._client.has.get("fetchOHLCV"):
            raise InputError(f"{name} offers no bars. Give another --source.")
        self._is_gate = isinstance(self._client, ccxt.gate)
        if (name == "binance" or self._is_gate) and ":" not in symbols[0]:  # or futures load too
            self._client.options["fetchMarkets"] = {"types": ["spot"]}
        self._client.session.hooks["response"].append(
            lambda reply, **_: refuse_regional_block(name, reply.status_code)
        )
        with self._failures():
            markets = self._client.load_markets()
        traded = [symbol for symbol in symbols if symbol in markets]
        if not traded:
            raise InputError(
                f"{name} does not trade {' or '.join(symbols)}.{_nearest(symbols[0], markets)} "
                f"Name the pair, as in --source {name}:BTC/EUR, or give another --source."
            )
        self._symbol = min(traded, key=lambda symbol: markets[symbol].get("active") is False)
        self.market = f"{name}:{self._symbol}"
        market = markets[self._symbol]
        currency = (self._client.currencies or {}).get(market["base"], {})
        self.asset = currency.get("name") or market["id"]
        self.intervals = [
            one
            for one in self._client.timeframes or ()
            if re.fullmatch(r"\d{1,4}[smhdw]", one) and (name, one) not in _MISLABELLED
        ]
        limit = self._client.feature_value(self._symbol, "fetchOHLCV", "limit")
        self._limit = min(limit or _PAGE, _SHORT_PAGES.get(name, _LARGEST_PAGE))

    def page(self, interval: str, start: int) -> Page:
        length = step(interval)
        margin = length + step("2m")  # the limit moves on while we ask, and while we try again
        earliest = int(time.time() * 1e6) - _GATE_BARS * length + margin
        if self._is_gate and start < earliest:
            return Page.empty(earliest + margin, earliest + margin)
        with self._failures():
            rows = self._client.fetch_ohlcv(self._symbol, interval, -(-start // 1000), self._limit)
        table = np.array([row[:6] for row in rows if row[0]], dtype=float).reshape(-1, 6)
        times = table[:, 0].astype(np.int64) * 1000
        window_end = start + self._limit * length
        if not len(times):  # some exchanges answer for a fixed window, so more may follow
            return Page.empty(window_end)
        first, last = int(times.min()), int(times.max())
        # An exchange that keeps only its newest bars sends about a page of those, regardless.
        newest = len(times) >= 0.95 * self._limit and last + 3 * length > time.time() * 1e6
        ignored = first >= window_end or (newest and first >= start + length)
        return Page(times, table[:, 1:], max(last, start) + length, first if ignored else None)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
            # ccxt takes a log-in page or half a reply for an empty list, which would leave a hole.
            if self._client.last_json_response is None:
                raise ValueError
        except ccxt.BaseError as error:
            if _may_pass(error):
                answered = self._client.last_http_response is not None
                raise Unavailable(_brief(error), answered=answered) from error
            raise CryptotuneError(
                f"{self._name} refused the request: {_brief(error)}. Give another --source, or "
                "add a file with `cryptotune data import`."
            ) from error
        except (TypeError, KeyError, ValueError, AttributeError, IndexError) as error:
            raise Unavailable("a reply that is not prices", answered=True) from error


def _may_pass(error: Exception) -> bool:
    """ccxt calls a broken TLS connection and HTTP 524 final."""
    if type(error) is ccxt.ExchangeError and isinstance(error.__cause__, OSError):
        reply = getattr(error.__cause__, "response", None)
        return reply is None or reply.status_code >= 500
    return isinstance(error, ccxt.OperationFailed)


def _brief(error: Exception) -> str:
    """ccxt's own text for a failed connection is only the URL."""
    return f"{type(error.__cause__ or error).__name__} {str(error)[:200]!r}"


def _nearest(name: str, valid: Iterable[str]) -> str:
    nearest = difflib.get_close_matches(name, list(valid), n=1)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""

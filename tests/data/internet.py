"""Stand-ins for Bitstamp, Kraken, Binance, MEXC, Gate and Yahoo, which page and fail as those do.

They replace the transport of `requests`, so the real ccxt and yfinance code runs above them.
"""

import json
import random
import time
from urllib.parse import parse_qsl, urlsplit

import requests
from yfinance.data import YfData

NOW = 1_750_000_000 // 86_400 * 86_400 + 13 * 3600 + 25  # some seconds into a minute
DAY = 86_400
SECONDS = {"1m": 60, "5m": 300, "15m": 900, "1h": 3600, "1d": DAY}
YAHOO_NAMES = {"XRP-USD": "XRP USD", "ARB-USD": "ARbit USD", "ARB11841-USD": "Arbitrum USD"}


def bar(second):
    """Open, high, low, close and volume of the bar that opens then."""
    close = 2 + random.Random(second // 60).randrange(1000) / 1000
    return [close - 0.0005, close + 0.25, close - 0.25, close, 100 + second // 60 % 7]


class Internet:
    def __init__(self, monkeypatch):
        self.now, self.listed, self.outage, self.online = NOW, 0, range(0), True
        self.kraken_bars = 720
        self.pages, self.hosts, self.slept = [], set(), []
        self.fault = lambda page: None
        """Given the number of a request for bars: a status or (status, body), or it raises."""
        monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", self._send)
        monkeypatch.setattr(time, "time", lambda: self.now)
        monkeypatch.setattr(time, "sleep", self.slept.append)
        YfData(session=requests.Session())

    def _send(self, request, **settings):
        url = urlsplit(request.url)
        self.hosts.add(url.hostname)
        if not self.online:
            raise requests.ConnectionError("no route")
        query = dict(parse_qsl(url.query))
        status = None
        if {"step", "since", "startTime", "period1", "from"} & query.keys():
            self.pages.append(query)
            status = self.fault(len(self.pages))
        answer = getattr(self, url.hostname.split(".")[-2])
        failure = (status, "<html>Sorry</html>") if isinstance(status, int) else status
        status, body = failure or answer(url.path, query)
        reply = requests.Response()
        reply.status_code, reply.url, reply.request = status, request.url, request
        reply._content = (body if isinstance(body, str) else json.dumps(body)).encode()
        return reply

    def _times(self, start, end, step):
        """The opens from `start` to `end`, both included, with that of the unfinished bar."""
        first = -(-max(start, self.listed) // step) * step
        return [t for t in range(first, min(end, self.now) + 1, step) if t not in self.outage]

    def _bar(self, second, step):
        unfinished = second + step > self.now
        return [*bar(second)[:3], bar(second)[3] + 0.125, 1] if unfinished else bar(second)

    def bitstamp(self, path, query):
        """A fixed window, counted back from its end."""
        if path.endswith("/markets/"):
            common = {"market_type": "SPOT", "trading": "Enabled", "minimum_order_value": "10"}
            return 200, [
                common
                | {"market_symbol": f"{base}{quote}".lower(), "description": f"{base} / {quote}"}
                | {"base_currency": base, "counter_currency": quote}
                for base, quote in [("XRP", "USD"), ("XRP", "EUR"), ("BTC", "USD")]
            ]
        step, limit = int(query["step"]), int(query["limit"])
        assert limit <= 1000
        times = self._times(int(query["start"]), int(query["end"]), step)[-limit:]
        names = ("timestamp", "open", "high", "low", "close", "volume")
        rows = [dict(zip(names, map(str, [t, *self._bar(t, step)]), strict=True)) for t in times]
        return 200, {"data": {"ohlc": rows}}

    def kraken(self, path, query):
        """Never more than the newest 720 bars."""
        if path.endswith("/Assets"):
            result = {name: {"altname": name, "decimals": 8} for name in ("XRP", "USD")}
        elif path.endswith("/AssetPairs"):
            pair = {"altname": "XRPUSD", "base": "XRP", "quote": "USD", "lot_decimals": 8}
            result = {"XRPUSD": pair | {"status": "online"}}
        else:
            step = 60 * int(query["interval"])
            oldest = self.now - self.kraken_bars * step
            times = self._times(max(int(query["since"]) + 1, oldest), self.now, step)
            bars = ((t, self._bar(t, step)) for t in times)
            result = {"XRPUSD": [[t, *map(str, [*one[:4], one[3], one[4]]), 5] for t, one in bars]}
        return 200, {"error": [], "result": result}

    def binance(self, path, query):
        """The next bars there are, however far from the start."""
        if path.endswith("/exchangeInfo"):
            pair = {"symbol": "XRPUSDT", "baseAsset": "XRP", "quoteAsset": "USDT"}
            return 200, {"symbols": [pair | {"status": "TRADING", "filters": []}]}
        step = SECONDS[query["interval"]]
        times = self._times(int(query["startTime"]) // 1000, self.now, step)[: int(query["limit"])]
        return 200, [
            [t * 1000, *map(str, self._bar(t, step)), (t + step) * 1000 - 1] for t in times
        ]

    def mexc(self, path, query):
        """A fixed window, which ccxt ends after 500 bars."""
        if "/klines" not in path:
            pair = {"symbol": "XRPUSDT", "baseAsset": "XRP", "quoteAsset": "USDT", "status": "1"}
            return 200, {"symbols": [pair], "data": []}
        times = self._times(int(query["startTime"]) // 1000, int(query["endTime"]) // 1000, 60)
        return 200, [[t * 1000, *map(str, self._bar(t, 60))] for t in times]

    def gateio(self, path, query):
        """A fixed window, which may not start more than 10,000 bars back."""
        if path.endswith("/spot/currencies"):
            return 200, [{"currency": "XRP", "name": "Ripple", "chains": []}]
        if path.endswith("/currency_pairs"):
            pair = {"id": "XRP_USDT", "base": "XRP", "quote": "USDT", "trade_status": "tradable"}
            return 200, [pair]
        step = SECONDS[query["interval"]]
        if int(query["from"]) < self.now - 10_000 * step:
            return 400, {"label": "INVALID_PARAM_VALUE", "message": "Candlestick too long ago"}
        times = self._times(int(query["from"]), int(query["to"]), step)
        bars = ((t, *self._bar(t, step)) for t in times)
        return 200, [list(map(str, [t, c * v, c, h, low, o, v])) for t, o, h, low, c, v in bars]

    def yahoo(self, path, query):
        """Minutes for the last 30 days only, and at most 8 days of them at a time."""
        if "/chart/" not in path:
            return (200, "crumb") if "getcrumb" in path else (404, {})
        if (symbol := path.rpartition("/")[2]) not in YAHOO_NAMES:
            return _yahoo_error(404, "No data found, symbol may be delisted")
        step = SECONDS[query["interval"]]
        start, end = int(query.get("period1", self.now - DAY)), int(query.get("period2", self.now))
        if step == 60 and (end - start > 8 * DAY or start < self.now - 30 * DAY):
            return _yahoo_error(422, "1m data not available. Only 8 days worth are allowed")
        times = self._times(start, end - 1, step)
        if end <= self.listed:
            return _yahoo_error(400, f"Data doesn't exist for startDate = {start}")
        if not times:
            meta = {"symbol": symbol, "exchangeTimezoneName": "UTC"}
            result = {"meta": meta, "indicators": {"quote": [{}]}}
            return 200, {"chart": {"result": [result], "error": None}}
        midnight = times[0] // DAY * DAY
        day = {"timezone": "UTC", "start": midnight, "end": times[-1] + step, "gmtoffset": 0}
        meta = {"instrumentType": "CRYPTOCURRENCY", "exchangeTimezoneName": "UTC"}
        meta |= {"currency": "USD", "validRanges": ["1d"], "tradingPeriods": [[day]]}
        meta |= {"longName": YAHOO_NAMES[symbol]}
        columns = map(list, zip(*(self._bar(t, step) for t in times), strict=True))
        quote = dict(zip(("open", "high", "low", "close", "volume"), columns, strict=True))
        result = {"meta": meta, "timestamp": times, "indicators": {"quote": [quote]}}
        return 200, {"chart": {"result": [result], "error": None}}


def _yahoo_error(status, description):
    return status, {"chart": {"result": None, "error": {"description": description}}}

"""What every source does, shown with the real client libraries."""

import numpy as np
import pytest
import requests

from cryptotune.api.data import fetch_bars
from cryptotune.data.bars import COLUMNS, from_micros, micros
from cryptotune.data.selection import Span, load
from cryptotune.data.sources import open_source
from cryptotune.data.sources.base import Unavailable
from cryptotune.errors import CryptotuneError, InputError
from tests.data.internet import DAY, NOW, bar

MARKETS = ["bitstamp:XRP/USD", "binance:XRP/USDT", "kraken:XRP/USD", "yahoo:XRP-USD"]
MARKETS += ["gate:XRP/USDT"]
HOUR = NOW // 3600 * 3600


@pytest.fixture(params=MARKETS)
def market(request, internet):
    return request.param


def fetch_hours(store, market, hours):
    start = from_micros((HOUR - 3600 * hours) * 10**6)
    return fetch_bars("XRP", store=store, source=market.split(":")[0], interval="1h", start=start)


def test_a_source_finds_the_coins_market_and_opens_it_again_by_that_name(market):
    assert open_source(market.split(":")[0], "xrp").market == market
    assert open_source(market, "any-name").market == market


def test_a_page_starts_where_it_was_asked_to_and_moves_on(market):
    start = (HOUR - 50 * 3600) * 10**6
    page = open_source(market, "xrp").page("1h", start)
    assert page.times.min() == start
    assert page.end > page.times.max()
    assert page.earliest is None


def test_every_finished_bar_is_stored_and_the_open_one_is_not(store, market):
    fetch_hours(store, market, 600)
    bars = load(store, "xrp", Span()).bars
    expected = range(HOUR - 600 * 3600, HOUR, 3600)
    assert (micros(bars.frame["timestamp"]) // 10**6).tolist() == list(expected)
    np.testing.assert_array_equal(bars.frame[list(COLUMNS)], [bar(t) for t in expected])
    assert bars.market == market


@pytest.mark.parametrize("status", [429, 500, 503, 524, 200, (200, '{"data": {"ohlc": [{"time')])
def test_a_passing_failure_is_retried(store, market, internet, status):
    internet.fault = lambda page: status if page <= 2 else None
    assert fetch_hours(store, market, 20).stored.rows == 20


@pytest.mark.parametrize("error", [requests.Timeout, requests.exceptions.SSLError])
def test_a_connection_that_breaks_after_an_answer_is_not_offline(market, internet, error):
    source = open_source(market, "xrp")
    source.page("1h", (HOUR - 3600) * 10**6)

    def fault(page):
        raise error

    internet.fault = fault
    with pytest.raises(Unavailable, match=error.__name__) as failure:
        source.page("1h", (HOUR - 7200) * 10**6)
    assert failure.value.answered


@pytest.mark.parametrize("status", [429, 503])
def test_retries_are_bounded(store, market, internet, status):
    internet.fault = lambda page: status
    with pytest.raises(CryptotuneError, match="keeps failing"):
        fetch_hours(store, market, 20)
    assert len(internet.pages) <= 14
    assert sum(internet.slept) < 60


@pytest.mark.parametrize("reply", [451, (451, {"code": 0, "msg": "A restricted location"})])
def test_a_regional_block_is_named_and_not_retried(store, market, internet, reply):
    internet.fault = lambda page: reply
    with pytest.raises(CryptotuneError, match=r"451, a regional block.*another --source"):
        fetch_hours(store, market, 20)
    assert len(internet.pages) <= 2  # yfinance asks once more by itself, with another cookie


def test_offline_it_gives_up_soon_and_names_the_other_ways(store, market, internet):
    internet.online = False
    with pytest.raises(CryptotuneError, match=r"data import.*search --study demo"):
        fetch_hours(store, market, 20)
    assert sum(internet.slept) < 5


def test_a_coin_that_the_source_lacks_is_bad_input(store, market):
    with pytest.raises(InputError, match="NOPE"):
        fetch_bars("nope", store=store, source=market.split(":")[0])


def test_dates_without_bars_store_nothing(store, market, internet):
    internet.outage = range(NOW - 9 * DAY, NOW + DAY)
    with pytest.raises(CryptotuneError, match="no finished 1h bars"):
        fetch_hours(store, market, 20)
    assert store.files() == []

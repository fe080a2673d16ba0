"""Columns without names are known by their values, and flags must agree with those."""

import itertools
import json
import re
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from cryptotune.errors import InputError
from tests.data.prices import START, Bar, assert_holds, closes, series

ORDERS = {
    "coinbase": "low high open close volume",
    "bitfinex": "open close high low volume",
    "kucoin": "open close high low volume worth",
    "gate": "worth close high low open volume finished",
    "volume first": "volume open high low close",
    "yfinance": "close high low open volume",
    "a closing time first": "end open high low close volume",
    "a symbol first": "symbol open high low close volume",
}


def walk(count=200, jump=0.0, volume=5000.0):
    """A random walk whose opens lie `jump` times a bar's move from the previous close."""
    random, bars, close = np.random.default_rng(count), [], 100.0
    for index in range(count):
        first = close * np.exp(0.01 * jump * random.normal())
        close = first * np.exp(0.01 * random.normal())
        above, below = random.exponential(0.3, 2) * (random.random(2) < 0.7)
        prices = first, max(first, close) + above, min(first, close) - below, close
        values = np.round([*prices, volume * random.lognormal(0, 0.3)], 4).tolist()
        bars.append(Bar(START + timedelta(hours=index), *values))
    return bars


def rows_of(bars, order):
    def cells(bar):
        extra = {"worth": bar.volume * bar.close, "finished": "true", "symbol": "XRP"}
        return vars(bar) | extra | {"end": int(bar.time.timestamp()) + 3599}

    return [[int(b.time.timestamp()), *(cells(b)[name] for name in order.split())] for b in bars]


def csv_of(bars, order):
    return "".join(",".join(map(str, row)) + "\n" for row in rows_of(bars, order))


@pytest.mark.parametrize("source", ORDERS)
@pytest.mark.parametrize("bars", [walk(), walk(5), walk(jump=0.4), walk(volume=100)])
def test_each_exchanges_order_is_found_in_either_direction(read, source, bars):
    assert_holds(read(csv_of(bars, ORDERS[source])).frame, bars)
    assert_holds(read(json.dumps(rows_of(bars[::-1], ORDERS[source]))).frame, bars)


def test_every_order_of_the_five_columns_is_found(read):
    bars = walk(40)
    for order in itertools.permutations(["open", "high", "low", "close", "volume"]):
        assert_holds(read(csv_of(bars, " ".join(order))).frame, bars)


def test_a_flat_start_shuffled_rows_and_a_bad_tick_do_not_hide_the_order(read):
    bars = [Bar(START - timedelta(hours=900 - n), 100, 100, 100, 100, 0) for n in range(900)]
    bars += walk()
    bars[1000] = replace(bars[1000], close=9999)
    text = csv_of(bars[::2] + bars[1::2], ORDERS["bitfinex"])
    assert_holds(read(text).frame, bars)


@pytest.mark.parametrize(
    "text",
    [
        csv_of(series(300), ORDERS["coinbase"]),
        csv_of(walk(1), ORDERS["bitfinex"]),
        csv_of(walk(), "high low close volume"),
        csv_of(walk(), "close volume worth finished volume"),
    ],
)
def test_an_order_that_the_values_leave_open_is_refused_without_a_guess(read, text):
    with pytest.raises(InputError, match="by number") as refusal:
        read(text)
    assert not re.search(r"=\d", str(refusal.value))


def test_flags_settle_an_order_that_the_values_leave_open(read):
    columns = {"low": "2", "high": "3", "open": "4", "close": "5", "volume": "6"}
    assert_holds(read(csv_of(series(), ORDERS["coinbase"]), columns=columns).frame, series())


def test_a_flag_for_the_volume_alone_leaves_the_prices_to_their_values(read):
    frame = read(csv_of(walk(), ORDERS["kucoin"]), columns={"volume": "7"}).frame
    assert frame["close"].tolist() == [bar.close for bar in walk()]
    assert frame["volume"].tolist() == [bar.close * bar.volume for bar in walk()]


@pytest.mark.parametrize("header", ["", "time,a,b,c,d,e\n"])
@pytest.mark.parametrize(
    ("columns", "finding"),
    [
        ({"close": "3", "volume": "6"}, "cannot be the close.*of the high"),
        ({"close": "4"}, "cannot be the close.*of the open"),
        ({"close": "5", "high": "2", "low": "3"}, "cannot be the high.*of the low"),
        ({"close": "5", "volume": "4"}, "cannot be the volume.*of the open"),
    ],
)
def test_flags_that_the_values_contradict_are_refused(read, header, columns, finding):
    with pytest.raises(InputError, match=finding):
        read(header + csv_of(walk(), ORDERS["coinbase"]), columns=columns)


def test_a_flag_for_another_price_needs_one_for_the_close(read):
    with pytest.raises(InputError, match="--column close"):
        read(csv_of(series(), "open high low close"), columns={"open": "5"})


def test_columns_that_are_mostly_missing_still_show_their_order(read):
    bars = walk(400)
    empty = "".join(f"{bar.time.timestamp():.0f},NaN,NaN,NaN,NaN,NaN\n" for bar in bars[:300])
    assert_holds(read(empty + csv_of(bars[300:], ORDERS["coinbase"])).frame, bars[300:])


def test_a_volume_is_refused_as_the_close(read):
    with pytest.raises(InputError, match="far from the prices"):
        read(csv_of(walk(), ORDERS["coinbase"]), columns={"close": "6"})


def test_an_ask_or_an_adjusted_close_may_be_named_as_the_close(read):
    quotes = [[b.time, b.close - 1, b.close + 1, b.close, b.close + 0.5] for b in walk()]
    text = "time,bid,ask,mid,mark\n" + "".join(",".join(map(str, row)) + "\n" for row in quotes)
    assert closes(read(text, columns={"close": "ask"})) == [row[2] for row in quotes]
    bars = [replace(bar, volume=bar.close / 4) for bar in walk()]
    text = "time,open,high,low,close,adj close\n" + csv_of(bars, "open high low close volume")
    assert closes(read(text, columns={"close": "adj close"})) == [bar.volume for bar in bars]

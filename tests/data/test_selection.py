import io
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cryptotune.api.data import stored_bars
from cryptotune.data import stored
from cryptotune.data.bars import Bars, bar_frame
from cryptotune.data.saving import save
from cryptotune.data.selection import Span, load, obtain, select, stored_coins
from cryptotune.errors import InputError
from cryptotune.store import open_store
from tests.data.prices import START, assert_holds, bars_of, series

MINUTE = timedelta(minutes=1)
BARS = [bar for at, bar in enumerate(series(600, MINUTE, START + 7 * MINUTE)) if at // 20 != 9]
MOMENTS = st.none() | st.integers(-20, 650).map(lambda minutes: START + minutes * MINUTE)
SPANS = st.builds(
    Span,
    st.sampled_from([None, "1m", "15m", "1h"]),
    st.none() | st.integers(1, 99),
    MOMENTS,
    MOMENTS,
)


@pytest.fixture(scope="module")
def small_groups(tmp_path_factory):
    store = open_store(tmp_path_factory.mktemp("store"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stored, "ROW_GROUP", 32)
        save(store, "xrp", bars_of(BARS, "1m", "somewhere:XRP/USD"))
    return store


@given(span=SPANS)
def test_loading_and_selecting_equal_resampling_with_pandas(small_groups, span):
    frame = bars_of(BARS, "1m").frame
    if span.interval in ("15m", "1h"):
        rules = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
        coarse = frame.resample(span.interval.replace("m", "min"), on="timestamp").agg(rules)
        frame = coarse.dropna().iloc[1:-1].reset_index()
    times = frame["timestamp"]
    inside = frame[(times >= (span.start or times.min())) & ~(times >= (span.end or pd.NaT))]
    expected = inside.tail(span.last or len(frame)).reset_index(drop=True)
    for choose in (
        lambda: load(small_groups, "XRP", span),
        lambda: select(bars_of(BARS, "1m"), span),
    ):
        if expected.empty:
            with pytest.raises(InputError, match="the prices run from 2024-01-10T00:07:00Z"):
                choose()
        else:
            pd.testing.assert_frame_equal(choose().bars.frame, expected)
            assert choose().left_out == len(frame) - len(expected)


def test_coarse_bars_that_are_covered_exactly_are_kept():
    hours = select(bars_of(series(120, MINUTE), "1m"), Span("1h")).bars
    assert hours.frame["timestamp"].tolist() == [START, START + 60 * MINUTE]


@pytest.mark.parametrize("interval", ["1m", "7m"])
def test_an_interval_that_the_bars_cannot_build_is_refused(store, interval):
    save(store, "xrp", bars_of(series(30, 5 * MINUTE), "5m"))
    with pytest.raises(InputError, match="cannot be built from bars of 5m"):
        obtain(store, "xrp", Span(interval))


def test_a_coin_at_several_intervals_needs_one_named(store):
    hours = series(48, 60 * MINUTE)
    save(store, "xrp", bars_of(BARS, "1m"))
    save(store, "xrp", bars_of(hours, "1h"))
    assert stored_coins(store) == ["xrp"]
    with pytest.raises(InputError, match=r"1m, 1h.*--interval"):
        load(store, "xrp", Span())
    assert_holds(load(store, "xrp", Span("1h")).bars.frame, hours)
    assert len(load(store, "xrp", Span("1d")).bars.frame) == 2


def test_an_unknown_coin_gets_the_nearest_stored_one(small_groups):
    with pytest.raises(InputError, match="Did you mean 'xrp'"):
        load(small_groups, "xpr", Span())


def test_the_last_week_and_the_listing_read_little_of_a_large_file(store, monkeypatch):
    close = 1 + np.random.default_rng(0).random(1_000_000)
    save(store, "btc", Bars(bar_frame(np.arange(len(close)) * 60_000_000, {"close": close}), "1m"))
    content, sizes = store.read("data/btc/1m.parquet"), []

    class Counting(io.BytesIO):
        def read(self, size=-1):
            sizes.append(len(data := super().read(size)))
            return data

    monkeypatch.setattr(store, "open", lambda path: Counting(content))
    assert stored_bars(store=store)[0].last_close == close[-1]
    assert 0 < sum(sizes) < len(content) / 100
    assert load(store, "btc", Span(last=10_080)).bars.frame["close"].tolist() == list(
        close[-10_080:]
    )
    assert sum(sizes) < len(content) / 10

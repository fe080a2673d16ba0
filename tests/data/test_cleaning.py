"""The faults of real exports, and what holds for any rows."""

import math
import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cryptotune.data.bars import micros, missing_before, step
from cryptotune.data.cleaning import NO_TIME, Rows, clean
from cryptotune.data.spacing import find_gaps, infer_interval
from cryptotune.errors import InputError
from tests.data.prices import START, assert_holds, closes, series, text_of

CLOSES = st.sampled_from([1.0, 2.0, 1e-8, 0.0, -1.0, math.nan, math.inf])
ROWS = st.lists(st.tuples(st.integers(0, 12) | st.just(NO_TIME), CLOSES), max_size=30)


def rows_of(times, **values):
    columns = {name: np.array(column, dtype=float) for name, column in values.items()}
    return Rows("rows", np.array(times, dtype=np.int64), columns, str)


@given(ROWS, st.sampled_from(["first", "last"]))
def test_cleaning_equals_a_plain_loop_and_accounts_for_every_row(rows, keep):
    expected = {}
    for moment, close in rows if keep == "last" else reversed(rows):
        if moment != NO_TIME and 0 < close < math.inf:
            expected[moment] = close
    frame, dropped = clean(rows_of([t for t, _ in rows], close=[c for _, c in rows]), keep)
    assert list(zip(micros(frame["timestamp"]), frame["close"], strict=True)) == sorted(
        expected.items()
    )
    assert len(frame) + dropped.total() == len(rows)


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 3)), min_size=1), st.randoms())
def test_the_order_of_rows_plays_no_part(rows, chance):
    def cleaned(rows):
        times, volumes = zip(*rows, strict=True)
        return clean(rows_of(times, close=times, volume=volumes))[0]

    frame = cleaned(rows)
    assert frame.equals(cleaned(chance.sample(rows, len(rows))))
    assert frame["volume"].tolist() == [max(v for t, v in rows if t == c) for c in frame["close"]]


@given(
    st.sampled_from(["1m", "5m", "1h", "4h", "1d", "1w"]),
    st.floats(0.1, 1),
    st.integers(0, 99),
)
def test_the_interval_and_gaps_are_found_however_sparse_the_bars(interval, share, seed):
    slots = np.flatnonzero(np.random.default_rng(seed).random(3000) < share)
    times = slots * step(interval)
    assert infer_interval(times, "rows") == interval
    gaps, frame = find_gaps(times, interval), clean(rows_of(times, close=slots + 1))[0]
    assert gaps.missing == slots[-1] - slots[0] + 1 - len(slots)
    assert gaps.count == np.count_nonzero(missing_before(frame["timestamp"], interval))


def test_the_interval_is_found_when_every_bar_is_a_little_late():
    late = np.random.default_rng(0).integers(0, 300_000_000, 200)
    assert infer_interval(np.arange(200) * step("1h") + late, "rows") == "1h"


def test_trades_are_not_taken_for_bars():
    times = np.cumsum(np.random.default_rng(0).integers(1, 9_000_000, 500))
    with pytest.raises(InputError, match="no single interval"):
        infer_interval(times, "rows")


def test_units_may_be_mixed_in_one_column(read):
    bars = read("time,close\n1735682400,1\n1735686000000,2\n1735689600000000,3\n")
    assert bars.interval == "1h"
    assert bars.frame["timestamp"].iloc[-1] == datetime(2025, 1, 1, tzinfo=UTC)


def test_one_wall_time_with_two_offsets_is_two_bars(read):
    bars = read("time,close\n2024-11-03 01:00-05:00,2\n2024-11-03 01:00-04:00,1\n")
    assert (closes(bars), bars.frame["timestamp"].dt.hour.tolist()) == ([1, 2], [5, 6])


@pytest.mark.parametrize("direction", [1, -1])
def test_local_times_are_followed_through_the_repeated_hour(read, direction):
    bars = series(12, timedelta(minutes=30), datetime(2024, 11, 3, 3, tzinfo=UTC))
    zone = ZoneInfo("America/New_York")
    text = text_of(bars[::direction], lambda t: f"{t.astimezone(zone):%Y-%m-%d %H:%M}")
    assert_holds(read(text, timezone=zone.key).frame, bars)
    with pytest.raises(InputError, match="--timezone"):
        read(text)


def test_a_local_time_that_never_was_is_refused(read):
    with pytest.raises(InputError, match=r"line 3.*skipped"):
        read("time,close\n2024-03-31 01:00,1\n2024-03-31 02:00,2\n", timezone="Europe/Berlin")


def test_a_zone_in_the_heading_counts(read):
    bars = read("Time (UTC+8),close\n2024-01-10 08:00,1\n2024-01-10 09:00,2\n")
    assert bars.frame["timestamp"][0] == START


def test_the_machines_zone_plays_no_part(read, monkeypatch):
    bars = series()
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Pacific/Auckland")
        time.tzset()
        frames = [read(text_of(bars, f.format)).frame for f in ("{:%F %T}", "{:%d %b %Y %T}")]
    time.tzset()
    for frame in frames:
        assert_holds(frame, bars)


def test_dropped_rows_are_counted_and_nothing_is_filled(read, said):
    cells = ["1,1", "2,", "3,null", "4,0", "5,NaN", "6,6", "6,6", "7,7"]
    bars = read(
        "date,close,open\n" + "".join(f"2024-01-0{c},{'5' * (c == '7,7')}\n" for c in cells)
    )
    assert closes(bars) == [1, 6, 7]
    assert bars.frame["open"].isna().tolist() == [True, True, False]
    assert said[1:] == [
        "Kept 3 rows: 1d bars from 2024-01-01T00:00:00Z to 2024-01-07T00:00:00Z.",
        "Dropped 5 rows: 4 without a positive close, 1 repeated.",
        "1 gap, with 4 bars missing; the longest is 4 after 2024-01-01T00:00:00Z.",
    ]


def test_two_prices_for_one_time_are_refused_by_their_lines_unless_one_is_chosen(read):
    text = "Title\n\ndate,close\n2024-01-01,1\n\n2024-01-02,2\na note\n2024-01-01,3\n"
    with pytest.raises(InputError, match=r"line 4 and line 8.*1\.0 and 3\.0"):
        read(text)
    assert closes(read(text, keep="first")) == [1, 2]
    assert closes(read(text, keep="last")) == [3, 2]


@pytest.mark.parametrize("seconds", [14.789, 20, 30, 45])
def test_a_run_of_bars_off_the_minute_is_kept_and_reported(read, said, seconds):
    minute = timedelta(minutes=1)
    late = series(10, minute, START + 20 * minute + timedelta(seconds=seconds))
    bars = series(20, minute) + late + series(20, minute, START + 30 * minute)
    read_back = read(text_of(bars, lambda t: f"{t.timestamp() * 1000:.0f}"))
    assert_holds(read_back.frame, bars)
    assert read_back.interval == "1m"
    assert "Kept 10 bars off the 1m grid" in said[-1]
    assert ("No gaps." in said) == (seconds < 30)  # later ones are nearer to the next minute


def test_bars_stamped_at_their_last_moment_move_to_their_open(read):
    bars = series(5, timedelta(1))
    assert_holds(read(text_of(bars, "{:%F}T23:59:59.999Z".format)).frame, bars)

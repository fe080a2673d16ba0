"""Bars are stored at their opens, whichever end a file's times mark."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from cryptotune.api.data import stored_bars
from cryptotune.cli import main
from cryptotune.data.reading import read_bars
from cryptotune.messages import Caution
from tests.data.prices import HEADER, START, assert_holds, closes, series, text_of

SECOND, MINUTE, HOUR, DAY = (timedelta(seconds=n) for n in (1, 60, 3600, 86_400))
MILLISECOND = SECOND / 1000
HOURS = series(30, HOUR)


def stamped(bars, later, heading="time"):
    return text_of(bars, lambda t: (t + later).isoformat(), header=HEADER.replace("time", heading))


def chart(times):
    def pairs(factor):
        return [[round(t.timestamp() * 1000), factor * n] for n, t in enumerate(times, 1)]

    return json.dumps({"market_caps": pairs(1000), "prices": pairs(1), "total_volumes": pairs(7)})


@pytest.mark.parametrize(
    "heading",
    ["close_time", "Close Time", "timeClose", "CLOSETIME", "endtime", "period_end", "closed_at"],
)
def test_a_heading_marks_closing_times_and_the_user_is_cautioned(read, said, heading):
    assert_holds(read(stamped(HOURS, HOUR, heading)).frame, HOURS)
    assert isinstance(said[1], Caution)
    assert heading in said[1]
    assert "--stamp open" in said[1]


@pytest.mark.parametrize(
    ("length", "early"),
    [(SECOND, MILLISECOND), (MINUTE, SECOND), (5 * MINUTE, MINUTE), (HOUR, MILLISECOND)]
    + [(length, 0 * SECOND) for length in (SECOND, MINUTE, DAY, 7 * DAY)],
)
def test_a_close_may_be_written_exactly_or_as_the_last_moment(read, length, early):
    bars = series(9, length)
    assert_holds(read(stamped(bars, length - early, "close_time")).frame, bars)
    assert_holds(read(stamped(bars, length - early), stamp="close").frame, bars)


@pytest.mark.parametrize(
    ("length", "early", "start"),
    [
        (DAY, MINUTE, START),
        (DAY, SECOND, START - 5.5 * HOUR),
        (7 * DAY, MILLISECOND, datetime(2024, 1, 8, tzinfo=UTC)),
    ],
)
def test_a_last_moment_needs_no_heading(read, length, early, start):
    bars = series(9, length, start)
    assert_holds(read(stamped(bars, length - early)).frame, bars)


def test_the_last_minute_of_a_day_is_an_open_for_a_bar_of_one_minute(read):
    bars = series(1, MINUTE, START - MINUTE)
    assert_holds(read(text_of(bars), bar_interval="1m").frame, bars)


@pytest.mark.parametrize("later", [HOUR, HOUR - SECOND])
def test_the_flag_overrides_what_the_file_suggests(read, later):
    frame = read(stamped(HOURS, later, "close_time"), stamp="open").frame
    assert frame["timestamp"].tolist() == [bar.time + later for bar in HOURS]


def test_an_opening_time_goes_before_a_closing_time(read, said):
    text = text_of(HOURS, lambda t: f"{t + HOUR},{t}", header=f"close_time,{HEADER}")
    assert_holds(read(text).frame, HOURS)
    assert not any("moved" in line for line in said)
    assert_holds(read(text, columns={"time": "close_time"}).frame, HOURS)


def test_dates_that_spell_out_the_closing_times_are_closing_times(read):
    def both(time):
        return f"{(time + HOUR).timestamp():.0f},{time + HOUR:%F %T}"

    assert_holds(read(text_of(HOURS, both, header=f"CloseTime,{HEADER}")).frame, HOURS)


def test_files_stamped_at_different_ends_are_one_series(tmp_path):
    texts = [stamped(HOURS[:12], 0 * HOUR), stamped(HOURS[5:22], HOUR, "close_time")]
    texts.append(stamped(HOURS[14:], HOUR - MILLISECOND))
    for name, text in zip("abc", texts, strict=True):
        (tmp_path / name).write_text(text)
    assert_holds(read_bars(sorted(tmp_path.iterdir()), notify=print).frame, HOURS)


def test_a_midnight_snapshot_is_the_close_of_the_day_before(read):
    rows = "".join(f"2024-01-1{day} 00:00:00 UTC,{day},900,70\n" for day in (1, 2, 3))
    bars = read(f"snapped_at,price,market_cap,total_volume\n{rows}")
    assert (bars.frame["timestamp"][0], closes(bars)) == (START, [1, 2, 3])


def test_a_large_volume_is_not_taken_for_the_time(read):
    rows = "".join(f"{day}000000000,1 {day}00 000 000,{day},2024-01-1{day}\n" for day in (1, 2, 3))
    bars = read(f"total_volume,supply,price,snapped_at\n{rows}")
    assert (bars.frame["timestamp"][0], closes(bars)) == (START, [1, 2, 3])


@pytest.mark.parametrize("days", [2, 40])
@pytest.mark.parametrize("now", [5 * MINUTE, 15 * HOUR, DAY - 5 * MINUTE, DAY + 20 * MINUTE])
def test_the_price_at_the_time_of_the_download_is_no_close(read, said, days, now):
    midnights = [START + DAY * (1 + n) for n in range(days)]
    frame = read(chart([*midnights, midnights[-1] + now])).frame
    assert frame["timestamp"].tolist() == [time - DAY for time in midnights]
    assert frame["close"].tolist() == list(range(1, days + 1))
    assert frame["volume"].tolist() == list(range(7, 7 * days + 1, 7))
    assert "Dropped 1 row: 1 of a bar that had not closed." in said


def test_late_snapshots_are_never_dated_before_they_were_known(read):
    times = [START + HOUR * n + SECOND * (n * 37 % 200) for n in range(60)]
    for extra in ([], [times[-1] + 25 * MINUTE]):
        assert read(chart(times + extra)).frame["timestamp"].tolist() == [t - HOUR for t in times]


def test_the_command_takes_the_flag(tmp_path, store):
    (path := tmp_path / "prices.csv").write_text(stamped(HOURS, HOUR))
    with pytest.raises(SystemExit):
        main(["data", "import", str(path), "--coin=x", "--stamp=close", f"--store={store.url}"])
    assert stored_bars(store=store)[0].first == "2024-01-10T00:00:00Z"

"""Wherever a file names its time zone, the times come out right or the flag is asked for."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

from cryptotune.data.reading import read_bars
from cryptotune.errors import InputError

NEW_YORK, INDIA = ZoneInfo("America/New_York"), ZoneInfo("Asia/Kolkata")
WINTER, SUMMER, AUTUMN = (
    [datetime(2024, month, 3, tzinfo=UTC) + timedelta(hours=n) for n in range(12)]
    for month in (1, 7, 11)  # New York repeated an hour on 3 November.
)
TIME, APART = "{0:%Y-%m-%d %H:%M}", "{0:%Y-%m-%d,%H:%M}"


def text_of(header, row, times, zone=NEW_YORK):
    return f"{header}\n" + "".join(f"{row.format(t.astimezone(zone))},1.5\n" for t in times)


def times_of(bars):
    return bars.frame["timestamp"].tolist()


@pytest.mark.parametrize(
    ("header", "row", "times", "zone"),
    [
        ("time_est,close", TIME, WINTER, NEW_YORK),
        ("timeEDT,close", TIME, SUMMER, NEW_YORK),
        ("Date (EST),Time,close", APART, WINTER, NEW_YORK),
        ("Date,Time (EST),close", APART, WINTER, NEW_YORK),
        ("time_new_york,close", TIME, AUTUMN, NEW_YORK),
        ("Time (America/New_York),close", TIME, AUTUMN, NEW_YORK),
        ("time_utc+5:30,close", TIME, SUMMER, INDIA),
        ("Time (Etc/GMT+5),close", TIME, WINTER, NEW_YORK),
        ("time,timezone,close", TIME + ",America/New_York", AUTUMN, NEW_YORK),
        ("time,tz,close", TIME + ",{0:%Z}", AUTUMN, NEW_YORK),
        ("time,utc_offset,close", TIME + ",{0:%z}", AUTUMN, NEW_YORK),
        ("date,time,where,close", APART + ",+05:30", SUMMER, INDIA),
        ("", TIME + ",{0:%Z}", AUTUMN, NEW_YORK),
        ("Time zone: US/Eastern\ntime,close", TIME, SUMMER, NEW_YORK),
        # These name a zone that is not that of their times.
        ("Exported at 10:00 EST\ntime,close", TIME, SUMMER, UTC),
        ("time_utc,timezone,close", TIME + ",America/New_York", SUMMER, UTC),
        ("time,symbol,close", TIME + ",CET", SUMMER, UTC),
        ("time,gmtoffset,close", TIME + ",0", SUMMER, UTC),
        ("Local time,close", TIME + "{0:%z}", AUTUMN, NEW_YORK),
        ("time_et,time_utc,close", "2000-01-01 00:00," + TIME, SUMMER, UTC),
    ],
)
def test_times_are_read_in_the_zone_that_the_file_names(read, header, row, times, zone):
    assert times_of(read(text_of(header, row, times, zone))) == times


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time_est,close", TIME),
        ("Date (EST),close", TIME),
        ("time_et,close", TIME),
        ("Time (Eastern),close", TIME),
        ("local_time,close", TIME),
        ("time_utc_minus_4,close", TIME),
        ("time,tz,close", TIME + ",EST"),
        ("time,Time Zone,close", TIME + ",ET"),
        ("time,offset,close", TIME + ",-240"),
        ("All times are ET\ntime,close", TIME),
    ],
)
def test_a_doubtful_zone_is_refused_until_the_flag_settles_it(read, header, row):
    text = text_of(header, row, SUMMER)
    with pytest.raises(InputError, match=r"names the zone.*--timezone"):
        read(text)
    assert times_of(read(text, timezone="America/New_York")) == SUMMER


def test_the_remedy_for_clocks_that_stay_on_standard_time_is_right(read):
    text = text_of("time_est,close", TIME, [t - timedelta(hours=5) for t in SUMMER], UTC)
    with pytest.raises(InputError, match=r"--timezone Etc/GMT\+5 "):
        read(text)
    assert times_of(read(text, timezone="Etc/GMT+5")) == SUMMER


def test_a_dataframes_column_of_zones_is_used_and_reported(said):
    local = [t.astimezone(INDIA).replace(tzinfo=None) for t in SUMMER]
    frame = pd.DataFrame({"time": local, "tz": "Asia/Kolkata", "close": 1.5})
    assert times_of(read_bars(frame, notify=said.append)) == SUMMER
    assert "zone='tz'" in said[0]

"""Importing again merges, and never loses stored bars."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pyarrow.parquet as pq
import pytest

from cryptotune.api.data import import_bars, stored_bars
from cryptotune.data.selection import Span, load
from cryptotune.errors import CryptotuneError, InputError
from tests.data.prices import START, assert_holds, frame_of, series, text_of

HOUR = timedelta(hours=1)
BARS = series(40, HOUR)
UNFINISHED = replace(BARS[19], close=BARS[19].close - 1, volume=1)
WRONG = replace(BARS[10], close=BARS[10].close + 1)


def put(store, bars, **options):
    return import_bars(frame_of(bars), "XRP", store=store, **options)


def held(store):
    return load(store, "xrp", Span()).bars.frame


def test_overlapping_imports_join_and_a_repeat_adds_nothing(store):
    added = [put(store, bars).added for bars in (BARS[10:30], BARS[:15], BARS[25:], BARS)]
    assert added == [20, 10, 10, 0]
    assert_holds(held(store), BARS)


@pytest.mark.parametrize("newer", [BARS[:20], BARS[19:], BARS])
@pytest.mark.parametrize("direction", [1, -1])
def test_an_unfinished_last_bar_gives_way_whichever_export_comes_first(store, newer, direction):
    for export in [[*BARS[:19], UNFINISHED], newer][::direction]:
        put(store, export)
    assert_holds(held(store), BARS[: BARS.index(newer[-1]) + 1])


@pytest.mark.parametrize("others", [BARS[11:], []])
def test_a_contradiction_changes_nothing_unless_it_is_to_replace(store, others):
    put(store, BARS[:20])
    with pytest.raises(InputError, match=rf"2024-01-10T10:00:00Z.*{WRONG.close}.*--replace"):
        put(store, [BARS[9], WRONG, *others])
    assert_holds(held(store), BARS[:20])
    assert put(store, [BARS[9], WRONG, *others], replace=True).replaced == 1
    assert_holds(held(store), [*BARS[:10], WRONG, *(others or BARS[11:20])])


def test_a_single_new_bar_takes_the_stored_interval(store):
    put(store, BARS[:20])
    put(store, BARS[20:21])
    assert_holds(held(store), BARS[:21])


def test_rounding_is_no_contradiction_and_fewer_columns_erase_nothing(store):
    closes_only = frame_of(BARS)[["timestamp", "close"]]
    import_bars(closes_only, "xrp", store=store)
    put(store, BARS)
    import_bars(closes_only.assign(close=closes_only["close"] * (1 + 1e-8)), "xrp", store=store)
    assert_holds(held(store), BARS)


def test_days_of_another_time_zone_are_not_interleaved(store):
    put(store, series(9, 24 * HOUR))
    with pytest.raises(InputError, match="--timezone"):
        put(store, series(9, 24 * HOUR, START + 5 * HOUR))


def test_imports_at_once_lose_nothing(store):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda at: put(store.url, BARS[at : at + 5]), range(0, 40, 5)))
    assert_holds(held(store), BARS)


def test_an_import_killed_while_writing_loses_nothing_and_blocks_nothing(store, tmp_path):
    put(store, BARS[:20])
    (tmp_path / "more.csv").write_text(text_of(BARS[20:]))
    script = (
        "import os, sys; from cryptotune.api.data import import_bars\n"
        "os.fsync = lambda file: os.kill(os.getpid(), 9)\n"
        "import_bars(sys.argv[1], 'xrp', store=sys.argv[2])"
    )
    killed = subprocess.run([sys.executable, "-c", script, tmp_path / "more.csv", store.url])
    assert killed.returncode == -9
    assert_holds(held(store), BARS[:20])
    assert put(store, BARS[20:]).stored.rows == 40


def test_a_damaged_file_is_reported_and_not_overwritten(store):
    store.write("data/xrp/1h.parquet", b"PAR1 and no more")
    for action in (lambda: put(store, BARS), lambda: held(store), lambda: stored_bars(store=store)):
        with pytest.raises(CryptotuneError, match=r"1h\.parquet.*damaged"):
            action()
    assert store.read("data/xrp/1h.parquet") == b"PAR1 and no more"


@pytest.mark.parametrize("coin", ["sim-walk", "../up", ""])
def test_reserved_and_unsafe_names_are_refused(store, coin):
    with pytest.raises(InputError):
        import_bars(frame_of(BARS), coin, store=store)
    assert store.files() == []


def test_the_commands_keep_every_digit_of_a_tiny_price(cli, tmp_path):
    text = (
        "day;Wert\n03/04/2024;0,000000012345678901\n04/04/2024;1,1e-8\n06/04/2024;9,87654321e-9\n"
    )
    (tmp_path / "tiny.csv").write_text(text)
    command = ("data", "import", "tiny.csv", "--coin", "SHIB", "--column", "close=Wert")
    assert "--date-order" in cli(*command, code=2).stderr
    assert "Kept 3 rows" in cli(*command, "--date-order", "dmy").stdout
    assert "9.87654321e-09" in cli("data", "show").stdout
    assert json.loads(cli("data", "show", "--json").stdout) == [
        {"coin": "shib", "interval": "1d", "rows": 3, "gaps": 1, "missing": 1, "market": None,
         "first": "2024-04-03T00:00:00Z", "last": "2024-04-06T00:00:00Z",
         "first_close": 1.2345678901e-8, "last_close": 9.87654321e-9}
    ]  # fmt: skip
    table = pq.read_table(tmp_path / "cryptotune-store/data/shib/1d.parquet")
    assert table.column_names == ["timestamp", "open", "high", "low", "close", "volume"]
    assert table["open"].null_count == 3

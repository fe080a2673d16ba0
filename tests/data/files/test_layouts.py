"""The same bars, written in many ways, read the same."""

import gzip
import json
import zipfile
from dataclasses import asdict
from datetime import datetime, timedelta, timezone

import pandas as pd
import pytest

from cryptotune.api.data import import_bars
from cryptotune.data.reading import ReadOptions, read_bars
from tests.data.prices import assert_holds, closes, frame_of, series, text_of

BARS = series()
PLAIN = text_of(BARS)
LINES = PLAIN.splitlines()
INDIA = timezone(timedelta(hours=5.5))
TIMES = {
    "seconds": lambda t: f"{t.timestamp():.0f}",
    "seconds with a point": lambda t: f"{t.timestamp():.1f}",
    "nanoseconds": lambda t: f"{t.timestamp():.0f}000000000",
    "grouped milliseconds": lambda t: f"{t.timestamp() * 1000:,.0f}".replace(",", "\u00a0"),
    "spreadsheet days": lambda t: (
        f"{(t.replace(tzinfo=None) - datetime(1899, 12, 30)) / timedelta(1):.8f}"
    ),
    "zulu": "{:%Y-%m-%dT%H:%M:%S.000Z}".format,
    "named zone": "{:%Y-%m-%d %H:%M:%S} UTC".format,
    "offset": lambda t: t.astimezone(INDIA).isoformat(),
    "browser": lambda t: f"{t.astimezone(INDIA):%a %b %d %Y %H:%M:%S} GMT+0530 (India Time)",
    "half days": "{:%Y-%m-%d %I-%p}".format,
    "american": lambda t: f"{t.month}/{t.day}/{t:%y %I:%M %p}",
    "british": "{:%d/%m/%Y %H:%M}".format,
    "british with short years": "{:%d/%m/%y %H:%M}".format,
    "german": "{:%d.%m.%Y %H:%M} Uhr".format,
    "french": "{:%d janv. %Y %Hh%M}".format,
    "month name": '"{:%B %d, %Y, %H:%M}"'.format,
    "short month name": "{:%d-%b-%y %H:%M}".format,
    "compact": "{:%Y%m%d%H%M}".format,
    "compact with T": "{:%Y%m%dT%H%M%SZ}".format,
}
NUMBERS = {
    "decimal comma": lambda n: f"{n}".replace(".", ","),
    "thousands commas": "{:,}".format,
    "thousands points": lambda n: f"{n:,}".translate(str.maketrans(",.", ".,")),
    "spaces and euros": lambda n: f"{n:,} €".translate(str.maketrans(",.", "\u202f,")),
    "apostrophes": lambda n: f"{n:,}".replace(",", "'"),
    "dollars": "${:,}".format,
    "exponent": "{:.9E}".format,
    "thousands letter": lambda n: f"{n / 1000:.5f}K",
}
SHAPES = {
    "tabs": text_of(BARS, sep="\t"),
    "bars and spaces": text_of(BARS, sep=" | "),
    "carriage returns": PLAIN.replace("\n", "\r"),
    "byte order mark": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "titles": f"sep=,\nPrices of a coin,,,,,\n\nExported,2024-02-01\n\n{PLAIN}",
    "units": "\n".join([LINES[0], ",USD,USD,USD,USD,BTC", *LINES[1:]]),
    "footers": f"{PLAIN}\nTotal,1,2,3,4,5\nDownloaded from somewhere\n",
    "a footer in another encoding": f"{PLAIN}Données\n".encode("cp1252"),
    "two files joined": "\n".join([*LINES[:9], LINES[0], *LINES[9:]]),
    "separator after rows": "\n".join([LINES[0], *(f"{line}," for line in LINES[1:])]),
    "cut off mid-line": PLAIN + "2024-02-01 00:00:00,1,2,1,1",
    "no header": text_of(BARS, header=None),
    "no header under a title": "Prices\n" + text_of(BARS, TIMES["seconds"], header=None),
    "row numbers": "\n".join(f"{n - 1 if n else ''},{line}" for n, line in enumerate(LINES)),
    "row names without a heading": text_of(BARS, header="X.Open,X.High,X.Low,X.Close,X.Volume"),
    "other words": text_of(BARS, header="Datum,Eröffnung,Hoch,Tief,Schlusskurs,Volumen"),
    "decorated words": text_of(BARS, header="timeOpen,Open*,High ($),low_price,Close/Last,Vol."),
    "time of day apart": text_of(BARS, "{:%Y.%m.%d,%H:%M}".format, header=None),
    "compact time of day apart": text_of(
        BARS, "{:%Y%m%d,%H%M%S}".format, header="<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>"
    ),
    "three header lines": text_of(
        BARS, header="Price,Open,High,Low,Close,Volume\nTicker,X,X,X,X,X\nDate,,,,,"
    ),
    "worth before volume": "date,volume,volume_btc,open,high,low,adj close,close\n"
    + "".join(
        f"{b.time},{b.volume * b.close},{b.volume},{b.open},{b.high},{b.low},1.5,{b.close}\n"
        for b in BARS
    ),
    "rounded counts beside dates": text_of(
        BARS,
        lambda t: f"{t.timestamp() * 1000:.5E},{t}",
        header=LINES[0].replace("time", "unix,date"),
    ),
    "json rows": json.dumps([[b.time.timestamp() * 1000, *b.values] for b in BARS]),
    "json records": json.dumps({"data": [asdict(b) for b in BARS]}, default=str),
    "json lines": "\n".join(json.dumps(asdict(b), default=str) for b in BARS),
    "json columns": frame_of(BARS).to_json(date_format="iso"),
    "gzip": gzip.compress(PLAIN.encode()),
    "parquet with an index": frame_of(BARS).set_index("timestamp").to_parquet(),
}


@pytest.mark.parametrize("spelling", TIMES)
def test_any_spelling_of_times_gives_the_same_bars(read, spelling):
    assert_holds(read(text_of(BARS, TIMES[spelling])).frame, BARS)


@pytest.mark.parametrize("spelling", NUMBERS)
def test_any_spelling_of_numbers_gives_the_same_bars(read, spelling):
    assert_holds(read(text_of(BARS, number=NUMBERS[spelling], sep=";")).frame, BARS)


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_of_file_gives_the_same_bars(read, shape):
    bars = read(SHAPES[shape])
    assert_holds(bars.frame, BARS)
    assert bars.interval == "5h"


def test_another_encoding_is_read_when_named(read):
    assert_holds(read(f"Título\n{PLAIN}".encode("utf-16"), encoding="utf-16").frame, BARS)


def test_flags_name_columns_by_name_or_number(read):
    bars = read(text_of(BARS, header="a,b,c,d,Wert,f"), columns={"close": "wert", "volume": "6"})
    assert bars.frame[["close", "volume"]].equals(frame_of(BARS)[["close", "volume"]])
    assert bars.frame["open"].isna().all()


def test_the_only_column_beside_the_time_is_the_close(read):
    assert closes(read("Date,BTC-USD\n2024-01-01,1\n2024-01-02,2\n")) == [1, 2]


def test_an_average_price_is_not_taken_for_the_volume(read):
    rows = [[b.time.timestamp(), *b.values[:4], b.close - 0.5, b.volume] for b in BARS]
    assert read(json.dumps(rows)).frame["volume"].isna().all()


@pytest.mark.parametrize(("traded", "volumes"), [(0, [7, 8]), (3, [3, 3])])
def test_metatraders_tick_volume_serves_where_it_has_no_other(read, traded, volumes):
    text = (
        "<DATE> <TIME> <OPEN> <HIGH> <LOW> <CLOSE> <TICKVOL> <VOL> <SPREAD>\n"
        f"2024.01.01 00:00:00 141.204 141.279 140.556 140.920 7 {traded} 5\n"
        f"2024.01.01 01:00:00 140.920 140.992 140.167 140.613 8 {traded} 5\n"
    )
    bars = read(text.replace(" ", "\t"))
    assert (closes(bars), bars.frame["volume"].tolist()) == ([140.92, 140.613], volumes)


def test_a_zip_of_daily_dumps_and_an_overlapping_feather_file_are_one_series(tmp_path):
    bars = series(72, timedelta(hours=1))
    with zipfile.ZipFile(tmp_path / "dumps.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("b.csv", text_of(bars[:24], TIMES["seconds"], header=None))
        archive.writestr("a.csv", text_of(bars[24:48], TIMES["nanoseconds"]))
        archive.writestr("README.txt", "Prices.")
        archive.writestr("__MACOSX/._a.csv", "\0")
    frame_of(bars[40:]).to_feather(tmp_path / "rest.feather")
    assert_holds(read_bars([tmp_path / "rest.feather", tmp_path / "dumps.zip"]).frame, bars)


def test_a_dataframe_may_hold_the_time_in_its_index_and_two_levels_of_names():
    frame = frame_of(BARS).set_index("timestamp").tz_convert("Asia/Tokyo").rename(columns=str.title)
    both = pd.concat({"BTC-USD": frame * 2, "ETH-USD": frame}, axis=1)
    for layout in (both, both.swaplevel(axis=1).sort_index(axis=1)):
        assert_holds(read_bars(layout, ReadOptions(symbol="eth-usd")).frame, BARS)
    assert closes(read_bars(both[["BTC-USD"]])) == [2 * bar.close for bar in BARS]


def test_real_files_give_their_known_values(real_prices, tmp_path):
    expected = json.loads((real_prices / "formats/expected.json").read_text())
    assert len(expected) >= 15
    for name, values in expected.items():
        stored = import_bars(real_prices / "formats" / name, "coin", store=tmp_path / name).stored
        assert {key: getattr(stored, key) for key in values} == values, name

"""What could be misread gets a message with the place and the remedy."""

import gzip
import io
import random
import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from cryptotune.data.files import unpacking
from cryptotune.data.reading import ReadOptions, read_bars
from cryptotune.errors import InputError
from tests.data.files.test_layouts import BARS, LINES, NUMBERS, PLAIN, SHAPES, TIMES
from tests.data.prices import closes, series, text_of

AMBIGUOUS = "date,close\n03/04/2024,1.5\n04/04/2024,2.5\n05/04/2024,3.5\n"
TWO_SYMBOLS = "date,symbol,close\n" + "".join(
    f"2024-01-0{day},BTC/USD,{day}00\n2024-01-0{day},ETH/USD,{day}\n" for day in (1, 2)
)


def with_line(number, line):
    return "\n".join([*LINES[: number - 1], line, *LINES[number:]])


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


REFUSED = {
    "day or month": (AMBIGUOUS, r"line 2.*03/04/2024.*--date-order"),
    "both orders": (
        "date,close\n13/04/2024,1\n14/04/2024,1\n04/15/2024,2\n",
        r"line 4.*04/15/2024",
    ),
    "decimals or thousands": (
        "date;close\n2024-01-01;1,234\n2024-01-02;1,235\n",
        "line 2.*--decimal",
    ),
    "both marks": (
        "date;close\n2024-01-01;1,25\n2024-01-02;1,5\n2024-01-03;1.5\n",
        "line 4.*'1.5'",
    ),
    "symbols in rows": (TWO_SYMBOLS, "'BTC/USD', 'ETH/USD'.*--symbol"),
    "symbols in columns": ("Price,Close,Close\nTicker,A,B\n2024-01-01,1,2\n", "'A', 'B'.*--symbol"),
    "no close": (text_of(BARS, header="time,a,b,c,d,e"), "--column close=NAME.*'a'"),
    "unusual order": (
        "".join(f"{b.time},{b.low},{b.high},{b.open},{b.close}\n" for b in BARS),
        "by number",
    ),
    "garbled price": (with_line(5, "2024-01-10 15:00,1,2,1,1.5x,1"), "line 5.*'1.5x'"),
    "garbled time": (with_line(5, "2024-01-40 15:00,1,2,1,1.5,1"), "line 5.*2024-01-40"),
    "unknown zone": (with_line(5, "2024-01-10 15:00 IST,1,2,1,1.5,1"), "line 5.*IST"),
    "a cell too many": (with_line(5, "2024-01-10 15:00,1,000.5,2,1,1.5,1"), "Line 5.*7 cells"),
    "a cell too few": (with_line(5, "2024-01-10 15:00,2,1,1.5,1"), "Line 5.*5 cells"),
    "rounded times": (text_of(BARS, lambda t: f"{t.timestamp():.5E}"), "digits are lost"),
    "months": ("date,close\n" + "".join(f"2023-0{m}-01,1\n" for m in range(1, 9)), "monthly"),
    "one bar": ("\n".join(LINES[:2]), "--bar-interval"),
    "no prices": ("date,close\n2024-01-01,\n2024-01-02,0\n", "No bars"),
    "nothing": ("", "no rows"),
    "utf-16": (PLAIN.encode("utf-16"), "--encoding"),
    "a workbook": (zipped(**{"[Content_Types].xml": ""}), "Save the sheet as CSV"),
    "an old workbook": (b"\xd0\xcf\x11\xe0" + bytes(600), "Save the sheet as CSV"),
    "half an archive": (SHAPES["gzip"][:-40], "damaged"),
    "an archive in an archive": (zipped(a=SHAPES["gzip"]), "Unpack it first"),
    "half a parquet file": (SHAPES["parquet with an index"][:-40], "damaged"),
    "two intervals": (zipped(a=PLAIN, b=text_of(series(9, timedelta(1)))), "different lengths"),
    "two coins": (
        zipped(a=TWO_SYMBOLS.replace("ETH", "BTC")[:42], b="date,symbol,close\n2024-01-02,X,1"),
        "several symbols",
    ),
    "files that differ": (
        zipped(a=PLAIN, b=with_line(5, "2024-01-10 15:00,1,2,1,1.5,1")),
        "--keep",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_doubtful_file_is_refused_with_the_cause(read, case):
    content, message = REFUSED[case]
    with pytest.raises(InputError, match=message):
        read(content)


def test_flags_settle_what_a_file_leaves_open(read):
    first = read(AMBIGUOUS, date_order="dmy").frame["timestamp"][0]
    assert first == datetime(2024, 4, 3, tzinfo=UTC)
    assert closes(read(TWO_SYMBOLS, symbol="ethusd")) == [1, 2]
    assert closes(read(REFUSED["decimals or thousands"][0], decimal=",")) == [1.234, 1.235]
    assert closes(read(REFUSED["decimals or thousands"][0], decimal=".")) == [1234, 1235]
    assert read(REFUSED["one bar"][0], bar_interval="60m").interval == "1h"
    assert closes(read(REFUSED["files that differ"][0], keep="last"))[3] == 1.5
    assert closes(read(REFUSED["files that differ"][0], keep="first"))[3] == BARS[3].close


@pytest.mark.parametrize(
    "options",
    [{"timezone": "Mars"}, {"keep": "all"}, {"columns": {"clse": "a"}}, {"encoding": "x"}],
)
def test_a_bad_option_is_bad_input(options):
    with pytest.raises(InputError):
        ReadOptions(**options)


def test_a_files_text_cannot_steer_the_terminal(read):
    with pytest.raises(InputError) as refusal:
        read(with_line(5, "2024-01-10 15:00,1,2,1,\x1b[2Jx,1"))
    assert "\x1b" not in str(refusal.value)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(unpacking.MAX_BYTES + 1)
    with pytest.raises(InputError, match="more than 8 GB"):
        read_bars(tmp_path / "huge.csv")


def test_a_gzip_that_would_unpack_past_the_limit_is_refused_from_its_start(read):
    with pytest.raises(InputError, match="more than 8 GB"):
        read(gzip.compress(bytes(20_000_000)) * 700 + b"never reached")


def test_a_zip_is_held_to_the_limit_by_all_its_members_together(read, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_BYTES", 2 * len(PLAIN) - 1)
    with pytest.raises(InputError, match="the limit"):
        read(zipped(a=PLAIN, b=PLAIN))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
def test_a_mangled_file_gives_sound_bars_or_a_message(read, seed):
    chance = random.Random(seed)
    samples = [*SHAPES.values(), zipped(a=PLAIN), *(text_of(BARS, time) for time in TIMES.values())]
    samples += [text_of(BARS, number=number, sep=";") for number in NUMBERS.values()]
    pieces = [*'",;\t\n\r.-:/eE09 []{}\0²٣', "9" * 30, "1e999", "null", "close", "date", "PM", ""]
    for _ in range(60):
        sample = chance.choice(samples)
        content = bytearray(sample.encode() if isinstance(sample, str) else sample)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(1 + min(len(content), chance.choice([80, 10**6])))
            cut = chance.choice([0, 1, 1, 3, 12, 10**6])
            content[at : at + cut] = chance.choice([*map(str.encode, pieces), b"\xff"])
        try:
            frame = read(bytes(content)).frame
        except InputError:
            continue
        assert frame["timestamp"].diff().iloc[1:].gt(timedelta(0)).all()
        assert frame["close"].between(0, float("inf"), inclusive="neither").all()

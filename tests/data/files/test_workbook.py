"""Bars in .xlsx files."""

import io

import openpyxl
import pytest

from cryptotune.data.files import unpacking, workbook
from cryptotune.errors import InputError
from tests.data.files.test_refusals import zipped
from tests.data.prices import HEADER, assert_holds, closes, series

BARS = series()
NAMES = HEADER.split(",")
TABLE = [NAMES, *([bar.time.replace(tzinfo=None), *bar.values] for bar in BARS)]


def xlsx(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


SHAPES = {
    "plain": TABLE,
    "no header": TABLE[1:],
    "titles, empty rows and a total": [
        ["Prices, in USD"],
        [],
        *TABLE[:9],
        [],
        *TABLE[9:],
        ["Total", None, None, None, None, "=SUM(F4:F9)"],
    ],
    "away from the corner": [[], [], *([None, None, *row] for row in TABLE)],
    "a note beside one row": [*TABLE[:5], [*TABLE[5], None, "odd"], *TABLE[6:]],
    "everything as text": [list(map(str, row)) for row in TABLE],
    "time of day apart": [
        ["date", *NAMES],
        *([row[0].date(), row[0].time(), *row[1:]] for row in TABLE[1:]),
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_shape_of_sheet_gives_the_same_bars(read, shape):
    assert_holds(read(xlsx(About=[["Some prices"]], Prices=SHAPES[shape])).frame, BARS)


def test_a_workbook_may_lie_in_an_archive(read):
    assert_holds(read(zipped(**{"prices.xlsx": xlsx(Prices=TABLE)})).frame, BARS)


def test_three_decimals_in_a_cell_are_not_thousands(read):
    rows = [["date", "close"], ["2024-01-01", 1.234], ["2024-01-02", 1.235]]
    assert closes(read(xlsx(Prices=rows))) == [1.234, 1.235]


def test_an_empty_last_cell_is_a_missing_value(read):
    frame = read(xlsx(Prices=[*TABLE[:3], TABLE[3][:-1], *TABLE[4:]])).frame
    assert frame["volume"].isna().tolist() == [row == 2 for row in range(len(BARS))]


def test_one_of_several_sheets_is_chosen_by_the_user(read):
    content = xlsx(BTC=TABLE[:9], ETH=TABLE)
    with pytest.raises(InputError, match=r"'BTC', 'ETH'.*--symbol"):
        read(content)
    assert_holds(read(content, symbol="eth").frame, BARS)


def test_a_bad_cell_is_named_by_its_row(read):
    with pytest.raises(InputError, match=r"line 7.*'soon'"):
        read(xlsx(Prices=[["Title"], [], *TABLE[:4], [*TABLE[4][:4], "soon", 1], *TABLE[5:]]))


def test_a_cell_in_the_far_corner_does_not_make_the_table_huge(read):
    book = openpyxl.load_workbook(io.BytesIO(xlsx(Prices=TABLE)))
    book["Prices"]["XFD200000"] = "stray"
    book.save(content := io.BytesIO())
    assert_holds(read(content.getvalue()).frame, BARS)


@pytest.mark.parametrize(
    ("module", "limit"), [(workbook, "MAX_WORKBOOK_BYTES"), (unpacking, "MAX_BYTES")]
)
def test_the_limits_hold_for_the_unpacked_size(read, monkeypatch, module, limit):
    content = xlsx(Prices=TABLE)
    monkeypatch.setattr(module, limit, len(content) + 1)
    with pytest.raises(InputError, match="the limit"):
        read(content)


def test_a_damaged_workbook_is_refused(read):
    with pytest.raises(InputError, match="damaged"):
        read(zipped(**{"xl/workbook.xml": "<"}))

"""The same bars, anywhere in a JSON file, read the same."""

import json

import pytest

from cryptotune.errors import InputError
from tests.data.prices import HEADER, assert_holds, closes, frame_of, series

BARS = series()
NAMES = HEADER.split(",")
ROWS = [[int(bar.time.timestamp()), *bar.values] for bar in BARS]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
COLUMNS = {name: [record[name] for record in RECORDS] for name in NAMES}
PRICES = {name: COLUMNS[name] for name in NAMES[1:]}
NUMBERED = [f"{number}. {name}" for number, name in enumerate(NAMES[1:], 1)]
META = {"updated": "2024-02-01", "range": ["2024-01-10", "2024-01-16"], "tags": [[1], [2, 3]]}
SHAPES = {
    "under capitals, twice": {"Response": "Success", "Data": {"TimeTo": 1705, "Data": RECORDS}},
    "beside other members": {"meta": META, "errors": [], "x": {"y": {"z": ROWS}, "last": 17}},
    "beside a shorter table": {"trades": [{"time": 1705, "price": 1}] * 99, "k": RECORDS},
    "beside the latest bar": {"latest": RECORDS[-1:], "history": RECORDS},
    "inside a list of one": [{"symbol": "X", "time": "2024-02-01", "candles": RECORDS}],
    "keyed by date": {
        "Meta Data": {"1. Information": "Prices", "6. Last Refreshed": "2024-01-16"},
        "Time Series (5h)": {
            f"{b.time:%F %T}": dict(zip(NUMBERED, map(str, b.values), strict=True))
            for b in BARS[::-1]
        },
    },
    "lists keyed by time": {str(row[0]): row[1:] for row in ROWS},
    "names beside the rows": {"set": {"column_names": NAMES[::-1], "r": [r[::-1] for r in ROWS]}},
    "columns of one letter": {"s": "ok"} | {name[0]: cells for name, cells in COLUMNS.items()},
    "columns below their times": {
        "chart": {
            "result": [
                {"meta": META, "timestamp": COLUMNS["time"], "indicators": {"quote": [PRICES]}}
            ]
        }
    },
    "prices inside each record": [
        {"time": row[0], "quote": {"USD": dict(zip(NAMES[1:], row[1:], strict=True))}}
        for row in ROWS
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_rows_are_found_wherever_they_lie(read, shape):
    assert_holds(read(json.dumps(SHAPES[shape])).frame, BARS)


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_each_layout_of_pandas_is_read(read, orient, indexed):
    frame = frame_of(BARS).set_index("timestamp") if indexed else frame_of(BARS)
    assert_holds(read(frame.to_json(orient=orient, date_format="iso")).frame, BARS)


@pytest.mark.parametrize(
    "value",
    [
        {"prices": {"2024-01-01": 1, "2024-01-02": 2}},
        {"data": [["2024-01-01", 1], ["2024-01-02", 2]]},
        {f"2024-01-0{day}": {"4a. close (USD)": day, "4b. close (USD)": day} for day in (1, 2)},
    ],
)
def test_one_value_for_each_date_is_the_close(read, value):
    bars = read(json.dumps(value))
    assert (closes(bars), bars.frame["timestamp"].dt.day.tolist()) == ([1, 2], [1, 2])


@pytest.mark.parametrize(
    "value",
    [
        {"bars": {"BTC/USD": RECORDS[:9], "ETH/USD": RECORDS}},
        [{"pair": "BTC/USD", "bars": ROWS[:9]}, {"pair": "ETH/USD", "bars": ROWS}],
    ],
)
def test_one_of_several_tables_is_chosen_by_the_user(read, value):
    with pytest.raises(InputError, match=r"'BTC/USD', 'ETH/USD'.*--symbol"):
        read(json.dumps(value))
    assert_holds(read(json.dumps(value), symbol="ethusd").frame, BARS)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"Note": "Too many requests."}, "no rows with a time"),
        ([{"pair": "X", "k": ROWS[:9]}, {"pair": "X", "k": ROWS[9:]}], "'1', '2'.*--symbol"),
        ({"data": []}, "no rows with a time"),
        ({"data": [*ROWS, ROWS[0][:3]]}, "differ in length"),
    ],
)
def test_json_without_a_table_is_refused(read, value, message):
    with pytest.raises(InputError, match=message):
        read(json.dumps(value))

"""Many files at once, and what a file's headings say about its zone and symbol."""

from datetime import UTC, datetime

import pytest

from cryptotune.data import reading
from cryptotune.data.merging import merge
from cryptotune.data.reading import ReadOptions, read_bars
from cryptotune.errors import InputError
from tests.data.prices import assert_holds, series, text_of


def written(folder, texts):
    paths = [folder / f"{number}.csv" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return paths


@pytest.mark.parametrize("keep", [None, "first", "last"])
def test_files_that_overlap_in_any_order_give_each_bar_once(tmp_path, keep):
    bars = series(40)
    cuts = [(20, 30), (0, 8), (7, 15), (29, 40), (3, 25), (10, 12), (0, 8)]
    paths = written(tmp_path, [text_of(bars[low:high]) for low, high in cuts])
    assert_holds(read_bars(paths, ReadOptions(keep=keep)).frame, bars)


def test_each_file_of_a_chain_is_merged_with_its_overlap_only(tmp_path, monkeypatch):
    bars, compared = series(101), []

    def counting(old, *others):
        compared.append(len(old))
        return merge(old, *others)

    monkeypatch.setattr(reading, "merge", counting)
    paths = written(tmp_path, [text_of(bars[at : at + 11]) for at in range(0, 100, 10)])
    assert_holds(read_bars(paths).frame, bars)
    assert compared == [1] * 9


def test_a_place_in_the_heading_is_the_zone(tmp_path):
    text = "Time (America/New_York),close\n2024-07-01 01:00,1\n2024-07-01 02:00,2\n"
    first = read_bars(written(tmp_path, [text])).frame["timestamp"][0]
    assert first == datetime(2024, 7, 1, 5, tzinfo=UTC)


def test_a_vague_zone_in_the_heading_needs_the_flag(tmp_path):
    paths = written(tmp_path, ["Time (IST),close\n2024-07-01 06:30,1\n2024-07-01 07:30,2\n"])
    with pytest.raises(InputError, match="--timezone"):
        read_bars(paths)
    first = read_bars(paths, ReadOptions(timezone="Asia/Kolkata")).frame["timestamp"][0]
    assert first == datetime(2024, 7, 1, 1, tzinfo=UTC)


def test_the_only_close_is_not_taken_for_another_symbol(tmp_path):
    paths = written(tmp_path, ["Date,Close BTC-USD\n2024-07-01,1\n2024-07-02,2\n"])
    with pytest.raises(InputError, match="Choose from: 'BTC-USD'"):
        read_bars(paths, ReadOptions(symbol="ETH-USD"))
    assert list(read_bars(paths, ReadOptions(symbol="btc-usd")).frame["close"]) == [1, 2]


def test_an_empty_json_list_is_said_to_hold_no_prices(tmp_path):
    with pytest.raises(InputError, match="holds no prices"):
        read_bars(written(tmp_path, ["[]"]))


def test_a_heading_in_another_encoding_is_refused_not_dropped(tmp_path):
    path = tmp_path / "kurse.csv"
    path.write_bytes("Datum;Eröffnung;Close\n2024-01-01;1;2\n2024-01-02;2;3\n".encode("cp1252"))
    with pytest.raises(InputError, match="Give --encoding"):
        read_bars(path)
    assert read_bars(path, ReadOptions(encoding="cp1252")).frame["open"].tolist() == [1, 2]

"""What every store promises, tried on a disk, on moto and on SeaweedFS."""

import io
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from cryptotune.errors import CryptotuneError
from cryptotune.store import open_store


@pytest.mark.parametrize("data", [b"", b"x", bytes(range(256)) * 1000], ids=len)
def test_a_file_reads_back_as_written(store, data):
    store.write("a/b.bin", b"old")
    store.write("a/b.bin", data)
    with store.open("a/b.bin") as file:
        assert file.read() == store.read("a/b.bin") == data
    assert store.exists("a/b.bin")


def test_a_missing_file_is_not_found_and_deleting_it_does_nothing(store):
    store.write("gone", b"1")
    store.write("gone-not", b"1")
    store.delete("gone")
    store.delete("gone")
    assert not store.exists("gone")
    assert store.files() == ["gone-not"]
    for read in (store.read, store.open):
        with pytest.raises(FileNotFoundError):
            read("gone")


def test_an_open_file_seeks_and_reads_like_bytes_in_memory(store):
    chance = random.Random(0)
    data = chance.randbytes(200_000)
    store.write("file", data)
    oracle = io.BytesIO(data)
    with store.open("file") as file:
        for _ in range(25):
            jump = chance.choice(
                [(chance.randrange(210_000), os.SEEK_SET), (-chance.randrange(99_000), os.SEEK_END)]
            )
            assert file.seek(*jump) == oracle.seek(*jump)
            for size in chance.choices([0, 1, 5000, 70_000, -1], k=2):
                assert file.read(size) == oracle.read(size)
                assert file.tell() == oracle.tell()


def test_an_open_file_never_mixes_two_versions(store):
    store.write("file", b"a" * 200_000)
    with store.open("file") as file:
        store.write("file", b"b" * 200_000)
        try:
            assert file.read() == b"a" * 200_000
        except CryptotuneError as error:
            assert "replaced while it was being read" in str(error)


def test_parquet_is_read_from_an_open_file(store):
    frame = pd.DataFrame({"a": range(30_000), "b": 0.5})
    store.write("t.parquet", frame.to_parquet())
    with store.open("t.parquet") as file:
        assert pd.read_parquet(file).equals(frame)


@pytest.mark.parametrize("same", [False, True])
def test_of_several_creators_exactly_one_wins(store, same):
    contents = [b"same" if same else b"%d" % i for i in range(6)]
    with ThreadPoolExecutor(6) as pool:
        won = list(pool.map(lambda data: store.create("file", data), contents))
    assert sum(won) == 1
    assert store.read("file") == contents[won.index(True)]


def test_no_update_is_lost(store):
    def append(letter):
        store.update("file", lambda old: (old or b"") + letter.encode())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, "abcdefgh"))
    assert sorted(store.read("file").decode()) == list("abcdefgh")


def test_an_update_that_raises_changes_nothing(store):
    store.write("file", b"kept")
    with pytest.raises(ZeroDivisionError):
        store.update("file", lambda old: 1 / 0)
    assert store.read("file") == b"kept"


def test_listings_are_sorted_relative_and_leave_out_hidden_files(store, monkeypatch):
    monkeypatch.setattr("cryptotune.store.s3.PAGE_SIZE", 2)
    for path in ["r/b/2", "r/a/ü +%20", "r/c/d/3", "r/top", "r/.mark", "r/.x/4", "rr/e/5"]:
        store.write(path, b"1")
    assert store.files("r") == ["a/ü +%20", "b/2", "c/d/3", "top"]
    assert store.folders("r") == ["a", "b", "c"]
    assert store.folders() == ["r", "rr"]
    assert store.files("none") == store.folders("none") == []


def test_a_part_of_a_store_is_a_store_that_opens_by_its_url(store):
    store.under("runs/a").write("x/y", b"1")
    assert store.read("runs/a/x/y") == b"1"
    assert open_store(store.under("runs/a").url).files() == ["x/y"]

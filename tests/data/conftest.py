"""Fixtures for reading, storing and fetching bars."""

import pytest

from cryptotune.data.reading import ReadOptions, read_bars
from cryptotune.store import open_store
from tests.data.internet import Internet


@pytest.fixture
def store(tmp_path):
    return open_store(tmp_path / "store")


@pytest.fixture
def said():
    """Messages for the user."""
    return []


@pytest.fixture
def read(tmp_path, said):
    """Write text or bytes to a file, and read its bars."""

    def read(content, **options):
        path = tmp_path / "prices.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_bars(path, ReadOptions(**options), said.append)

    return read


@pytest.fixture
def internet(monkeypatch):
    """Answers every HTTP request of ccxt and yfinance in this process, without a socket."""
    return Internet(monkeypatch)

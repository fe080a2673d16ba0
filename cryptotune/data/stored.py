"""Bars in the store: `data/<coin>/<interval>.parquet`, summed up in the file's footer."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cryptotune.data import simulate
from cryptotune.data.bars import COLUMNS, Bars, bar_frame, iso, micros, step
from cryptotune.data.spacing import find_gaps
from cryptotune.errors import CryptotuneError, InputError
from cryptotune.names import coin_name
from cryptotune.store import Store

ROW_GROUP = 65_536
_TIME = pa.timestamp("us", tz="UTC")


@dataclass(frozen=True)
class Summary:
    """One stored file, as `data show` prints it."""

    coin: str
    interval: str
    rows: int
    first: str
    last: str
    first_close: float
    last_close: float
    gaps: int
    missing: int
    """Bars, in all the gaps together."""
    market: str | None


def real_coin_name(name: str) -> str:
    """The stored form of the name of a coin whose prices are real."""
    coin = coin_name(name)
    if coin.startswith(simulate.PREFIX):
        raise InputError(f"Names like '{coin}' are kept for simulated coins. Choose another name.")
    return coin


def stored_intervals(store: Store) -> dict[str, list[str]]:
    """The intervals of each stored coin, finest first."""
    found: dict[str, list[str]] = {}
    for path in store.files("data"):
        if match := re.fullmatch(r"([^/]+)/([1-9]\d{0,3}[smhdw])\.parquet", path):
            found.setdefault(match[1], []).append(match[2])
    return {coin: sorted(found[coin], key=step) for coin in sorted(found)}


def summarize(coin: str, bars: Bars) -> Summary:
    times, close = bars.frame["timestamp"], bars.frame["close"]
    gaps = find_gaps(micros(times), bars.interval)
    ends = iso(times.iloc[0]), iso(times.iloc[-1]), float(close.iloc[0]), float(close.iloc[-1])
    return Summary(coin, bars.interval, len(times), *ends, gaps.count, gaps.missing, bars.market)


class StoredFile:
    """An open file of bars, which reads no more than it is asked for."""

    def __init__(self, source: BinaryIO | pa.NativeFile, coin: str, interval: str) -> None:
        # Read without Arrow's threads: one that still holds a Python file at exit aborts Python.
        self._file = pq.ParquetFile(source, pre_buffer=False)
        self._coin, self.interval = coin, interval
        self._footer = self._file.metadata.metadata or {}
        self.market = self._footer.get(b"market", b"").decode() or None
        self.rows: int = self._file.metadata.num_rows

    def summary(self) -> Summary:
        if b"summary" not in self._footer:
            return summarize(self._coin, self.bars())
        return Summary(**json.loads(self._footer[b"summary"]) | {"coin": self._coin})

    def times(self) -> np.ndarray:
        """The time of every bar, in microseconds."""
        return _times(self._file.read(["timestamp"], use_threads=False))

    def bars(
        self, start: int | None = None, end: int | None = None, last: int | None = None
    ) -> Bars:
        """Whole row groups that hold at least the `last` bars from `start` until `end`."""
        groups: list[int] = []
        inside = 0
        for index in reversed(range(self._file.num_row_groups)):
            group = self._file.metadata.row_group(index)
            known = group.column(0).statistics
            if end is not None and known.min_raw >= end:
                continue
            if (start is not None and known.max_raw < start) or (last and inside >= last):
                break
            groups.insert(0, index)
            inside += group.num_rows if end is None or known.max_raw < end else 0
        table = self._file.read_row_groups(groups, use_threads=False)
        values = {name: table[name].to_numpy() for name in COLUMNS}
        return Bars(bar_frame(_times(table), values), self.interval, self.market)


@contextmanager
def open_stored(store: Store, coin: str, interval: str) -> Iterator[StoredFile]:
    with store.open(_path(coin, interval)) as file, _undamaged(store, coin, interval):
        yield StoredFile(file, coin, interval)


def stored_summary(store: Store, coin: str, interval: str) -> Summary:
    with open_stored(store, coin, interval) as file:
        return file.summary()


def update_stored(
    store: Store, coin: str, interval: str, change: Callable[[Bars | None], Bars]
) -> Summary:
    """Replace the stored bars by `change(stored)`, atomically. It may be called again."""
    written = []

    def rewrite(old: bytes | None) -> bytes:
        with _undamaged(store, coin, interval):
            was = None if old is None else StoredFile(pa.BufferReader(old), coin, interval).bars()
        bars = change(was)
        written.append(summarize(coin, bars))
        return _encode(bars.frame, written[-1])

    store.update(_path(coin, interval), rewrite)
    return written[-1]


def _path(coin: str, interval: str) -> str:
    return f"data/{coin}/{interval}.parquet"


def _times(table: pa.Table) -> np.ndarray:
    return table["timestamp"].cast(_TIME).to_numpy().view(np.int64)


def _encode(frame: pd.DataFrame, summary: Summary) -> bytes:
    columns = {name: pa.array(frame[name].to_numpy(), from_pandas=True) for name in COLUMNS}
    footer = {"market": summary.market or "", "summary": json.dumps(asdict(summary))}
    times = pa.array(micros(frame["timestamp"]), _TIME)
    sink = pa.BufferOutputStream()
    pq.write_table(
        pa.table({"timestamp": times, **columns}, metadata=footer),
        sink,
        row_group_size=ROW_GROUP,
        use_dictionary=False,  # prices seldom repeat, and trying costs as much as the writing
        column_encoding={"timestamp": "DELTA_BINARY_PACKED"},
        write_statistics=["timestamp"],
    )
    return sink.getvalue().to_pybytes()


@contextmanager
def _undamaged(store: Store, coin: str, interval: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, KeyError, json.JSONDecodeError) as error:
        raise CryptotuneError(
            f"Cannot read {store.url}/{_path(coin, interval)}: {error} If the file is damaged, "
            "restore it, or delete it and import or fetch the bars again."
        ) from error

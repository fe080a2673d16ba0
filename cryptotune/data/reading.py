"""Files or a DataFrame → clean bars, and an account of what was kept, dropped and missing."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from cryptotune.data.account import account
from cryptotune.data.bars import (
    COLUMNS,
    Bars,
    bar_frame,
    counted,
    duration,
    interval_name,
    micros,
    step,
)
from cryptotune.data.cleaning import clean
from cryptotune.data.files.formats import open_table
from cryptotune.data.files.headings import same
from cryptotune.data.files.options import ReadOptions
from cryptotune.data.files.rows import parse_table
from cryptotune.data.files.stamps import at_last_moment, opening_times
from cryptotune.data.files.table import Table, quoted
from cryptotune.data.files.typed import frame_table
from cryptotune.data.files.unpacking import Plain, plain_files
from cryptotune.data.jumps import seam
from cryptotune.data.merging import Contradiction, merge
from cryptotune.data.spacing import infer_interval, steady_step
from cryptotune.errors import InputError
from cryptotune.messages import Caution, Notify, warn

__all__ = ["Prices", "ReadOptions", "read_bars"]

Prices: TypeAlias = Path | str | pd.DataFrame | Sequence[Path | str]


@dataclass(frozen=True)
class _Part:
    """The bars of one file."""

    name: str
    frame: pd.DataFrame
    dropped: Counter[str]
    columns: str
    symbol: str | None
    closing: str | None
    """What shows the times to be closing times: a heading, or the user's flag."""

    @property
    def times(self) -> np.ndarray:
        return micros(self.frame["timestamp"])


def read_bars(
    source: Prices,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    notify: Notify = warn,
    *,
    lone_bar: str | None = None,
    force: bool = False,
) -> Bars:
    """The bars in `source`. `notify` hears what was kept and dropped, the span and the gaps.

    `lone_bar` is the interval to assume if there is only one bar, which cannot show its own.
    `force` accepts files that meet with an unlikely jump.
    """
    if isinstance(source, pd.DataFrame):
        parts = [_part(frame_table(source), options)]
    else:
        paths = [source] if isinstance(source, str | os.PathLike) else source
        with closing(plain_files([Path(path).expanduser() for path in paths])) as files:
            parts = [_file_part(file, options) for file in files]
    if not parts:
        raise InputError("No file was given. Name at least one file of prices.")
    name = parts[0].name if len(parts) == 1 else counted(len(parts), "file")
    dropped = sum((part.dropped for part in parts if not len(part.frame)), Counter[str]())
    columns = list(dict.fromkeys(part.columns for part in parts))
    parts = [part for part in parts if len(part.frame)]
    if not parts:
        raise InputError(
            f"No bars in {name}: no row has both a time and a positive close. Check the "
            f"columns ({columns[0]}), and name others with --column."
        )
    _refuse_mixed_symbols(name, parts)
    alone = sum(len(part.frame) for part in parts) == 1
    interval = _interval(name, parts, options.bar_interval or (lone_bar if alone else None))
    stamped = [_stamped_at_open(part, interval, options.stamp) for part in parts]
    parts = [part for part, _ in stamped]
    if not force:
        _refuse_seams(parts, interval)
    frame = _join(parts, interval, options.keep)
    dropped = sum((part.dropped for part in parts), dropped)
    dropped["also in another file"] = sum(len(part.frame) for part in parts) - len(frame)
    notify(f"Read {name}. Columns: {'; '.join(columns)}.")
    bars = Bars(frame, interval)
    for line in (*dict.fromkeys(note for _, note in stamped if note), *account(bars, +dropped)):
        notify(line)
    return bars


def _file_part(file: Plain, options: ReadOptions) -> _Part:
    try:
        with open_table(file, options) as table:
            return _part(table, options)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot read {file.name}: {quoted(error)}. If it is damaged, export it again."
        ) from None


def _part(table: Table, options: ReadOptions) -> _Part:
    parsed = parse_table(table, options)
    frame, dropped = clean(parsed.rows, options.keep)
    closing = {"open": None, "close": "--stamp close", None: parsed.closing}[options.stamp]
    dropped += parsed.dropped
    return _Part(table.name, frame, dropped, parsed.columns, parsed.symbol, closing)


def _refuse_mixed_symbols(name: str, parts: list[_Part]) -> None:
    symbols = list(dict.fromkeys(part.symbol for part in parts if part.symbol))
    for other in symbols[1:]:
        if not same(symbols[0], other):
            raise InputError(
                f"The {name} hold several symbols, such as {quoted(symbols[0])} and "
                f"{quoted(other)}. Give the files of one coin at a time."
            )


def _refuse_seams(parts: list[_Part], interval: str) -> None:
    for one, other in pairwise(sorted(parts, key=lambda part: part.times[0])):
        if jump := seam(one.frame, other.frame, interval):
            raise InputError(
                f"{one.name} and {other.name} seem to be of different coins: {jump}. Give the "
                "files of one coin at a time, or import them with --force if they belong together."
            )


def _interval(name: str, parts: list[_Part], stated: str | None) -> str:
    steady = {steady_step(part.times): part.name for part in parts}
    steady.pop(None, None)
    if len(steady) > 1:
        raise InputError(
            f"{' and '.join(list(steady.values())[:2])} have bars of different lengths. "
            "Give the files of one interval at a time."
        )
    # The last of a file's closing times may be that of the download.
    each = [part.times[: -1 if part.closing and len(part.frame) > 2 else None] for part in parts]
    times = each[0]
    if len(parts) > 1:
        minute = step("1m")  # one file may write 09:59:59 where another has 10:00
        each = [one + -one % minute if at_last_moment(one, minute) else one for one in each]
        times = np.sort(np.concatenate(each), kind="stable")
        times = times[np.append(True, times[1:] != times[:-1])]
    if not stated:
        return infer_interval(times, name)
    if len(times) > 1 and np.median(np.diff(times)) < 0.9 * step(stated):
        raise InputError(
            f"The bars of {name} are closer together than --bar-interval {stated}. Leave the flag "
            "out: `search --interval` builds coarser bars."
        )
    return interval_name(duration(stated))


def _join(parts: list[_Part], interval: str, keep: str | None) -> pd.DataFrame:
    """With `keep`, the order of the files decides between them. Otherwise it plays no part."""
    parts = parts if keep else sorted(parts, key=lambda part: (part.times[0], part.times[-1]))
    winner = {"first": "old", "last": "new", None: None}[keep]
    frames: list[pd.DataFrame] = []
    for part in parts:
        # Only the overlap is merged, or a folder of daily files would take quadratic time.
        frame, overlap = part.frame, _take_after(frames, part.times[0] - step(interval))
        try:
            frames.append(
                merge(pd.concat(overlap), frame, interval, winner).frame if overlap else frame
            )
        except Contradiction as where:
            raise InputError(
                f"The other files and {part.name} differ in {where}. Say which file counts "
                "with --keep first or --keep last."
            ) from None
    return pd.concat(frames, ignore_index=True) if len(frames) > 1 else frames[0]


def _take_after(frames: list[pd.DataFrame], time: int) -> list[pd.DataFrame]:
    """Remove and return the bars after `time`, from frames that follow one another."""
    taken: list[pd.DataFrame] = []
    while frames and (times := micros(frames[-1]["timestamp"]))[-1] > time:
        frame, cut = frames.pop(), np.searchsorted(times, time, side="right")
        taken.insert(0, frame.iloc[cut:])
        if cut:
            frames.append(frame.iloc[:cut])
    return taken


def _stamped_at_open(part: _Part, interval: str, stamp: str | None) -> tuple[_Part, str | None]:
    """The part with each bar at its opening time, and what the user is told if that moved them."""
    length = step(interval)
    moved = f"so each {interval} bar was moved to its open"
    if stamp:
        note = f"The times are closing times, {moved}." if stamp == "close" else None
    elif at_last_moment(part.times, length):
        note = f"The times are those of each bar's last second or minute, {moved}."
    else:
        note = part.closing and Caution(
            f"The heading {part.closing} marks closing times, {moved}, {interval} earlier. If "
            "they are opening times, give --stamp open."
        )
    if not note:
        return part, None
    opens = opening_times(part.times, length)
    frame = bar_frame(opens, {name: part.frame[name].to_numpy()[: len(opens)] for name in COLUMNS})
    if (repeated := np.append(False, opens[1:] == opens[:-1])).any():
        frame = frame[~repeated].reset_index(drop=True)
    dropped = {"of a bar that had not closed": len(part.frame) - len(opens)}
    dropped["repeated"] = len(opens) - len(frame)
    return replace(part, frame=frame, dropped=part.dropped + Counter(dropped)), note

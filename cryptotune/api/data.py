"""Importing, fetching and listing bars."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from cryptotune.data.reading import ReadOptions, read_bars
from cryptotune.data.saving import Saved, save
from cryptotune.data.selection import intervals_of
from cryptotune.data.stored import Summary, real_coin_name, stored_intervals, stored_summary
from cryptotune.names import coin_name
from cryptotune.store import StoreLike, open_store


def import_bars(
    source: Path | str | pd.DataFrame | Sequence[Path],
    coin: str,
    *,
    store: StoreLike = None,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    replace: bool = False,
    notify: Callable[[str], None] = lambda message: None,
) -> Saved:
    """Merge the bars of files or a DataFrame into the store, all of them or none.

    Bars that contradict stored ones are refused, unless `replace`.
    """
    name, target = real_coin_name(coin), open_store(store)
    return save(target, name, read_bars(source, options, notify), replace=replace)


def stored_bars(coin: str | None = None, *, store: StoreLike = None) -> list[Summary]:
    """What the store holds for `coin`, or for every coin: an entry for each interval."""
    target = open_store(store)
    if coin is None:
        listed = stored_intervals(target)
    else:
        listed = {coin_name(coin): intervals_of(target, coin_name(coin))}
    return [stored_summary(target, name, one) for name in listed for one in listed[name]]

"""Going on with an unfinished run, although newer bars have come since it began."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from cryptotune.api.listing import run_folders
from cryptotune.api.outputs import is_concluded
from cryptotune.data.bars import duration
from cryptotune.data.dataset import fingerprint
from cryptotune.data.selection import Selection, Span
from cryptotune.errors import CryptotuneError
from cryptotune.store import Store
from cryptotune.study import Study
from cryptotune.trials import RunFolder
from cryptotune.trials.plan import CoinBars, default_name, defining_settings

Load = Callable[[str, Span], Selection]


def latest_run_of(study: Study, store: Store) -> RunFolder | None:
    """The newest run that this same study made when it was given no name."""
    stem = default_name(study, dict.fromkeys(study.coins or (), "")).rpartition("-")[0]
    for run in reversed(run_folders(store, f"{stem}-")):
        with suppress(CryptotuneError):  # A damaged or newer run is not one to go on with.
            old = run.plan()
            if (defining_settings(old.study), old.default_name) == (
                defining_settings(study),
                run.name,
            ):
                return run
    return None


def continued_bars(
    run: RunFolder, study: Study, offered: Mapping[str, CoinBars], load: Load | None, named: bool
) -> dict[str, CoinBars]:
    """The run's frozen bars, for the coins that it has, if a search of `offered` goes on with it.

    It does where the run is unfinished and the bars have only grown, unless `load` is None. A named
    run also goes on with the same bars, even where they would now be screened otherwise.
    """
    old, kept = run.plan(), {}
    unfinished = not is_concluded(run, old)
    for coin in offered.keys() & old.data.keys() if named or unfinished else ():
        now, before = offered[coin], old.data[coin]
        if fingerprint(now.frame) == before.fingerprint:
            kept[coin] = now  # These also restore frozen bars that are damaged.
        elif run.has_sound_bars(coin):
            frozen, newest = run.frozen_bars(coin, old), now.frame["timestamp"].iloc[-1]
            spans = {replace(one.span_of(coin), interval=None) for one in (old.study, study)}
            alike = len(spans) == 1 and now.interval == before.interval
            if _differ_by_rounding(frozen.frame, now.frame):
                kept[coin] = frozen
            elif load and unfinished and alike and _are_still_on_offer(coin, frozen, load):
                kept[coin] = replace(frozen, newest=newest if newest > before.last else None)
    return kept if named or kept.keys() == offered.keys() else {}


def _differ_by_rounding(frozen: pd.DataFrame, offered: pd.DataFrame) -> bool:
    """Simulated prices differ in their last digit between processors."""
    if not frozen.columns.equals(offered.columns) or not frozen["timestamp"].equals(
        offered["timestamp"]
    ):
        return False
    ours, theirs = (frame.drop(columns="timestamp") for frame in (frozen, offered))
    return bool(np.allclose(ours, theirs, 1e-12, 0, equal_nan=True))


def _are_still_on_offer(coin: str, frozen: CoinBars, load: Load) -> bool:
    """The last frozen bar may have been unfinished, and a rolling file may have lost the first."""
    first, last = frozen.frame["timestamp"].iloc[[0, -1]]
    try:
        offered = load(coin, Span(frozen.interval, None, first, last + duration(frozen.interval)))
    except CryptotuneError:
        return False
    both = frozen.frame[:-1].merge(offered.bars.frame, on="timestamp")
    reaches = offered.bars.frame["timestamp"].iloc[-1] >= last
    return (
        reaches and len(both) > 0 and bool(np.allclose(both["close_x"], both["close_y"], 1e-6, 0))
    )

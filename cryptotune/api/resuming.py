"""Going on with an unfinished run, although newer bars have come since it began."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cryptotune.api.listing import run_folders
from cryptotune.api.outputs import is_concluded
from cryptotune.data.bars import duration
from cryptotune.data.selection import Selection, Span
from cryptotune.errors import CryptotuneError
from cryptotune.store import Store
from cryptotune.trials import Plan, RunFolder
from cryptotune.trials.plan import CoinBars, defining_settings

Load = Callable[[str, Span], Selection]


def unfinished_run(store: Store, folder: RunFolder, plan: Plan, named: bool) -> RunFolder | None:
    """The run that this same search began, if it is unfinished. `folder` is the plan's own."""
    if named or folder.exists():
        begun = folder if folder.exists() else None
    else:
        begun = next((run for run in reversed(run_folders(store)) if _is_of(plan, run)), None)
    return begun if begun and not is_concluded(begun, begun.plan()) else None


def _is_of(plan: Plan, run: RunFolder) -> bool:
    """Whether the same study, given no name, made this run."""
    if run.name.rpartition("-")[0] == plan.default_name.rpartition("-")[0]:
        with suppress(CryptotuneError):  # A damaged or newer run is not one to go on with.
            old = run.plan()
            same = defining_settings(old.study) == defining_settings(plan.study)
            return same and run.name == old.default_name
    return False


def continued_bars(
    run: RunFolder, plan: Plan, bars: Mapping[str, CoinBars], load: Load
) -> dict[str, CoinBars] | None:
    """`bars`, with the run's frozen ones in the place of those that have only grown since.

    None if a coin's bars have changed in another way, as when prices were corrected.
    """
    old, continued = run.plan(), dict(bars)
    for coin in bars.keys() & old.data.keys():
        before, now = old.data[coin], plan.data[coin]
        if before.fingerprint == now.fingerprint:
            continue
        spans = (replace(study.span_of(coin), interval=None) for study in (old.study, plan.study))
        if len(set(spans)) > 1 or before.interval != now.interval or now.last < before.last:
            return None
        frozen = run.frozen_bars(coin, old)
        if not _are_still_on_offer(coin, frozen, load):
            return None
        continued[coin] = replace(frozen, newest=now.last if now.last > before.last else None)
    return continued


def _are_still_on_offer(coin: str, frozen: CoinBars, load: Load) -> bool:
    """The last frozen bar may have been unfinished, and a rolling file may have lost the first."""
    first, last = frozen.frame["timestamp"].iloc[[0, -1]]
    try:
        offered = load(coin, Span(frozen.interval, None, first, last + duration(frozen.interval)))
    except CryptotuneError:
        return False
    both = frozen.frame[:-1].merge(offered.bars.frame, on="timestamp")
    return len(both) > 0 and bool(np.allclose(both["close_x"], both["close_y"], 1e-6, 0))

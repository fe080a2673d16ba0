"""Going on with an unfinished run, although newer bars have come since it began."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from cryptotune.api.listing import run_folders
from cryptotune.api.outputs import is_concluded, stored_outcome
from cryptotune.data.bars import duration, micros
from cryptotune.data.dataset import fingerprint
from cryptotune.data.screening import BREAK, screened
from cryptotune.data.selection import Span
from cryptotune.errors import CryptotuneError
from cryptotune.proposers import standings
from cryptotune.store import Store
from cryptotune.study import Study
from cryptotune.trials import Plan, RunFolder
from cryptotune.trials.plan import CoinBars, default_name, defining_settings

Load = Callable[[str, Span], CoinBars]
ROUNDING = 1e-12
"""Simulated prices differ in their last digit between processors."""
UNSETTLED_BARS = 5
"""The last bars may have been unfinished, or have lacked another coin's."""


def latest_run_of(study: Study, offered: Mapping[str, CoinBars], store: Store) -> RunFolder | None:
    """The newest run that this same study made, on bars of this length, when given no name."""
    stem = default_name(study, dict.fromkeys(offered, "")).rpartition("-")[0]
    wanted = defining_settings(study), [bars.interval for bars in offered.values()]
    for run in reversed(run_folders(store, f"{stem}-")):
        with suppress(CryptotuneError):  # A damaged or newer run is not one to go on with.
            old = run.plan()
            found = defining_settings(old.study), [coin.interval for coin in old.coins.values()]
            if found == wanted and run.name == old.default_name:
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
    unfinished = not _is_finished(run, old)
    for coin in offered.keys() & old.data.keys() if named or unfinished else ():
        now, before = offered[coin], old.data[coin]
        if fingerprint(now.frame) == before.fingerprint:
            kept[coin] = now  # These also restore frozen bars that are damaged.
        elif run.has_sound_bars(coin):
            frozen, newest = run.frozen_bars(coin, old), now.frame["timestamp"].iloc[-1]
            spans = {replace(one.span_of(coin), interval=None) for one in (old.study, study)}
            alike = len(spans) == 1 and now.interval == before.interval and newest >= before.last
            if _agree(frozen.frame, now.frame, ROUNDING):
                kept[coin] = frozen
            elif load and unfinished and alike and _still_on_offer(coin, frozen, study, load):
                kept[coin] = replace(frozen, newest=newest if newest > before.last else None)
    grown = any(bars.newest for bars in kept.values())
    return kept if named or (grown and kept.keys() == offered.keys()) else {}


def _is_finished(run: RunFolder, plan: Plan) -> bool:
    """No trial is missing, and a search has written the results."""
    outcome = stored_outcome(run)
    if not outcome or not outcome.finished:
        return False
    if is_concluded(run, plan, outcome):
        return True
    return not any(standing.missing for standing in standings(plan, run.records()))


def _agree(frozen: pd.DataFrame, offered: pd.DataFrame, tolerance: float) -> bool:
    if not np.array_equal(micros(frozen["timestamp"]), micros(offered["timestamp"])):
        return False
    columns = frozen.columns.drop(["timestamp", BREAK], errors="ignore")
    ours, theirs = frozen[columns], offered.reindex(columns=columns)
    return bool(np.allclose(ours, theirs, tolerance, 0, equal_nan=True))


def _still_on_offer(coin: str, frozen: CoinBars, study: Study, load: Load) -> bool:
    """Whether the run's stretch of time still has the same bars. A rolling file may lack some."""
    first, settled, last = frozen.frame["timestamp"].iloc[[0, -UNSETTLED_BARS, -1]]
    try:
        offered = load(coin, Span(frozen.interval, None, first, last + duration(frozen.interval)))
    except CryptotuneError:
        return False
    frames = [offered.frame]
    if study.outliers == "drop":
        frames.append(screened(coin, offered.frame, offered.interval)[0])

    def shared(frame: pd.DataFrame) -> pd.DataFrame:
        return frame[frame["timestamp"].between(offered.frame["timestamp"].iloc[0], settled)]

    return any(_agree(shared(frozen.frame), shared(frame), 1e-6) for frame in frames)

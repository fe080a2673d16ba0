"""Downloading the bars that the store lacks, page by page, and keeping them as they come."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from cryptotune.data.bars import COLUMNS, Bars, from_micros, iso, micros, step
from cryptotune.data.cleaning import Rows, clean
from cryptotune.data.coarsening import builds
from cryptotune.data.merging import contrast, differences
from cryptotune.data.saving import Saved, other_market, save
from cryptotune.data.sources.base import Page, Source
from cryptotune.data.sources.retrying import Retrying
from cryptotune.data.stored import open_stored, stored_intervals, stored_summary
from cryptotune.errors import CryptotuneError, InputError
from cryptotune.messages import Caution, Notify
from cryptotune.store import Store

Progress = Callable[[str, float], None]
"""Hears what is being fetched, and the share of it that is done."""
DEFAULT_BARS = 10_080  # a week of minutes
_FIRST_BLOCK = 1_230_940_800 * 10**6  # 2009-01-03: no coin has a price from before Bitcoin
_SAVE_EVERY = 2.0  # seconds


@dataclass(frozen=True)
class Request:
    coin: str
    interval: str
    source: str | None = None
    """`bitstamp`, `yahoo:XRP-EUR` or the like. Without one, the stored market, else Bitstamp."""
    start: int | None = None
    """Microseconds. Without one: from the last stored bar, or else `bars` before the end."""
    end: int | None = None
    bars: int = DEFAULT_BARS
    replace: bool = False
    or_finer: bool = False
    """Whether bars that build the interval will do, where the source lacks the interval itself."""


def now() -> int:
    return int(time.time() * 1e6)


def _interval(source: Source, request: Request) -> str:
    fitting = [one for one in source.intervals if builds(one, request.interval)]
    best = max(fitting, key=step, default=None)
    if best and (request.or_finer or step(best) == step(request.interval)):
        return best
    raise InputError(
        f"{source.market} has no {request.interval} bars. Choose an --interval from: "
        f"{', '.join(source.intervals)}. A search builds coarser bars from finer ones."
    )


class Download:
    def __init__(
        self,
        store: Store,
        request: Request,
        source: Source,
        retrying: Retrying,
        notify: Notify,
    ) -> None:
        self._store, self._request, self._source = store, request, source
        self._retrying, self._notify = retrying, notify
        self._interval = _interval(source, request)
        self._step = step(self._interval)
        self._unsaved: list[pd.DataFrame] = []
        self._saves: list[Saved] = []
        self._save_at = 0.0

    def run(self, progress: Progress) -> Saved:
        request, have = self._request, self._stored_times()
        end = min(request.end or now(), now())
        if request.start is not None:
            start, firm = max(request.start, _FIRST_BLOCK), True
        elif len(have) and have[-1] < end:
            start, firm = int(have[-1]), True
        else:  # a bar more, for the one that is still open
            reach = (request.bars + 1) * step(request.interval)
            start, firm = max(end - reach, _FIRST_BLOCK), False
        label = f"{request.coin} {self._interval} from {self._source.market}"
        try:
            self._pages(start, end, have, firm, lambda share: progress(label, share))
        finally:
            self._save()
        progress(label, 1.0)
        return self._outcome(have, start, end)

    def _pages(
        self, start: int, end: int, have: np.ndarray, firm: bool, progress: Callable[[float], None]
    ) -> None:
        # The last stored bar may have been unfinished, so it counts as missing.
        have = have[:0] if self._request.replace else have[:-1]
        run_ends = have[np.append(np.diff(have) >= self._step * 3 // 2, True)[: len(have)]]
        cursor, begun, named = start, False, False
        while True:
            at = np.searchsorted(have, cursor)
            if at < len(have) and have[at] < cursor + self._step:
                cursor = int(run_ends[np.searchsorted(run_ends, have[at])]) + self._step
            if cursor >= end:
                return
            progress((cursor - start) / (end - start))
            page, frame = self._page(cursor)
            if page.earliest and not begun:
                # Past stored bars it is a gap in the source's, and no reason to stop.
                self._cut_short(cursor, page.earliest, firm and cursor == start)
            if self._source.asset and not named:  # a ticker may stand for another coin there
                self._notify(f"{self._source.market} is {self._source.asset[:80]!r}.")
                named = True
            begun |= len(frame) > 0
            if len(frame := frame[micros(frame["timestamp"]) < end]):
                self._unsaved.append(frame)
            if time.monotonic() >= self._save_at:
                self._save()
            cursor = page.end

    def _page(self, start: int) -> tuple[Page, pd.DataFrame]:
        """A page, and its bars that had closed before it was asked for."""
        asked = now()
        page = self._retrying(partial(self._source.page, self._interval, start))
        values = dict(zip(COLUMNS, page.values.T, strict=True))
        frame, _ = clean(Rows(self._source.market, page.times, values, str), keep="last")
        return page, frame[micros(frame["timestamp"]) + self._step <= asked]

    def _stored_times(self) -> np.ndarray:
        """The times of the stored bars that this fetch adds to."""
        coin = self._request.coin
        if self._interval not in stored_intervals(self._store).get(coin, []):
            return np.empty(0, np.int64)
        with open_stored(self._store, coin, self._interval) as file:
            if file.market not in (None, self._source.market):
                if not self._request.replace:
                    raise InputError(other_market(coin, str(file.market), self._source.market))
                return np.empty(0, np.int64)
            if file.market is None and not self._request.replace:
                self._check_same_market(file.bars(last=11).frame.iloc[-11:-1])
            return file.times()

    def _check_same_market(self, stored: pd.DataFrame) -> None:
        """A file does not say where its prices are from, so compare its last finished bars."""
        cause = "it has none of their last bars to compare"
        if len(stored):
            _, theirs = self._page(int(micros(stored["timestamp"])[0]))
            ours = stored[stored["timestamp"].isin(theirs["timestamp"])]
            theirs = theirs[theirs["timestamp"].isin(ours["timestamp"])]
            differ = differences(ours, theirs)
            if len(ours) and not differ.any():
                return
            if len(ours):
                cause = f"they differ at {contrast(ours[differ][:1], theirs[differ][:1])}"
        raise InputError(
            f"The imported {self._interval} bars of {self._request.coin} may be of another market "
            f"than {self._source.market}: {cause}. Give the --source that they came from, use "
            "another --coin name, or mix them with `cryptotune data fetch --replace`."
        )

    def _cut_short(self, wanted: int, earliest: int, firm: bool) -> None:
        first = -(-earliest // self._step) * self._step if self._step < step("1w") else earliest
        offer = (
            f"{self._source.market} offers {self._interval} bars only from "
            f"{iso(from_micros(first))} on, not from {iso(from_micros(wanted))}."
        )
        if firm:
            raise CryptotuneError(
                f"{offer} Give a start in that range, a coarser --interval or another --source, "
                "or add older bars with `cryptotune data import`."
            )
        self._notify(Caution(offer))

    def _save(self) -> None:
        """A save rewrites the file, so the larger that is, the rarer the saves."""
        if not self._unsaved:
            return
        began = time.monotonic()
        frame = pd.concat(self._unsaved).drop_duplicates("timestamp").reset_index(drop=True)
        bars = Bars(frame, self._interval, self._source.market)
        try:
            saved = save(self._store, self._request.coin, bars, replace=self._request.replace)
        except CryptotuneError:
            self._unsaved = []
            raise
        self._unsaved = []
        self._saves.append(saved)
        self._save_at = time.monotonic() + max(_SAVE_EVERY, 10 * (time.monotonic() - began))

    def _outcome(self, have: np.ndarray, start: int, end: int) -> Saved:
        if self._saves:
            added = sum(saved.added for saved in self._saves)
            stored = self._saves[-1].stored
            if self._request.start and stored.first > iso(from_micros(start + self._step)):
                self._notify(Caution(f"{self._source.market} has no bars before {stored.first}."))
            return Saved(stored, added, sum(saved.replaced for saved in self._saves))
        if ((have >= start) & (have < end)).any():
            return Saved(stored_summary(self._store, self._request.coin, self._interval), 0, 0)
        raise CryptotuneError(
            f"{self._source.market} has no finished {self._interval} bars from "
            f"{iso(from_micros(start))} to {iso(from_micros(end))}. Give other dates or another "
            "--source."
        )

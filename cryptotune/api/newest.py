"""The newest bars of a run's coin, laid out as the run's own frozen bars are."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from cryptotune.api.planning import Data, other_coins
from cryptotune.api.vetting import vetted
from cryptotune.data import selection, simulate
from cryptotune.data.bars import COLUMNS, Bars, duration, iso
from cryptotune.data.coarsening import builds
from cryptotune.data.features import VOLUME_MEDIAN_BARS, column_name, joined
from cryptotune.data.jumps import seam
from cryptotune.data.reading import ReadOptions, read_bars
from cryptotune.data.screening import with_long_gaps_marked
from cryptotune.data.selection import Span
from cryptotune.data.stored import stored_intervals
from cryptotune.errors import InputError, unknown
from cryptotune.messages import Caution, Notify
from cryptotune.names import coin_name
from cryptotune.store import Store
from cryptotune.trials import Plan, RunFolder

SAME_MARKET = 0.02
"""Two sources of one coin's price typically differ by less than this share."""


@dataclass(frozen=True)
class Supply:
    """Where newer bars come from: `data` if it is given, else the store."""

    folder: RunFolder
    plan: Plan
    store: Store
    data: Data | None
    read: ReadOptions
    notify: Notify
    force: bool = False
    """Take bars that seem to be another coin's, or to hold the future."""
    notes: dict[str, list[str]] = field(default_factory=dict)
    """What the screening has found in each coin's newer bars."""

    def warn(self, message: str) -> None:
        self.notify(Caution(message))

    def coins(self, coin: str | None) -> list[str]:
        """The chosen coin, or all of the run's."""
        coins = list(self.plan.coins)
        if coin is not None:
            if coin_name(coin) not in coins:
                raise InputError(unknown("coin", coin, coins))
            return [coin_name(coin)]
        if self.data is not None and len(coins) > 1:
            raise InputError(
                f"--data is one coin's file, and the run has {', '.join(coins)}. "
                "Name the file's coin with --coin."
            )
        return coins

    def latest(self, coin: str, count: int) -> pd.DataFrame:
        """Up to `count` of the newest bars, screened. A file's may end anywhere."""
        about = self.plan.data[coin]
        return self._screened(coin, self._matching(coin, Span(about.interval, last=count)))

    def continued(self, coin: str) -> pd.DataFrame:
        """The run's frozen bars, followed by those that came after them, screened."""
        frozen, about = self._frozen(coin), self.plan.data[coin]
        frame = self._matching(coin, Span(about.interval, start=about.first))
        later = frame[frame["timestamp"] > about.last]
        return self._screened(coin, pd.concat([frozen, later], ignore_index=True))

    def _matching(self, coin: str, span: Span) -> pd.DataFrame:
        """Bars that are the run's coin, as far as their overlap shows."""
        frame, frozen = self._frame(coin, span), self._frozen(coin)
        both = frame.merge(frozen, on="timestamp")
        if len(both):
            apart = np.abs(both["close_x"] / both["close_y"] - 1).median()
            if apart > SAME_MARKET:
                self._refuse(
                    f"Where these bars overlap the run's, their closes for {coin} differ by "
                    f"{apart:.0%}."
                )
        return frame

    def _screened(self, coin: str, frame: pd.DataFrame) -> pd.DataFrame:
        about, study = self.plan.data[coin], self.plan.study
        insist = None if self.force or study.lookahead == "allow" else "give --force"
        clean = vetted(study, coin, frame, about.interval, insist)
        frozen, times = self._frozen(coin), clean.frame["timestamp"]
        later = clean.frame[times > about.last] if times.iloc[-1] > about.last else clean.frame
        if jump := seam(frozen, later, about.interval):
            self._refuse(f"Between the run's bars of {coin} and these, {jump}.")
        for faults in (found.since(about.last) for found in clean.faults):
            if len(faults.breaks):
                self._refuse(f"{faults.break_at(faults.breaks[0])}, after the run's bars.")
        # What lies within the run's own bars is in its notes, unless it is the bar to start from.
        last = min(about.last, times.iloc[-1])
        for note in (note for found in clean.faults for note in found.since(last).notes()):
            self.notes.setdefault(coin, []).append(note)
            self.warn(note)
        joins = study.gaps == "auto" and about.datasets[-1].gaps == "join"
        return with_long_gaps_marked(clean.frame, about.interval, frozen) if joins else clean.frame

    def _refuse(self, difference: str) -> None:
        if not self.force:
            raise InputError(
                f"{difference} Give bars of the same coin and market. If these are, give --force."
            )
        self.warn(difference)

    def _frozen(self, coin: str) -> pd.DataFrame:
        return self.folder.frame(self.plan.data[coin].datasets[-1])

    def _frame(self, coin: str, span: Span) -> pd.DataFrame:
        own = self._kept(coin, coin, span) if self.data is None else self._given(coin, self.data)
        frame = own.frame.tail(span.last or len(own.frame))
        # The run's dates may have left earlier bars out for a reason.
        since = frame[frame["timestamp"] >= self.plan.data[coin].first]
        frame = since if len(since) > self.plan.warmup + VOLUME_MEDIAN_BARS else frame
        span = Span(own.interval, start=frame["timestamp"].iloc[0] - duration(own.interval))
        others = {c: self._kept(coin, c, span) for c in other_coins(coin, self.plan.study)}
        for other, bars in others.items():
            end = bars.frame["timestamp"].iloc[-1]
            if frame["timestamp"].iloc[0] <= end < frame["timestamp"].iloc[-1]:
                self.warn(
                    f"{coin}'s inputs need {other}, whose bars end at {iso(end)}. "
                    f"Later bars of {coin} are left out."
                )
                frame = frame[frame["timestamp"] <= end]
        frame = joined(coin, replace(own, frame=frame.reset_index(drop=True)), others)
        dataset = self.plan.data[coin].datasets[-1]
        for owner, column in dataset.features:
            if frame[column_name(dataset, owner, column)].isna().all():
                raise InputError(
                    f"The run's networks read {owner}'s {column}, and these bars have none. "
                    "Give bars that have it."
                )
        return frame

    def _given(self, coin: str, data: Data) -> Bars:
        bars = read_bars(data, self.read, self.notify)
        interval = self.plan.data[coin].interval
        if duration(bars.interval) != duration(interval):
            finer = builds(bars.interval, interval)
            raise InputError(
                f"These are {bars.interval} bars, and the run learned from {interval} bars. "
                f"Give {interval} bars"
                + (", or import these and leave out --data." if finer else ".")
            )
        return bars

    def _kept(self, coin: str, wanted: str, span: Span) -> Bars:
        """The bars of `wanted` in the store, unless the frozen ones of `coin` reach further."""
        about = self.plan.data[coin]
        if wanted.startswith(simulate.PREFIX):
            return selection.select(simulate.simulate(wanted), span).bars
        if any(builds(one, about.interval) for one in stored_intervals(self.store).get(wanted, [])):
            newest = selection.load(self.store, wanted, Span(about.interval, last=1)).bars
            if newest.frame["timestamp"].iloc[-1] >= about.last:
                return selection.load(self.store, wanted, span).bars
        self.warn(f"The store lacks newer {about.interval} bars of {wanted}. Using the run's own.")
        prefix = "" if wanted == coin else f"{wanted}."
        names = {"timestamp": "timestamp"} | {prefix + column: column for column in COLUMNS}
        return Bars(self._frozen(coin)[list(names)].rename(columns=names), about.interval)

"""From a study to its bars and its plan, before anything is written to a run or trained."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from cryptotune.api.resuming import continued_bars, latest_run_of
from cryptotune.api.vetting import for_training
from cryptotune.data import selection, simulate
from cryptotune.data.bars import Bars, duration
from cryptotune.data.dataset import fingerprint
from cryptotune.data.features import joined
from cryptotune.data.reading import ReadOptions, read_bars
from cryptotune.data.selection import Selection, Span
from cryptotune.errors import CryptotuneError, InputError, raise_together, try_each_coin
from cryptotune.messages import Caution, Notify
from cryptotune.names import checked_name, coin_name
from cryptotune.store import Store
from cryptotune.study import Study, load_study
from cryptotune.trials import Plan, RunFolder
from cryptotune.trials.plan import CoinBars, default_name

DEFAULT_COINS = ("btc", "eth", "xrp")
Data: TypeAlias = pd.DataFrame | Path | str | Sequence[Path]
OnFetch = Callable[[str, float], None]
"""Told what is being fetched, and the share of it that is in."""


@dataclass(frozen=True)
class Prepared:
    folder: RunFolder
    plan: Plan
    bars: dict[str, CoinBars]


def prepare(
    study: Study,
    store: Store,
    *,
    name: str | None,
    data: Data | Mapping[str, CoinBars] | None,
    read: ReadOptions,
    refresh: bool,
    notify: Notify,
    on_fetch: OnFetch = lambda label, share: None,
) -> Prepared:
    """Choose the bars, split them, and check the study against the run that it would extend.

    A mapping as `data` holds each coin's bars, already chosen.
    """
    if isinstance(data, Mapping) and not all(isinstance(one, CoinBars) for one in data.values()):
        raise InputError("data is one coin's DataFrame or file. Import several with import_bars.")
    if name is not None and checked_name("run", name) == "latest":
        raise InputError("'latest' always means the newest run. Give another --name.")

    chooser = _Chooser(study, store, refresh, notify, on_fetch)
    offered, errors = (dict(data), {}) if isinstance(data, Mapping) else chooser.choose(data, read)
    # Validated again, since its limits count the coins.
    study = load_study(study, {"coins": chooser.coins or list(offered)})

    def vet(coin: str) -> CoinBars:
        bars = for_training(study, coin, offered[coin])
        for note in bars.notes[len(offered[coin].notes) :]:
            notify(Caution(note))
        return bars

    def folder_of(bars: Mapping[str, CoinBars]) -> RunFolder:
        fingerprints = {coin: fingerprint(one.frame) for coin, one in bars.items()}
        return RunFolder(store.under(f"runs/{name or default_name(study, fingerprints)}"))

    # A run keeps the bars that it began with, whatever would now be said of them.
    folder = folder_of(offered) if name else latest_run_of(study, offered, store)
    kept: dict[str, CoinBars] = {}
    if folder and folder.exists() and not errors:
        load = None if refresh or isinstance(data, Mapping) else chooser.on_offer
        kept = continued_bars(folder, study, offered, load, named=name is not None)
    vetted, refused = try_each_coin([coin for coin in offered if coin not in kept], vet)
    raise_together(errors | refused)
    bars = {coin: kept.get(coin) or vetted[coin] for coin in offered}

    folder = folder_of(bars)
    old = folder.plan() if folder.exists() else None
    plan = Plan.of(study, bars, old.warmup if old else None)
    return Prepared(folder, plan.extending(old, folder.name) if old else plan, bars)


class _Chooser:
    """Chooses each coin's bars, from a file or from the store, and keeps the cautions it hears."""

    def __init__(
        self, study: Study, store: Store, refresh: bool, notify: Notify, on_fetch: OnFetch
    ) -> None:
        self._study, self._store, self._notify = study, store, notify
        self._obtain = partial(
            selection.obtain, store, source=study.source, refresh=refresh, progress=on_fetch
        )
        self.coins: list[str] = []
        self._given: Bars | None = None
        self._cautions: dict[str, list[str]] = defaultdict(list)

    def choose(
        self, data: Data | None, read: ReadOptions
    ) -> tuple[dict[str, CoinBars], dict[str, CryptotuneError]]:
        """The bars of the coins that have some, and why the others have none."""
        if data is None:
            stored = self._study.coins or selection.stored_coins(self._store)
            self.coins = list(stored or DEFAULT_COINS)
        else:
            self.coins = [_coin_of(data, self._study)]
            self._given = read_bars(data, read, partial(self._hear, self.coins[0]))
        file = Path(data).name if isinstance(data, str | Path) else None

        def chosen(coin: str) -> CoinBars:
            return replace(self._joined(coin, self._study.span_of(coin), fetch=True), file=file)

        return try_each_coin(self.coins, chosen)

    def on_offer(self, coin: str, span: Span) -> CoinBars:
        """Other bars of a chosen coin, from the same place. Nothing is fetched."""
        return self._joined(coin, span, fetch=False)

    def _joined(self, coin: str, span: Span, fetch: bool) -> CoinBars:
        own = selection.select(self._given, span) if self._given else self._load(coin, span, fetch)
        bars = own.bars
        first, last = bars.frame["timestamp"].iloc[[0, -1]]
        span = Span(interval=bars.interval, start=first, end=last + duration(bars.interval))
        others = {c: self._load(c, span, fetch).bars for c in other_coins(coin, self._study)}
        notes = dict.fromkeys(note for name in (coin, *others) for note in self._cautions[name])
        frame = joined(coin, bars, others)
        return CoinBars(frame, bars.interval, bars.market, own.left_out, notes=tuple(notes))

    def _load(self, coin: str, span: Span, fetch: bool) -> Selection:
        if coin.startswith(simulate.PREFIX):
            return selection.select(simulate.simulate(coin), span)
        if fetch:
            return self._obtain(coin, span, notify=partial(self._hear, coin))
        return selection.load(self._store, coin, span)

    def _hear(self, coin: str, message: str) -> None:
        if isinstance(message, Caution):
            self._cautions[coin].append(str(message))
        self._notify(message)


def _coin_of(data: Data, study: Study) -> str:
    """The study's one coin, or else a name made from the file's."""
    if study.coins and len(study.coins) > 1:
        raise InputError(
            f"--data is one coin's file, and the study has {len(study.coins)} coins. "
            "Name the file's coin with --coin."
        )
    stem = Path(data).name.partition(".")[0] if isinstance(data, str | Path) else ""
    derived = "-".join(re.findall(r"[^\W_]+", stem[:40])).removeprefix(simulate.PREFIX)
    coin = study.coins[0] if study.coins else coin_name(derived or "data")
    if coin.startswith(simulate.PREFIX):
        raise InputError(f"'{coin}' names a simulated coin. Name the file's coin with --coin.")
    return coin


def other_coins(coin: str, study: Study) -> list[str]:
    """The coins whose bars the networks of `coin` read beside its own."""
    owners = dict.fromkeys(feature.rpartition(".")[0] for feature in study.features)
    return [owner for owner in owners if owner not in ("", coin)]

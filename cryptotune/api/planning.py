"""From a study to its bars and its plan, before anything is written to a run or trained."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from cryptotune.data import selection, simulate
from cryptotune.data.bars import duration
from cryptotune.data.features import joined
from cryptotune.data.reading import ReadOptions, read_bars
from cryptotune.data.selection import Selection, Span
from cryptotune.errors import InputError
from cryptotune.names import checked_name, coin_name
from cryptotune.store import Store
from cryptotune.study import Study, load_study
from cryptotune.trials import Plan, RunFolder
from cryptotune.trials.plan import CoinBars

DEFAULT_COINS = ("btc", "eth", "xrp")
Data: TypeAlias = pd.DataFrame | Path | str | Sequence[Path]
Notify = Callable[[str], None]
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

    def obtain(coin: str, span: Span) -> Selection:
        if coin.startswith(simulate.PREFIX):
            return selection.select(simulate.simulate(coin), span)
        return selection.obtain(
            store,
            coin,
            span,
            source=study.source,
            refresh=refresh,
            notify=notify,
            progress=on_fetch,
        )

    if isinstance(data, Mapping):
        bars = dict(data)
    else:
        if data is None:
            coins = study.coins or selection.stored_coins(store) or DEFAULT_COINS
            chosen = {coin: obtain(coin, study.span_of(coin)) for coin in coins}
        else:
            coin = _coin_of(data, study)
            chosen = {coin: selection.select(read_bars(data, read, notify), study.span_of(coin))}
        bars = {coin: _with_other_coins(coin, own, study, obtain) for coin, own in chosen.items()}
        if isinstance(data, str | Path):
            bars = {coin: replace(one, file=Path(data).name) for coin, one in bars.items()}

    # Validated again, since its limits count the coins.
    study = load_study(study, {"coins": list(bars)})
    plan = Plan.of(study, bars)
    folder = RunFolder(store.under(f"runs/{name or plan.default_name}"))
    if folder.exists():
        old = folder.plan()
        if old.warmup > plan.warmup:
            plan = Plan.of(study, bars, old.warmup)
        plan = plan.extending(old, folder.name)
    return Prepared(folder, plan, bars)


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


def _with_other_coins(
    coin: str, own: Selection, study: Study, obtain: Callable[[str, Span], Selection]
) -> CoinBars:
    bars = own.bars
    first, last = bars.frame["timestamp"].iloc[[0, -1]]
    span = Span(interval=bars.interval, start=first, end=last + duration(bars.interval))
    others = {other: obtain(other, span).bars for other in other_coins(coin, study)}
    return CoinBars(joined(coin, bars, others), bars.interval, bars.market, own.left_out)


def other_coins(coin: str, study: Study) -> list[str]:
    """The coins whose bars the networks of `coin` read beside its own."""
    owners = dict.fromkeys(feature.rpartition(".")[0] for feature in study.features)
    return [owner for owner in owners if owner not in ("", coin)]

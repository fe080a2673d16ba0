"""A Plan: a study bound to its data, stored as `run.json`. Every trial follows from it."""

import platform
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata
from typing import Any, Self

import pandas as pd
import psutil
from pydantic import BaseModel, ConfigDict, Field, model_validator

from cryptotune.data.bars import SIMULATED, counted, iso
from cryptotune.data.dataset import Dataset
from cryptotune.errors import InputError, for_each_coin
from cryptotune.messages import Caution
from cryptotune.study import Study
from cryptotune.trials.datasets import datasets_of
from cryptotune.trials.trial import ENGINE_VERSION, digest

FORMAT_VERSION = 1
EXTENSIBLE = {
    *("coins", "models", "architectures", "baselines", "space", "spaces"),
    *("seeds", "trials", "prune", "max_minutes", "source", "interval", "dates"),
}
"""The settings that may change under one run name. Interval and dates are checked for each coin."""


@dataclass(frozen=True)
class CoinBars:
    """The bars chosen for one coin, with other coins' columns joined."""

    frame: pd.DataFrame
    interval: str
    market: str | None = None
    left_out: int = 0
    file: str | None = None
    """The name of the file that was searched without being imported."""
    notes: tuple[str, ...] = ()
    """The cautions that came up while the bars were read or fetched."""
    newest: datetime | None = None
    """The last bar on offer, where a search goes on with a run's older bars."""
    faulty: int | None = None
    """How many bad or interpolated bars were taken out; None where none were looked for."""


class CoinPlan(BaseModel):
    model_config = ConfigDict(frozen=True)

    fingerprint: str
    interval: str
    market: str | None
    rows: int
    left_out: int
    file: str | None = None
    notes: tuple[str, ...] = ()
    newest: datetime | None = None
    faulty: int | None = None
    first: datetime
    last: datetime
    datasets: tuple[Dataset, ...]
    """One for each fold."""

    @property
    def simulated(self) -> bool:
        return self.market == SIMULATED

    def __str__(self) -> str:
        return f"{self.rows:,} {self.interval} bars from {iso(self.first)} to {iso(self.last)}"


def _packages() -> dict[str, str]:
    names = ("cryptotune", "tensorflow", "keras", "ray", "optuna", "numpy", "pandas", "statsmodels")
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in names}


def _hardware() -> dict[str, Any]:
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cores": psutil.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9, 1),
    }


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    engine_version: int = Field(default_factory=lambda: ENGINE_VERSION)
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))
    packages: dict[str, str] = Field(default_factory=_packages)
    hardware: dict[str, Any] = Field(default_factory=_hardware)
    """Of the machine that created the run. Each record names its own worker and device."""
    warmup: int
    data: dict[str, CoinPlan]
    """Every coin that the run has had, also those that its study has since dropped."""
    study: Study

    @model_validator(mode="after")
    def _check_folds(self) -> Self:
        for coin in self.study.coins or ("",):
            datasets = self.data[coin].datasets if coin in self.data else ()
            expected = [(coin, fold + 1) for fold in range(self.study.folds)]
            if [(dataset.coin, dataset.fold) for dataset in datasets] != expected:
                raise ValueError(f"the folds of '{coin}' are not the study's")
        return self

    @classmethod
    def of(cls, study: Study, bars: Mapping[str, CoinBars], warmup: int | None = None) -> "Plan":
        """The plan of a new run. `warmup` is that of the run which it is to extend."""
        study = study.model_copy(update={"coins": tuple(bars)})
        warmup = max(warmup or 0, study.longest_lookback)

        def planned(coin: str) -> CoinPlan:
            chosen = bars[coin]
            datasets = datasets_of(study, coin, chosen.frame, chosen.interval, warmup)
            return CoinPlan(
                fingerprint=datasets[0].fingerprint,
                interval=chosen.interval,
                market=chosen.market,
                rows=len(chosen.frame),
                left_out=chosen.left_out,
                file=chosen.file,
                notes=chosen.notes,
                newest=chosen.newest,
                faulty=chosen.faulty,
                first=chosen.frame["timestamp"].iloc[0].to_pydatetime(),
                last=chosen.frame["timestamp"].iloc[-1].to_pydatetime(),
                datasets=datasets,
            )

        return cls(warmup=warmup, data=for_each_coin(bars, planned), study=study)

    @property
    def coins(self) -> dict[str, CoinPlan]:
        """The study's coins."""
        return {coin: self.data[coin] for coin in self.study.coins or ()}

    def is_cut_by_default(self, coin: str) -> bool:
        """Whether the default of `last` left out some of the coin's bars."""
        about, last = self.data[coin], self.study.span_of(coin).last
        chosen = about.rows + (about.faulty or 0)
        return about.left_out > 0 and chosen == last == Study.model_fields["last"].default

    def cautions(self, coin: str) -> Iterator[Caution]:
        """On the bars that the run leaves out, though the study did not ask for that."""
        about = self.data[coin]
        if self.is_cut_by_default(coin):
            yield Caution(
                f"{coin}: the run uses the last {self.study.last:,} bars, and leaves out "
                f"{counted(about.left_out, 'other')}. --set last=null takes all."
            )
        if about.newest:
            yield Caution(
                f"{coin}: the run keeps the bars that it began with, and leaves out the newer "
                f"ones after {iso(about.last)}, up to {iso(about.newest)}. To search them, give a "
                "new --name, or --refresh and no name."
            )

    @property
    def default_name(self) -> str:
        return default_name(self.study, {coin: c.fingerprint for coin, c in self.coins.items()})

    def extending(self, old: "Plan", name: str) -> "Plan":
        """This plan in the place of `old`, if the finished trials keep their meaning."""
        was, now = old.study.written(), self.study.written()
        changes = [
            f"{key} was {was[key]} and is now {now[key]}"
            for key in now
            if key not in EXTENSIBLE and was[key] != now[key]
        ]
        if self.engine_version != old.engine_version and now != was:
            changes.append(
                f"engine version {old.engine_version} trained it, and this is version "
                f"{self.engine_version}"
            )
        if self.warmup != old.warmup:
            changes.append(f"its longest look-back is fixed at {old.warmup}, not {self.warmup}")
        for coin in self.data.keys() & old.data.keys():
            before, after = old.data[coin], self.data[coin]
            if before.fingerprint != after.fingerprint:
                other = "the prices in them differ" if str(before) == str(after) else f"not {after}"
                changes.append(f"its data for {coin} is {before}, {other}")
            elif not changes and before.datasets != after.datasets:
                changes.append(f"the dates that split {coin} have changed")
        if changes:
            raise InputError(
                f"The run '{name}' cannot be extended: {'; '.join(changes)}. "
                "Give another --name, or none."
            )
        kept = {
            coin: about.model_copy(update={"newest": self.data[coin].newest or about.newest})
            for coin, about in old.data.items()
            if coin in self.data
        }
        return old.model_copy(update={"study": self.study, "data": self.data | old.data | kept})


def default_name(study: Study, fingerprints: Mapping[str, str]) -> str:
    """The same study on the same bars always has this name, so repeating it resumes."""
    identity = digest([defining_settings(study), list(fingerprints.values()), ENGINE_VERSION])
    coins = "-".join(fingerprints)
    return f"{coins if len(coins) <= 30 else f'{len(fingerprints)}-coins'}-{identity[:8]}"


def defining_settings(study: Study) -> dict[str, Any]:
    """Those that tell one search from another. The rest only find the bars or limit the time."""
    return study.model_dump(
        mode="json", exclude={"max_minutes", "source", "interval"}, exclude_defaults=True
    )

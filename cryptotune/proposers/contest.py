"""A contest: the search for one model's best cell on one coin and fold."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

from cryptotune.data.dataset import Dataset
from cryptotune.study import Settings, Space, Study
from cryptotune.trials import Plan, Record, Trial

Records = Mapping[str, Record]


@dataclass(frozen=True)
class Contest:
    """A baseline is a contest with nothing to choose."""

    study: Study
    dataset: Dataset
    model: str
    engine: int

    @property
    def id(self) -> tuple[str, int, str]:
        return self.dataset.coin, self.dataset.fold, self.model

    @property
    def is_baseline(self) -> bool:
        return self.model not in self.study.models

    @property
    def is_counted(self) -> bool:
        """No change needs no training, so users are not told of it as a trial."""
        return self.model != "naive"

    @cached_property
    def space(self) -> Space:
        return self.study.space_of(self.dataset.coin, self.model)

    @cached_property
    def size(self) -> int:
        """How many cells it tries."""
        return 0 if self.is_baseline else self.study.cells_of(self.dataset.coin, self.model)

    def search_trial(self, settings: Settings, epochs: int, number: int | None = None) -> Trial:
        return self._cached_trial(settings, "search", self.study.seed, epochs, number)

    @cached_property
    def _cached_trial(self) -> Callable[..., Trial]:
        """Each of Optuna's generations looks at all the earlier trials again."""
        return cache(self._trial)

    def reruns(self, winner: Settings) -> list[Trial]:
        """The winner with the seeds that follow the search's own."""
        study = self.study
        seeds = range(study.seed + 1, study.seed + 1 + study.seeds)
        return [self._trial(winner, "rerun", seed, study.epochs) for seed in seeds]

    def baseline_trial(self) -> Trial:
        return Trial(
            dataset=self.dataset,
            model=self.model,
            stage="rerun",
            seed=self.study.seed,
            engine=self.engine,
        )

    def _trial(
        self,
        settings: Settings,
        stage: Literal["search", "rerun"],
        seed: int,
        epochs: int,
        number: int | None = None,
    ) -> Trial:
        return Trial(
            dataset=self.dataset,
            model=self.model,
            stage=stage,
            seed=seed,
            engine=self.engine,
            layers=settings.applied_to(self.study.architectures[self.model]),
            settings=settings,
            epochs=epochs,
            patience=self.study.patience,
            min_delta=self.study.min_delta,
            shuffle=self.study.shuffle,
            number=number,
        )


@dataclass(frozen=True)
class Cell:
    """One configuration's way through the rungs."""

    trial: Trial
    """Its latest trial, finished or not."""
    records: tuple[Record, ...] = ()
    status: Literal["missing", "ok", "diverged", "pruned"] = "missing"


def contests_of(plan: Plan) -> Iterator[Contest]:
    for coin in plan.coins.values():
        for dataset in coin.datasets:
            for model in (*plan.study.models, *plan.study.baselines):
                yield Contest(plan.study, dataset, model, plan.engine_version)

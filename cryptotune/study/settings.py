"""A study: everything that a user can set about a search."""

from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from cryptotune.architectures import Layers, activation_values
from cryptotune.data.bars import COLUMNS, duration, interval_name
from cryptotune.data.selection import Span
from cryptotune.errors import unknown
from cryptotune.names import checked_name, coin_name
from cryptotune.study.fields import LISTED, LOWER, NUMBER, Frozen, Moment, as_time
from cryptotune.study.space import DEFAULT_SPACE, Choices, Range, Space

MAX_TRIALS = 100_000
MAX_BATCH_VALUES = 100_000_000
"""The most values that one batch may hold inside a network: about 2 GB with gradients."""

Baseline = Literal["naive", "arima", "prophet", "xgboost"]
BASELINES: tuple[Baseline, ...] = ("naive", "arima", "prophet", "xgboost")


def _feature(name: str) -> str:
    coin, _, column = name.rpartition(".")
    if column not in COLUMNS:
        raise ValueError(unknown("feature", column, COLUMNS))
    return f"{coin_name(coin)}.{column}" if coin else column


Count = Annotated[int, Field(ge=1), NUMBER]
Share = Annotated[float, Field(ge=0, le=10**9), NUMBER]
Interval = Annotated[str, AfterValidator(lambda text: interval_name(duration(text.strip())))]
Coin = Annotated[str, AfterValidator(coin_name)]
ModelName = Annotated[str, LOWER, AfterValidator(lambda name: checked_name("model", name))]


class Dates(Frozen):
    """Where the bars and the parts of the split begin, and where the bars end."""

    start: Moment | None = None
    validation_start: Moment | None = None
    test_start: Moment | None = None
    end: Moment | None = None

    @property
    def stop(self) -> datetime | None:
        """The first time that is left out: `end` includes its bar, or its whole day."""
        step = timedelta(seconds=1) if "T" in (self.end or "") else timedelta(days=1)
        return end + step if (end := as_time(self.end)) else None

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        times = [*map(as_time, (self.start, self.validation_start, self.test_start)), self.stop]
        given = [time for time in times if time]
        if given != sorted(set(given)):
            raise ValueError("start, validation_start, test_start and end must be in that order")
        return self


class Study(Dates):
    """docs/settings.md describes each field. `load_study` builds one from what users write."""

    coins: Choices[Coin] | None = None
    interval: Interval | None = None
    source: Annotated[str, LOWER] | None = None
    last: Count | None = 10_080
    dates: dict[Coin, Dates] = Field(default_factory=dict)
    features: Choices[Annotated[str, AfterValidator(_feature)]] = ("close",)
    target: Annotated[Literal["return", "price"], LOWER] = "return"
    gaps: Annotated[Literal["auto", "skip", "join", "fill"], LOWER] = "auto"
    outliers: Annotated[Literal["drop", "keep"], LOWER] = "drop"
    lookahead: Annotated[Literal["refuse", "allow"], LOWER] = "refuse"
    split: tuple[Share, Share, Share] = (5, 1, 1)
    protocol: Annotated[Literal["holdout", "paper"], LOWER] = "holdout"
    folds: Annotated[Count, Field(le=100)] = 1
    horizon: Annotated[Count, Field(le=1000)] = 1

    models: Choices[ModelName] = ("cnn_gru", "lstm", "bilstm", "gru")
    baselines: Annotated[tuple[Baseline, ...], LISTED] = ("naive", "arima")
    mode: Annotated[Literal["grid", "optuna"], LOWER] = "grid"
    space: Space = DEFAULT_SPACE
    spaces: dict[Annotated[str, LOWER], Space] = Field(default_factory=dict)
    trials: Annotated[Count, Field(le=2000)] = 40
    sampler: Annotated[Literal["tpe", "random"], LOWER] = "tpe"
    prune: bool = False
    max_minutes: Annotated[float, Field(gt=0), NUMBER] | None = None

    epochs: Annotated[Count, Field(le=100_000)] = 150
    patience: Count | None = 5
    min_delta: Annotated[float, Field(ge=0, lt=1), NUMBER] = 1e-4
    shuffle: bool = True
    seed: Annotated[int, Field(ge=0, lt=2**31), NUMBER] = 0
    seeds: Annotated[Count, Field(le=1000)] = 10

    architectures: dict[ModelName, Layers] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _dependent_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        defaults: dict[str, Any] = {"prune": str(given.get("mode")).lower() == "optuna"}
        if given.get("start") or given.get("end"):
            defaults["last"] = None
        return defaults | given

    @field_validator("space")
    @classmethod
    def _over_the_default(cls, space: Space) -> Space:
        return DEFAULT_SPACE.overridden_by(space)

    @field_validator("baselines")
    @classmethod
    def _with_naive(cls, names: tuple[Baseline, ...]) -> tuple[Baseline, ...]:
        return tuple(dict.fromkeys((BASELINES[0], *names)))

    @model_validator(mode="after")
    def _check_split(self) -> Self:
        train, validation, test = self.split
        if not (train and test and (validation or self.protocol == "paper")):
            raise ValueError("split: each share must be above 0, as in [5, 1, 1]")
        return self

    @model_validator(mode="after")
    def _check_models(self) -> Self:
        for model in self.models:
            if model in BASELINES:
                raise ValueError(f"'{model}' is a baseline: use --set 'baselines=[{model}]'")
            if model not in self.architectures:
                raise ValueError(unknown("model", model, self.architectures))
        for key in self.spaces:
            if (model := key.rpartition("/")[2]) not in self.architectures:
                raise ValueError("spaces: " + unknown("model", model, self.architectures))
        total = self.folds * sum(
            self._checked_cells(coin, model) + self.seeds
            for coin in self.coins or ("",)
            for model in self.models
        )
        if total > MAX_TRIALS:
            raise ValueError(
                f"the study has {total:,.0f} trials, and the limit is {MAX_TRIALS:,}. "
                "Narrow the space, or use --mode optuna"
            )
        return self

    def _checked_cells(self, coin: str, model: str) -> float:
        space = self.space_of(coin, model)
        ranges = [name for name, axis in space.axes.items() if isinstance(axis, Range)]
        if ranges and self.mode == "grid":
            raise ValueError(
                f"space.{ranges[0]} is a range, and a grid needs a list. "
                "List the values, or use --mode optuna"
            )
        cell = space.largest()
        layers = cell.applied_to(self.architectures[model])
        if cell.batch_size * activation_values(layers, cell.lookback) > MAX_BATCH_VALUES:
            raise ValueError(
                f"a batch of {cell.batch_size} windows of {cell.lookback} bars takes {model} past "
                f"the limit of {MAX_BATCH_VALUES:,} values. Lower batch_size, lookback or units"
            )
        return self.cells_of(coin, model)

    def space_of(self, coin: str, model: str) -> Space:
        """`space`, overridden by `spaces.<model>` and then by `spaces.<coin>/<model>`."""
        space = self.space.overridden_by(self.spaces.get(model))
        space = space.overridden_by(self.spaces.get(f"{coin}/{model}"))
        return space.restricted_to(self.architectures[model])

    def cells_of(self, coin: str, model: str) -> int:
        """How many cells the search tries."""
        size = self.space_of(coin, model).size()
        return int(min(size, self.trials) if self.mode == "optuna" else size)

    @property
    def longest_lookback(self) -> int:
        return max(
            self.space_of(coin, model).largest().lookback
            for coin in self.coins or ("",)
            for model in self.models
        )

    def dates_of(self, coin: str) -> Dates:
        """`dates.<coin>`, unless the study has dates of its own."""
        own = any(getattr(self, key) for key in Dates.model_fields)
        return self if own else self.dates.get(coin, self)

    def span_of(self, coin: str) -> Span:
        dates = self.dates_of(coin)
        own_span = dates is not self and (dates.start or dates.end)
        return Span(
            self.interval, None if own_span else self.last, as_time(dates.start), dates.stop
        )

    def written(self) -> dict[str, Any]:
        """Every setting as plain data, which `load_study` reads back to an equal study."""
        data = self.model_dump(mode="json")
        tidy = {"dates", "space", "spaces", "architectures"}
        return data | self.model_dump(mode="json", include=tidy, exclude_none=True)

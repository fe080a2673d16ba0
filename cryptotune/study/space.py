"""The settings of one network, and the space of settings that a search covers."""

import itertools
import math
from collections.abc import Iterator
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import Discriminator, Field, Tag, model_validator

from cryptotune.architectures import (
    Activation,
    Conv1D,
    Dropout,
    DropoutRate,
    KernelSize,
    Layer,
    MergeMode,
    Recurrent,
    Units,
)
from cryptotune.study.fields import DISTINCT, LISTED, NUMBER, Frozen

Optimizer = Literal["adam", "sgd", "adamax", "rmsprop"]
BatchSize = Annotated[int, Field(ge=1, le=65_536), NUMBER]
LearningRate = Annotated[float, Field(gt=0), NUMBER]
Lookback = Annotated[int, Field(ge=1, le=1024), NUMBER]
T = TypeVar("T")
N = TypeVar("N", bound=float)


class Settings(Frozen):
    """One cell of a space. None leaves the model's own value."""

    optimizer: Optimizer
    activation: Activation
    batch_size: int
    learning_rate: float
    lookback: int
    units: int | None = None
    dropout: float | None = None
    kernel_size: int | None = None
    merge_mode: MergeMode | None = None

    def applied_to(self, layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
        """`layers` with this cell's units, dropout, kernel size and merge mode."""
        return tuple(
            layer.model_copy(
                update={
                    field: getattr(self, axis)
                    for axis, field in _layer_axes(layer).items()
                    if getattr(self, axis) is not None
                }
            )
            for layer in layers
        )

    def __str__(self) -> str:
        further = self.model_dump(exclude={"optimizer", "activation"}, exclude_none=True)
        return ", ".join(
            [self.optimizer, self.activation]
            + [f"{k} {v:.3g}" if isinstance(v, float) else f"{k} {v}" for k, v in further.items()]
        )


def _layer_axes(layer: Layer) -> dict[str, str]:
    """The axes that change `layer`, each with the field that it sets."""
    match layer:
        case Recurrent(bidirectional=True):
            return {"units": "units", "merge_mode": "merge_mode"}
        case Recurrent():
            return {"units": "units"}
        case Conv1D():
            return {"kernel_size": "kernel_size"}
        case Dropout():
            return {"dropout": "rate"}
    return {}


class Range(Frozen, Generic[N]):
    """All values from `low` to `high`, both included. Only Optuna can search one."""

    low: N
    high: N
    log: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        if self.log and self.low <= 0:
            raise ValueError("a range with log: true must start above 0")
        return self

    def __contains__(self, value: float | None) -> bool:
        return value is not None and self.low <= value <= self.high


Choices = Annotated[tuple[T, ...], LISTED, DISTINCT]
_BY_FORM = Discriminator(lambda value: "<range>" if isinstance(value, dict | Range) else "<list>")


def _numbers(kind: Any) -> Any:
    """The type of an axis that is a list or a range."""
    forms = Annotated[Choices[kind], Tag("<list>")] | Annotated[Range[kind], Tag("<range>")]
    return Annotated[forms, _BY_FORM]


Axis = tuple[Any, ...] | Range[Any]


class Space(Frozen):
    """The values to try on each axis. None leaves an axis as it is."""

    optimizer: Choices[Optimizer] | None = None
    activation: Choices[Activation] | None = None
    batch_size: _numbers(BatchSize) | None = None  # type: ignore[valid-type]
    learning_rate: _numbers(LearningRate) | None = None  # type: ignore[valid-type]
    lookback: _numbers(Lookback) | None = None  # type: ignore[valid-type]
    units: _numbers(Annotated[Units, NUMBER]) | None = None  # type: ignore[valid-type]
    dropout: _numbers(Annotated[DropoutRate, NUMBER]) | None = None  # type: ignore[valid-type]
    kernel_size: _numbers(Annotated[KernelSize, NUMBER]) | None = None  # type: ignore[valid-type]
    merge_mode: Choices[MergeMode] | None = None

    @property
    def axes(self) -> dict[str, Axis]:
        return {name: axis for name, axis in self if axis is not None}

    def overridden_by(self, other: "Space | None") -> "Space":
        return self.model_copy(update=other.axes) if other else self

    def restricted_to(self, layers: tuple[Layer, ...]) -> "Space":
        """Without the axes that would change nothing in `layers`."""
        used = {axis for layer in layers for axis in _layer_axes(layer)}
        idle: dict[str, Any] = dict.fromkeys({"dropout", "kernel_size", "merge_mode"} - used)
        if all(getattr(layer, "activation", "none") for layer in layers):
            idle["activation"] = self.activation and self.activation[:1]
        return self.model_copy(update=idle)

    def largest(self) -> Settings:
        """The cell that needs the most memory and the longest window."""
        ends = {k: a.high if isinstance(a, Range) else max(a) for k, a in self.axes.items()}
        return Settings(**ends | {"merge_mode": self.merge_mode and "concat"})

    def size(self) -> float:
        """How many cells there are: infinity with a range of fractions."""
        return math.prod(len(_values(axis)) or math.inf for axis in self.axes.values())

    def cells(self) -> Iterator[Settings]:
        """Every cell of a finite space."""
        axes = self.axes
        for values in itertools.product(*map(_values, axes.values())):
            yield Settings(**dict(zip(axes, values, strict=True)))

    def __contains__(self, settings: Settings) -> bool:
        axes = self.axes
        return all(value in axes.get(name, (None,)) for name, value in settings)


def _values(axis: Axis) -> tuple[Any, ...] | range:
    if isinstance(axis, Range):
        return range(axis.low, axis.high + 1) if isinstance(axis.low, int) else ()
    return axis


DEFAULT_SPACE = Space(
    optimizer=("adam", "sgd", "adamax", "rmsprop"),
    activation=("sigmoid", "softmax", "relu", "tanh", "linear"),
    batch_size=(16, 32, 64, 128),
    learning_rate=(0.001,),
    lookback=(4,),
)

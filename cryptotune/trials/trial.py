"""A Trial: all that decides one result."""

import hashlib
import json
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from cryptotune.architectures import Layer
from cryptotune.data.dataset import Dataset
from cryptotune.study import Settings

ENGINE_VERSION = 1
"""Raised whenever the same trial would give another result, beyond what rounding explains."""


class Trial(BaseModel):
    """A network to train, or a baseline to fit, which has no layers and no settings.

    A field added later needs a default that means today's behaviour: defaults stay out of the key.
    """

    model_config = ConfigDict(frozen=True)

    dataset: Dataset
    model: str
    stage: Literal["search", "rerun"]
    """Only a rerun is scored on the test part. Baselines count as reruns."""
    seed: int
    engine: int
    layers: tuple[Layer, ...] = ()
    settings: Settings | None = None
    epochs: int = 0
    patience: int | None = None
    min_delta: float = 0.0
    shuffle: bool = False
    number: int | None = None
    """Its place in Optuna's sequence. It decides nothing, so it is no part of the key."""

    @cached_property
    def key(self) -> str:
        return digest(self.model_dump(mode="json", exclude={"number"}, exclude_defaults=True))

    @property
    def cell(self) -> Settings:
        """The settings of a network's trial."""
        assert self.settings, "a baseline has no settings"
        return self.settings

    @property
    def contest(self) -> tuple[str, int, str]:
        """(coin, fold, model): trials compete only with others that share this."""
        return self.dataset.coin, self.dataset.fold, self.model


def digest(data: Any) -> str:
    """A hash of plain data."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:24]

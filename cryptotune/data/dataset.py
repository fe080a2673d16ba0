"""A Dataset: all that decides which samples a trial learns from and is scored on."""

import hashlib
from datetime import datetime
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from cryptotune.data.bars import micros


class Dataset(BaseModel):
    """One coin and fold. Each part of the split holds the targets from its start to the next."""

    model_config = ConfigDict(frozen=True)

    fingerprint: str
    coin: str
    interval: str
    features: tuple[tuple[str, str], ...]
    """(coin, column) pairs."""
    target: Literal["return", "price"]
    protocol: Literal["holdout", "paper"]
    gaps: Literal["skip", "join", "fill"]
    warmup: int
    """Every sample has a window this long, so that all look-backs are scored on the same bars."""
    horizon: int
    fold: int
    validation_start: datetime
    """Equal to `test_start` under the paper protocol, where the test part also validates."""
    test_start: datetime
    end: datetime
    """The time of the last bar of the test part."""


def fingerprint(frame: pd.DataFrame) -> str:
    """A hash of the bars' values, whatever file or library version they came through."""
    digest = hashlib.sha256(micros(frame["timestamp"]).astype("<i8").tobytes())
    for name in sorted(frame.columns.drop("timestamp")):
        values = np.nan_to_num(frame[name].to_numpy(float), nan=-1.0)
        digest.update(name.encode() + values.astype("<f8").tobytes())
    return digest.hexdigest()[:32]

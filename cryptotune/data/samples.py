"""The samples of a dataset: which windows exist, in which part, and how they are scaled.

A sample is named by its *origin*, the row of the last bar in its window. Its target is the close
`horizon` rows later. Windows are never built here: the engine gathers them by row.
"""

from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from cryptotune.data import features
from cryptotune.data.bars import missing_before
from cryptotune.data.dataset import Dataset
from cryptotune.data.screening import after_break


class Scaling(BaseModel):
    """scaled = (value − offset) ÷ scale, for each feature and for the target."""

    model_config = ConfigDict(frozen=True)

    offsets: tuple[float, ...]
    scales: tuple[float, ...]
    target_offset: float
    target_scale: float


class Samples:
    """`frame` is the coin's bars with any joined columns. `scaling` replaces the fitted one."""

    def __init__(self, frame: pd.DataFrame, dataset: Dataset, scaling: Scaling | None = None):
        self.dataset = dataset
        frame = frame[frame["timestamp"] <= dataset.end]
        self.real = np.ones(len(frame), bool)
        """False for the bars that `gaps: fill` made."""
        if dataset.gaps == "fill":
            frame, self.real = features.filled(frame, dataset.interval)
        self.timestamps: pd.Series = frame["timestamp"]
        self.close: np.ndarray = frame["close"].to_numpy()
        self.values = features.feature_values(frame, dataset)
        self._scaling = scaling

        self._after_gap = missing_before(self.timestamps, dataset.interval) > 0
        self._after_gap &= dataset.gaps == "skip"
        self._after_break = after_break(frame) & self.real
        self._after_gap |= self._after_break
        self.windows = self._origins_with_windows()
        """Every origin with a whole window, the last bar's included."""

        validation_row, test_row = self.row(dataset.validation_start), self.row(dataset.test_start)
        self.train = self._part(0, validation_row, scored=False)
        self.test = self._part(test_row, len(self.close))
        paper = dataset.protocol == "paper"
        self.validation = self.test if paper else self._part(validation_row, test_row)
        self._scaler_rows = len(self.close) if paper else validation_row

    def row(self, time: datetime) -> int:
        """The first row at or after `time`."""
        return int(self.timestamps.searchsorted(time))

    def _origins_with_windows(self) -> np.ndarray:
        warmup = self.dataset.warmup
        # The first return of a window needs the bar before it.
        reach = warmup - (self.dataset.target == "price")
        origins = np.arange(reach, len(self.close))
        gaps = np.cumsum(self._after_gap)
        known = ~np.isnan(self.values[origins - warmup + 1]).any(axis=1)
        return origins[known & (gaps[origins] == gaps[origins - reach])]

    def _part(self, first: int, stop: int, scored: bool = True) -> np.ndarray:
        """The origins whose whole way to the target lies in rows `first` to `stop`."""
        horizon = self.dataset.horizon
        origins = self.windows[(self.windows >= first - 1) & (self.windows + horizon < stop)]
        gaps = np.cumsum(self._after_gap)
        origins = origins[gaps[origins] == gaps[origins + horizon]]
        return origins[self.real[origins + horizon]] if scored else origins

    def actual(self, origins: np.ndarray) -> np.ndarray:
        """The closes to be forecast."""
        return self.close[origins + self.dataset.horizon]

    def target_times(self, origins: np.ndarray) -> pd.Series:
        return self.timestamps.iloc[origins + self.dataset.horizon].reset_index(drop=True)

    def log_returns(self, origins: np.ndarray) -> np.ndarray:
        return np.log(self.actual(origins) / self.close[origins])

    @property
    def steps(self) -> np.ndarray:
        """The log return into each row; 0 where no sample spans it."""
        return np.where(self._after_gap, 0, self._all_steps)

    @property
    def break_sizes(self) -> np.ndarray:
        """The log return into each row that follows a break; 0 for the others."""
        return np.where(self._after_break, self._all_steps, 0)

    @property
    def _all_steps(self) -> np.ndarray:
        return np.diff(np.log(self.close), prepend=np.log(self.close[0]))

    @cached_property
    def volatility(self) -> np.ndarray:
        """The size of a one-bar log return as known at each row."""
        return features.volatility(self.close, self.real & ~self._after_gap)

    @cached_property
    def scaling(self) -> Scaling:
        """Fitted on the training part, or on all bars under the paper protocol."""
        return self._scaling or self._fit_scaling()

    def _fit_scaling(self) -> Scaling:
        rows = slice(self._scaler_rows)
        if self.dataset.target == "price":
            table = np.column_stack([self.values[rows], self.close[rows]])
            offsets = np.nanmin(table, axis=0)
            scales = np.nanmax(table, axis=0) - offsets
        else:
            # Not centred, so that a network which says nothing forecasts no change.
            returns = self.log_returns(self._part(0, self._scaler_rows, scored=False))
            table = self.values[rows][~self._after_gap[rows]]
            scales = np.append(np.nanstd(table, axis=0), returns.std())
            offsets = np.zeros_like(scales)
        scales[scales < 10 * np.finfo(float).eps] = 1  # A constant column stays as it is.
        return Scaling(
            offsets=tuple(offsets[:-1]),
            scales=tuple(scales[:-1]),
            target_offset=offsets[-1],
            target_scale=scales[-1],
        )

    @cached_property
    def inputs(self) -> np.ndarray:
        """The scaled features, (bars, features), float32."""
        scaled = (self.values - self.scaling.offsets) / self.scaling.scales
        return np.nan_to_num(scaled).astype(np.float32)

    def targets(self, origins: np.ndarray) -> np.ndarray:
        """What the network should say, scaled, float32."""
        price = self.dataset.target == "price"
        values = self.actual(origins) if price else self.log_returns(origins)
        scaled = (values - self.scaling.target_offset) / self.scaling.target_scale
        return scaled.astype(np.float32)

    def prices(self, origins: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """A network's `outputs` in price units, float64: the inverse of `targets`."""
        values = outputs.astype(float) * self.scaling.target_scale + self.scaling.target_offset
        if self.dataset.target == "price":
            return values
        with np.errstate(over="ignore"):
            return self.close[origins] * np.exp(values)

    def rmse(self, origins: np.ndarray, predicted: np.ndarray) -> float:
        """In price units; not finite where a forecast is not."""
        with np.errstate(over="ignore", invalid="ignore"):
            return float(np.sqrt(np.mean((predicted - self.actual(origins)) ** 2)))

    @cached_property
    def naive_val_rmse(self) -> float:
        """What predicting no change scores on the validation part."""
        return self.rmse(self.validation, self.close[self.validation])

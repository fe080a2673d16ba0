"""Boosted trees on the networks' own inputs and target."""

import numpy as np
import xgboost

from cryptotune.baselines import Forecast
from cryptotune.data.samples import Samples

TREES = 200
# Shallow and slow: the library's defaults learn the noise in returns by heart.
SETTINGS = {"max_depth": 3, "eta": 0.05, "min_child_weight": 20, "nthread": 1, "verbosity": 0}
MAX_LAGS = 16
MAX_FITTED = 100_000


def forecast(samples: Samples, seed: int) -> Forecast:
    lags = np.arange(min(samples.dataset.warmup, MAX_LAGS))

    def windows(origins: np.ndarray) -> xgboost.DMatrix:
        values = samples.inputs[origins[:, None] - lags]
        return xgboost.DMatrix(values.reshape(len(origins), -1), nthread=1)

    origins = samples.train[-MAX_FITTED:]
    training = windows(origins)
    training.set_label(samples.targets(origins))
    trees = xgboost.train(SETTINGS | {"seed": seed}, training, TREES)
    validation, test = (
        samples.prices(part, trees.predict(windows(part)))
        for part in (samples.validation, samples.test)
    )
    note = (
        f"{TREES} trees fitted on the last {len(origins):,} training samples; each forecast sees "
        f"the networks' inputs for the last {'bar' if len(lags) == 1 else f'{len(lags)} bars'}"
    )
    if samples.dataset.target == "price":
        note += ", and trees cannot follow a price beyond the training part's range"
    return Forecast(validation, test, note)

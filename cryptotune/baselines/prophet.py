"""Prophet: a trend and seasons, as a curve over time.

The curve reads no recent bar, and a new fit for each bar would take hours. So it is fitted once.
Under the paper protocol its level is the forecast. Otherwise only its change is, counted from the
last close, which the other models know too.
"""

import logging
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from cryptotune.baselines import Forecast
from cryptotune.data.samples import Samples

# Loaded here, so that the loading is no part of a fit's seconds. It logs as it loads.
for _name in ("prophet", "prophet.plot", "prophet.models", "cmdstanpy"):
    logging.getLogger(_name).disabled = True
from prophet import Prophet  # noqa: E402

MAX_FITTED = 5_000
CHUNK = 20_000


def forecast(samples: Samples, seed: int) -> Forecast:
    close, horizon = samples.close, samples.dataset.horizon
    rows = np.flatnonzero(samples.real[: samples.train[-1] + horizon + 1])
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), MAX_FITTED)).round().astype(int)]
    times, unit = samples.timestamps.dt.tz_localize(None).to_numpy(), close[rows[-1]]
    fitted = f"fitted once, on {len(rows):,} closes spread over the training part"

    if samples.dataset.protocol == "paper":
        curve = _curve(times[rows], close[rows] / unit, seed)
        test = unit * curve(times[samples.test + horizon])
        note = f"{fitted}; it forecasts the whole test part at once, and sees none of its bars"
        return Forecast(test, test, note)

    # A redenomination is no part of the trend.
    logs = np.log(close / unit) - samples.break_sizes.cumsum()
    curve = _curve(times[rows], logs[rows], seed)
    validation, test = (
        close[part] * np.exp(curve(times[part + horizon]) - curve(times[part]))
        for part in (samples.validation, samples.test)
    )
    note = f"{fitted}; each forecast sees the last close, and adds the curve's change to it"
    return Forecast(validation, test, note)


def _curve(times: np.ndarray, values: np.ndarray, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    """Fit Prophet with its defaults, and return its curve at any ascending times."""
    # The optimizer's path turns on the last digits, which the price's unit would otherwise decide.
    table = pd.DataFrame({"ds": times, "y": values.round(9)})
    with warnings.catch_warnings(action="ignore"):  # Of its own use of pandas.
        model = Prophet(uncertainty_samples=0).fit(table, seed=seed)

    def curve(at: np.ndarray) -> np.ndarray:
        chunks = (pd.DataFrame({"ds": at[i : i + CHUNK]}) for i in range(0, len(at), CHUNK))
        with warnings.catch_warnings(action="ignore"):
            return np.concatenate([model.predict(chunk)["yhat"] for chunk in chunks])

    return curve

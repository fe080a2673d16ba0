"""No change."""

from cryptotune.baselines import Forecast
from cryptotune.data.samples import Samples


def forecast(samples: Samples, seed: int) -> Forecast:
    close = samples.close
    return Forecast(close[samples.validation], close[samples.test], "repeats the last close")

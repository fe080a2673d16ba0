"""What became of a trial."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from cryptotune.data.samples import Scaling
from cryptotune.trials.trial import Trial


class Record(BaseModel):
    """A finished trial. Scores and forecasts are in price units."""

    model_config = ConfigDict(frozen=True)

    trial: Trial
    status: Literal["ok", "diverged"]
    seconds: float
    """Its share of its pack's training time, compiling aside."""
    val_rmse: float | None = None
    epochs: int = 0
    """How many it trained."""
    losses: tuple[float, ...] = ()
    """Each epoch's mean training loss, in scaled units."""
    val_curve: tuple[float, ...] = ()
    """Each epoch's validation RMSE, where early stopping needed it."""
    worker: str = ""

    # Reruns and baselines only.
    predicted: tuple[float, ...] = ()
    val_predicted: tuple[float, ...] = ()
    scaling: Scaling | None = None
    model_hash: Annotated[str, Field(pattern="^[0-9a-f]+$")] | None = None
    """Names the Keras file that is stored beside the record."""
    note: str | None = None
    """What a baseline chose, and what it was allowed to see."""


class Failure(BaseModel):
    """A trial that crashed each time it was tried. The next search tries it again."""

    model_config = ConfigDict(frozen=True)

    trial: Trial
    cause: str

    @property
    def where(self) -> str:
        """The trial's coin, model and settings."""
        trial = self.trial
        cell = f" ({trial.settings}, seed {trial.seed})" if trial.settings else ""
        return f"{trial.dataset.coin}, {trial.model}{cell}"

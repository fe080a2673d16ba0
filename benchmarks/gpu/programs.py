"""The default grid's packs, and their programs as the engine shapes them for a card."""

from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice

from cryptotune.data.samples import Samples
from cryptotune.data.simulate import simulate
from cryptotune.proposers.contest import contests_of
from cryptotune.study import load_study
from cryptotune.trials import Plan, Trial
from cryptotune.trials.plan import CoinBars
from cryptotune.tuning import loaded  # noqa: F401  It sets this process up as a worker's.

from cryptotune.engine import devices  # isort: skip
from cryptotune.engine.lanes import Lanes, network_of  # isort: skip
from cryptotune.engine.learner import Learner  # isort: skip
from cryptotune.engine.tracing import Call, own_settings  # isort: skip

DEFAULT_BARS = 10_080


@cache
def grid(model: str, bars: int, epochs: int) -> tuple[list[Trial], Samples]:
    """The default study's 80 cells on simulated bars, without early stopping.

    `model` includes its look-back, as in `gru-4`.
    """
    name, lookback = model.split("-")
    settings = {"models": [name], "patience": None, "space.lookback": int(lookback)}
    frame = simulate("sim-pattern", bars, 0).frame
    plan = Plan.of(load_study({"baselines": []}, settings), {"coin": CoinBars(frame, "1m")})
    contest = next(contests_of(plan))
    trials = [contest.search_trial(cell, epochs) for cell in contest.space.cells()]
    return trials, Samples(frame, contest.dataset)


@dataclass(frozen=True)
class Shape:
    """What decides a program."""

    model: str
    batch_size: int = 32
    lanes: int = 16
    softmax: bool = False

    def cells(self, trials: list[Trial]) -> list[Trial]:
        """Those of a grid that share this program."""
        kind = self.batch_size, self.softmax
        return [t for t in trials if (t.cell.batch_size, t.cell.activation == "softmax") == kind]


class CardPack:
    """Fresh trials in every lane, repeated as needed, and laid out for a card."""

    @devices.shaped_for(devices.GPU)
    def __init__(self, trials: list[Trial], samples: Samples, width: int) -> None:
        self.trials = list(islice(cycle(trials), width))
        self.network = network_of(trials[0])
        self.learners = [Learner.fresh(trial, self.network) for trial in self.trials]
        self.lanes = Lanes(self.trials, samples, width)
        self.slots = self.lanes.stacked([learner.slots for learner in self.learners])

    def training(self, epochs: int) -> Call:
        return self.lanes.training(self.slots, self.learners, epochs)


@own_settings()
@devices.shaped_for(devices.GPU)
def exported(call: Call) -> str:
    """The call's program in StableHLO, which any client of XLA can compile."""
    call.traced()
    return call.function.experimental_get_compiler_ir(*call.arguments)(stage="stablehlo")

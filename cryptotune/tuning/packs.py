"""Packs: trials that share a compiled program, handed to a worker as one Tune trial."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from cryptotune.architectures import Dropout, multiply_adds
from cryptotune.trials import Trial
from cryptotune.tuning import cost

LONGEST_SECONDS = 60.0
SHORTEST_SECONDS = 0.5
SHARED_SECONDS = 4 * cost.COMPILE_SECONDS
"""A second worker compiles a program only as a last resort, unless its trials will take longer than
this, and longer than one worker's share of all that waits."""


@dataclass(frozen=True)
class Pack:
    trials: tuple[Trial, ...]
    width: int = 1
    """The most that train side by side. The engine takes fewer lanes for fewer trials."""
    deadline: float = math.inf
    """The `time.time()` at which to save and leave what is unfinished."""


def program_of(trial: Trial) -> Hashable:
    """Equal for trials that the engine trains with one compiled program."""
    if trial.settings is None:
        return trial.model
    layers = tuple(None if isinstance(layer, Dropout) else layer for layer in trial.layers)
    cell = trial.cell
    return layers, cell.lookback, cell.activation == "softmax", cell.batch_size


@dataclass
class _Group:
    """Waiting trials that can share a pack."""

    program: Hashable
    size: int
    """Of the network. The largest go first, so that small packs fill the workers' last seconds."""
    seconds: float
    trials: list[Trial] = field(default_factory=list)


class Packer:
    """The waiting trials. `seconds` estimates a trial's time, and `width` gives its pack's."""

    def __init__(
        self, workers: int, seconds: Callable[[Trial], float], width: Callable[[Trial], int]
    ) -> None:
        self._workers, self._seconds, self._width = workers, seconds, width
        self._groups: dict[Hashable, _Group] = {}
        self._compiled_by: defaultdict[Hashable, set[str | None]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self._groups)

    def add(self, trial: Trial, alone: bool = False) -> None:
        program = program_of(trial)
        alone = alone or trial.settings is None
        key = trial.key if alone else (program, trial.contest, trial.stage, trial.epochs)
        if key not in self._groups:
            size = multiply_adds(trial.layers, 1, trial.cell.lookback) if trial.settings else 0
            self._groups[key] = _Group(program, size, self._seconds(trial))
        self._groups[key].trials.append(trial)

    def drop(self, unwanted: Callable[[Trial], bool]) -> list[Trial]:
        """Remove and return the unwanted trials, judged by the first of each group."""
        keys = [key for key, group in self._groups.items() if unwanted(group.trials[0])]
        return [trial for key in keys for trial in self._groups.pop(key).trials]

    def compiled(self, pack: Pack, worker: str) -> None:
        """Note that `worker` now holds this pack's program."""
        self._compiled_by[program_of(pack.trials[0])].add(worker)

    def take(
        self,
        worker: str | None = None,
        urgency: Callable[[Trial], float] = lambda trial: 0,
        longest: float = LONGEST_SECONDS,
    ) -> Pack:
        """The next pack for `worker`, if that is known. Packs shrink as the waiting work does."""
        waiting: defaultdict[Hashable, float] = defaultdict(float)
        for group in self._groups.values():
            waiting[group.program] += group.seconds * len(group.trials)
        share = sum(waiting.values()) / self._workers

        def priority(key: Hashable) -> tuple[float, ...]:
            group = self._groups[key]
            holders = self._compiled_by.get(group.program, ())
            affinity = 1 if worker and worker in holders else -bool(holders)
            worth_it = affinity >= 0 or waiting[group.program] > max(SHARED_SECONDS, share)
            seconds = group.seconds * len(group.trials)
            return urgency(group.trials[0]), worth_it, group.size, affinity, seconds

        key = max(self._groups, key=priority)
        group = self._groups[key]
        self._compiled_by[group.program].add(worker)
        seconds = min(longest, max(SHORTEST_SECONDS, share / 2))
        width = self._width(group.trials[0])
        count = width * max(1, round(seconds / group.seconds))
        trials, group.trials = group.trials[:count], group.trials[count:]
        if not group.trials:
            del self._groups[key]
        return Pack(tuple(trials), width)

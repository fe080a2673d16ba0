"""Optuna's proposals, in generations of a fixed size, with the records as its only memory."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from cryptotune.proposers.contest import Contest, Records
from cryptotune.study import Range, Settings
from cryptotune.trials import Record, Trial

GENERATION = 8
PATIENCE = 16
"""How many repeats in a row TPE may propose before a random cell is taken."""


def generations(contest: Contest, epochs: int, records: Records) -> list[Trial]:
    """The trials of every complete generation and of the one after them.

    Recorded trials keep their numbers, so a run opens the same whatever Optuna would now propose.
    """
    recorded = {
        trial.number: trial
        for _, record in sorted(records.items())
        if (trial := record.trial).number is not None
        and trial.cell in contest.space
        and trial.key == contest.search_trial(trial.cell, epochs, trial.number).key
    }
    trials: dict[Settings, Trial] = {}
    while len(trials) < contest.size and all(t.key in records for t in trials.values()):
        numbers = range(len(trials), min(len(trials) + GENERATION, contest.size))
        history = [records[trial.key] for trial in trials.values()]
        kept = {recorded[n].cell: n for n in numbers if n in recorded}
        cells = {n: cell for cell, n in kept.items() if cell not in trials}
        if missing := [n for n in numbers if n not in cells]:
            proposals = (cell for cell in _proposals(contest, history) if cell not in kept)
            cells |= zip(missing, proposals, strict=False)
        for number in numbers:
            trials[cells[number]] = contest.search_trial(cells[number], epochs, number)
    return list(trials.values())


def _proposals(contest: Contest, history: Sequence[Record]) -> Iterator[Settings]:
    """New cells, none of them repeated, from a sampler seeded by the study and the generation."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    seed = (contest.study.seed * 1_000_003 + len(history)) % 2**32
    distributions = {name: _distribution(axis) for name, axis in contest.space.axes.items()}
    tpe = optuna.samplers.TPESampler(seed=seed, n_startup_trials=GENERATION)
    guided = optuna.create_study(sampler=tpe)
    at_random = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    guided.add_trials(
        optuna.trial.create_trial(
            params=record.trial.cell.model_dump(exclude_none=True),
            distributions=distributions,
            # Told as the worst score: a failed trial would teach the sampler nothing.
            value=math.inf if record.val_rmse is None else record.val_rmse,
        )
        for record in history
    )
    seen, repeats = {record.trial.cell for record in history}, 0
    while True:
        study = guided if contest.study.sampler == "tpe" and repeats < PATIENCE else at_random
        asked = study.ask(distributions)
        cell = Settings(**asked.params)
        if cell in seen:
            study.tell(asked, state=optuna.trial.TrialState.FAIL)
            repeats += 1
        else:
            seen.add(cell)
            repeats = 0
            yield cell


def _distribution(axis: Any) -> Any:
    from optuna import distributions

    if not isinstance(axis, Range):
        return distributions.CategoricalDistribution(axis)
    whole = isinstance(axis.low, int)
    kind = distributions.IntDistribution if whole else distributions.FloatDistribution
    return kind(axis.low, axis.high, log=axis.log)

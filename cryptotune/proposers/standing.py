"""Where each contest stands: its cells, its winner so far, its reruns and what is missing."""

import itertools
from collections import defaultdict
from dataclasses import dataclass

from cryptotune.proposers import halving
from cryptotune.proposers.contest import Cell, Contest, Records, contests_of
from cryptotune.proposers.generations import generations
from cryptotune.trials import Plan, Record, Trial


@dataclass(frozen=True)
class Standing:
    contest: Contest
    cells: tuple[Cell, ...]
    """In the order proposed. Optuna's later generations are not here yet."""
    winner: Record | None
    """The best search trial so far, of those that got furthest."""
    reruns: tuple[Record, ...]
    missing_reruns: tuple[Trial, ...]
    """Of the winner so far, even while the search goes on."""

    @property
    def missing_search(self) -> tuple[Trial, ...]:
        return tuple(cell.trial for cell in self.cells if cell.status == "missing")

    @property
    def missing(self) -> tuple[Trial, ...]:
        """The trials that can start now."""
        return self.missing_search or self.missing_reruns

    @property
    def done(self) -> int:
        return sum(len(cell.records) for cell in self.cells) + len(self.reruns)

    @property
    def to_do(self) -> int:
        """The missing trials, and those that later generations, rungs and reruns may add."""
        if not self.missing_search:
            return len(self.missing_reruns)
        contest, rung = self.contest, max(trial.epochs for trial in self.missing_search)
        later = sum(cells for epochs, cells in halving.rungs(contest) if epochs > rung)
        unproposed = contest.size - len(self.cells)
        return len(self.missing_search) + unproposed + later + contest.study.seeds

    @property
    def all_diverged(self) -> bool:
        """It is finished, and left nothing to score."""
        return not self.missing and self.best_rerun is None

    @property
    def best_rerun(self) -> Record | None:
        """The one whose model is saved: chosen on the validation part, like the winner."""
        sound = [record for record in self.reruns if record.status == "ok"]
        return min(sound, key=lambda record: record.val_rmse or 0, default=None)


def standing_of(contest: Contest, records: Records) -> Standing:
    cells = (
        [] if contest.is_baseline else halving.climb(contest, _entrants(contest, records), records)
    )
    winner = _winner(cells)
    if contest.is_baseline:
        reruns = [contest.baseline_trial()]
    else:
        reruns = contest.reruns(winner.trial.cell) if winner else []
    return Standing(
        contest,
        tuple(cells),
        winner,
        tuple(records[trial.key] for trial in reruns if trial.key in records),
        tuple(trial for trial in reruns if trial.key not in records),
    )


def _entrants(contest: Contest, records: Records) -> list[Trial]:
    epochs, _ = halving.rungs(contest)[0]
    if contest.size < contest.space.size():
        return generations(contest, epochs, records)
    # Numbered under Optuna, so that they become its history if the space is widened.
    numbers = itertools.count() if contest.study.mode == "optuna" else itertools.repeat(None)
    return [contest.search_trial(cell, epochs, next(numbers)) for cell in contest.space.cells()]


def _winner(cells: list[Cell]) -> Record | None:
    if best := halving.ranked(cells):
        return cells[best[0]].records[-1]
    promoted = [cell.records[-1] for cell in cells if cell.status == "missing" and cell.records]
    return min(promoted, key=lambda record: record.val_rmse or 0, default=None)


def by_contest(records: Records) -> defaultdict[tuple[str, int, str], dict[str, Record]]:
    groups: defaultdict[tuple[str, int, str], dict[str, Record]] = defaultdict(dict)
    for key, record in records.items():
        groups[record.trial.contest][key] = record
    return groups


def standings(plan: Plan, records: Records) -> list[Standing]:
    """One for each coin, fold and model or baseline, in the study's order."""
    groups = by_contest(records)
    return [standing_of(contest, groups[contest.id]) for contest in contests_of(plan)]


def propose(plan: Plan, records: Records) -> list[Trial]:
    """The trials that can start now. None are left when the run is finished."""
    return [trial for standing in standings(plan, records) for trial in standing.missing]

"""Successive halving (Jamieson and Talwalkar, 2016). Without pruning there is one rung."""

import math
from collections.abc import Sequence
from dataclasses import replace

from cryptotune.proposers.contest import Cell, Contest, Records
from cryptotune.trials import Trial

FIRST_RUNG_EPOCHS = 3
FACTOR = 8
"""Each rung keeps one cell in this many, and trains them this many times as long."""


def rungs(contest: Contest) -> list[tuple[int, int]]:
    """(epochs, cells) of each rung. The last has the study's epochs."""
    study, ladder = contest.study, []
    epochs, cells = FIRST_RUNG_EPOCHS, contest.size
    while study.prune and cells > 2 and 2 * epochs <= study.epochs:
        ladder.append((epochs, cells))
        epochs, cells = epochs * FACTOR, max(2, math.ceil(cells / FACTOR))
    return [*ladder, (study.epochs, cells)]


def climb(contest: Contest, first_rung: Sequence[Trial], records: Records) -> list[Cell]:
    """Every cell, promoted as far as complete rungs allow."""
    cells = [_entered(Cell(trial), trial, records) for trial in first_rung]
    if len(cells) < contest.size:
        return cells
    for epochs, places in rungs(contest)[1:]:
        if any(cell.status == "missing" for cell in cells):
            break
        # A cell that diverges gives its place to the next, so the rung never ends empty.
        for i in ranked(cells):
            cell = cells[i]
            if not places:
                cells[i] = replace(cell, status="pruned")
                continue
            if cell.records[-1].epochs == cell.trial.epochs:  # else it stopped early: it is final
                trial = contest.search_trial(cell.trial.cell, epochs, cell.trial.number)
                cells[i] = _entered(cell, trial, records)
            places -= cells[i].status != "diverged"
    return cells


def ranked(cells: Sequence[Cell]) -> list[int]:
    """The positions of the cells still in the running, best first; ties go to the earlier."""
    scores = {
        i: cell.records[-1].val_rmse or 0 for i, cell in enumerate(cells) if cell.status == "ok"
    }
    return sorted(scores, key=scores.__getitem__)


def _entered(cell: Cell, trial: Trial, records: Records) -> Cell:
    record = records.get(trial.key)
    if record is None:
        return Cell(trial, cell.records)
    return Cell(trial, (*cell.records, record), record.status)

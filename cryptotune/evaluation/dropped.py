"""The reruns that a run has scored on its test bars, and that its study has since dropped.

Each was a chance to win, so the correction for many tests goes on counting it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from cryptotune.proposers import Standing
from cryptotune.proposers.contest import Records
from cryptotune.trials import Record


def dropped_rows(standings: Sequence[Standing], records: Records) -> list[list[Record]]:
    """The reruns of each coin, model and settings that the study leaves out, in all folds."""
    by_contest: dict[tuple[str, int, str], dict[str, list[Record]]] = defaultdict(dict)
    for record in _dropped(standings, records):
        trial = record.trial
        settings = trial.model_dump_json(include={"layers", "settings"})
        by_contest[trial.contest].setdefault(settings, []).append(record)
    rows: dict[tuple[str, str, int], list[Record]] = defaultdict(list)
    for (coin, _, model), groups in sorted(by_contest.items()):
        for index, settings in enumerate(sorted(groups)):
            rows[coin, model, index] += groups[settings]
    return list(rows.values())


def _dropped(standings: Sequence[Standing], records: Records) -> Iterator[Record]:
    """A cell that is still searched, and loses on the validation part, was not dropped."""
    shown = {record.trial.key for standing in standings for record in standing.reruns}
    losers = {
        (standing.contest.id, cell.trial.layers, cell.trial.settings)
        for standing in standings
        for cell in standing.cells
        if not standing.winner or cell.trial.settings != standing.winner.trial.settings
    }
    for key, record in records.items():
        trial = record.trial
        scored = trial.stage == "rerun" and trial.model != "naive"
        lost = (trial.contest, trial.layers, trial.settings) in losers
        if scored and key not in shown and not lost:
            yield record

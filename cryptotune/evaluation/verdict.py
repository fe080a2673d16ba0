"""The results in plain words."""

from collections.abc import Iterator

import pandas as pd

from cryptotune.evaluation.results import Results
from cryptotune.evaluation.summary import LEVEL
from cryptotune.proposers import Standing


def verdicts(results: Results) -> dict[str, str]:
    """For each coin, a sentence on whether anything beat no change."""
    summary, sentences = results.summary, {}
    for coin, data in results.plan.coins.items():
        rows = summary[(summary["coin"] == coin) & (summary["model"] != "naive")]
        label = f"{coin} (simulated)" if data.simulated else coin
        sentences[coin] = f"{label}: {verdict(rows)}"
    return sentences


def verdict(rows: pd.DataFrame) -> str:
    """The sentence for one coin's rows of a summary, without no change's own."""
    if rows.empty:
        return "no model has been scored on the test part."
    rows = rows.sort_values("rmse_vs_naive", kind="stable")
    wins = rows[rows["beats_naive"]]
    best = (rows if wins.empty else wins).iloc[0]
    p = "p < 0.001" if best["p_value"] < 0.001 else f"p = {best['p_value']:.3f}"
    score = f"{best['rmse_vs_naive']:.4f} times no change's RMSE"
    if wins.empty:
        chance = ", which luck can explain" if best["rmse_vs_naive"] < 1 else ""
        chance *= bool(best["p_value"] >= LEVEL)
        return f"nothing beat no change. The closest was {best['model']}, at {score} ({p}){chance}."
    if len(wins) == 1:
        return f"{best['model']} beat no change, at {score} ({p})."
    *most, last = wins["model"]
    return (
        f"{', '.join(most)} and {last} beat no change. "
        f"The best was {best['model']}, at {score} ({p})."
    )


def notes(results: Results) -> list[str]:
    """What a reader must know before trusting the figures."""
    found = []
    if results.study.protocol == "paper":
        found.append(
            "These figures are optimistic: under protocol: paper the scaler saw every bar, and the "
            "winners were picked on the test part."
        )
    if not results.finished:
        left = sum(standing.to_do for standing in results.standings)
        found.append(
            f"The run is unfinished, with up to {left:,} trials left. Repeat the search to go on."
        )
    for coin, data in results.plan.coins.items():
        if data.simulated:
            found.append(f"{coin} is simulated, and says nothing about any real market.")
        if results.study.gaps == "auto" and any(d.gaps == "join" for d in data.datasets):
            found.append(f"{coin} misses so many bars that neighbours of a gap count as adjacent.")
    for standing in results.standings:
        coin, fold, model = standing.contest.id
        where = f"{coin}, {model}" + (f", fold {fold}" if results.study.folds > 1 else "")
        found += [f"{where}: {note}" for note in _contest_notes(standing)]
    return found


def _contest_notes(standing: Standing) -> Iterator[str]:
    cells, seeds = standing.contest.size, len(standing.reruns) + len(standing.missing_reruns)
    if standing.missing_search and standing.reruns:
        settled = sum(cell.status != "missing" for cell in standing.cells)
        yield f"{cells - settled} of {cells} cells were left out, so its winner is the best so far."
    if standing.all_diverged:
        yield "every trial diverged, so it has no result."
    elif diverged := sum(record.status != "ok" for record in standing.reruns):
        yield f"{diverged} of {seeds} seeds diverged and are left out, so it claims no win."
    if standing.reruns and standing.missing_reruns:
        yield f"only {len(standing.reruns)} of {seeds} seeds are in, so it claims no win."

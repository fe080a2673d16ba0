"""The results in plain words."""

from collections import Counter
from collections.abc import Iterable, Iterator

import pandas as pd

from cryptotune.data.bars import counted
from cryptotune.data.screening import Faults
from cryptotune.evaluation.formats import shown
from cryptotune.evaluation.results import Results
from cryptotune.evaluation.significance import LEVEL
from cryptotune.evaluation.summary import wins_with_trend, wins_without_trend
from cryptotune.evaluation.winners import tied_cells
from cryptotune.proposers import Standing
from cryptotune.study.settings import BASELINES

USUAL_FEE = 0.001
"""What large exchanges charge a small customer for each purchase or sale."""


def verdicts(results: Results) -> dict[str, str]:
    """For each coin, a sentence on whether anything beat no change."""
    if results.parent:
        return {coin: results.parent.verdict(coin) for coin in results.plan.coins}
    summary, sentences = results.summary, {}
    for coin in results.plan.coins:
        rows = summary[(summary["coin"] == coin) & (summary["model"] != "naive")]
        label = f"{coin} ({caveat})" if (caveat := results.caveat(coin)) else coin
        sentences[coin] = f"{label}{_pooled(results, rows)}: {verdict(rows)}"
        if _learned_from_faults(results, coin):
            sentences[coin] += (
                " This run learned from bad ticks, interpolated closes or a break, so that may be "
                "false: search again under another name, or none."
            )
    return sentences


def _learned_from_faults(results: Results, coin: str) -> bool:
    """Only a run whose bars were never screened can have."""
    about = results.plan.data[coin]
    if about.faulty is not None or results.study.outliers == "keep":
        return False
    return any(Faults.of(coin, results.folder.frame(about.datasets[0]), about.interval).notes())


def _pooled(results: Results, rows: pd.DataFrame) -> str:
    """The folds that these rows of the summary were scored on."""
    if results.study.folds == 1 or rows.empty:
        return ""
    scored = zip(rows["coin"], rows["model"], strict=True)
    whole = all(standing.best_rerun for row in scored for standing in results.rows[row])
    return f", over {'' if whole else 'some of '}{results.study.folds} folds"


def verdict(rows: pd.DataFrame) -> str:
    """The sentences for one coin's rows of a summary, without the naive baseline's own."""
    if rows.empty:
        return "no model has been scored on the test part."
    rows = rows.sort_values("rmse_vs_naive", kind="stable")
    wins = rows[rows["beats_naive"]]
    trend_only = rows[wins_with_trend(rows) & ~wins_without_trend(rows)]["model"]
    sentences = [_loss(rows.iloc[0], trend_only)] if wins.empty else [*_win(wins, rows)]
    if len(trend_only):
        sentences.append(
            f"For {_listed(trend_only)}, the gain is only the trend: it does not hold once the "
            "test part's average move is taken out."
        )
    return " ".join(sentences)


def _loss(best: pd.Series, trend_only: pd.Series) -> str:
    lucky, why = best["p_value"] >= LEVEL, ""
    if best["rmse_vs_naive"] >= 1:
        why = "" if lucky else ": its forecasts hold information, but their error is no smaller"
    elif lucky:
        why = ", which luck can explain"
    elif best["model"] not in trend_only.tolist():
        why = ", but it lacks seeds, folds or bars that a win needs"
    return f"nothing beat no change. The closest was {best['model']}, at {_score(best)}{why}."


def _win(wins: pd.DataFrame, rows: pd.DataFrame) -> Iterator[str]:
    """Who won, and what the win is worth beside the other baselines and after fees."""
    best = wins.iloc[0]
    which = "," if len(wins) == 1 else f". The best was {best['model']},"
    yield f"{_listed(wins['model'])} beat no change{which} at {_score(best)}."
    baselines = rows["model"][rows["model"].isin(BASELINES)]
    if len(baselines) and wins["beats_baselines"].any():
        ahead = wins["model"][wins["beats_baselines"]]
        yield f"{_listed(ahead)} also beat {_listed(baselines)}."
    elif len(baselines) and not wins["model"].isin(BASELINES).all():
        yield f"The baseline {baselines.iloc[0]} does as well: no network clearly beats it."
    if pd.isna(fee := best["break_even_fee"]):
        held = "holding" if best["buy_and_hold"] >= 0 else "staying short"
        yield f"Even without fees, trading on {best['model']} earns no more than {held}."
    elif fee < USUAL_FEE:
        yield (
            f"Fees erase the gain: trading on {best['model']} breaks even at a fee of {fee:.3%}, "
            f"and exchanges charge about {USUAL_FEE:.1%}."
        )


def _score(row: pd.Series) -> str:
    p = "p < 0.001" if row["p_value"] < 0.001 else f"p = {row['p_value']:.3f}"
    return f"{shown('rmse_vs_naive', row['rmse_vs_naive'])} times no change's RMSE ({p})"


def _listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def notes(results: Results) -> list[str]:
    """What a reader must know before trusting the figures."""
    found = [*_run_notes(results), *_coin_notes(results)]
    for (coin, model), folds in results.rows.items():
        for standing in folds:
            fold = f", fold {standing.contest.dataset.fold}" if len(folds) > 1 else ""
            found += [f"{coin}, {model}{fold}: {note}" for note in _contest_notes(standing)]
        found += [f"{coin}, {model}: {note}" for note in _row_notes(folds)]
    return found


def _run_notes(results: Results) -> Iterator[str]:
    study = results.study
    if results.parent:
        yield results.parent.note
    if study.protocol == "paper":
        yield (
            "These figures are optimistic: under protocol: paper the scaler saw every bar, and the "
            "winners were picked on the test part."
        )
    if not results.finished:
        left = sum(s.to_do for s in results.standings if s.contest.is_counted)
        limit = f" (max_minutes is {study.max_minutes:g})" if study.max_minutes else ""
        yield (
            f"The run is unfinished, with up to {left:,} trials left{limit}. "
            f"To go on, repeat the search or run `cryptotune resume {results.folder.name}`."
        )
    if results.dropped:
        yield (
            f"The p-values are also corrected for {counted(len(results.dropped), 'row')} that "
            "this run scored earlier, and that its study now leaves out."
        )
    if study.horizon > 1:
        yield (
            f"Forecasts reach {study.horizon} bars ahead, so their errors overlap. "
            "The tests, intervals and fees allow for that."
        )


def _coin_notes(results: Results) -> Iterator[str]:
    summary = results.summary
    for coin, data in results.plan.coins.items():
        yield from results.plan.cautions(coin)
        yield from (f"{coin}: {note.removeprefix(f'{coin}: ')}" for note in data.notes)
        if data.simulated:
            yield f"{coin} is simulated, and says nothing about any real market."
        if results.study.gaps == "auto" and any(d.gaps == "join" for d in data.datasets):
            yield f"{coin} misses so many bars that neighbours of a short gap count as adjacent."
        if summary["rmse_vs_naive_low"][summary["coin"] == coin].isna().any():
            yield f"{coin} has too few test bars at this horizon for intervals or a confidence set."
        if ties := list(_ties(results, coin)):
            yield (
                f"{coin}: another seed could pick other settings. Of the losing cells, these lie "
                f"within the spread of the winner's seeds: {', '.join(ties)}."
            )


def _ties(results: Results, coin: str) -> Iterator[str]:
    for model in results.study.models:
        standing = results.rows[coin, model][-1]
        if tied := tied_cells(standing):
            yield f"{tied} of {len(standing.cells) - 1} for {model}"


def _contest_notes(standing: Standing) -> Iterator[str]:
    cells, seeds = standing.contest.size, len(standing.reruns) + len(standing.missing_reruns)
    if standing.missing_search:
        left = cells - sum(cell.status != "missing" for cell in standing.cells)
        outcome = "its winner is the best so far" if standing.reruns else "it has no result yet"
        yield f"{left} of {cells} cells were left out, so {outcome}."
    elif standing.missing_reruns and not standing.reruns:
        yield "it has not been scored on the test part yet."
    if standing.all_diverged:
        yield f"every {'seed' if standing.winner else 'trial'} diverged, so it has no result."
    elif diverged := sum(record.status != "ok" for record in standing.reruns):
        yield f"{diverged} of {seeds} seeds diverged and are left out, so it claims no win."
    if standing.reruns and standing.missing_reruns:
        yield f"only {len(standing.reruns)} of {seeds} seeds are in, so it claims no win."


def _row_notes(folds: list[Standing]) -> Iterator[str]:
    """What a baseline saw, and whether a network's settings keep winning."""
    contest = folds[-1].contest
    if contest.model != "naive":
        last = "in the last fold, " if len(folds) > 1 else ""
        yield from (f"{last}{record.note}." for record in folds[-1].reruns if record.note)
    winners = Counter(standing.winner.trial.cell for standing in folds if standing.winner)
    if winners.total() > 1 and contest.size > 1:
        [(settings, wins)] = winners.most_common(1)
        if wins == 1:
            yield f"different settings won each of {winners.total()} folds."
        else:
            yield f"the same settings won {wins} of {winners.total()} folds ({settings})."

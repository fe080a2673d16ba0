"""The tables and the summary as the files of a run."""

import json
from collections.abc import Mapping

from cryptotune.data.bars import counted, iso
from cryptotune.evaluation.formats import Table, csv, markdown_text
from cryptotune.evaluation.results import Results
from cryptotune.evaluation.tables import tables
from cryptotune.evaluation.verdict import notes, verdicts


def files(results: Results) -> dict[str, bytes]:
    """By their paths in the run's folder."""
    found = tables(results)
    derived = {
        "trials.csv": csv(results.labelled(results.trials)),
        "best.json": _best(results).encode(),
        "summary.csv": csv(results.summary),
        "summary.md": _page(results, found).encode(),
        "predictions.parquet": results.labelled(results.predictions).to_parquet(index=False),
    }
    for name, table in found.items():
        derived[f"tables/{name}.csv"] = table.csv()
        derived[f"tables/{name}.md"] = table.markdown().encode()
        derived[f"tables/{name}.tex"] = table.latex().encode()
    return derived


def _best(results: Results) -> str:
    best = {}
    for coin, models in results.best.items():
        label = {"caveat": caveat} if (caveat := results.caveat(coin)) else {}
        best[coin] = {model: settings | label for model, settings in models.items()}
    return json.dumps(best, indent=1)


def _page(results: Results, found: Mapping[str, Table]) -> str:
    """The verdicts come first, then what qualifies them, then the figures."""
    ahead = counted(results.study.horizon, "bar")
    data = [
        f"{coin}: {plan}, forecast {ahead} ahead. The test part starts at "
        f"{iso(plan.datasets[0].test_start)}."
        for coin, plan in results.plan.coins.items()
    ]
    # The winning settings already show all that a grid of one cell holds.
    single = {
        f"grid/{c}/{m}" for (c, m), folds in results.rows.items() if folds[0].contest.size < 2
    }
    sections = [
        "# Summary\n",
        *(f"{markdown_text(sentence)}\n" for sentence in verdicts(results).values()),
        "".join(f"- {markdown_text(line)}\n" for line in [*notes(results), *data]),
        *(table.markdown(level=2) for name, table in found.items() if name not in single),
    ]
    return "\n".join(sections)

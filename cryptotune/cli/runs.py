"""`cryptotune runs` and `cryptotune report`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from cryptotune.cli.options import json_option, store_option
from cryptotune.cli.terminal import echo

if TYPE_CHECKING:
    from cryptotune.api.listing import Status

SHOWN_FAILURES = 5


@click.command()
@click.argument("run", required=False)
@json_option
@store_option
def runs(run: str | None, as_json: bool, store: str | None) -> None:
    """List the runs, or show one's progress, failures and best settings so far.

    RUN is a run's name, `latest`, or the folder or S3 URL of an exported run.

    \b
    Example:
      cryptotune runs
      cryptotune runs latest
    """
    from cryptotune.api.listing import find_run, list_runs, status_of
    from cryptotune.data.bars import iso
    from cryptotune.store import open_store

    opened = open_store(store)
    statuses = list_runs(opened) if run is None else [status_of(find_run(run, opened))]
    if as_json:
        plain = [asdict(status) for status in statuses]
        click.echo(json.dumps(plain if run is None else plain[0], indent=1, default=iso))
    elif not statuses:
        click.echo(f"{opened.url} has no runs. Make one with `cryptotune search`.", err=True)
    else:
        for status in statuses:
            echo("\n".join(_overview(status) + (_details(status) if run else [])))


def _overview(status: "Status") -> list[str]:
    if status.created is None:
        return [f"{status.name}  {status.state}", *(f"  {note}" for note in status.notes)]
    count = f"{status.done:,}" + (f" of {status.done + status.to_do:,}" if status.to_do else "")
    head = f"{status.name}  {status.state}  {count} trials  {status.created:%Y-%m-%d %H:%M} UTC"
    pending = f"{', '.join(status.coins)}: no verdict yet. `cryptotune report` sums up what is in."
    lines = [*(status.verdicts.values() or [pending]), *status.caveats]
    return [head, *(f"  {line}" for line in lines)]


def _details(status: "Status") -> list[str]:
    lines = [f"  {note}" for note in status.notes if note not in status.caveats]
    lines += ["", "Best so far, with its validation RMSE as a multiple of no change's:"]
    folds = any(leader.fold > 1 for leader in status.best)
    for leader in status.best:
        where = f"{leader.coin}, {leader.model}" + (f", fold {leader.fold}" if folds else "")
        best = f"{leader.val_rmse_vs_naive:.4f} ({leader.settings})" if leader.settings else "none"
        left = f"; {leader.done:,} trials done, {leader.to_do:,} to do" if leader.to_do else ""
        lines.append(f"  {where}: {best}{left}")
    for cause, trials in status.failures.items():
        lines += ["", f"{len(trials):,} crashed with: {cause}"]
        lines += [f"  {trial}" for trial in trials[:SHOWN_FAILURES]]
        if len(trials) > SHOWN_FAILURES:
            lines.append(f"  and {len(trials) - SHOWN_FAILURES:,} more")
    return lines


@click.command()
@click.argument("run")
@store_option
def report(run: str, store: str | None) -> None:
    """Rebuild report.html and every other derived file from a run's records.

    The run need not be finished. RUN is a name, `latest`, or a run's folder or S3 URL.

    \b
    Example:
      cryptotune report latest
    """
    from cryptotune.api.run import open_run
    from cryptotune.cli.summary import print_summary

    opened = open_run(run, store)
    opened.report()
    print_summary(opened)

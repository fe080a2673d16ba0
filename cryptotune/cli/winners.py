"""The commands that use a run's winners: `predict`, `evaluate` and `refit`."""

import functools
import json
import re
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cryptotune.cli.data import read_options
from cryptotune.cli.options import (
    address_option,
    device_option,
    force_option,
    json_option,
    store_option,
    workers_option,
)
from cryptotune.cli.terminal import echo, say
from cryptotune.errors import CryptotuneError

if TYPE_CHECKING:
    import pandas as pd

    from cryptotune.api.run import Run


def _on_a_run(command: Callable[..., None]) -> Callable[..., None]:
    """Add RUN and the options that choose winners and bars. The command gets the opened run."""

    @click.argument("run")
    @click.option("--coin", help="One of the run's coins.  [default: each]")
    @click.option("--model", help="One of the run's networks.")
    @click.option(
        "--data",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Take the bars from this file, and not from the store.",
    )
    @force_option
    @store_option
    @read_options
    @functools.wraps(command)
    def opened(run: str, store: str | None, read: dict[str, Any], **options: Any) -> None:
        from cryptotune.api.run import open_run
        from cryptotune.data.reading import ReadOptions

        command(open_run(run, store), read=ReadOptions(**read), **options)

    return opened


@click.command()
@_on_a_run
@json_option
def predict(run: "Run", as_json: bool, **options: Any) -> None:
    """Forecast each coin's next bar from its newest bars, with a 90% interval.

    Without --model it takes the network that did best on the validation part. RUN is a name,
    `latest`, or a run's folder or S3 URL.

    \b
    Example:
      cryptotune data fetch --coin xrp
      cryptotune predict latest --coin xrp
    """
    from cryptotune.api.durations import age
    from cryptotune.data.bars import iso

    forecasts = run.predict(notify=say, **options)
    if as_json:
        _print_json(forecasts)
    for row in () if as_json else forecasts.itertuples():
        about, change = run.plan.data[row.coin], row.predicted / row.last_close - 1
        old = "is simulated" if about.simulated else age(row.last_bar, about.interval)
        tested = "the test part" + ", which also set them" * (run.study.protocol == "paper")
        echo(
            f"{row.coin}, the close of the {about.interval} bar that opens {iso(row.timestamp)}\n"
            f"  forecast      {row.predicted:.8g} ({change:+.4%}), by {row.model}\n"
            f"  90% interval  {row.low:.6g} to {row.high:.6g}; such intervals held "
            f"{row.test_coverage:.1%} of {tested}\n"
            f"  no change     {row.last_close:.8g}\n"
            f"  last bar      {iso(row.last_bar)}, which {old}\n"
            f"  trained to    {iso(row.trained_until)}\n"
            f"  verdict       {row.verdict}\n"
        )
    other_coins = set(run.plan.coins) - set(forecasts["coin"])
    for note in run.notes:
        on_baseline = any(f", {name}: " in note for name in run.study.baselines)
        if not on_baseline and re.split("[:, ]", note)[0] not in other_coins:
            say(note)
    if other_coins and not options["coin"]:
        lacking = [coin for coin in run.plan.coins if coin in other_coins]
        raise CryptotuneError(f"There is no forecast for {', '.join(lacking)}. See above for why.")


@click.command()
@_on_a_run
@json_option
def evaluate(run: "Run", as_json: bool, **options: Any) -> None:
    """Score the saved winners against no change, on the bars that came after the run.

    Nothing is trained or written.

    \b
    Example:
      cryptotune data fetch --coin xrp
      cryptotune evaluate latest
    """
    from cryptotune.cli.summary import summary_table

    scored = run.evaluate(notify=say, **options)
    if as_json:
        _print_json(scored.summary)
        say("\n".join(scored.notes))
    else:
        held = [
            f"{row.coin}, {row.model}: the 90% interval held {row.coverage:.1%} of the closes."
            for row in scored.summary.dropna(subset="coverage").itertuples()
        ]
        paragraphs = [summary_table(scored.summary)], scored.notes + held, scored.verdicts.values()
        echo("\n\n".join("\n".join(lines) for lines in paragraphs))


@click.command()
@_on_a_run
@click.option("--name", help="The new run's name.  [default: derived from RUN and the bars]")
@workers_option
@address_option
@device_option
def refit(run: "Run", **options: Any) -> None:
    """Train the winning settings on the newest bars, as a new run that `predict` can use.

    \b
    Example:
      cryptotune data fetch --coin xrp
      cryptotune refit latest --name xrp-june
      cryptotune predict xrp-june
    """
    from cryptotune.cli.progress import Display
    from cryptotune.cli.summary import print_summary

    with closing(Display()) as display:
        refitted = run.refit(notify=display.notify, on_progress=display.update, **options)
    print_summary(refitted)


def _print_json(table: "pd.DataFrame") -> None:
    """With every digit, which `DataFrame.to_json` would not give."""
    from cryptotune.data.bars import iso

    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    echo(json.dumps(rows, indent=1, default=iso))

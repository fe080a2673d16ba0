"""`cryptotune data`."""

import functools
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cryptotune.cli.options import force_option, json_option, store_option
from cryptotune.cli.terminal import echo, say

if TYPE_CHECKING:
    from cryptotune.data.stored import Summary


def _roles(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict:
    pairs = [text.partition("=") for text in given]
    if not all(role and name for role, _, name in pairs):
        raise click.BadParameter("write it like close=Last or time=1.")
    return {role.strip().lower(): name for role, _, name in pairs}


_READ_FLAGS: dict[str, tuple[str, dict[str, Any]]] = {
    "columns": (
        "A file's column, by name or number, for time, open, high, low, close, volume or symbol.",
        {"metavar": "ROLE=NAME", "multiple": True, "callback": _roles},
    ),
    "timezone": ("The zone of times that carry none.  [default: UTC]", {"metavar": "ZONE"}),
    "stamp": (
        "Which end of its bar a file's time marks.  [default: as its heading says, else open]",
        {"type": click.Choice(["open", "close"])},
    ),
    "date_order": ("How to read 03/04/2024.", {"type": click.Choice(["dmy", "mdy", "ymd"])}),
    "decimal": ("The decimal mark, for numbers like 1,234.", {"type": click.Choice([".", ","])}),
    "keep": (
        "Which of two different rows for one time counts.",
        {"type": click.Choice(["first", "last"])},
    ),
    "symbol": (
        "Which symbol, sheet or JSON key to take from a file with several.",
        {"metavar": "NAME"},
    ),
    "bar_interval": ("A file's interval, if its times do not show it.", {"metavar": "I"}),
    "encoding": ("A text file's encoding.  [default: utf-8]", {"metavar": "NAME"}),
}


def read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags for reading a file. The command gets those given as `read`, a dict of
    `ReadOptions` fields."""

    @functools.wraps(command)
    def gathered(*arguments: Any, **options: Any) -> Any:
        read = {name: value for name in _READ_FLAGS if (value := options.pop(name))}
        return command(*arguments, read=read, **options)

    for name, (text, settings) in reversed(_READ_FLAGS.items()):
        flag = "--" + name.replace("_", "-").removesuffix("s")
        click.option(flag, name, help=text, **settings)(gathered)
    return gathered


@click.group()
def data() -> None:
    """Import, fetch and list prices.

    \b
    Example:
      cryptotune data import prices.csv --coin xrp
    """


@data.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option("--coin", metavar="NAME", required=True, help="The name to store the bars under.")
@click.option("--replace", is_flag=True, help="Overwrite stored bars that the files contradict.")
@force_option
@read_options
@store_option
def import_(files: tuple[Path], coin: str, read: dict, **options: Any) -> None:
    """Add the bars in CSV, JSON, xlsx, parquet or feather files to the store.

    Files may be .gz or .zip. Their layout and interval are recognised; the flags are for what a
    file leaves open.

    \b
    Examples:
      cryptotune data import XRP-USD.csv --coin xrp
      cryptotune data import BTCUSDT-1m-2025-05-*.zip --coin btc
      cryptotune data import kurse.csv --coin eth --column close=Wert --timezone Europe/Berlin
    """
    from cryptotune.api.data import import_bars
    from cryptotune.data.reading import ReadOptions

    click.echo(import_bars(files, coin, options=ReadOptions(**read), notify=click.echo, **options))


@data.command()
@click.option("--coin", "coins", metavar="NAME", required=True, multiple=True, help="May repeat.")
@click.option(
    "--source",
    metavar="NAME[:SYMBOL]",
    help="yahoo, or an exchange that ccxt knows.  [default: the stored one, or bitstamp]",
)
@click.option("--interval", metavar="I", help="1m, 1h, 1d…  [default: the stored one, or 1m]")
@click.option(
    "--start", metavar="DATE", help="In UTC.  [default: the last stored bar, or 10,080 bars back]"
)
@click.option("--end", metavar="DATE", help="Fetch the bars before this time.  [default: now]")
@click.option(
    "--replace",
    is_flag=True,
    help="Overwrite stored bars that differ, and discard those of another market.",
)
@store_option
def fetch(coins: tuple[str, ...], **options: Any) -> None:
    """Download bars from an exchange or from Yahoo.

    Only what the store lacks is fetched, and an interrupted fetch keeps what it got.

    \b
    Examples:
      cryptotune data fetch --coin btc --coin xrp
      cryptotune data fetch --coin eth --source yahoo --interval 1d --start 2017-01-01
      cryptotune data fetch --coin xrp-eur --source kraken:XRP/EUR --interval 1h
    """
    from cryptotune.api.data import fetch_bars

    for coin in coins:
        with fetch_progress() as progress:
            saved = fetch_bars(coin, **options, notify=say, progress=progress)
        click.echo(saved)


@contextmanager
def fetch_progress() -> Iterator[Callable[[str, float], None]]:
    """Shows a download on stderr: as a bar on a terminal, otherwise a line for each tenth."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    text = TextColumn("Fetching {task.description} {task.percentage:3.0f}%", markup=False)
    bar = Progress(text, BarColumn(), TimeRemainingColumn(), console=console, transient=True)
    task = bar.add_task("", total=1)
    said = set()

    def report(label: str, share: float) -> None:
        if console.is_terminal:
            bar.update(task, description=label, completed=share)
            (bar.start if share < 1 else bar.stop)()
        elif (label, int(share * 10)) not in said:
            said.add((label, int(share * 10)))
            say(f"Fetching {label}: {share:.0%}")

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()


@data.command()
@click.option("--coin", metavar="NAME", help="Only this coin.")
@json_option
@store_option
def show(coin: str | None, as_json: bool, store: str | None) -> None:
    """List the stored bars.

    \b
    Example:
      cryptotune data show --coin xrp --json
    """
    from cryptotune.api.data import stored_bars

    summaries = stored_bars(coin, store=store)
    if as_json:
        click.echo(json.dumps([asdict(summary) for summary in summaries], indent=2))
    elif summaries:
        echo(_table(summaries))
    else:
        say("The store holds no bars. Add some with `cryptotune data import` or `data fetch`.")


def _table(summaries: "list[Summary]") -> str:
    import pandas as pd

    table = pd.DataFrame(summaries).fillna({"market": "-"})
    table = table.assign(bars=table["rows"].map("{:,}".format))
    table["last close"] = table["last_close"].map(str)
    columns = ["coin", "interval", "bars", "first", "last", "last close", "gaps", "market"]
    return table[columns].to_string(index=False)

"""`cryptotune search` and `cryptotune resume`."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from cryptotune.cli.data import fetch_progress, read_options
from cryptotune.cli.options import address_option, device_option, store_option, workers_option

_export_option = click.option(
    "--export", metavar="DEST", help="Copy the finished run into this other store."
)


@click.command()
@click.option("--coin", "coins", multiple=True, help="A coin to search.  [default: all stored]")
@click.option("--model", "models", multiple=True, help="A model's name, or a YAML layer list.")
@click.option("--study", metavar="NAME|FILE", help="A preset or a YAML file of settings.")
@click.option("--mode", type=click.Choice(["grid", "optuna"], case_sensitive=False))
@click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", help="Change one setting.")
@click.option("--interval", help="The bars' length, such as 1m, 4h or 1d.")
@click.option(
    "--data",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Search this file as the one coin, without importing it.",
)
@click.option("--refresh", is_flag=True, help="Fetch the newest bars, and search those.")
@click.option("--name", help="The run's name.  [default: derived from the study and the data]")
@workers_option
@address_option
@device_option
@_export_option
@click.option("--dry-run", is_flag=True, help="Print the plan and its time, and train nothing.")
@click.option(
    "--price-per-hour",
    type=click.FloatRange(0, 1e9),
    metavar="PRICE",
    help="With --dry-run: what the workers' machines cost together, to estimate the bill.",
)
@store_option
@read_options
def search(
    study: str | None,
    changes: tuple[str, ...],
    coins: tuple[str, ...],
    models: tuple[str, ...],
    mode: str | None,
    interval: str | None,
    read: dict[str, Any],
    dry_run: bool,
    price_per_hour: float | None,
    **options: Any,
) -> None:
    """Find each model's best settings, rerun them, and compare with no change.

    Repeating a search resumes it, on the bars that it began with.

    \b
    Example:
      cryptotune search --coin xrp --model gru --set 'space.batch_size=[16,32]'
    """
    if price_per_hour is not None and not dry_run:
        raise click.UsageError("--price-per-hour prices a plan, so it needs --dry-run.")
    from cryptotune.api import outline, searching
    from cryptotune.cli.progress import Display
    from cryptotune.cli.summary import print_summary
    from cryptotune.data.reading import ReadOptions
    from cryptotune.study import load_study, parse_assignment

    coins = tuple(coin for names in coins for coin in names.split(","))
    flags = {"coins": coins, "models": models, "mode": mode, "interval": interval}
    settings = dict(map(parse_assignment, changes)) | {k: v for k, v in flags.items() if v}
    with fetch_progress() as on_fetch, closing(Display()) as display:
        options |= {"read": ReadOptions(**read), "notify": display.notify, "on_fetch": on_fetch}
        if dry_run:
            options.pop("export", None)
            plan = outline.dry_run(load_study(study, settings), **options)
            click.echo(plan)
            if price_per_hour is not None:
                low, high = plan.cost(price_per_hour)
                click.echo(f"  Cost at {price_per_hour:g} an hour: {low:,.2f} to {high:,.2f}.")
            return
        run = searching.search(load_study(study, settings), on_progress=display.update, **options)
    print_summary(run)


@click.command()
@click.argument("run")
@workers_option
@address_option
@device_option
@_export_option
@store_option
def resume(run: str, **options: Any) -> None:
    """Finish a run from its frozen bars and stored study. It needs nothing but the run's folder.

    RUN is a name, `latest`, or a run's folder or S3 URL.

    \b
    Example:
      cryptotune resume latest
    """
    from cryptotune.api import searching
    from cryptotune.cli.progress import Display
    from cryptotune.cli.summary import print_summary

    with closing(Display()) as display:
        done = searching.resume(run, notify=display.notify, on_progress=display.update, **options)
    print_summary(done)

"""`cryptotune export`."""

import click

from cryptotune.cli.options import store_option


@click.command()
@click.argument("run")
@click.argument("destination", metavar="DEST")
@store_option
def export(run: str, destination: str, store: str | None) -> None:
    """Copy a run into another store, a folder or s3://bucket/prefix, as DEST/runs/RUN.

    Repeating it copies only what is missing or has changed.

    \b
    Example:
      cryptotune export latest results --store s3://my-bucket/cryptotune
    """
    from cryptotune.api.export import export_run

    exported = export_run(run, destination, store)
    click.echo(str(exported), err=True)
    click.echo(exported.url)

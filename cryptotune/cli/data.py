"""`cryptotune data`."""

import click


@click.group()
def data() -> None:
    """Import, fetch and list prices."""

"""Printing text that came from a run's files or from a worker."""

import click


def echo(text: str, err: bool = False) -> None:
    """With a space for each character that could steer the terminal."""
    click.echo("".join(c if c.isprintable() or c == "\n" else " " for c in text), err=err)


def say(message: str) -> None:
    """A message, as opposed to a result."""
    echo(message, err=True)

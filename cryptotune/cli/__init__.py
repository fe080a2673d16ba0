"""The commands. Each parses its options, calls `cryptotune.api` and prints.

They import the API inside their bodies, so that `--help` loads nothing heavy.
"""

import gc
import sys

import click

from cryptotune.cli.cluster import cluster
from cryptotune.cli.data import data
from cryptotune.cli.export import export
from cryptotune.cli.runs import report, runs
from cryptotune.cli.search import resume, search
from cryptotune.cli.terminal import echo
from cryptotune.cli.winners import evaluate, predict, refit
from cryptotune.errors import CryptotuneError
from cryptotune.imports import claim_process


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cryptotune")
def cryptotune() -> None:
    """Find the best network for forecasting a coin's price, and whether it beats no change.

    \b
    Example:
      cryptotune data import prices.csv --coin xrp
      cryptotune search --coin xrp
    """


for _command in (search, resume, runs, report, predict, evaluate, refit, export, data, cluster):
    cryptotune.add_command(_command)


def main(arguments: list[str] | None = None) -> None:
    """Run a command, turning each expected error into one message and its exit code."""
    claim_process()
    try:
        sys.exit(cryptotune.main(arguments, prog_name="cryptotune", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        if isinstance(error, click.NoSuchOption) and error.ctx and error.ctx.command is search:
            echo("A study's settings take --set, as in --set epochs=10.", err=True)
        sys.exit(error.exit_code)
    except CryptotuneError as error:
        echo(f"Error: {error}", err=True)
        sys.exit(error.exit_code)
    except OSError as error:
        echo(f"Error: {error}", err=True)
        sys.exit(1)
    except click.Abort:
        # If Ctrl-C broke into an `exec`, as in making a dataclass, `python -m` would end by the
        # signal and not with our exit code. Another `exec` makes Python forget that.
        exec("")
        echo("Interrupted. Finished work is kept: repeat the command to go on.", err=True)
        sys.exit(130)
    finally:
        gc.freeze()  # Python would otherwise search every loaded library for garbage as it exits.

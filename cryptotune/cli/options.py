"""Options that several commands share."""

import click

store_option = click.option(
    "--store",
    metavar="DIR|s3://…",
    help="Where bars and runs are kept.  [default: $CRYPTOTUNE_STORE or ./cryptotune-store]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

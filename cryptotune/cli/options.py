"""Options that several commands share."""

import click

store_option = click.option(
    "--store",
    metavar="DIR|s3://…",
    help="Where bars and runs are kept.  [default: $CRYPTOTUNE_STORE or ./cryptotune-store]",
)
workers_option = click.option("--workers", type=click.IntRange(1), help="The most workers to use.")
address_option = click.option(
    "--address",
    metavar="RAY_ADDRESS",
    help="A Ray cluster: auto on its head, or http://HOST:8265 to submit a job from elsewhere.  "
    "[default: $RAY_ADDRESS, or this machine]",
)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "gpu"], case_sensitive=False),
    default="auto",
    help="What trains the networks.  [default: GPUs, where there are or can be any]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
force_option = click.option(
    "--force", is_flag=True, help="Take bars that were refused as another coin's, or as its future."
)

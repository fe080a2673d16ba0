"""`cryptotune cluster`."""

import shlex
from pathlib import Path
from typing import Any

import click

from cryptotune.cli.options import store_option
from cryptotune.errors import CryptotuneError, InputError


@click.group()
def cluster() -> None:
    """Set up and check a Ray cluster on AWS.

    \b
    Example:
      cryptotune cluster config --bucket my-bucket --region us-east-1
    """


@cluster.command()
@click.option("--bucket", help="The S3 bucket of the store.  [default: that of --store]")
@click.option("--prefix", help="The store's place in the bucket.  [default: cryptotune]")
@click.option("--region", required=True, help="The AWS region, best the bucket's own.")
@click.option("--ssh-from", metavar="CIDR", help="The one address or range that may use SSH.")
@click.option("--max-workers", default=4, show_default=True, help="The most GPU instances.")
@click.option(
    "--gpu-type",
    "gpu_types",
    multiple=True,
    help="An instance type, in order of preference.  [default: g4dn.xlarge, g6.xlarge, g5.xlarge]",
)
@click.option("--on-demand", is_flag=True, help="Fall back on on-demand instances.")
@click.option("--name", default="cryptotune", show_default=True, help="The cluster's name.")
@click.option("--image", help="An image built from the Dockerfile.  [default: Ray's own]")
@click.option(
    "--output",
    default="cryptotune-cluster",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write.",
)
@click.option("--force", is_flag=True, help="Replace files that differ.")
@click.option("--store", envvar="CRYPTOTUNE_STORE", metavar="s3://…", help="Bucket and prefix.")
def config(output: Path, force: bool, store: str | None, **options: Any) -> None:
    """Write the autoscaler's YAML, a CloudFormation template and a Dockerfile.

    \b
    Example:
      cryptotune cluster config --bucket my-bucket --region us-east-1 --ssh-from 203.0.113.7
    """
    from cryptotune.api.cluster import Deployment

    given = {key: value for key, value in options.items() if value not in (None, ())}
    if "bucket" not in given:
        if not (store or "").startswith("s3://"):
            raise InputError(
                "Name the store's bucket with --bucket, or --store s3://bucket/prefix."
            )
        bucket, _, prefix = str(store).removeprefix("s3://").strip("/").partition("/")
        given = {"bucket": bucket, "prefix": prefix} | given
    deployment = Deployment(**given)
    deployment.write(output, force)
    cluster_file, stack = (shlex.quote(str(output / f"{n}.yaml")) for n in ("cluster", "stack"))
    # A stack that exists keeps its old range over the template's new default.
    ssh = f" --parameter-overrides SshFrom={deployment.ssh_range or 'YOUR_ADDRESS/32'}"
    click.echo(
        f"Wrote {output}. Next:\n"
        f"  aws cloudformation deploy --region {deployment.region} --stack-name {deployment.name}"
        f" --template-file {stack} --capabilities CAPABILITY_NAMED_IAM{ssh}\n"
        f"  ray up --yes --no-config-cache {cluster_file}\n"
        f"  ray dashboard {cluster_file}  # a tunnel: leave it open\n"
        f"  cryptotune search --address http://127.0.0.1:8265 --store {deployment.store}\n"
        f"  ray down --yes {cluster_file}  # the head costs money until then"
    )


@cluster.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--address", help="Also ask each node of this running cluster.")
@store_option
def check(file: Path | None, address: str | None, store: str | None) -> None:
    """Validate FILE (cryptotune-cluster/cluster.yaml), and what each node can do.

    \b
    Example:
      cryptotune cluster check --address http://127.0.0.1:8265 --store s3://my-bucket/cryptotune
    """
    from cryptotune.api.cluster import check_cluster

    checked = check_cluster(file, address, store)
    if checked.file and not checked.faults:
        click.echo(f"{checked.file} is valid.")
    for node in checked.nodes:
        click.echo(
            f"{node.host} ({node.address})\n"
            f"  versions: {', '.join(' '.join(pair) for pair in node.versions.items())}\n"
            f"  devices: {node.cpus:g} CPU, {node.gpus:g} GPU; "
            f"TensorFlow sees {', '.join(node.cards) or 'no GPU'}\n"
            f"  store: {'can' if node.store_usable else 'cannot'} read and write"
        )
    if checked.problems:
        lines = "".join(f"\n- {problem}" for problem in checked.problems)
        raise (InputError if checked.faults else CryptotuneError)(f"The check failed.{lines}")

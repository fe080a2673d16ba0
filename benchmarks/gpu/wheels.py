"""The wheels that Keras needs on a machine that has only JAX."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

NOT_NEEDED = {"numpy", "ml-dtypes", "h5py"}
"""JAX brings the first two, and only saving a model takes the third."""
PLATFORMS = ["manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64"]


def pins(name: str = "keras") -> set[str]:
    """A distribution and all that it requires, at the versions installed here."""
    needs = map(Requirement, metadata.requires(name) or [])
    names = {canonicalize_name(n.name) for n in needs if not n.marker or n.marker.evaluate()}
    return {f"{name}=={metadata.version(name)}"}.union(*map(pins, names - NOT_NEEDED))


def download(folder: Path, python: str) -> None:
    """For that version of Python, on Linux and x86-64."""
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
    wanted = ["--only-binary=:all:", f"--python-version={python}"]
    platforms = [f"--platform={platform}" for platform in PLATFORMS]
    subprocess.run([*command, *wanted, *platforms, *sorted(pins())], check=True)

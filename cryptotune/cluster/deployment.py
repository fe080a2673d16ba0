"""Fills in the files of `cluster/` for one AWS account."""

import ipaddress
import re
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import jinja2

from cryptotune import bundled
from cryptotune.cluster import packages
from cryptotune.errors import InputError
from cryptotune.store import DiskStore

TEMPLATES = ("cluster.yaml", "stack.yaml", "Dockerfile")
GPU_TYPES = ("g4dn.xlarge", "g6.xlarge", "g5.xlarge")
CUDA = "cu129"
"""XLA takes the image's ptxas before pip's. That of Ray's `-gpu` image miscompiles for an H100."""
MAX_WORKERS = 1000

# The values go into YAML, shell commands and IAM patterns, so each has a narrow form.
_FORMS = {
    "bucket": (r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", "my-bucket"),
    "region": (r"[a-z]{2,4}(-[a-z]+)+-\d", "us-east-1"),
    "prefix": (r"\w[\w.-]*(/\w[\w.-]*)*", "team/cryptotune"),
    "name": (r"[a-z][a-z0-9-]{1,38}[a-z0-9]", "cryptotune"),
    "gpu-type": (r"(gr?|p)\d[a-z0-9-]*\.\w+", "g4dn.xlarge"),
    "image": (r"\w[\w./:@-]*", "example/cryptotune:1"),
}


@dataclass(frozen=True)
class Deployment:
    bucket: str
    region: str
    prefix: str = "cryptotune"
    name: str = "cryptotune"
    max_workers: int = 4
    gpu_types: tuple[str, ...] = GPU_TYPES
    on_demand: bool = False
    """Whether to start on-demand workers when no spot instance is to be had."""
    ssh_from: str | None = None
    """Without it, deploying the stack asks for the range."""
    image: str | None = None

    def __post_init__(self) -> None:
        given = [(key, getattr(self, key)) for key in ("bucket", "region", "prefix", "name")]
        given += [("gpu-type", kind) for kind in self.gpu_types or [""]]
        for option, value in [*given, ("image", self.image or "ray")]:
            form, example = _FORMS[option]
            if not re.fullmatch(form, value, re.ASCII):
                raise InputError(f"--{option} cannot be '{value}'. Give one such as {example}.")
        if not 1 <= self.max_workers <= MAX_WORKERS:
            raise InputError(f"--max-workers must be between 1 and {MAX_WORKERS:,}.")

    @property
    def store(self) -> str:
        return f"s3://{self.bucket}/{self.prefix}"

    @property
    def ssh_range(self) -> str | None:
        return self.ssh_from and _address_range(self.ssh_from)

    def write(self, folder: Path, force: bool = False) -> None:
        """Write the files. A YAML or Dockerfile that differs is replaced only by `force`."""
        store = DiskStore(folder)
        wheel, packed = packages.wheel()
        files = self._rendered(wheel, Path(store.url, "packages"))
        changed = [name for name in files if store.exists(name) and store.read(name) != files[name]]
        if changed and not force:
            raise InputError(
                f"{folder} already has another {' and '.join(changed)}. Give another --output, or "
                "--force to replace what is there."
            )
        files |= {f"packages/{wheel}": packed, "packages/constraints.txt": packages.constraints()}
        for name, data in files.items():
            store.write(name, data)

    def _rendered(self, wheel: str, package_folder: Path) -> dict[str, bytes]:
        python = f"py{sys.version_info.major}{sys.version_info.minor}"
        base_image = f"rayproject/ray:{metadata.version('ray')}-{python}-{CUDA}"
        values = vars(self) | {
            "store": self.store,
            "gpu_types": list(dict.fromkeys(self.gpu_types)),
            "ssh_from": self.ssh_range,
            "base_image": base_image,
            "image": self.image or base_image,
            "wheel": wheel,
            "packages": str(package_folder),
        }
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(bundled.FOLDER / "cluster"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
        return {name: templates.get_template(name).render(values).encode() for name in TEMPLATES}


def _address_range(text: str) -> str:
    try:
        network = ipaddress.IPv4Network(text, strict=False)
    except ValueError:
        network = None
    if network is None or network.prefixlen < 8:
        raise InputError(
            f"--ssh-from cannot be '{text}'. Give your own IPv4 address, or a range no wider "
            "than /8, such as 203.0.113.7/32."
        )
    return str(network)

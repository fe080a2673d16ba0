"""What the nodes install: this very cryptotune, and the versions of its libraries found here."""

import base64
import hashlib
import io
import zipfile
from importlib import metadata

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cryptotune.tuning.contract import PACKAGE


def wheel() -> tuple[str, bytes]:
    """The installed package as a wheel, with its name. It needs no checkout and no index."""
    own = metadata.distribution("cryptotune")
    fields = ("Metadata-Version", "Name", "Version", "Requires-Dist", "Provides-Extra")
    about = [f"{field}: {value}" for field in fields for value in own.metadata.get_all(field, [])]
    scripts = [f"{script.name} = {script.value}" for script in own.entry_points]
    stem = f"cryptotune-{own.version}"
    texts = {
        "METADATA": about,
        "WHEEL": ["Wheel-Version: 1.0", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": ["[console_scripts]", *scripts],
    }
    # In a checkout the bundled folders are links, which only a pattern's own `*` follows.
    paths = sorted({*PACKAGE.rglob("*"), *PACKAGE.glob("bundled/*/**/*")})
    files = {
        path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes()
        for path in paths
        if path.is_file() and "__pycache__" not in path.parts
    }
    files |= {f"{stem}.dist-info/{name}": _text(lines) for name, lines in texts.items()}
    record = f"{stem}.dist-info/RECORD"
    entries = [f"{name},sha256={_hash(data)},{len(data)}" for name, data in files.items()]
    files[record] = _text([*entries, f"{record},,"])
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            # Undated, since Ray sets its nodes up again whenever a mounted file changes.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", packed.getvalue()


def constraints() -> bytes:
    """A pin for each installed library that cryptotune needs, directly or not."""
    pins: dict[str, str] = {}
    waiting, seen = [Requirement("cryptotune[gpu,baselines]")], set()
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        extras = {extra for extra in ("", *wanted.extras) if (name, extra) not in seen}
        seen |= {(name, extra) for extra in extras}
        for found in list(metadata.distributions(name=name))[:1] if extras else ():
            pins[name] = found.version.partition("+")[0]
            waiting += [
                need
                for need in map(Requirement, found.requires or ())
                if not need.marker or any(need.marker.evaluate({"extra": e}) for e in extras)
            ]
    return _text([f"{name}=={pins[name]}" for name in sorted(pins.keys() - {"cryptotune"})])


def _text(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")

"""Which format a file has. Its first bytes tell, whatever its name."""

import re

from cryptotune.data.files.delimited import delimited_table
from cryptotune.data.files.options import ReadOptions
from cryptotune.data.files.table import Table
from cryptotune.data.files.typed import arrow_table, json_table
from cryptotune.data.files.unpacking import Plain
from cryptotune.errors import InputError

_JSON = re.compile(r'\ufeff?\s*(\[\s*[\[{\]]|\{\s*["}])')
_ARCHIVES = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd")


def open_table(file: Plain, options: ReadOptions) -> Table:
    with file.path.open("rb") as content:
        start = content.read(512)
    if start.startswith(_ARCHIVES) or start[257:].startswith(b"ustar"):
        raise InputError(
            f"{file.name} is an archive inside another, or neither .zip nor .gz. Unpack it first."
        )
    if start.startswith(b"PAR1"):
        return arrow_table(file, "parquet")
    if start.startswith(b"ARROW1"):
        return arrow_table(file, "feather")
    if _JSON.match(start.decode(options.encoding, "ignore")):
        return json_table(file, options.encoding)
    return delimited_table(file, options)

"""Numbers as people write them: `1,234.5`, `1.234,5`, `1 234,5 €`, `65.59K`."""

import contextlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cryptotune.data.files.table import BadCell

PADDING = " \t\u00a0\u202f\u200b\u200e\u200f\ufeff\"'="
_EMPTY = r"(?i)^(|[-–—.?]+|-?nan|-?inf|null|none|nil|n\.?/?a\.?|<na>|\\N|#.*)$"
_MONEY = r"(?:(?:US|R)?\p{Sc}|USD[TC]?|EUR|GBP|CHF|JPY|CAD|AUD|BTC|ETH)"
_DECORATION = rf"^{_MONEY}|{_MONEY}$|[\p{{Zs}}'’_]"
_POWERS = {"k": "e3", "m": "e6", "b": "e9", "t": "e12"}
_OTHER = {".": ",", ",": "."}


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray
    unreadable: np.ndarray
    """The indices of cells that are neither numbers nor empty. Their values are NaN."""


def plain_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark, if these cells prove one and never use the other."""
    cells = list(cells)
    for mark, other in _OTHER.items():
        proof = re.compile(_proof(mark))
        if any(map(proof.search, cells)) and not any(other in cell for cell in cells):
            return mark
    return None


def parse_numbers(
    columns: Mapping[int, pa.ChunkedArray], decimal: str | None, usual: str | None
) -> dict[int, Numbers]:
    """Each column as float64. Without a `decimal` mark a column shows its own, or takes its
    neighbours', or `usual`. Raises BadCell for a number that could be read in two ways."""
    texts = {name: _bare(cells) for name, cells in columns.items() if not _numeric(cells.type)}
    shown = {name: _shown_mark(cells) for name, cells in texts.items()}
    marks = set(shown.values()) - {None}
    common = marks.pop() if len(marks) == 1 else None
    return {
        name: _parse(texts[name], decimal or shown[name] or common or _assume(texts[name], usual))
        if name in texts
        else Numbers(_floats(cells), np.empty(0, dtype=int))
        for name, cells in columns.items()
    }


def holds_numbers(cells: list[str]) -> bool:
    """Whether most of these cells are numbers or missing ones, with either decimal mark."""
    text = _bare(pa.chunked_array([cells], pa.string()))
    return any(2 * len(_parse(text, mark).unreadable) < len(cells) for mark in ".,")


def as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text without padding, and empty where null."""
    return pc.utf8_trim(cells.cast(pa.string()).fill_null(""), PADDING)


def _numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _floats(cells: pa.ChunkedArray) -> np.ndarray:
    return cells.cast(pa.float64(), safe=False).to_numpy()


def _bare(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.replace_substring_regex(as_text(cells), _DECORATION, "")
    return pc.replace_substring(text, "\u2212", "-")


def _proof(mark: str) -> str:
    """Matches a number in which `mark` cannot separate thousands."""
    point, group = re.escape(mark), re.escape(_OTHER[mark])
    return (
        rf"^[-+]?(\d*{point}(\d{{1,2}}|\d{{4,}})|(0?|\d{{4,}}){point}\d+|\d+{point}\d+[eE][-+]?\d+"
        rf"|\d+({group}\d+)+{point}\d*|\d+({group}\d{{2,3}})+{group}\d{{3}})([eE][-+]?\d+|[kKMBT])?$"
    )


def _shown_mark(cells: pa.ChunkedArray) -> str | None:
    """The mark that most cells prove. Cells that prove the other one will be unreadable."""
    proofs = {mark: pc.sum(pc.match_substring_regex(cells, _proof(mark))).as_py() for mark in ".,"}
    return max(proofs, key=proofs.__getitem__) if any(proofs.values()) else None


def _assume(cells: pa.ChunkedArray, usual: str | None) -> str:
    doubtful = pc.match_substring_regex(cells, rf"^[-+]?\d+[,{'' if usual else '.'}]\d+[kKMBT]?$")
    if (row := pc.index(doubtful, True).as_py()) >= 0:
        raise BadCell(
            row,
            f"nothing shows whether the mark in '{cells[row]}' starts decimals or separates "
            "thousands. Give the decimal mark with --decimal . or --decimal ,",
        )
    return "."


def _parse(cells: pa.ChunkedArray, mark: str) -> Numbers:
    point, group = re.escape(mark), re.escape(_OTHER[mark])
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    number = rf"(?i)^[-+]?({whole}({point}\d*)?|{point}\d+)(e[-+]?\d+|[kmbt])?$"
    valid = pc.match_substring_regex(cells, number)
    text = pc.if_else(valid, cells, None)
    text = pc.replace_substring(pc.replace_substring(text, _OTHER[mark], ""), mark, ".")
    others = np.flatnonzero(~valid.to_numpy())
    unreadable = others[~pc.match_substring_regex(cells.take(others), _EMPTY).to_numpy()]
    with contextlib.suppress(pa.ArrowInvalid):
        return Numbers(_floats(text), unreadable)
    for letter, power in _POWERS.items():
        text = pc.replace_substring(pc.ascii_lower(text), letter, power)
    return Numbers(_floats(text), unreadable)

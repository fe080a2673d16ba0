"""A table as CSV, Markdown and LaTeX. CSV keeps every digit; the other two are to read."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cryptotune.data.bars import iso

LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\\": r"\textbackslash{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
)
LATEX_ROWS = 36
"""What fits one page under a caption. A float cannot break."""


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def _spread(value: float) -> str:
    """Two digits, but 490 and not 4.9e+02."""
    return f"{float(f'{value:.2g}'):g}"


def _ratio(value: float) -> str:
    return f"{value:.4f}" if value < 1e4 else f"{value:.4g}"


NUMBERS: dict[str, Callable[[float], str]] = {
    **dict.fromkeys(["p_value", "p_unadjusted", "p_detrended"], _p),
    **dict.fromkeys(["rmse_vs_naive", "rmse_vs_naive_low", "rmse_vs_naive_high"], _ratio),
    **dict.fromkeys(["std", "rmse_std", "seconds_std"], _spread),
    **dict.fromkeys(["seconds", "search_seconds", "t"], "{:.2f}".format),
    **dict.fromkeys(["direction", "always_up", "earned", "buy_and_hold"], "{:.1%}".format),
    "break_even_fee": "{:.4%}".format,
    "trades": "{:.0f}".format,
}
"""Any other number keeps six significant digits, however small the price."""


def shown(column: str, value: Any) -> str:
    """A value as people read it in that column."""
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return iso(value)
    if isinstance(value, float):
        return NUMBERS.get(column, "{:.6g}".format)(value)
    return str(value)


def csv(table: pd.DataFrame) -> bytes:
    """With every digit, and `true` or `false` for a truth value."""
    flags = {
        name: table[name].map({True: "true", False: "false"}) for name in table.select_dtypes(bool)
    }
    options = {"index": False, "lineterminator": "\n", "date_format": "%Y-%m-%dT%H:%M:%SZ"}
    return table.assign(**flags).to_csv(**options).encode()


def markdown_text(text: str) -> str:
    """`text`, with nothing left that is markup. An underscore inside a word is not."""
    return re.sub(r"[\\`*\[\]>|&~$]|<(?![ \d])|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _latex_text(text: str) -> str:
    """Two hyphens in a row would become one dash."""
    return re.sub("-(?=-)", "-{}", text.translate(LATEX))


def _latex_heading(name: str) -> str:
    """On several lines, so that a column is as narrow as its figures. A coin's name stays whole."""
    lines = [name] if " " in name else textwrap.wrap(name.replace("_", " "), 10)
    return r"\shortstack{" + r"\\".join(rf"\strut {_latex_text(line)}" for line in lines) + "}"


@dataclass(frozen=True)
class Table:
    title: str
    caption: str
    frame: pd.DataFrame
    caveat: str = ""
    """What its figures are: optimistic, simulated or both. Every format carries it."""

    @cached_property
    def _cells(self) -> list[list[str]]:
        """The heading, then the rows."""
        columns = [[name, *(shown(name, x) for x in values)] for name, values in self.frame.items()]
        return [list(row) for row in zip(*columns, strict=True)]

    @property
    def _is_text(self) -> list[bool]:
        return [isinstance(dtype, pd.StringDtype) for dtype in self.frame.dtypes]

    @property
    def _full_caption(self) -> str:
        return self.caption + (f" Caveat: {self.caveat}." if self.caveat else "")

    def csv(self) -> bytes:
        labelled = "caveat" in self.frame or not self.caveat
        return csv(self.frame if labelled else self.frame.assign(caveat=self.caveat))

    def markdown(self, level: int = 1) -> str:
        heading, *rows = (list(map(markdown_text, row)) for row in self._cells)
        rule = ["---" if text else "--:" for text in self._is_text]
        body = "".join(f"| {' | '.join(row)} |\n" for row in (heading, rule, *rows))
        title, caption = markdown_text(self.title), markdown_text(self._full_caption)
        return f"{'#' * level} {title}\n\n{caption}\n\n{body}"

    def latex(self) -> str:
        """A float for each page of rows. With graphicx loaded, a wide one shrinks to the line."""
        names, *cells = self._cells
        heading = " & ".join(map(_latex_heading, names)) + r" \\"
        rows = [" & ".join(map(_latex_text, row)) + r" \\" for row in cells]
        alignment = "".join("l" if text else "r" for text in self._is_text)
        lines = []
        for first in range(0, len(rows), LATEX_ROWS):
            caption = f"{self.title}{', continued' if first else ''}. {self._full_caption}"
            lines += [
                *(r"\begin{table}", r"\centering", rf"\caption{{{_latex_text(caption)}}}"),
                r"\providecommand{\resizebox}[3]{#3}%",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                *(rf"\begin{{tabular}}{{{alignment}}}", r"\hline", heading, r"\hline"),
                *rows[first : first + LATEX_ROWS],
                *(r"\hline", r"\end{tabular}}", r"\end{table}"),
            ]
        return "\n".join(lines) + "\n"

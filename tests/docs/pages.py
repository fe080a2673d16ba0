"""The code that the manual shows, read from its pages."""

import re
import shlex
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [
    path.relative_to(ROOT).as_posix()
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
]


def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text())


def blocks(page):
    """Each code block's language, which may be empty, and its text."""
    found = _tokens(page)
    return [(t.info.strip(), t.content) for t in found if t.type in ("fence", "code_block")]


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def spans(page):
    """The code within sentences and tables."""
    return [child.content for child in _inline(page) if child.type == "code_inline"]


def links(page):
    """The targets of links and images within the repository."""
    targets = (child.attrs.get("href") or child.attrs.get("src") for child in _inline(page))
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """The headings, as GitHub names them."""
    titles = (b.content for a, b in pairwise(_tokens(page)) if a.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands(block):
    """The words of each command in a shell block."""
    for line in block.replace("\\\n", " ").splitlines():
        for command in line.split(" && "):
            if words := shlex.split(command, comments=True):
                yield words

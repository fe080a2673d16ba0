"""The code that the manual shows, read from its pages."""

import shlex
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


def spans(page):
    """The code within sentences and tables."""
    children = (child for token in _tokens(page) for child in token.children or ())
    return [child.content for child in children if child.type == "code_inline"]


def commands(block):
    """The words of each command in a shell block."""
    for line in block.replace("\\\n", " ").splitlines():
        for command in line.split(" && "):
            if words := shlex.split(command, comments=True):
                yield words

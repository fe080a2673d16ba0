"""The manual's commands work. Those that train are left to `make test-docs`."""

import shlex
from pathlib import Path

import click
import pytest
import yaml

from cryptotune.cli import cryptotune
from cryptotune.study import load_study
from tests.docs.pages import PAGES, ROOT, anchors, blocks, commands, links, spans
from tests.docs.reader import PROGRAMS, type_in

OUTPUT = ("", "text")
TAKEN_AS_DONE = {
    "docs/results.md": "cryptotune data import prices.csv --coin xrp && cryptotune search",
}


@pytest.mark.parametrize("page", PAGES)
def test_no_block_holds_a_command_that_would_go_untried(page):
    for language, text in blocks(page):
        assert language in ("sh", "python", "yaml", *OUTPUT)
        if language == "sh":
            assert {words[0] for words in commands(text)} <= set(PROGRAMS)
        elif language in OUTPUT:
            starts = tuple(f"{start} " for start in (*PROGRAMS, "$", "import"))
            typed = [line for line in text.splitlines() if line.startswith(starts)]
            assert not typed, "Mark the block as sh or python"


@pytest.mark.parametrize("page", PAGES)
def test_a_command_within_a_sentence_exists_with_its_options(page):
    for span in spans(page):
        if span.startswith("cryptotune ") and "COMMAND" not in span:
            command, words = cryptotune, shlex.split(span)[1:]
            while isinstance(command, click.Group) and words and words[0][0] != "-":
                command = command.commands[words.pop(0)]
            options = {name for p in command.get_params(click.Context(command)) for name in p.opts}
            assert {word for word in words if word.startswith("--")} <= options, span


@pytest.mark.parametrize("page", PAGES)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for link in links(page):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


@pytest.mark.docs
@pytest.mark.usefixtures("buckets", "quick_searches")
@pytest.mark.parametrize("page", [p for p in PAGES if any(b[0] not in OUTPUT for b in blocks(p))])
def test_a_page_can_be_followed_from_top_to_bottom(page, own_files, exchanges):
    for language, text in [("sh", TAKEN_AS_DONE.get(page, "")), *blocks(page)]:
        if language == "sh":
            for words in commands(text):
                print("$", shlex.join(words))
                type_in(words)
                exchanges.now += 3600  # so that each fetch finds new bars
        elif language == "python":
            exec(compile(text, page, "exec"), own_files)
        elif language == "yaml":
            Path("shown.yaml").write_text(text)
            is_model = isinstance(yaml.safe_load(text), list)
            assert load_study({"models": "shown.yaml"} if is_model else "shown.yaml").models

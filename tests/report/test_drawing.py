"""The page's script, when the process that bundles it fails."""

import sys

import pytest

from cryptotune.errors import CryptotuneError
from cryptotune.report.drawing import finished_script, vega_script


@pytest.fixture
def bundler(tmp_path, monkeypatch):
    """Put a shell script in the place of the Python that bundles."""

    def become(commands):
        (tmp_path / "python").write_text(f"#!/bin/sh\n{commands}\n")
        (tmp_path / "python").chmod(0o755)

    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    vega_script.cache_clear()
    yield become
    vega_script.cache_clear()


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        ("echo trace >&2; echo MemoryError >&2; exit 1", "'MemoryError'"),
        ("kill -9 $$", "status -9"),
    ],
)
def test_a_failed_bundling_is_explained_and_not_remembered(bundler, commands, cause):
    bundler(commands)
    with pytest.raises(CryptotuneError, match=f"{cause}.*cryptotune report"):
        finished_script()
    bundler("printf script")
    assert finished_script() == "script"


def test_a_bundling_that_failed_early_in_a_search_is_tried_again(bundler):
    bundler("exit 1")
    assert vega_script().exception()
    bundler("printf script")
    assert finished_script() == "script"

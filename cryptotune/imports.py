"""Makes the large libraries load faster.

Keras and arch load other packages wherever those are installed, for features that cryptotune has
no use for. That takes seconds, and matplotlib writes to the home folder.
"""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from cryptotune import compiler

_unwanted_by_keras: set[str] = set()


@contextmanager
def hiding(*packages: str) -> Iterator[None]:
    """Make their imports fail for a while, as if they were absent, unless they are loaded."""
    hidden = set(packages) - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def claim_process() -> None:
    """Say that no code of the user's runs here, so that libraries may be set up for us alone."""
    gc.set_threshold(100_000)  # Python would spend a quarter of its loading time on garbage.
    os.environ["KERAS_BACKEND"] = "tensorflow"
    compiler.set_flags()
    _unwanted_by_keras.update(["jax", "matplotlib", "scipy", "sklearn"])


def loading_keras() -> AbstractContextManager[None]:
    """In a claimed process, Keras loads without its optional packages."""
    return hiding(*_unwanted_by_keras)

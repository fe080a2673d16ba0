"""Makes the large libraries load faster.

Keras and arch load other packages wherever those are installed, for features that cryptotune has
no use for. That takes seconds, and matplotlib writes to the home folder.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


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


def collect_less() -> None:
    """For a process of our own. Python would spend a quarter of its loading time on garbage."""
    gc.set_threshold(100_000)

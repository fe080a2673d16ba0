"""Keeps libraries from loading optional packages that cryptotune has no use for.

Keras and arch load JAX or matplotlib wherever those are installed. That takes up to a second, and
matplotlib writes to the home folder.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


def hide_unused_packages() -> set[str]:
    """Make their imports fail as if they were absent, unless they are loaded. Returns which."""
    hidden = {"jax", "matplotlib"} - sys.modules.keys()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    return hidden


@contextmanager
def without_unused_packages() -> Iterator[None]:
    """The same for a while, in a process that belongs to the user."""
    hidden = hide_unused_packages()
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]

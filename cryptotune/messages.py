"""What a function tells its caller while it works."""

import inspect
import itertools
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path

Notify = Callable[[str], None]
_PACKAGE = Path(__file__).parent


class Caution(str):
    """A message that must not be missed, such as on bars that were dropped or not fetched."""


class DataWarning(UserWarning):
    """How a `Caution` reaches a Python caller who gave no `notify`."""


def warn(message: str) -> None:
    """The default `notify`: a caution warns at the caller's line, and the rest is silent."""
    if isinstance(message, Caution):
        frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
        ours = itertools.takewhile(lambda f: _PACKAGE in Path(f.f_code.co_filename).parents, frames)
        warnings.warn(message.strip(), DataWarning, stacklevel=1 + len(list(ours)))

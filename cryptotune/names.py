"""Names that users choose. They become paths in the store, so they cannot hold a path."""

import re

from cryptotune.errors import InputError


def checked_name(kind: str, name: str) -> str:
    """`name`, if it is safe as a file name everywhere."""
    if not re.fullmatch(r"[^\W_]([\w.-]{0,78}\w)?", name):
        raise InputError(
            f"'{name}' cannot be a {kind} name. Use up to 80 letters, digits, '_', '-' and '.', "
            "and start and end with a letter or a digit."
        )
    return name


def coin_name(name: str) -> str:
    """The stored form of a coin's name, which users may write in any letter case."""
    return checked_name("coin", name.strip().lower())

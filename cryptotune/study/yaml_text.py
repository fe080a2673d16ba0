"""YAML as studies need it: plain data of a bounded size, with no key given twice."""

from typing import Any

import yaml
from yaml.reader import Reader

from cryptotune.errors import InputError

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000


def parse(text: bytes | str, origin: str) -> Any:
    """The data in `text`, with keys in lower case. `origin` names it in errors."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{origin} is over the limit of {MAX_BYTES:,} bytes for a study.")
    try:
        _check(yaml.compose(text, yaml.SafeLoader), origin)
        return _lower_keys(yaml.safe_load(text))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{origin}, line {line}, is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{origin} is not UTF-8 text: {error}. Save it as UTF-8.") from None
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin} is not valid YAML: {error}.") from None
    except (LookupError, AttributeError):  # PyYAML's answer to `!!bool x`
        raise InputError(f"{origin} has a value that does not fit its !!tag.") from None


def _check(root: yaml.Node | None, origin: str) -> None:
    """Walk the nodes as if every alias were written out, and stop at the limit."""
    nodes = [root]
    for node in nodes:
        if isinstance(node, yaml.ScalarNode) and Reader.NON_PRINTABLE.search(node.value):
            raise InputError(f"{origin}: {node.value[:60]!r} holds a character that is not text.")
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                where = f"{origin}, line {key.start_mark.line + 1}"
                if not isinstance(key, yaml.ScalarNode):
                    raise InputError(f"{where}: each key must be a name.")
                if key.value.lower() in seen:
                    raise InputError(f"{where}: '{key.value}' is given twice. Keep one.")
                seen.add(key.value.lower())
                nodes += key, value
        if len(nodes) > MAX_VALUES:
            raise InputError(f"{origin} expands past the limit of {MAX_VALUES:,} values.")


def _lower_keys(data: Any) -> Any:
    if isinstance(data, dict):
        return {str(key).strip().lower(): _lower_keys(value) for key, value in data.items()}
    return [_lower_keys(item) for item in data] if isinstance(data, list) else data

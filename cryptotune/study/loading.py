"""From presets, files, `--set` and keywords to a validated study."""

import copy
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from cryptotune import bundled
from cryptotune.architectures import LAYER_KINDS
from cryptotune.errors import InputError, unknown
from cryptotune.study import yaml_text
from cryptotune.study.settings import Dates, Study
from cryptotune.study.space import Range, Space

StudyLike = Study | Mapping[str, Any] | str | os.PathLike[str] | None


def load_study(study: StudyLike = None, changes: Mapping[str, Any] | None = None) -> Study:
    """A preset, a YAML file or a mapping, with `changes` made by dotted key."""
    data = copy.deepcopy(_settings(study))
    earlier_coins = str(data.get("coins")).lower()
    for key, value in (changes or {}).items():
        _assign(data, key, copy.deepcopy(value))
    _gather_architectures(data, Path(study).parent if _is_file(study) else Path())  # type: ignore[arg-type]
    try:
        loaded = Study.model_validate(data)
    except ValidationError as error:
        raise InputError(_explain(min(error.errors(), key=_is_no_typo))) from None
    return _without_the_unused(loaded, re.findall(r"[\w.-]+", earlier_coins))


def _without_the_unused(study: Study, earlier_coins: list[str]) -> Study:
    """Drop what is set for models and coins that were left out. Any other coin is a typo."""

    def is_used(coin: str, setting: str) -> bool:
        if not coin or not study.coins or coin in study.coins:
            return True
        if coin not in earlier_coins:
            raise InputError(f"{setting}: {unknown('coin', coin, study.coins)}")
        return False

    return study.model_copy(
        update={
            "architectures": {model: study.architectures[model] for model in study.models},
            "dates": {coin: dates for coin, dates in study.dates.items() if is_used(coin, "dates")},
            "spaces": {
                key: space
                for key, space in study.spaces.items()
                if is_used(key.rpartition("/")[0], "spaces") and key.split("/")[-1] in study.models
            },
        }
    )


def parse_assignment(text: str) -> tuple[str, Any]:
    """The key and the value of `--set KEY=VALUE`."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip() or not value.strip():
        raise InputError(f"--set takes KEY=VALUE, such as epochs=20, not '{text}'.")
    return key.strip().lower(), yaml_text.parse(value, f"--set {key}")


def _is_file(name: object) -> bool:
    # Path.is_file raises for a name that is too long.
    return isinstance(name, str | os.PathLike) and os.path.isfile(name)  # noqa: PTH113


def _read(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return yaml_text.parse(file.read(yaml_text.MAX_BYTES + 1), str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _bundled(folder: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((bundled.FOLDER / folder).glob("*.yaml"))}


def _settings(study: StudyLike) -> dict[str, Any]:
    if study is None:
        return {}
    if isinstance(study, Study):
        return study.written()
    if isinstance(study, Mapping):
        return dict(study)
    presets = _bundled("search")
    path = Path(study) if _is_file(study) else presets.get(str(study).lower())
    if path is None:
        raise InputError(unknown("study", study, presets) + " Or give the path of a YAML file.")
    data = _read(path)
    if not isinstance(data, dict):
        raise InputError(
            f"{path} must hold settings, one `key: value` a line. A layer list goes with --model."
        )
    settings: dict[str, Any] = {}
    for key, value in data.items():
        _assign(settings, key, value)
    return settings


def _assign(data: dict[str, Any], dotted: str, value: Any) -> None:
    """Set a dotted key. A mapping given for a space changes only the axes that it names."""
    *parents, name = dotted.split(".")
    if isinstance(value, Mapping) and value and re.fullmatch(r"space|spaces(\.[^.]+)?", dotted):
        for key, item in value.items():
            _assign(data, f"{dotted}.{key}", item)
        return
    for parent in parents:
        if not isinstance(data.get(parent), dict):
            data[parent] = {}
        data = data[parent]
    data[name] = value


def _gather_architectures(data: dict[str, Any], folder: Path) -> None:
    """Turn each entry of `models` into a name, with its layer list under `architectures`."""
    own = data.get("architectures") or {}
    if not isinstance(own, dict):
        raise InputError("architectures must give a layer list for each name.")
    found = {name: _read(path) for name, path in _bundled("configs/models").items()} | own
    entries = data.get("models", Study.model_fields["models"].default)
    names: list[Any] = []
    for entry in entries if isinstance(entries, list | tuple) else [entries]:
        if isinstance(entry, str | os.PathLike) and Path(entry).suffix in (".yaml", ".yml"):
            path = folder / entry if _is_file(folder / entry) else Path(entry)
            entry = {path.stem.lower(): _read(path)}
        if isinstance(entry, Mapping):
            found |= entry
            names += entry
        else:
            names.append(entry)
    data |= {"models": names, "architectures": found}


def _is_no_typo(error: ErrorDetails) -> bool:
    """A mistyped key also leaves the right one missing, and is the better thing to report."""
    return error["type"] != "extra_forbidden"


def _explain(error: ErrorDetails) -> str:
    """One of pydantic's errors as a sentence that names the key, the value and the choices."""
    path = [part for part in error["loc"] if not str(part).startswith(("<", "["))]
    key = ".".join(part for part in path if isinstance(part, str))
    context = error.get("ctx", {})
    match error["type"]:
        case "extra_forbidden":
            return _unknown_key(key, error["loc"])
        case "literal_error":
            choices = re.findall(r"'(.*?)'", context["expected"])
            return unknown(key, error["input"], choices) + _list_hint(error)
        case "union_tag_invalid" | "union_tag_not_found":
            return f"{key}: " + unknown("layer type", context.get("tag", ""), LAYER_KINDS)
        case "value_error":
            cause = str(context["error"]).rstrip(".")
            return (f"{key}: {cause}." if key else f"{cause}.") + _list_hint(error)
        case "missing":
            return f"{key}: a value is missing."
        case "less_than_equal":
            return f"{key} is {error['input']}, and its limit is {context['le']:,}."
    problem = error["msg"].replace("Input", "it").replace("valid tuple", "list")
    return f"{key} cannot be {str(error['input'])[:60]}: {problem}.{_list_hint(error)}"


def _list_hint(error: ErrorDetails) -> str:
    listed = isinstance(error["input"], str) and "," in error["input"]
    return f" Write a list in brackets: [{error['input'][:60]}]." if listed else ""


def _unknown_key(key: str, location: tuple[int | str, ...]) -> str:
    *parents, name = location
    if not parents:
        valid = [*Study.model_fields, *(f"space.{axis}" for axis in Space.model_fields)]
        return unknown("setting", name, valid)
    if parents[0] == "architectures":
        owner: Any = LAYER_KINDS[str(parents[-1])]
    elif parents[0] == "dates":
        owner = Dates
    else:
        owner = Range if parents[-1] == "<range>" else Space
    prefix = key.removesuffix(str(name))
    return unknown("setting", key, [prefix + field for field in owner.model_fields])

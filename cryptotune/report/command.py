"""The command that repeats a run."""

import math
import shlex
from typing import Any

import yaml

from cryptotune import bundled
from cryptotune.study import load_study
from cryptotune.trials import Plan


def repeat_command(plan: Plan, name: str) -> str:
    """With the settings that differ from the defaults, quoted for a POSIX shell."""
    study, default = plan.study.written(), load_study().written()
    coins, models = study.pop("coins"), study.pop("models")
    words = [" ".join(f"--coin {shlex.quote(coin)}" for coin in coins)]
    words += [f"--data {shlex.quote(about.file)}" for about in plan.coins.values() if about.file]
    if models != default["models"]:
        words.append(" ".join(f"--model {shlex.quote(model)}" for model in models))
    # These defaults depend on other settings.
    default["prune"] = study["mode"] == "optuna"
    if study["start"] or study["end"]:
        default["last"] = None
    default["architectures"] = load_study(changes={"models": _bundled(models)}).written()[
        "architectures"
    ]
    for key, value in study.items():
        if key in ("space", "architectures"):
            value = {part: item for part, item in value.items() if item != default[key].get(part)}
        if value != default[key] and value != {}:
            words.append(f"--set {shlex.quote(f'{key}={_flow(value)}')}")
    if name != plan.default_name:
        words.append(f"--name {shlex.quote(name)}")
    return " \\\n  ".join([f"cryptotune search {words[0]}", *words[1:]])


def _bundled(models: list[str]) -> list[str]:
    return [m for m in models if (bundled.FOLDER / f"configs/models/{m}.yaml").is_file()] or ["gru"]


def _flow(value: Any) -> str:
    """As YAML on one line. A date needs no quotes."""
    if isinstance(value, str) and value[:4].isdigit():
        return value
    return yaml.safe_dump([value], default_flow_style=True, width=math.inf, sort_keys=False)[1:-2]

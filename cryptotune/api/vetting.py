"""What a study lets through: the checks that a search, `predict`, `evaluate` and `refit` share."""

from dataclasses import dataclass, replace

import pandas as pd

from cryptotune.data.features import input_name, stationary
from cryptotune.data.lookahead import implausible_lead
from cryptotune.data.screening import Faults, screened, with_long_gaps_marked
from cryptotune.errors import InputError
from cryptotune.study import Study
from cryptotune.trials.datasets import datasets_of
from cryptotune.trials.plan import CoinBars


@dataclass(frozen=True)
class Vetted:
    frame: pd.DataFrame
    faults: list[Faults]
    notes: list[str]


def vetted(
    study: Study, coin: str, frame: pd.DataFrame, interval: str, insist: str | None
) -> Vetted:
    """`frame` without its faults. An input that sees the future is refused, and the message ends
    with how to `insist`; with None for that, the user has insisted."""
    frame, faults = screened(coin, frame, interval) if study.outliers == "drop" else (frame, [])
    notes = [note for found in faults for note in found.notes()]
    reach = study.longest_lookback + study.horizon - 1
    if lead := implausible_lead(coin, frame, interval, study.features, reach):
        if insist:
            raise InputError(f"{lead} {lead.likely_cause} If the lead is real, {insist}.")
        notes.append(f"{lead} That was allowed. If its times are wrong, so is any win.")
    return Vetted(frame, faults, notes)


def for_training(study: Study, coin: str, bars: CoinBars) -> CoinBars:
    """The bars for a run to freeze."""
    insist = None if study.lookahead == "allow" else "use --set lookahead=allow"
    clean = vetted(study, coin, bars.frame, bars.interval, insist)
    for faults in clean.faults if study.target == "price" else ():
        if len(faults.breaks):
            raise InputError(
                f"{faults.break_at(faults.breaks[0])}, and stays there. A network cannot learn "
                "prices in two units: use target: return, or keep to one side with start or end. "
                "If the jump is real, use --set outliers=keep."
            )
    frame, left_out = clean.frame, len(bars.frame) - len(clean.frame)
    try:
        datasets = datasets_of(study, coin, frame, bars.interval, study.longest_lookback)
    except InputError as error:
        raise InputError(" ".join([str(error), *clean.notes])) from None
    _refuse_constant_inputs(study, coin, frame[frame["timestamp"] < datasets[0].validation_start])
    if study.gaps == "auto" and any(dataset.gaps == "join" for dataset in datasets):
        frame = with_long_gaps_marked(frame, bars.interval, frame)
    return replace(bars, frame=frame, notes=(*bars.notes, *clean.notes), faulty=left_out)


def _refuse_constant_inputs(study: Study, coin: str, training: pd.DataFrame) -> None:
    for name in (input_name(coin, feature) for feature in study.features):
        values = stationary(training, name) if study.target == "return" else training[name]
        if values.nunique() < 2:
            raise InputError(
                f"The input {name} of {coin} is constant in the training part, so there is nothing "
                "to learn from it. Leave it out of features, or import a file that has it."
            )

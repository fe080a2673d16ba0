"""Two series of one coin and interval → one, without losing or silently changing a bar."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cryptotune.data.bars import COLUMNS, bar_frame, counted, iso, micros, step

_TOLERANCE = 1e-6  # exports of the same bar differ by float32 or spreadsheet rounding


class Contradiction(Exception):
    """The two series disagree. The caller knows the remedy."""


@dataclass(frozen=True)
class Merged:
    frame: pd.DataFrame
    added: int
    replaced: int


def merge(old: pd.DataFrame, new: pd.DataFrame, interval: str, winner: str | None = None) -> Merged:
    """Join two frames of `Bars`. `winner` (`old` or `new`) settles contradictions.

    The last bar of either side may have been unfinished, so it is no contradiction.
    """
    old_times, new_times = micros(old["timestamp"]), micros(new["timestamp"])
    position = np.searchsorted(old_times, new_times)
    known = old_times[np.minimum(position, len(old) - 1)] == new_times
    in_new, in_old = np.flatnonzero(known), position[known]
    differs = differences(old.iloc[in_old], new.iloc[in_new])
    overwrite = differs & (winner == "new")
    disputed = differs.copy()
    if differs[-1:].any() and winner != "new":
        was, now = old.iloc[in_old[-1]], new.iloc[in_new[-1]]
        if in_new[-1] == len(new) - 1 and now["volume"] < was["volume"] and _opens_alike(was, now):
            disputed[-1] = False
        elif in_old[-1] == len(old) - 1:
            disputed[-1], overwrite[-1] = False, True
    if disputed.any() and not winner:
        first = disputed.argmax()
        was, now = old.iloc[[in_old[first]]], new.iloc[[in_new[first]]]
        raise Contradiction(f"{counted(int(disputed.sum()), 'bar')}, first {contrast(was, now)}")

    keep_old, add = np.ones(len(old), dtype=bool), ~known
    shifted_old, shifted_new = _shifted(old_times, new_times, in_old, in_new, step(interval))
    if winner == "old":
        add[shifted_new] = False
    elif len(shifted_old) and not winner and shifted_old[0] != len(old) - 1:
        raise Contradiction(
            f"the times of {counted(len(shifted_new), 'bar')}, first "
            f"{iso(old['timestamp'].iloc[shifted_old[0]])} against "
            f"{iso(new['timestamp'].iloc[shifted_new[0]])} (is a --timezone missing?)"
        )
    else:
        keep_old[shifted_old] = False

    times = np.concatenate([old_times[keep_old], new_times[add]])
    order = np.argsort(times, kind="stable")
    values = {}
    for name in COLUMNS:
        ours, theirs = old[name].to_numpy(copy=True), new[name].to_numpy()
        take = overwrite | (~differs & np.isnan(ours[in_old]))
        ours[in_old[take]] = theirs[in_new[take]]
        values[name] = np.concatenate([ours[keep_old], theirs[add]])[order]
    frame = bar_frame(times[order], values)
    return Merged(frame, len(frame) - len(old), int(overwrite.sum() + (~keep_old).sum()))


def differences(old: pd.DataFrame, new: pd.DataFrame) -> np.ndarray:
    """For each pair of rows: whether a value that both give is different."""
    return np.any([_differ(old[name], new[name]) for name in COLUMNS], axis=0)


def contrast(old: pd.DataFrame, new: pd.DataFrame) -> str:
    """How two single rows differ: `2024-03-01T00:00:00Z (close 0.5 against 0.6)`."""
    name = next(name for name in ("close", *COLUMNS) if _differ(old[name], new[name]).any())
    return (
        f"{iso(old['timestamp'].iloc[0])} ({name} {old[name].iloc[0]} against {new[name].iloc[0]})"
    )


def _differ(old: pd.Series, new: pd.Series) -> np.ndarray:
    ours, theirs = old.to_numpy(), new.to_numpy()
    return np.abs(ours - theirs) > _TOLERANCE * np.abs(ours)


def _opens_alike(was: pd.Series, now: pd.Series) -> bool:
    return not abs(was["open"] - now["open"]) > _TOLERANCE * was["open"]


def _shifted(
    old: np.ndarray, new: np.ndarray, in_old: np.ndarray, in_new: np.ndarray, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """Indices of old and new bars that cover mostly the same time, yet open at different ones."""
    only_old = np.delete(np.arange(len(old)), in_old)
    only_new = np.delete(np.arange(len(new)), in_new)
    if not len(only_old):
        return only_old, only_old
    after = np.searchsorted(old[only_old], new[only_new] - length // 2, side="right")
    nearest = only_old[np.minimum(after, len(only_old) - 1)]
    distance = old[nearest] - new[only_new]
    close = (distance > -length // 2) & (distance <= length // 2)
    return nearest[close], only_new[close]

"""What a reader tells its user: rows kept and dropped, the span, the gaps and the oddities."""

from collections import Counter

from cryptotune.data.bars import (
    Bars,
    counted,
    from_micros,
    iso,
    micros,
)
from cryptotune.data.cleaning import outside_range
from cryptotune.data.spacing import find_gaps, off_beat
from cryptotune.messages import Caution


def account(bars: Bars, dropped: Counter[str]) -> list[str]:
    times = micros(bars.frame["timestamp"])
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
    lines = [
        f"Kept {counted(len(times), 'row')}: {bars.interval} bars from "
        f"{iso(from_micros(times[0]))} to {iso(from_micros(times[-1]))}.",
        Caution(f"Dropped {counted(dropped.total(), 'row')}: {reasons}.")
        if dropped
        else "Dropped 0 rows.",
        "No gaps.",
    ]
    if (gaps := find_gaps(times, bars.interval)).count:
        lines[-1] = (
            f"{counted(gaps.count, 'gap')}, with {counted(gaps.missing, 'bar')} missing; the "
            f"longest is {gaps.longest:,} after {iso(from_micros(gaps.longest_after))}."
        )
    oddities = {
        f"off the {bars.interval} grid": off_beat(times, bars.interval),
        "with an open or close outside the low and high": times[outside_range(bars.frame)],
    }
    return lines + [
        f"Kept {counted(len(odd), 'bar')} {what}, between {iso(from_micros(odd[0]))} and "
        f"{iso(from_micros(odd[-1]))}."
        for what, odd in oddities.items()
        if len(odd)
    ]

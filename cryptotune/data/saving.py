"""Adding bars to the store, by the rules that imports and fetches share."""

from dataclasses import dataclass

from cryptotune.data.bars import Bars, counted
from cryptotune.data.jumps import seam
from cryptotune.data.merging import Contradiction, merge
from cryptotune.data.stored import Summary, update_stored
from cryptotune.errors import InputError
from cryptotune.store import Store


@dataclass(frozen=True)
class Saved:
    stored: Summary
    """The coin's bars at this interval, afterwards."""
    added: int
    replaced: int

    def __str__(self) -> str:
        now = self.stored
        replaced = f" and replaced {self.replaced:,}" if self.replaced else ""
        return (
            f"Added {counted(self.added, 'bar')}{replaced}. {now.coin} now has "
            f"{counted(now.rows, now.interval + ' bar')} from {now.first} to {now.last}, "
            f"with {counted(now.gaps, 'gap')}."
        )


def save(
    store: Store, coin: str, bars: Bars, *, replace: bool = False, force: bool = False
) -> Saved:
    """Merge `bars` into the store. With `replace` they win over stored bars that they contradict,
    and bars of another market take the place of the whole stored series. Either that or
    `force` accepts bars that meet the stored ones with an unlikely jump."""
    counts = []

    def change(old: Bars | None) -> Bars:
        if old and old.market and bars.market and old.market != bars.market:
            if not replace:
                raise InputError(other_market(coin, old.market, bars.market))
            old = None
        if old is None:
            counts.append((len(bars.frame), 0))
            return bars
        vouched = replace or force or bars.market  # A fetch compares the market itself.
        if not vouched and (jump := seam(old.frame, bars.frame, bars.interval)):
            raise InputError(
                f"The new bars seem to be of another coin than the stored {coin}: {jump}. Nothing "
                "was changed. Use another --coin name, or give --force if they belong together."
            )
        try:
            merged = merge(old.frame, bars.frame, bars.interval, "new" if replace else None)
        except Contradiction as where:
            raise InputError(
                f"The stored {bars.interval} bars of {coin} and the new ones differ in {where}. "
                "Nothing was changed. Give --replace to overwrite the stored bars that differ, "
                "or use another --coin name to keep both."
            ) from None
        counts.append((merged.added, merged.replaced))
        return Bars(merged.frame, bars.interval, bars.market or old.market)

    return Saved(update_stored(store, coin, bars.interval, change), *counts[-1])


def other_market(coin: str, stored: str, new: str) -> str:
    return (
        f"The stored bars of {coin} come from {stored}, and prices from {new} would not match "
        "them. Use another --coin name to keep both, or `cryptotune data fetch` with --replace to "
        "discard the stored ones."
    )

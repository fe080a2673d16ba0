"""How many lanes a pack's program has, as the pack's trials run out.

Spare lanes cost as much as used ones, and each width costs a compile. The choice between them
counts arithmetic, not seconds, so it does not depend on how busy the machine is.
"""

WIDTHS = (1, 2, 4, 8, 10, 16, 24, 32, 48)
"""Few, so that packs share programs. A default search has packs of 4, 10 and 16."""
COMPILE_WORK = 2e12
"""The multiply-adds of forecasts that take about as long to train on a small card as one compile.
An estimate."""


class Width:
    """Fits the first trials, and narrows once the spare lanes have cost as much as a compile."""

    def __init__(self, most: int) -> None:
        self.lanes = most
        self._allowance = 0.0

    @property
    def due(self) -> bool:
        """Whether `fit` would now act."""
        return self._allowance <= 0

    def fit(self, trials: int) -> None:
        if self.due:
            self.lanes, self._allowance = self._fitting(trials), COMPILE_WORK

    def spend(self, trials: int, work: float) -> None:
        """Note that each lane did `work` multiply-adds, while only that many held a trial."""
        self._allowance -= (self.lanes - self._fitting(trials)) * work

    def _fitting(self, trials: int) -> int:
        return min([self.lanes, *(width for width in WIDTHS if width >= trials)])

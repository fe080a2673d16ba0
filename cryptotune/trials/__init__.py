"""Trials, their records, and the run folder that holds them."""

from cryptotune.trials.folder import RunFolder
from cryptotune.trials.parent import Parent
from cryptotune.trials.plan import Plan
from cryptotune.trials.record import Failure, Record
from cryptotune.trials.trial import ENGINE_VERSION, Trial

__all__ = ["ENGINE_VERSION", "Failure", "Parent", "Plan", "Record", "RunFolder", "Trial"]

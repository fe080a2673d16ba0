"""Which trials are still missing. Pure functions of a plan and the records so far."""

from cryptotune.proposers.contest import Cell, Contest
from cryptotune.proposers.standing import Standing, propose, standing_of, standings

__all__ = ["Cell", "Contest", "Standing", "propose", "standing_of", "standings"]

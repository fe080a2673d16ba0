"""Settings and their validation."""

from cryptotune.study.loading import StudyLike, load_study, parse_assignment
from cryptotune.study.settings import Study
from cryptotune.study.space import Range, Settings, Space

__all__ = ["Range", "Settings", "Space", "Study", "StudyLike", "load_study", "parse_assignment"]

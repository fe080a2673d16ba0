"""The YAML folders that ship with the package: `configs`, `search` and `cluster`."""

from pathlib import Path

FOLDER = Path(__file__).parent

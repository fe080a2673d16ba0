"""What is particular to a folder."""

import os

from cryptotune.store import DiskStore


def test_a_write_removes_the_old_drafts_of_killed_writers_and_nothing_else(tmp_path):
    abandoned, in_use, users = f".{'a' * 32}.draft", f".{'b' * 32}.draft", ".letter.draft"
    for name in (abandoned, in_use, users):
        (tmp_path / name).write_bytes(b"half")
    for name in (abandoned, users):
        os.utime(tmp_path / name, (0, 0))
    DiskStore(tmp_path).write("file", b"1")
    assert {path.name for path in tmp_path.iterdir()} == {in_use, users, "file"}

"""What a search that waits for workers learns from the autoscaler's log, and says."""

import os
from unittest.mock import Mock

import pytest

from cryptotune.errors import CryptotuneError
from cryptotune.tuning.autoscaler import Autoscaler, LogReader
from cryptotune.tuning.runner import _Watch

START = "2027-01-04 17:51:48,057\tINFO node_provider.py:478 -- "


def test_each_failure_is_read_once_also_from_a_half_written_line_or_a_new_file(tmp_path):
    log = tmp_path / "monitor.log"
    reader = LogReader(Autoscaler("head", os.getpid(), {}, log, 0))
    assert reader.failures() == []
    whole = (
        f"{START}Launching 2 nodes of type gpu.\n"
        f"{START}Failed to launch 2 nodes of type gpu: Unable to locate credentials\n"
        f"{START}Ray installation failed on instance i-1: Setup command failed.\n"
    )
    log.write_text(whole[:-20])
    assert reader.failures() == ["Unable to locate credentials"]
    log.write_text(whole)
    assert reader.failures() == ["Ray installation failed on instance i-1: Setup command failed."]
    log.write_text(f"{START}AWS refused spot g6.xlarge\n")
    assert reader.failures() == ["AWS refused spot g6.xlarge"]


def test_a_search_that_gives_up_quotes_only_the_failures_since_its_last_pack(monkeypatch):
    now, said = [0.0], []
    monkeypatch.setattr("cryptotune.tuning.runner.time", Mock(monotonic=lambda: now[0]))
    heard = iter([["No capacity.", "No quota."], ["No quota."], []])
    watch = _Watch(Mock(), "gpu", said.append, lambda: next(heard))
    watch.on_step_end(0, [])
    now[0] = 10
    watch.on_trial_complete(0, [], Mock())
    now[0] = 20
    watch.on_step_end(1, [])
    assert said == ["Autoscaler: No capacity.", "Autoscaler: No quota."]
    now[0] = 1811
    with pytest.raises(CryptotuneError, match=r"1800 s\. .*reported:\n- No quota\.\nFinished"):
        watch.on_step_end(2, [])

import subprocess
import sys

NOTEBOOK = """
import os, signal, sys
import cryptotune
from cryptotune.data.simulate import simulate
from cryptotune.tuning.session import local_session

bars = simulate("sim-pattern", 1000).frame
study = {
    "models": [{"tiny": [{"type": "gru", "units": 4}, {"type": "dense", "units": 1}]}],
    "space": {"optimizer": "adam", "activation": "tanh", "batch_size": 64, "lookback": 1},
    "epochs": 2,
    "seeds": 1,
}
shared = {"data": bars[:700], "name": "first", "workers": 1}
first = cryptotune.search(study, baselines=[], **shared)
second = cryptotune.search(study, baselines=["arima"], **shared)
assert list(first.summary["model"]) == ["tiny", "naive"]
assert list(second.summary["model"]) == ["tiny", "naive", "arima"]
assert "tensorflow" not in sys.modules
assert "<table" in second._repr_html_()

import ray
assert not ray.is_initialized()
with local_session(1):  # the caller's own, kept on loopback
    def ctrl_c(progress):
        if progress.best:
            os.kill(os.getpid(), signal.SIGINT)

    try:
        cryptotune.search(study, data=bars, baselines=[], seeds=500, on_progress=ctrl_c)
        raise AssertionError("Ctrl-C was ignored")
    except KeyboardInterrupt:
        pass
    assert ray.get(ray.remote(num_cpus=1)(lambda: "freed").remote(), timeout=120) == "freed"
    refitted = second.refit(bars)
    assert ray.get(ray.remote(num_cpus=0)(lambda: "still running").remote()) == "still running"
assert refitted.status.state == "finished"

os.write(2, b"predicting")
assert refitted.predict(bars)["last_close"].item() == bars["close"].iloc[-1]
"""


def test_searches_work_twice_in_a_process_and_inside_the_callers_ray_session(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", NOTEBOOK], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.endswith("predicting")  # TensorFlow said nothing

"""The whole command on this machine's Ray: its files, its manners, and its recovery."""

import contextlib
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
import uuid

import pandas as pd
import psutil
import pytest
import yaml

from tests.builders import TINY

STUDY = {
    "coins": ["sim-walk", "sim-pattern"],
    "models": [{"tiny": TINY}],
    "baselines": ["arima"],
    "last": 3000,
    "epochs": 150,
    "patience": None,
    "seeds": 4,
    "space": {"activation": ["tanh", "relu"], "batch_size": [4], "lookback": [1]},
}
TRIALS = 2 * (8 + 4 + 2)
KILLS = int(os.environ.get("CRYPTOTUNE_TEST_KILLS", 0))


class Search:
    """The command, with none of Ray's settings in its environment and an empty home."""

    def __init__(self, folder, *arguments):
        self.folder, self.run, self.mark = folder, folder / "store/runs/run", uuid.uuid4().hex
        (folder / "home").mkdir(exist_ok=True)
        (folder / "study.yaml").write_text(yaml.safe_dump(STUDY))
        self.command = [sys.executable, "-m", "cryptotune", "search", "--study", "study.yaml"]
        self.command += ["--name", "run", "--store", "store", "--workers", "2", *arguments]
        kept = {key: os.environ[key] for key in ("PATH", "PYTHONPATH") if key in os.environ}
        own = {"HOME": str(folder / "home"), "SEARCH": self.mark, "PYTHONDONTWRITEBYTECODE": "1"}
        self.env = kept | own

    def start(self, *wrapper):
        return subprocess.Popen(
            [*wrapper, *self.command],
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            # A suite that runs in the background would pass on its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def finish(self, *wrapper, code=0):
        process = self.start(*wrapper)
        self.stdout, self.stderr = process.communicate()
        assert process.returncode == code, self.stderr
        return self

    def records(self):
        return {path.name: path.read_bytes() for path in self.run.glob("trials/*.json")}

    def summary(self):
        return pd.read_csv(self.run / "summary.csv").drop(columns="seconds")

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("SEARCH") == self.mark:
                    found.append(process)
        return found

    def workers(self):
        """The ids of the live processes that have written a record."""
        names = (json.loads(record).get("worker", "") for record in self.records().values())
        writers = {int(found[1]) for name in names if (found := re.search(r":(\d+)", name))}
        return writers & {process.pid for process in self.processes()}


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """An uninterrupted search, with its system calls traced where strace is installed."""
    search = Search(tmp_path_factory.mktemp("whole"))
    calls = "trace=bind,connect,sendto,openat,mkdir"
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-y", "-e", calls, "-o", "trace"]
    return search.finish(*strace if shutil.which("strace") else [])


def test_a_search_leaves_every_file_of_a_run_and_gives_both_verdicts(whole):
    names = ["study.yaml", "run.json", "data/sim-walk.parquet", "trials.csv", "best.json"]
    names += ["summary.md", "predictions.parquet", "models/sim-walk/tiny.keras", "report.html"]
    assert [name for name in names if not (whole.run / name).is_file()] == []
    assert len(whole.records()) == len(pd.read_csv(whole.run / "trials.csv")) == TRIALS
    assert "sim-walk (simulated): nothing beat no change" in whole.stdout
    assert re.search(
        r"sim-pattern \(simulated\): (tiny and arima|arima and tiny) beat", whole.stdout
    )
    assert not re.search(r"(?i)\bray\b|tensorflow|warning|\x1b", whole.stdout + whole.stderr)


def test_two_workers_serve_all_packs_coins_and_reruns(whole):
    records = map(json.loads, whole.records().values())
    assert len({record["worker"] for record in records if record["trial"]["model"] == "tiny"}) == 2


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_local_search_stays_on_loopback_and_writes_only_its_store_and_a_scratch_folder(whole):
    trace = (whole.folder / "trace").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace))
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    writes = r'openat\(.*O_(?:WRONLY|RDWR).* = \d+<(/[^>]*)>|mkdir\("(/[^"]*)".* = 0'
    written = {opened or made for opened, made in re.findall(writes, trace)}
    assert any(path.startswith(str(whole.run)) for path in written)
    elsewhere = [path for path in written if not re.match(r"/(tmp|dev|proc)/", path)]
    assert elsewhere == []
    left = [p for p in written if p.startswith("/tmp/") and os.path.exists(p)]  # noqa: PTH110
    assert [path for path in left if not path.startswith(str(whole.folder / "store"))] == []
    assert list((whole.folder / "home").iterdir()) == []


def test_repeating_a_finished_search_loads_neither_ray_nor_tensorflow(whole):
    again = Search(whole.folder)
    again.env["PYTHONPROFILEIMPORTTIME"] = "1"
    before = whole.records()
    assert again.finish().stdout == whole.stdout
    assert again.records() == before
    assert not re.search(r"\| +(ray|tensorflow|keras)$", again.stderr, re.MULTILINE)


def test_interruptions_lose_no_trial_change_no_result_and_leave_no_process(whole, tmp_path):
    search, seen = Search(tmp_path), {}

    def interrupt(ready, how):
        process = search.start()
        wait_for(lambda: process.poll() is not None or ready(process))
        assert process.poll() is None, process.communicate()[1]
        how(process)
        errors = process.communicate()[1]
        assert "Traceback" not in errors
        assert seen.items() <= search.records().items()
        seen.update(search.records())
        return process.returncode

    def ctrl_c(process):
        os.killpg(process.pid, signal.SIGINT)

    def ray_is_starting(process):
        return len(psutil.Process(process.pid).children()) >= 2

    assert interrupt(ray_is_starting, ctrl_c) == 130
    assert interrupt(lambda _: len(search.records()) > 4, subprocess.Popen.kill) == -9
    # The killed command's workers finish their packs, and those records are not the next one's.
    wait_for(lambda: not search.workers())
    seen.update(search.records())
    assert interrupt(lambda _: len(search.records()) > len(seen) + 2, ctrl_c) == 130
    assert len(seen) < TRIALS

    process = search.start()
    wait_for(lambda: len(search.records()) > len(seen))
    newest = json.loads(search.records()[min(search.records().keys() - seen.keys())])
    os.kill(int(re.search(r":(\d+)", newest["worker"])[1]), signal.SIGKILL)  # as for memory
    assert process.wait() == 0, process.communicate()[1]

    assert seen.items() <= search.records().items()
    pd.testing.assert_frame_equal(search.summary(), whole.summary(), check_exact=True)
    wait_for(lambda: not search.processes())


def test_ctrl_c_while_ray_starts_ends_its_agents_too(tmp_path):
    process = Search(tmp_path).start()
    driver = psutil.Process(process.pid)
    wait_for(
        lambda: any(child.children() for child in driver.children() if child.name() == "raylet")
    )
    family = driver.children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    assert psutil.wait_procs(family, 30)[1] == []  # Left alone, they would stay for a minute.


@pytest.mark.skipif(not KILLS, reason="slow: set CRYPTOTUNE_TEST_KILLS=20")
def test_kills_at_random_moments_change_no_result(whole, tmp_path):
    """Moments follow the search's progress, so that any machine's kills reach every stage."""
    rng, search, seen, kills = random.Random(0), Search(tmp_path), {}, 0

    def check_and_start_afresh():
        pd.testing.assert_frame_equal(search.finish().summary(), whole.summary(), check_exact=True)
        assert seen.items() <= search.records().items()
        shutil.rmtree(search.run)
        seen.clear()

    while kills < KILLS:
        goal = min(len(seen) + rng.choice([0, 1, 3, 6, 12]), TRIALS)
        pause, whole_group = rng.uniform(0, 8 if goal == len(seen) else 2), rng.random() < 0.5
        process = search.start()
        wait_for(lambda p=process, goal=goal: p.poll() is not None or len(search.records()) >= goal)
        time.sleep(pause)
        # Every process, as in a power cut, or the driver alone.
        others = search.processes() if whole_group else []
        for victim in (process, *others):
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.kill()
        assert process.wait() in (0, -signal.SIGKILL), process.communicate()[1]
        kills += process.returncode != 0
        wait_for(lambda: not search.processes())

        assert seen.items() <= search.records().items()
        seen.update(search.records())
        assert all(json.loads(record)["status"] for record in seen.values())
        if (search.run / "summary.csv").exists():
            pd.testing.assert_frame_equal(search.summary(), whole.summary(), check_exact=True)
        print(f"kill {kills}: exit {process.returncode}, {len(seen)} of {TRIALS} records")
        if len(seen) == TRIALS:
            check_and_start_afresh()
    check_and_start_afresh()
    wait_for(lambda: not search.processes())


def test_a_worker_with_too_many_programs_is_replaced_and_no_trial_suffers(tmp_path):
    space = "space={optimizer: adam, activation: tanh, batch_size: [64, 128]}"
    settings = [space, "baselines=[]", "epochs=1", "seeds=1"]
    search = Search(tmp_path, "--coin=sim-walk", "--workers=1", *(f"--set={s}" for s in settings))
    lower = "from cryptotune.tuning import worker\nworker.MAX_PROGRAMS = 2"
    (tmp_path / "sitecustomize.py").write_text(lower)
    search.env["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *sys.path])
    records = [json.loads(record) for record in search.finish().records().values()]
    workers = {r["trial"]["stage"]: r["worker"] for r in records if r["trial"]["model"] == "tiny"}
    assert len(records) == 2 + 1 + 1
    assert workers["search"] != workers["rerun"]


def test_loading_the_engine_leaves_the_choice_of_a_card_open():
    code = "import cryptotune.tuning.loaded\nfrom tensorflow.python.eager.context import context\n"
    code += "print(context()._physical_devices)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "None\n"


def test_a_search_in_which_everything_diverges_fails_and_says_so(tmp_path):
    space = "space={optimizer: sgd, activation: linear, learning_rate: 1e9}"
    search = Search(tmp_path, "--coin", "sim-walk", "--set", space, "--set", "baselines=[]").finish(
        code=1
    )
    assert "Every network diverged" in search.stderr
    assert pd.read_csv(search.run / "trials.csv")["status"].tolist() == ["diverged", "ok"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "last=50"], "too few"),
        (["--set", "last=150"], "at least 30 are needed"),
        (["--coin", "sim-wlak"], "Did you mean 'sim-walk'"),
        (["--model", "gur"], "Did you mean 'gru'"),
        (["--set", "epoch=3"], "Did you mean 'epochs'"),
        (["--name", "../away"], "cannot be a run name"),
    ],
)
def test_a_mistake_is_refused_before_ray_loads_or_anything_is_written(arguments, message, tmp_path):
    search = Search(tmp_path, *arguments)
    search.env["PYTHONPROFILEIMPORTTIME"] = "1"
    assert message in search.finish(code=2).stderr
    assert not re.search(r"\| +ray$|Traceback", search.stderr, re.MULTILINE)
    assert not (tmp_path / "store").exists()

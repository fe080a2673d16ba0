import functools
import json
from contextlib import ExitStack

import pytest

from tests.cluster.lab import HEAD, HOST, Machine, lay_bridge
from tests.cluster.searches import STORE, STUDY
from tests.servers import SeaweedFS, moto_endpoint, own_network, using  # noqa: F401

LOCAL_SEARCH = """
import functools, json, sys, cryptotune

@functools.cache
def canary():
    import ray
    actor = ray.remote(num_cpus=0, runtime_env={"env_vars": {"CANARY": "1"}})(type("A", (), {}))
    ray.get((handle := actor.remote()).__ray_ready__.remote())
    return handle

def keep_listings(progress):
    if progress.best:
        canary()
        from ray._private.state import state
        tables = state._connect_and_get_accessor()
        rows = [*tables.get_actor_table(None, None), *tables.get_job_table()]
        with open("listings", "wb") as file:
            file.writelines(rows + tables.get_task_events())

study = json.loads(sys.argv[1])
cryptotune.search(study, store=sys.argv[2], name="local", on_progress=keep_listings)
"""


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with own_network():
        lay_bridge()
        with SeaweedFS(tmp_path_factory.mktemp("weed"), HOST) as weed, using(weed.endpoint):
            yield weed


@pytest.fixture(scope="session")
def machine(s3, tmp_path_factory):
    return functools.partial(Machine, tmp_path_factory.mktemp("machines"))


@pytest.fixture(scope="session")
def local_run(machine):
    """The folder of a machine that ran the study by itself, as the run `local`."""
    with machine("alone", 9, "driver") as alone:
        alone.run("python", "-c", LOCAL_SEARCH, json.dumps(STUDY), STORE)
    return alone.folder


@pytest.fixture(scope="module")
def nodes(machine):
    """A running cluster's machines, by name."""
    with ExitStack() as stack:
        names = {"head": 2, "one": 3, "two": 4}
        found = {name: stack.enter_context(machine(name, n)) for name, n in names.items()}
        found["head"].lead(f"--dashboard-host={HEAD}")
        found["one"].join()
        found["two"].join()
        stack.callback(lambda: found["two"].kill())  # A test may have replaced it.
        yield found


@pytest.fixture
def laptop(machine):
    with machine("laptop", 8, "driver") as made:
        yield made

"""Ray sessions: one of our own that stays on loopback and leaves nothing, or a cluster's."""

import logging
import os
import secrets
import socket
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from unittest.mock import patch
from urllib.parse import urlsplit

import psutil

from cryptotune.errors import CryptotuneError, InputError
from cryptotune.tuning import stand_in
from cryptotune.tuning.contract import shipped_code
from cryptotune.tuning.forking import fork_server
from cryptotune.tuning.interrupts import ctrl_c_later
from cryptotune.tuning.resources import CALLERS_SESSION, origin_of

# Ray keeps the first token that a process uses.
_TOKEN = secrets.token_hex(32)

TUNE_SETTINGS = {
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1e9",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    "TUNE_MAX_PENDING_TRIALS_PG": "10000",
    "RAY_AIR_NEW_OUTPUT": "0",
}
WORKER_SETTINGS = {
    # One thread a worker: the search is parallel over trials.
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "NPROC": "1",
    "KERAS_BACKEND": "tensorflow",
}
TOKEN_REMEDY = (
    "Give this machine the cluster's token, in RAY_AUTH_TOKEN or ~/.ray/auth_token. For a cluster "
    "without one, set RAY_AUTH_MODE=disabled."
)
KNOCK_SECONDS = 10
_LOCAL_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listens on 127.0.0.1 only
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": _TOKEN,
    "RAY_enable_metrics_collection": "0",
    # Ray's first try at its own socket often fails, and it would wait a second before the next.
    "RAY_raylet_client_connect_timeout_milliseconds": "20",
    "RAY_raylet_client_num_connect_attempts": "3000",
}


@contextmanager
def quiet_tune() -> Iterator[None]:
    """Tune as a plain scheduler: no logs, no snapshots, no keys, and Ctrl-C left to the caller."""
    from ray.tune.execution import class_cache

    loggers = [logging.getLogger(name) for name in ("ray", "ray.tune", "ray.air", "ray.train")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        with (
            patch.dict(os.environ, TUNE_SETTINGS),
            # Tune would copy the driver's AWS keys into Ray's actor and task listings, in clear.
            patch.object(class_cache, "ENV_VARS_TO_PROPAGATE", ()),
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def local_session(
    workers: int,
    preload: Sequence[str] = (),
    meanwhile: Callable[[], object] = lambda: None,
    device: str = "cpu",
) -> Iterator[None]:
    """Start Ray, and stop it afterwards.

    Workers start with the modules in `preload`. `meanwhile` runs in a thread while Ray is waited
    for.
    """
    # A fork is safe neither with macOS's system libraries nor with every card's driver.
    forks = bool(preload) and sys.platform == "linux" and device == "cpu"
    # Ray's socket paths must be short, and macOS's own temporary folder is not.
    parent = None if len(tempfile.gettempdir()) <= 24 else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="ct", dir=parent, ignore_cleanup_errors=True) as scratch,
        patch.dict(os.environ, _LOCAL_SETTINGS | WORKER_SETTINGS, KERAS_HOME=scratch),
        patch.dict(os.environ, RAY_preload_python_modules=",".join(preload)),
        fork_server(preload, scratch) if forks else nullcontext(),
    ):
        import ray
        from ray._private.parameter import RayParams
        from ray._private.services import start_ray_process

        rays_own = f"{scratch}/r"  # Ray opens its folder to all users, so it lies in a closed one.
        parameters = partial(RayParams, setup_worker_path=stand_in.__file__ if forks else None)

        try:
            with (
                # Read when Ray was imported, which may have been before the settings above.
                patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
                # This server is what asks cloud metadata addresses, and a search has no use for it.
                patch("ray._private.node.Node.start_api_server"),
                # Nor for these monitors, or for the dashboard's half of the node's agent.
                patch("ray._private.node.Node.start_monitor"),
                patch("ray._private.node.Node.start_log_monitor"),
                patch("ray._private.utils.get_dashboard_dependency_error", ImportError),
                patch("ray._private.parameter.RayParams", parameters),
                # Python would lose a Ctrl-C that comes while it forks.
                patch("ray._private.services.start_ray_process", ctrl_c_later()(start_ray_process)),
                ThreadPoolExecutor(1) as thread,
            ):
                thread.submit(meanwhile)
                ray.init(
                    address="local",
                    num_cpus=workers,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.CRITICAL,
                    object_store_memory=100_000_000,
                    _temp_dir=rays_own,
                    _plasma_directory=scratch,
                )
            # Actors with variables of their own could not take over the workers just started.
            with patch("ray.tune.execution.class_cache.DEFAULT_ENV_VARS", {}):
                yield
        finally:
            ray.shutdown()
            _end_remains(rays_own)


def _end_remains(folder: str) -> None:
    """Ray does not stop a node whose start was interrupted. Its processes name its folder."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(folder in word for word in child.cmdline()):
                child.suspend()  # It must start no more.
                for process in (*child.children(recursive=True), child):
                    with suppress(psutil.Error):
                        process.kill()


@contextmanager
def cluster_session(address: str) -> Iterator[None]:
    """Join a cluster, which gets this code. The caller's own session is used and left as it is."""
    if address == CALLERS_SESSION:
        yield
        return
    with patch.dict(os.environ, RAY_ENABLE_UV_RUN_RUNTIME_ENV="0"):
        import ray
        from ray._private.services import get_ray_address_from_environment

        # A job has its code already, and Ray would refuse a second copy.
        code = None if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ else shipped_code()
        try:
            try:
                # `auto` may come from a file that a dead head left behind.
                auto = address == "auto"
                found = get_ray_address_from_environment(address, None) if auto else address
                _knock(found, origin_of(address) or origin_of(found))
                ray.init(
                    address, runtime_env=code, log_to_driver=False, logging_level=logging.CRITICAL
                )
            except ray.exceptions.AuthenticationError:
                raise CryptotuneError(
                    f"The cluster at {address} refuses to be joined. {TOKEN_REMEDY}"
                    + origin_of(address)
                ) from None
            except (ConnectionError, RuntimeError) as error:
                cause = " ".join(str(error).split())
                raise CryptotuneError(
                    f"Cannot join a Ray cluster at {address}: {cause}\nThis kind of address works "
                    "on the cluster's nodes. From elsewhere, use --address http://HOST:8265."
                    + origin_of(address)
                ) from None
            yield
        finally:
            ray.shutdown()


def _knock(address: str, origin: str) -> None:
    """Ray would try a wrong address for many minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError
    except ValueError:
        raise InputError(
            f"'{address}' is no Ray address. Use auto or HOST:6379 on the cluster's head, and "
            f"http://HOST:8265 from elsewhere.{origin}"
        ) from None
    try:
        with socket.create_connection((parts.hostname, parts.port), KNOCK_SECONDS) as connection:
            speaks_http = _speaks_http(connection)
    except OSError as error:
        raise CryptotuneError(
            f"No Ray cluster answers at {address}: {error}. Start it, or correct the address."
            + origin
        ) from None
    if speaks_http:
        raise InputError(
            f"{address} is a web server. For Ray's dashboard, write http://{address}." + origin
        )


def _speaks_http(connection: socket.socket) -> bool:
    with suppress(OSError):
        connection.sendall(b"HEAD / HTTP/1.0\r\n\r\n")
        return connection.recv(5) == b"HTTP/"
    return False

"""A Ray session on this machine that stays on loopback and leaves nothing behind."""

import logging
import os
import secrets
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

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
_LOCAL_SETTINGS = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # listens on 127.0.0.1 only
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": _TOKEN,
    "RAY_enable_metrics_collection": "0",
}


@contextmanager
def quiet_tune() -> Iterator[None]:
    """Tune as a plain scheduler: no logs, no snapshots, and Ctrl-C left to the caller."""
    loggers = [logging.getLogger(name) for name in ("ray", "ray.tune", "ray.air", "ray.train")]
    levels = [logger.level for logger in loggers]
    try:
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        with patch.dict(os.environ, TUNE_SETTINGS), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def local_session(workers: int) -> Iterator[None]:
    """Start Ray, and stop it afterwards. A session that the caller has open is used as it is."""
    # Ray's socket paths must be short, and macOS's own temporary folder is not.
    parent = None if len(tempfile.gettempdir()) <= 24 else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="ct", dir=parent, ignore_cleanup_errors=True) as scratch,
        patch.dict(os.environ, _LOCAL_SETTINGS | WORKER_SETTINGS | {"KERAS_HOME": scratch}),
    ):
        import ray

        if ray.is_initialized():
            yield
            return
        try:
            with (
                # Read when Ray was imported, which may have been before the settings above.
                patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
                # This server is what asks cloud metadata addresses, and a search has no use for it.
                patch("ray._private.node.Node.start_api_server"),
            ):
                ray.init(
                    address="local",
                    num_cpus=workers,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.CRITICAL,
                    object_store_memory=100_000_000,
                    _temp_dir=scratch,
                    _plasma_directory=scratch,
                )
            yield
        finally:
            ray.shutdown()

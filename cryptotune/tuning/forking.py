"""Loads the workers' libraries once, while Ray starts, and forks each worker from that process.

Ray starts `stand_in.py` in a worker's place, which hands its command line and environment to this
process over a socket. The connection then ties the two together: each ends when the other does.
"""

import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

from cryptotune.tuning import stand_in

_RAY_SETTINGS = {
    # A fork is quick, and Ray's start would wait for any worker that it started ahead of need.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
}


@contextmanager
def fork_server(preload: Sequence[str], private_folder: str) -> Iterator[None]:
    """Serve the stand-ins started meanwhile. Importing `preload` must start no thread pool.

    Whoever can enter `private_folder` can run code as this user.
    """
    path = str(Path(private_folder, "fork"))
    python = [sys.executable, "-P", *["-s"] * sys.flags.no_user_site]
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(path)
        listener.listen(socket.SOMAXCONN)  # Stand-ins queue here while the libraries load.
        server = subprocess.Popen(
            [*python, "-m", __name__, str(listener.fileno()), *preload],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
    with server, patch.dict(os.environ, _RAY_SETTINGS | {stand_in.SERVER: path}):
        try:
            yield
        finally:
            server.kill()


def _next_worker(listener: socket.socket) -> socket.socket:
    """Returns only in a fork. The server itself ends with its input, and so with its search."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection, _ = listener.accept()
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return connection
        connection.close()
    os._exit(0)


def _work(connection: socket.socket) -> None:
    os.setpgid(0, 0)  # Ray ends a worker's whole process group with it.
    with suppress(OSError):  # As with Ray's own workers, these go first when memory runs out.
        Path("/proc/self/oom_score_adj").write_text("1000")
    sys.argv, environment = json.loads(connection.makefile().readline())
    os.environ.update(environment)
    connection.sendall(b"!")

    def end_with_stand_in() -> None:
        with suppress(OSError):
            connection.recv(1)
        os._exit(1)

    threading.Thread(target=end_with_stand_in, daemon=True).start()
    runpy.run_path(sys.argv[0], run_name="__main__")


def main() -> None:
    with socket.socket(fileno=int(sys.argv[1])) as listener:
        for name in sys.argv[2:]:
            importlib.import_module(name)
        connection = _next_worker(listener)
    _work(connection)


if __name__ == "__main__":
    main()

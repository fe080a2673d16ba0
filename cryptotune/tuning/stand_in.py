"""The script that Ray starts in a worker's place. It lives as long as the fork that it asks for."""

import itertools
import json
import os
import socket
import sys

SERVER = "CRYPTOTUNE_FORK_SERVER"


def _forked() -> bool:
    """True once the worker has ended, and False if none began."""
    words = itertools.dropwhile(lambda word: word.startswith("-"), sys.argv[1:])  # Python's flags
    command = [word for word in words if not word.startswith("--language=")]
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.environ[SERVER])
            connection.sendall(json.dumps([command, dict(os.environ)]).encode() + b"\n")
            return connection.recv(1) != b"" and connection.recv(1) == b""
        except OSError:
            return False


def main() -> None:
    """Ray starts the worker itself if it has a runtime environment, or the server is lost."""
    if any(word.startswith("--serialized-runtime-env") for word in sys.argv) or not _forked():
        import runpy

        runpy.run_module("ray._private.workers.setup_worker", run_name="__main__")


if __name__ == "__main__":
    main()

"""Runs one of our functions on a cluster's head through Ray's Jobs API, and gets its answer."""

import logging
import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from typing import Any
from unittest.mock import patch
from urllib.request import urlopen

from pydantic import BaseModel

from cryptotune.errors import CryptotuneError, InputError
from cryptotune.tuning.contract import shipped_code
from cryptotune.tuning.resources import origin_of
from cryptotune.tuning.session import KNOCK_SECONDS, TOKEN_REMEDY

POLL_SECONDS = 2
OUT_OF_TOUCH_SECONDS = 60
SILENCE_SECONDS = 120
"""How long one request waits. A tunnel whose far end is gone may accept it and say nothing."""
_REQUEST = "CRYPTOTUNE_REQUEST"
_ANSWER = "cryptotune answers: "


class _Answer(BaseModel):
    text: str
    exit_code: int = 0


class _Missing(CryptotuneError):
    """The server answers, but has no such job."""


class Jobs:
    def __init__(self, address: str) -> None:
        from ray.job_submission import JobSubmissionClient

        class Client(JobSubmissionClient):
            def _do_request(self, *arguments: Any, **options: Any) -> Any:
                # Ray's client has no setting for this, and would wait for ever.
                options.setdefault("timeout", SILENCE_SECONDS)
                return super()._do_request(*arguments, **options)

            def _raise_error(self, reply: Any) -> None:
                # Ray's own error has the status only in its text.
                if reply.status_code == 404 and reply.text.startswith("Job "):
                    raise _Missing(
                        f"{reply.text} at {address}. A head that restarts forgets its jobs. "
                        "Finished trials are kept: repeat the command to go on."
                    )
                super()._raise_error(reply)

        self.address = address
        for name in ("ray.dashboard.modules.dashboard_sdk", "ray._private.runtime_env.packaging"):
            logging.getLogger(name).disabled = True
        with self._talking(), patch.dict(os.environ):
            for name in ("RAY_ADDRESS", "RAY_API_SERVER_ADDRESS"):  # They would outrank `address`.
                os.environ.pop(name, None)
            self._client = Client(address)

    def under_way(self, subject: str) -> str | None:
        """The id of an unfinished job on that subject."""
        with self._talking():
            jobs = self._client.list_jobs()
        same = (job for job in jobs if (job.metadata or {}).get("cryptotune") == subject)
        return next((job.submission_id for job in same if not job.status.is_terminal()), None)

    def submit(self, work: Callable[[str], str], request: str, subject: str) -> str:
        """Start `work(request)`. Anyone who may list the jobs can read `request`."""
        imports = f"from {__name__} import answer; from {work.__module__} import {work.__name__}"
        with self._talking():
            return self._client.submit_job(
                entrypoint=f"python -c '{imports}; answer({work.__name__})'",
                submission_id=f"cryptotune-{uuid.uuid4().hex[:10]}",
                runtime_env={**shipped_code(), "env_vars": {_REQUEST: request}},
                metadata={"cryptotune": subject},
            )

    def result(self, job: str, meanwhile: Callable[[], None] = lambda: None) -> str:
        """Wait for the job. Returns its answer, or raises its error."""
        heard = time.monotonic()
        while True:
            try:
                with self._talking():
                    info = self._client.get_job_info(job)
                    log = self._client.get_job_logs(job) if info.status.is_terminal() else None
                heard = time.monotonic()
            except _Missing:
                raise
            except CryptotuneError as error:
                if time.monotonic() - heard > OUT_OF_TOUCH_SECONDS:
                    raise CryptotuneError(
                        f"{error}\nThe job {job} goes on if the cluster is up. Repeat the command "
                        "to follow it again."
                    ) from None
                log = None
            meanwhile()
            if log is not None:
                return _answer_in(log, job, str(info.status), info.message or "")
            time.sleep(POLL_SECONDS)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        from ray.exceptions import AuthenticationError

        try:
            yield
        except AuthenticationError:
            self._knock()
            raise CryptotuneError(
                f"This machine has no token for {self.address}, or one that it refuses. "
                f"`ray up` writes the token. {TOKEN_REMEDY}{origin_of(self.address)}"
            ) from None
        # The last two are what Ray makes of another server's JSON.
        except (OSError, RuntimeError, ValueError, KeyError, TypeError) as error:
            raise self._no_answer(error) from None

    def _knock(self) -> None:
        """Ray misses a token before it connects, so the cluster need not be there at all."""
        try:
            urlopen(f"{self.address.rstrip('/')}/api/version", timeout=KNOCK_SECONDS).close()
        except (OSError, HTTPException, ValueError) as error:
            if getattr(error, "code", None) not in (401, 403):
                raise self._no_answer(error) from None

    def _no_answer(self, error: Exception) -> CryptotuneError:
        cause = " ".join(str(getattr(error, "reason", error)).split())[:200].rstrip(".")
        return CryptotuneError(
            f"Ray's Jobs API does not answer at {self.address}: {cause}. Check the address, and "
            f"that the tunnel (`ray dashboard`) is open.{origin_of(self.address)}"
        )


def _answer_in(log: str, job: str, status: str, message: str) -> str:
    if _ANSWER not in log:
        go_on = "Finished trials are kept. Repeat the command to go on."
        if status == "STOPPED":
            raise CryptotuneError(f"The job {job} was stopped. {go_on}")
        # Only the message's first line says why Ray ended a job. The rest repeats the log.
        lines = [*message.splitlines()[:1], *log.strip().splitlines()[-5:]]
        if "ModuleNotFoundError" in log or "not found" in log:
            lines.append("The head's `python` must have cryptotune installed.")
        raise CryptotuneError(
            "\n".join([f"The job {job} ended as {status}, without an answer.", *lines, go_on])
        )
    answer = _Answer.model_validate_json(log.rpartition(_ANSWER)[2].partition("\n")[0])
    if answer.exit_code:
        raise (InputError if answer.exit_code == 2 else CryptotuneError)(answer.text)
    return answer.text


def answer(work: Callable[[str], str]) -> None:
    """On the head: do the work that was submitted, and exit."""
    try:
        reply = _Answer(text=work(os.environ[_REQUEST]))
    except CryptotuneError as error:
        reply = _Answer(text=str(error), exit_code=error.exit_code)
    print(_ANSWER + reply.model_dump_json(), flush=True)
    sys.exit(reply.exit_code)

"""Do a page's work in a thread, and stream its progress and its end as lines of JSON."""

import asyncio
import importlib
import json
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

import numpy as np

from howsure.app import limits
from howsure.app.controls import app_words
from howsure.app.form import Form, Progress, Reply
from howsure.errors import HowsureError
from howsure.request.remedies import reword

Work: TypeAlias = Callable[[Form, Progress], Reply]

_THREADS = ThreadPoolExecutor(limits.JOBS, "howsure-app")
_PULSE = 0.15  # Seconds between reports of progress.
_LOADING = threading.Lock()


def load_libraries() -> None:
    """Import the slow ones in one thread at a time: two at once can meet a half-made module."""
    with _LOADING:
        for name in (
            "scipy.stats",
            "howsure.verbs.compare",
            "howsure.reporting.presenters.comparisons",
        ):
            importlib.import_module(name)


class _Stopped(Exception):
    """Not a HowsureError, which a verb would take for one segment's refusal and carry on."""


class Job:
    """It stops when the page stops listening: on Cancel, a newer request or a closed tab."""

    def __init__(self, work: Work, body: bytes) -> None:
        self._work, self._body = work, body
        self._share, self._deadline = 0.0, time.monotonic() + limits.SECONDS

    async def lines(self) -> AsyncIterator[str]:
        outcome = asyncio.wrap_future(_THREADS.submit(self._outcome))
        try:
            while not (await asyncio.wait([outcome], timeout=_PULSE))[0]:
                yield line(progress=self._share)
            yield outcome.result()
        finally:
            self._deadline = 0.0
            outcome.cancel()

    def _advance(self, share: float) -> None:
        self._share = share
        if time.monotonic() > self._deadline:
            raise _Stopped

    def _outcome(self) -> str:
        form = Form({})
        try:
            load_libraries()
            form = Form.parse(self._body)
            return line(reply=self._work(form, self._advance))
        except HowsureError as error:
            return line(refusal=reword(str(error), app_words, own=form.choices.values()))
        except _Stopped:
            return line(
                refusal=f"The app stops work after {limits.SECONDS} seconds, and this was "
                f"{self._share:.0%} done. Ask for fewer resamples, or use the command line."
            )
        except Exception:
            logging.getLogger("howsure.app").exception("A request failed.")
            return line(refusal="howsure met a fault of its own. The terminal has the details.")


def line(**message: object) -> str:
    return json.dumps(message, allow_nan=False, default=lambda v: np.asarray(v).tolist()) + "\n"

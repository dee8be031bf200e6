"""A progress bar that appears after a second, or a function that is told the share done."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TypeAlias

Watcher: TypeAlias = bool | Callable[[float], None] | None
DELAY = 1.0


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """A function may raise to cancel the call."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher, self._started = watcher, time.monotonic()
        self._done, self._lock = 0.0, threading.Lock()
        self._bar: Any = None

    def restart(self) -> None:
        self._done = 0.0

    def advance(self, share: float) -> None:
        if self._watcher is False:
            return
        with self._lock:
            self._done = min(1.0, self._done + share)
            if callable(self._watcher):
                self._watcher(self._done)
            elif time.monotonic() - self._started > DELAY and (self._watcher or _is_watched()):
                self._show()

    def _show(self) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress as Bar

            self._bar = Bar(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task("Resampling", total=1.0)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=self._done)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()

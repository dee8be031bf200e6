"""The one loop: it cuts work into batches, spreads them over threads, and shows progress."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from howsure.arrays import Floats
from howsure.engine.progress import Progress, Watcher

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Task:
    """`work(first, count)` gives a column of numbers for each of those replicates."""

    work: Callable[[int, int], Floats]
    rows: int  # Rows or units that one replicate passes over.
    cells: int  # Numbers that one replicate holds in memory.
    foreign: bool = False  # It calls the user's code, which may be slow or not thread-safe.

    def batch(self, total: int) -> int:
        """Replicates in a batch: a few milliseconds' work, and never set by the workers."""
        rows = min(max(total * self.rows // 8, 2_500_000), 16_000_000)
        # Several replicates at once share each tile's trip from memory.
        size = max(rows // self.rows, min(16, 64_000_000 // self.rows))
        size = min(size, (2**16 if self.foreign else 2**19) // self.cells, 2**14)
        return max(1, min(size, 256) if self.foreign else size)


class _Stopped(Exception):
    """Another thread has failed, or the user has interrupted."""


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Runner:
    """Lives for one call, so that no thread outlasts it and a fork inherits none."""

    def __init__(self, workers: int | None = None, progress: Watcher = False) -> None:
        self.workers, self.progress = workers, Progress(progress)
        self._stopped, self._owner = False, threading.get_ident()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.progress.close()

    def run(self, task: Task, total: int, share: float = 0.0) -> Floats:
        """Replicates 0 to `total`. `share` is their part of the whole call, for the bar."""
        size = task.batch(total)
        size = -(-total // -(-total // size))  # Even batches.

        def batch(first: int) -> Floats:
            if self._stopped:
                raise _Stopped
            count = min(size, total - first)
            with np.errstate(all="ignore"):  # Undefined replicates are counted afterwards.
                found = task.work(first, count)
            self.progress.advance(share * count / total)
            return found

        if size >= total:
            return batch(0)
        return np.concatenate(self.map(batch, range(0, total, size), task.foreign), axis=1)

    def map(
        self, function: Callable[[Item], Answer], items: Sequence[Item], foreign: bool = False
    ) -> list[Answer]:
        """`function` of each item, in order. Work started within a worker stays on its thread."""
        workers = min(self.workers or (1 if foreign else usable_cores()), len(items))
        if workers <= 1 or threading.get_ident() != self._owner:
            return [function(item) for item in items]
        answers: dict[int, Answer] = {}
        places = iter(range(len(items)))

        def drain() -> None:
            try:
                for place in places:
                    answers[place] = function(items[place])
            except _Stopped:
                return
            except BaseException:
                self._stopped = True
                raise

        with ThreadPoolExecutor(workers) as threads:
            try:
                futures = [threads.submit(drain) for _ in range(workers)]
                while wait(futures, 0.05).not_done:  # An endless wait can sleep through Ctrl-C.
                    pass
                for future in futures:
                    future.result()
            except BaseException:
                self._stopped = True
                raise
        return [answers[place] for place in range(len(items))]

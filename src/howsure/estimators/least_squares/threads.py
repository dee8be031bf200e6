"""Keep BLAS to one thread while a regression runs.

The runner already shares out the cores. BLAS's own threads would spin against it, which on a
busy machine was over 20 times slower, and their number could change the last bits of an answer.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_lock = threading.Lock()
_limits: list[Any] = []  # The limit in force, once for each call that is running.


@functools.cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """NumPy's BLAS has one limit for the process, so the last of overlapping calls lifts it."""
    with _lock:
        _limits.append(_limits[0] if _limits else _controller().limit(limits=1, user_api="blas"))
        # From threadpoolctl 3.8, no other thread can lift a limit until this one leaves a block.
        with _controller().select(user_api=[]).limit():
            pass
    try:
        yield
    finally:
        with _lock:
            limit = _limits.pop()
            if not _limits:
                with limit:  # Leaving it restores the first numbers of threads.
                    pass

"""Keep BLAS to one thread while a regression runs.

The runner already shares out the cores. BLAS's own threads would spin against it, which on a
busy machine was over 20 times slower, and their number could change the last bits of an answer.
"""

import functools
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_lock, _limit = threading.Lock(), ExitStack()
_users = 0


@functools.cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the last of any overlapping calls lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()

"""Put off Python's full garbage collections while a call builds thousands of results."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEVER = 2**30


@contextmanager
def without_full_collections() -> Iterator[None]:
    """Each would visit every result so far, and together they take a fifth of the time.

    Young garbage is collected as usual. Of calls that overlap, the first restores the setting.
    """
    young, middle, old = gc.get_threshold()
    if old != _NEVER:
        gc.set_threshold(young, middle, _NEVER)
    try:
        yield
    finally:
        if old != _NEVER:
            gc.set_threshold(*gc.get_threshold()[:2], old)

"""Predict whether work on many rows is affordable, from how its cost grows on a few."""

import math
import time
import tracemalloc
from collections.abc import Callable

MOST_SECONDS = 120
MOST_BYTES = 4e9
_FIRST_ROWS = 250
_TRACED_ROWS = 2000
_CLEAR_BYTES = 2e6  # Smaller peaks and shorter times are mostly overhead and noise.
_CLEAR_SECONDS = 0.02


def is_affordable(work: Callable[[int], object], rows: int) -> bool:
    """Whether `work(rows)` should fit the limits, if its cost is a power of the rows.

    The rows double up to an eighth of the whole, so the trials add about a quarter to linear work.
    """
    work(size := _FIRST_ROWS)  # The first call may import or compile.
    seconds: list[float] = []
    too_slow = 0
    while size <= rows // 8:
        started = time.perf_counter()
        work(size)
        seconds.append(time.perf_counter() - started)
        if len(seconds) > 2 and seconds[-1] > _CLEAR_SECONDS:
            predicted = _extrapolated(seconds[-3], seconds[-1], size, rows)
            too_slow = too_slow + 1 if predicted > MOST_SECONDS else 0
        if too_slow == 2:  # One slow trial may be the machine's doing.
            return False
        if size == _TRACED_ROWS and _predicted_bytes(work, size, rows) > MOST_BYTES:
            return False
        size *= 2
    return True


def _extrapolated(quarter_cost: float, cost: float, size: int, rows: int) -> float:
    """The cost of `rows`, given the costs of `size` rows and of a quarter as many."""
    power = math.log(cost / max(quarter_cost, 1e-9), 4)
    return float(cost * (rows / size) ** power)


def _predicted_bytes(work: Callable[[int], object], size: int, rows: int) -> float:
    if (peak := _peak_bytes(work, size)) < _CLEAR_BYTES:
        return peak * rows / size
    return _extrapolated(_peak_bytes(work, size // 4), peak, size, rows)


def _peak_bytes(work: Callable[[int], object], size: int) -> int:
    already = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        work(size)
        return tracemalloc.get_traced_memory()[1] - before
    finally:
        if not already:
            tracemalloc.stop()

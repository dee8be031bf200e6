"""Spread work over joblib's current backend, and hand back the answers in order."""

import itertools
import math
import numbers
from collections.abc import Callable, Generator, Iterable
from typing import Any

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from howsure.engine.processes import in_order, on_worker
from howsure.errors import HowsureError

_BATCHES_PER_WORKER = 4  # Enough to even out the load and move a progress bar.
_BATCH_CELLS = 2**22


def spread(
    work: Callable[..., Any],
    shared: tuple[Any, ...],
    items: Iterable[Any],
    *,
    count: int,
    cells: int,
    n_jobs: int | None,
    prefer: str | None = None,
) -> Generator[Any, None, None]:
    """`work(*shared, item)` for each of `count` items, which hold about `cells` numbers each."""
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise HowsureError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
    workers, rest = effective_n_jobs(n_jobs), iter(items)
    if workers == 1:  # joblib would run it here too, at a cost that small predictions notice.
        return (work(*shared, item) for item in rest)
    batches = (list(itertools.islice(rest, size)) for size in _sizes(count, cells, workers))
    # As arguments of their own, large arrays are mapped into memory or scattered just once.
    calls = (delayed(on_worker)(_each, work, batch, *shared) for batch in batches)
    # scikit-learn's Parallel carries its settings and the warning filters to the workers.
    answers = in_order(Parallel, calls, n_jobs=n_jobs, prefer=prefer)
    return (answer for batch in answers for answer in batch)


def _sizes(count: int, cells: int, workers: int) -> list[int]:
    """Even batches, as many for each worker, so that none is left to finish alone."""
    most = max(1, _BATCH_CELLS // cells)
    batches = min(count, workers * max(_BATCHES_PER_WORKER, math.ceil(count / (most * workers))))
    return [count // batches + (place < count % batches) for place in range(batches)]


def _each(work: Callable[..., Any], batch: list[Any], *shared: Any) -> list[Any]:
    return [work(*shared, item) for item in batch]

"""Statistics that are, or are bounded like, a share of so many trials."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from howsure.arrays import Floats

# Given the rows' repeats and the columns: the trials, and whether the share is truly binomial.
Trials: TypeAlias = Callable[..., tuple[float, bool] | None]


def _is_binary(values: Floats) -> bool:
    return values[0] in (0, 1) and bool(((values == 0) | (values == 1)).all())


def of_mean(repeats: Floats, x: Floats) -> tuple[float, bool] | None:
    return (float(repeats.sum()), True) if _is_binary(x) else None


def every_row(repeats: Floats, *columns: Floats, classes: int) -> tuple[float, bool]:
    return float(repeats.sum()), True


def rarest_class(repeats: Floats, truth: Floats, *others: Floats, **_: int) -> tuple[float, bool]:
    """A score that is no share is known about as well as the rarest class."""
    sizes = np.bincount(truth.astype(np.int64), repeats)
    return float(sizes[sizes > 0].min()), False


def rows_where(counted: Callable[[Floats, Floats], Floats]) -> Trials:
    def trials(repeats: Floats, truth: Floats, guess: Floats, classes: int) -> tuple[float, bool]:
        if classes > 2:
            return rarest_class(repeats, truth)
        return float((repeats * counted(truth, guess)).sum()), True

    return trials

"""The rows of each resample, from `resample`, for a design given beside X and y."""

import numbers
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from howsure.data.columns import Column, to_column
from howsure.data.table import Table, to_table
from howsure.errors import HowsureError
from howsure.ml.inputs import length
from howsure.names import parts_of
from howsure.schemes.base import Scheme
from howsure.schemes.replacement import Efron
from howsure.sources.designs import lists_names
from howsure.verbs.resample import Split, resample

MAX_FITS = 1_000_000
_OUTCOME = "(outcome)"


def seed_of(state: Any, option: str = "random_state") -> int:
    """As in scikit-learn, None draws from NumPy's global state."""
    if isinstance(state, numbers.Integral) and int(state) >= 0:
        return int(state)
    if isinstance(state, np.random.Generator):
        return int(state.integers(2**53))
    if state is None or isinstance(state, np.random.RandomState):
        return int(check_random_state(state).randint(2**31 - 1))
    raise HowsureError(
        f"{option} must be a whole number from 0, a NumPy Generator or RandomState, or None, "
        f"not {state!r}."
    )


def draw_splits(
    X: Any, y: Any, count: int, seed: int, scheme: Any, **design: Any
) -> Iterator[Split]:
    """`design` has cluster, strata and time: arrays, columns of a frame X, or "y"."""
    if scheme is not None and not (isinstance(scheme, Scheme) and scheme.draws == "units"):
        raise HowsureError(
            "A model is fitted to rows, so scheme must be hs.Blocks(), hs.Subsample(), "
            f"hs.Poisson() or None, not {scheme!r}."
        )
    rows = length(X)
    given = to_table(X) if hasattr(X, "columns") else Table("mapping", {}, rows)
    names = [name for value in design.values() for name in _names_in(given, value)]
    readers: dict[str, Callable[[], Column]] = {
        name: partial(_column, given, y, name) for name in names
    }
    readers[_OUTCOME] = partial(_signal, y, rows)
    table = Table("mapping", readers, rows)
    if scheme is None and design.get("time") is None:
        scheme = Efron()  # Fits need no unbiased variance, and .632 rests on these draws.
    return resample(table, resamples=count, indices=True, seed=seed, scheme=scheme, **design)


def _names_in(table: Table, value: Any) -> list[str]:
    listed = [value] if isinstance(value, str) else value if lists_names(table, value) else []
    return [name for each in listed for name in parts_of(each, table.names)]


def _column(table: Table, y: Any, name: str) -> Column:
    if name == "y" and name not in table.names and y is not None:
        return to_column("y", y)
    if not table.names:
        raise HowsureError(
            f"{name!r} names a column, but X has no column names. Give X as a frame, or give an "
            "array with one value for each row."
        )
    return table[name]


def _signal(y: Any, rows: int) -> Column:
    """The series whose dependence sets the length of blocks: the first outcome, as numbers."""
    if y is None:
        return Column(_OUTCOME, np.zeros(rows), missing=np.ones(rows, bool))
    column = to_column(_OUTCOME, np.asarray(y).reshape(rows, -1)[:, 0])
    return column if column.is_number else Column(_OUTCOME, column.factor()[0])

"""The resamples themselves, for a loop of your own."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Unpack, overload

import numpy as np

from howsure.arrays import Ints, among
from howsure.data.table import Table, to_table
from howsure.data.user_data import user_data_of
from howsure.design.layout import arrange
from howsure.design.units import Rows, Units
from howsure.diagnostics.data import of_strata
from howsure.errors import HowsureError
from howsure.options import DesignOptions, Settings, choice, settle, whole_number, with_options
from howsure.schemes.base import Needs, Scheme
from howsure.sources import designs
from howsure.sources.clusters import with_clusters
from howsure.sources.combinations import check_combination, refuse_residuals, refuse_scheme
from howsure.sources.selection import Selection, selection_of
from howsure.statistics.base import Domain
from howsure.statistics.encoding import finite
from howsure.statistics.gathering import Gatherer
from howsure.verbs.pipeline import key_of, warn


class Split(NamedTuple):
    """One resample as row numbers in the data, from `resample(..., indices=True)`.

    Attributes
    ----------
    rows : ndarray
        The rows that were drawn, with repeats.
    out_of_bag : ndarray
        The rows that were left out.

    Examples
    --------
    >>> import howsure as hs
    >>> split = next(hs.resample(range(6), indices=True, seed=1))
    >>> len(split.rows), set(split.rows) & set(split.out_of_bag)
    (6, set())
    """

    rows: Ints
    out_of_bag: Ints


@overload
def resample(
    data: Any, *, resamples: int = ..., indices: Literal[True], **options: Unpack[DesignOptions]
) -> Iterator[Split]: ...
@overload
def resample(
    data: Any, *, resamples: int = ..., indices: bool = ..., **options: Unpack[DesignOptions]
) -> Iterator[Any]: ...
@with_options()
def resample(
    data: Any, *, resamples: int = 9999, indices: bool = False, **options: Unpack[DesignOptions]
) -> Iterator[Any]:
    """Yield resamples, for a loop of your own.

    Rows of a table keep their missing values, as only you know which columns are in use.

    Parameters
    ----------
    data : array, tuple of columns, mapping of columns or data frame
        A lone column may be called anything. A tuple's columns are called x, y and z.
    resamples : int, default 9999
        How many to yield.
    indices : bool, default False
        Yield row numbers. With clusters, a row is out of bag when its whole cluster is.
    **options
        The options that the verbs share. `help` lists them here.

    Returns
    -------
    iterator
        Of resamples in the form that the data came in, or with `indices` of `Split`.

    Examples
    --------
    >>> import howsure as hs
    >>> rows, out_of_bag = next(hs.resample(range(6), indices=True, seed=1))
    >>> len(rows), sorted({*rows, *out_of_bag}) == list(range(6))
    (6, True)
    """
    for option in options.keys() - DesignOptions.__annotations__:
        choice("option", option, ["resamples", "indices", *DesignOptions.__annotations__])
    whole_number("resamples", resamples, 1, 10**12)
    settings = settle("resample", None, options)
    refuse_residuals(settings)
    reason = "its resamples are weights, not rows. Use bootstrap"
    refuse_scheme(settings, lambda scheme: scheme.draws == "weights", reason)
    check_combination(settings)
    table = to_table(data)
    in_use = [] if table.form in ("frame", "mapping") else [table[name] for name in table.names]
    named, settings = with_clusters(designs.named_columns(table, settings), settings)
    selection = selection_of(table, in_use, named, settings)
    [segment] = selection.segments
    designs.check_units(selection.design, designs.dependence_of(settings), None)
    warn([("resample", each) for each in segment.notes])
    key = key_of(settings, segment)
    if settings.scheme and settings.scheme.draws == "values":
        return _simulated(selection, settings.scheme, key, resamples, indices)
    drawn = _row_numbers(selection, settings, key, resamples)
    if indices:
        return (Split(rows, _left_out(selection, rows)) for rows in drawn)
    form = user_data_of(table, as_floats=False).only(None)
    return (_bare(form.take(rows), table) for rows in drawn)


def _bare(arguments: tuple[Any, ...], table: Table) -> Any:
    return arguments if table.form == "tuple" else arguments[0]


def _left_out(selection: Selection, rows: Ints) -> Ints:
    unseen = np.zeros(selection.table.length, bool)
    unseen[slice(None) if selection.kept is None else selection.kept] = True
    unseen[rows] = False
    return np.flatnonzero(unseen)


def _row_numbers(
    selection: Selection, settings: Settings, key: int, resamples: int
) -> Iterator[Ints]:
    design, origin = selection.design.expanded()
    layout, dependence = arrange(design, [None]), designs.dependence_of(settings)
    layout.units.check_varied(dependence)
    warn([("resample", each) for each in of_strata(dependence, [layout.units])], depth=4)
    [rows], n = layout.parts, len(layout.units)
    scheme = designs.scheme_of(settings).fit(n, lambda: _signals(selection, rows, n, settings))
    sampler = scheme.sampler(layout.units, key, Needs())
    gatherer, origin = (
        Gatherer(Domain(rows, layout.units)),
        among(selection.kept, among(origin, rows.index)),
    )
    size = max(1, min(256, 2**16 // design.length))
    draws = (sampler(first, min(size, resamples - first)) for first in range(0, resamples, size))
    return (among(origin, each) for draw in draws for each in gatherer(draw))


def _signals(selection: Selection, rows: Rows, units: int, settings: Settings) -> list[Any]:
    """The complete columns of numbers, but for the time itself."""
    table, skipped = selection.table, settings.time if isinstance(settings.time, str) else None
    names = [name for name in table.names if not skipped or name != table.resolve(skipped)]
    columns = [selection.column(name) for name in names if not table.has_missing(name)]
    values = [column.floats() for column in columns if column.is_number]
    return [rows.by_unit(v - v.mean(), units) for v in values if np.isfinite(v).all()]


def _simulated(
    selection: Selection, scheme: Scheme, key: int, count: int, indices: bool
) -> Iterator[Any]:
    table = selection.table
    if indices or len(table.names) != 1:
        raise HowsureError(f"{scheme.name} makes new values for one column, with no row numbers.")
    values, form = finite(selection.column(table.names[0])), user_data_of(table)
    units = Units(np.array([0, len(values)]))
    sampler = scheme.fit(len(values), lambda: [values]).sampler(units, key, Needs())
    return (
        _bare(form.wrap(list(np.asarray(sampler(first, 1).values))), table)
        for first in range(count)
    )

"""Fit a model's matrix by least squares, and refuse one that has no single answer."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from howsure.arrays import EPSILON, Floats, Ints, at, order_of
from howsure.design.layout import arrange
from howsure.design.units import Design, Units
from howsure.errors import HowsureError, listing
from howsure.estimators.least_squares.columns import Held, Remade
from howsure.estimators.least_squares.factoring import Chosen, condensed, spans, triangle_of
from howsure.estimators.least_squares.fit import Fit
from howsure.estimators.least_squares.matrix import Matrix

SPARE = 2**23  # Numbers that a fit may hold, besides about twice the data's.


def least_squares(matrix: Matrix, design: Design) -> Fit:
    _check_rows(len(matrix.names), design)
    means, total = _means(matrix, design)
    columns, units, edges = _centred(matrix, means, design)
    triangle = triangle_of(_stretches(columns, len(means), units))
    norms = np.linalg.norm(triangle, axis=0)
    _check_rank(matrix.names, triangle, norms, np.abs(means) * np.sqrt(total))
    if isinstance(columns, Remade) and _is_nearly_collinear(triangle[:, :-1]):
        columns = columns.held()
    columns = columns.mixed(first := _mix(triangle))
    # The second pass removes the first's rounding error, which can be large beside the residuals.
    columns = columns.mixed(second := _mix(triangle_of(_stretches(columns, len(means), units))))
    estimates, loadings = _uncentred(second @ first, means)
    rounding = 32 * EPSILON * norms[-1] * np.linalg.norm(loadings, axis=1)
    estimates[np.abs(estimates) <= rounding] = 0  # Or an exact fit would find an effect in it.
    return Fit(matrix.names, estimates, loadings, columns, units, edges, rounding)


def _mass(design: Design) -> Floats | None:
    """Each row's count times its weight, if either is given. The largest weight counts as 1."""
    weights = None if design.weights is None else design.weights / design.weights.max()
    return (
        weights if design.counts is None else design.counts * (1.0 if weights is None else weights)
    )


def _means(matrix: Matrix, design: Design) -> tuple[Floats, float]:
    """The means that an intercept takes from the regressors and response; and the total weight."""
    mass = _mass(design)
    total = float(design.length if mass is None else mass.sum())
    means = matrix.totals(mass) / total * matrix.intercept
    means[0] = 0
    return means, total


def _centred(
    matrix: Matrix, means: Floats, design: Design
) -> tuple[Held | Remade, Units, Ints | None]:
    """Weighted regressors and response, unit by unit; and the edges of units of several rows."""
    units, order, edges = _arranged(design)
    width, roots = len(means), _roots(design)
    source = partial(_weighted, matrix, means, roots)
    if edges is not None and np.diff(edges).max() > width:
        values, edges = condensed(lambda places: source(np.asarray(order)[places]), width, edges)
        return Held(values), units, edges
    chosen = slice(None) if order is None else order
    if (width - 2 * len(matrix.variables) + 1) * design.length <= SPARE:
        return Held(source(chosen)), units, edges
    source = partial(_weighted, matrix.copy(chosen), means, at(roots, order))
    return Remade(source, np.eye(width), design.length), units, edges


def _arranged(design: Design) -> tuple[Units, Ints | None, Ints | None]:
    """The units; the rows unit by unit, unless they are so already; and any edges."""
    layout = arrange(design, [None])
    [rows], units = layout.parts, layout.units
    if rows.unit is None:
        return units, rows.index, None
    return units, order_of(rows.unit, len(units)), np.cumsum(np.r_[0, np.bincount(rows.unit)])


def _roots(design: Design) -> Floats | None:
    """What multiplies each row. Outside clusters, counts are a unit's copies instead."""
    mass = _mass(design if design.cluster is not None else replace(design, counts=None))
    return None if mass is None else np.sqrt(mass)


def _weighted(matrix: Matrix, means: Floats, roots: Floats | None, rows: Chosen) -> Floats:
    columns = matrix.columns(rows)
    columns -= means[:, None]
    if roots is not None:
        columns *= roots[rows]
    return columns


def _stretches(columns: Held | Remade, width: int, units: Units) -> Iterator[Floats]:
    for span in spans(width, columns.length):
        yield (columns(span) * (1 if units.copies is None else np.sqrt(units.copies[span]))).T


def _mix(triangle: Floats) -> Floats:
    """What makes an orthonormal basis and residuals of the variables that have this triangle."""
    size = triangle.shape[1] - 1
    square = np.eye(size + 1)
    square[:size] = triangle[:size]
    return np.asarray(np.linalg.inv(square).T, np.float64)


def _uncentred(mix: Floats, means: Floats) -> tuple[Floats, Floats]:
    """The estimates and loadings, with the means given back to the intercept."""
    estimates, loadings = -mix[-1, :-1], mix[:-1, :-1].T.copy()
    estimates[0] += means[-1] - means[:-1] @ estimates
    loadings[0] -= means[:-1] @ loadings
    return estimates, loadings


def _is_nearly_collinear(triangle: Floats) -> bool:
    """Whether a basis that is remade in one step would lose too many digits."""
    return bool((np.abs(np.diag(triangle)) < 1e-5 * np.linalg.norm(triangle, axis=0)).any())


def _check_rows(size: int, design: Design) -> None:
    if design.size(None) <= size or design.length < size:
        raise HowsureError(
            f"{design.length:,} usable rows are too few for {size} coefficients: nothing is left "
            "to show the noise. Give more rows, or use fewer terms."
        )


def _check_rank(names: list[str], triangle: Floats, norms: Floats, offsets: Floats) -> None:
    """Columns are collinear if a mix of them vanishes, to within the digits that they have."""
    size, noise = len(names), 1e-10 * norms + 1e-14 * offsets
    scaled = (triangle / np.where(noise > 0, noise, 1))[:size, :size]
    if np.linalg.svd(scaled, compute_uv=False)[-1] > 1:
        return
    for last in range(size):
        _, values, mixes = np.linalg.svd(scaled[: last + 1, : last + 1])
        if values[-1] <= 1:
            break
    parts = np.abs(mixes[-1]) * np.linalg.norm(scaled[:, : last + 1], axis=0)
    others = [names[place] for place in range(last) if parts[place] > max(1e-4 * parts[last], 1)]
    cause = f"can be worked out from {listing(others)}" if others else "does not vary"
    raise HowsureError(
        f"The regressors are collinear: {names[last]} {cause} in the rows used, so its effect "
        "cannot be told apart. Take a term out of the formula, or merge rare categories."
    )

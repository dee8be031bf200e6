"""Describe a fit to inference, and look in it for signs that resampling will mislead."""

from collections.abc import Iterator

import numpy as np

from howsure.arrays import EPSILON
from howsure.design.units import UNIT_NAMES, Dependence, Design
from howsure.diagnostics import data as data_checks
from howsure.diagnostics.notes import Note, note
from howsure.estimators.least_squares.coefficients import Coefficient
from howsure.estimators.least_squares.fit import Fit
from howsure.estimators.least_squares.matrix import Matrix
from howsure.inference.distribution import Estimand, SampleSize
from howsure.schemes.base import Scheme


def estimand_of(fit: Fit, dependence: Dependence, scheme: Scheme) -> Estimand:
    units = fit.units
    scheme = scheme.fit(len(units), lambda: map(fit.influence_on, range(len(fit))))
    # Between rows each coefficient costs a degree of freedom; clusters have rows to spare.
    spare = units.total - (len(fit) - 1 if fit.edges is None else 0)
    group = SampleSize(units.total, spare, len(units.sizes))
    smooth = scheme.keeps_variance
    return Estimand(
        "smooth",
        (group,),
        dependence=dependence,
        scheme=scheme,
        block=scheme.block_length,
        smooth=smooth,
    )


def of_design(matrix: Matrix, fit: Fit, design: Design, estimand: Estimand) -> Iterator[Note]:
    yield from data_checks.of_strata(estimand.dependence, [fit.units])
    if estimand.dependence == "rows" and design.counts is None:
        yield from _of_order(matrix, fit, design)


def _of_order(matrix: Matrix, fit: Fit, design: Design) -> Iterator[Note]:
    """Whether neighbouring rows have like residuals. Sorting by the response does not count."""
    first = slice(data_checks.SERIAL_ROWS)
    strata = None if design.strata is None else design.strata[first]
    response = matrix.response[first]
    if fit.flat.all():
        return
    regressors = matrix.columns(first)[:-1]
    residuals = response - fit.estimates @ regressors
    rounding = 32 * EPSILON * (np.abs(fit.estimates) @ np.abs(regressors)).max()
    residuals[np.abs(residuals) <= rounding] = 0  # Or exactly fitted rows would be ranked by it.
    alike = data_checks.neighbour_correlation(residuals, strata)
    for found in data_checks.of_order([(len(response), [alike])]):
        if data_checks.neighbour_correlation(response, strata) is not None:
            yield found


def of_baselines(used: dict[str, str], usual: dict[str, str]) -> Iterator[Note]:
    for factor, level in used.items():
        if level != usual[factor]:
            yield note("other-baseline", factor=factor, used=level, usual=usual[factor])


def of_coefficient(fit: Fit, place: int, found: Coefficient) -> Iterator[Note]:
    estimand = found.distribution.estimand
    if found.lone:
        yield note("lone-unit", unit=UNIT_NAMES[estimand.dependence])
    elif not fit.flat[place]:
        influence = fit.influence_on(place)
        yield from data_checks.of_influence(estimand, [(influence, fit.units)])
        if estimand.block is not None:
            error = found.distribution.standard_error
            yield from data_checks.of_series([influence], estimand.block, error)

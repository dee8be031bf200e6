"""Solve the equations for the sample, by iteratively reweighted least squares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import Floats, largest, spans
from howsure.design.units import Design
from howsure.errors import HowsureError, listing
from howsure.estimators.least_squares.fit import Fit, least_squares
from howsure.estimators.models.matrix import INTERCEPT, Matrix
from howsure.estimators.models.rows import mass_of

SAFE_STEP = 1.5  # Newton's step lowers the loss if no row's linear predictor moves further.
_MOST_STEPS = 100
_CONVERGED = 1e-7  # Newton's method squares the error, so the step after this is only rounding.
_NEGLIGIBLE = 1e-9


class SeparationError(HowsureError):
    """The likelihood has no maximum: it rises for ever as the coefficients in `names` grow."""

    names: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Solution:
    """`fit` is the last weighted least-squares step, which holds the model's linear approximation.

    Its weights were divided by `scale`, besides what divides the design's.
    """

    fit: Fit
    predictor: Floats
    scale: float


def solve(matrix: Matrix, design: Design) -> Solution:
    """Collinear regressors and separation are refused."""
    mass = np.broadcast_to(1.0, design.length) if (given := mass_of(design)) is None else given
    estimates = _start(matrix, design, mass)
    predictor = matrix.predictor(estimates)
    stretches = list(spans(design.length))
    for _ in range(_MOST_STEPS):
        fit, scale = _newton_step(matrix, design, predictor)
        step, moves = fit.estimates, matrix.times(fit.estimates)
        if all((abs(moves[s]) <= _CONVERGED * (1 + abs(predictor[s]))).all() for s in stretches):
            predictor += moves
            return Solution(replace(fit, estimates=estimates + step), predictor, scale)
        del fit  # It is as large as the data.
        if _separates(matrix, moves):
            raise _separation(matrix, step)
        share = _step_length(matrix, mass, predictor, moves)
        estimates = estimates + share * step
        predictor += share * moves
        if _separates(matrix, predictor if matrix.offset is None else predictor - matrix.offset):
            raise _separation(matrix, estimates)
        del moves
    raise _separation(matrix, step)


def _start(matrix: Matrix, design: Design, mass: Floats) -> Floats:
    """The coefficients that come nearest to giving every row the overall mean."""
    family, response = matrix.family, matrix.response
    if response.min() == response.max() and response[0] in family.limits and matrix.intercept:
        raise SeparationError(
            f"The response is {response[0]:g} in every row used, so no finite coefficient fits it. "
            "Check the column, or give more rows."
        )
    mean = np.clip([response @ mass / mass.sum()], response.min(), response.max())
    level = family.link(mean) if mean[0] not in family.limits else np.zeros(1)
    target = np.full(design.length, level[0])
    return least_squares(matrix.with_response(target, matrix.offset), design).estimates


def _newton_step(matrix: Matrix, design: Design, predictor: Floats) -> tuple[Fit, float]:
    """The regression of the working residuals, and its largest weight."""
    means = matrix.family.mean(predictor.copy())
    residuals = matrix.response - means
    # The floor keeps a wild outlier's working residual in range. It does not move the solution.
    variances = np.maximum(matrix.family.variance(means), 1e-8 * np.abs(residuals) + 1e-100)
    residuals /= variances
    del means
    if design.weights is not None:
        variances *= design.weights / design.weights.max()
    working = matrix.with_response(residuals), replace(design, weights=variances)
    return least_squares(*working), float(variances.max())


def _step_length(matrix: Matrix, mass: Floats, predictor: Floats, moves: Floats) -> float:
    """Halved until the loss falls."""

    def loss(share: float) -> float:
        return float(matrix.family.loss(matrix.response, predictor + share * moves) @ mass)

    share, reach = 1.0, largest(moves)
    before = loss(0) if reach > SAFE_STEP else 0.0
    while share * reach > SAFE_STEP and not loss(share) <= before + 1e-13 * abs(before):
        share /= 2
    return share


def _sides(matrix: Matrix) -> Floats:
    """1 where the response is at its upper limit, -1 at its lower, and 0 between."""
    low, high = matrix.family.limits
    return np.asarray((matrix.response == high) * 1.0 - (matrix.response == low))


def _separates(matrix: Matrix, moves: Floats) -> bool:
    """Whether the linear predictor can move this way for ever, and fit no row worse."""
    sides, size = _sides(matrix), largest(moves)
    harm = np.where(sides == 0, np.abs(moves), -sides * moves)
    return bool(size > 0 and harm.max() <= _NEGLIGIBLE * size)


def _separates_alone(matrix: Matrix, values: Floats) -> bool:
    """Whether some threshold on one regressor does."""
    sides = _sides(matrix)
    for signed in (values, -values):
        threshold = signed[sides <= 0].max(initial=signed.min()) if matrix.intercept else 0.0
        if _separates(matrix, signed - threshold):
            return True
    return False


def _separation(matrix: Matrix, direction: Floats) -> SeparationError:
    """Name the regressors that separate alone, or else those that do together."""
    alone, reach = [], {}
    for name, product, size in zip(matrix.names, matrix.products, direction, strict=True):
        values = matrix.column(product)
        reach[name] = abs(size) * largest(values)
        if product and _separates_alone(matrix, values):
            alone.append(name)
    together = [name for name in reach if reach[name] > 1e-6 * max(reach.values())]
    names = alone or [name for name in together if name != INTERCEPT] or together
    verb = "predicts" if len(names) == 1 else "each predict" if alone else "together predict"
    error = SeparationError(
        f"There is separation: {listing(names)} {verb} the response perfectly in some or all rows, "
        "so the best fit has an infinite coefficient. Merge or leave out categories whose response "
        "never varies, or take that term out. family='gaussian' can still estimate a difference."
    )
    error.names = names
    return error

"""Find the rows behind each coefficient that show too few events. `PaddedT` allows for them."""

import math
from collections.abc import Iterator

import numpy as np

from howsure.arrays import Floats
from howsure.design.units import Design
from howsure.estimators.least_squares.fit import Fit
from howsure.estimators.models.algebra import spans
from howsure.estimators.models.matrix import Matrix
from howsure.inference.estimand import RareEvents

FEW_EVENTS = 10
_SEARCHED = 256  # Rows enough to find a value that a third of all have.
_NEGLIGIBLE = 0.05  # A side with less of the squared weight is of no account.


def rare_events(
    matrix: Matrix, fit: Fit, design: Design, block: float | None, inflation: float = 1.0
) -> list[tuple[RareEvents, ...]]:
    """For each coefficient. An event is a response other than the commonest.

    `inflation` is the design effect of any clusters that `design` does not show.
    """
    is_plain = matrix.family.is_linear and matrix.offset is None and not matrix.absorbed
    usual = _commonest(matrix.response, design) if is_plain else None
    if usual is None:
        return [()] * len(fit)
    sums, (down, up), design_effect = _sums(matrix, fit, design, usual, block)
    design_effect *= inflation
    least, most = matrix.response.min(), matrix.response.max()
    binary = not ((matrix.response > least) & (matrix.response < most)).any()

    def of_coefficient(sides: Floats, norm: float) -> Iterator[RareEvents]:
        for (squares, total, events), sizes in zip(sides, [(down, up), (up, down)], strict=True):
            if squares >= _NEGLIGIBLE * sides[:, 0].sum():
                share, rows = min(events / squares, 1.0), total**2 / squares  # Kish's.
                trials, weight = max(rows / design_effect, 1.0), norm * total
                rarer = min(share, 1 - share) if binary else share
                if round(rarer, 9) <= 0.5 and round(rarer * trials, 6) < FEW_EVENTS:
                    yield RareEvents(share, trials, weight * sizes[0], weight * sizes[1])

    return [tuple(each) for each in map(of_coefficient, sums, fit.scales)]


def _commonest(response: Floats, design: Design) -> float | None:
    """The value that at least a third of the rows have, if there is one and others occur."""
    if design.counts is None and len(response) > _SEARCHED:
        # Steps of the golden ratio keep clear of any period in the rows.
        places = np.arange(_SEARCHED) * (math.sqrt(5) - 1) / 2 % 1 * len(response)
        values, seen = np.unique(response[places.astype(np.int64)], return_counts=True)
    else:
        values, codes = np.unique(response, return_inverse=True)
        seen = np.bincount(codes, design.counts)
    usual = float(values[seen.argmax()])
    return usual if seen.max() >= max(3, seen.sum() / 3) and (response != usual).any() else None


def _sums(
    matrix: Matrix, fit: Fit, design: Design, usual: float, block: float | None
) -> tuple[Floats, Floats, float]:
    """One pass over the rows.

    First, by coefficient and sign: its weights' squares, absolute values, and squares at events, on
    the scale of unit loadings. Then how far an event goes down and up, and the design effect.
    """
    ones = np.broadcast_to(1.0, design.length)
    counts = ones if design.counts is None else design.counts
    weights = ones if design.weights is None else design.weights
    heaviest = float(weights.max())
    units = design.cluster
    if block is not None:
        units = (np.arange(design.length) if units is None else units) // math.ceil(block)
    totals = np.zeros(0 if units is None else units.max() + 1)
    sums, sizes, noise = np.zeros((len(fit), 2, 3)), np.zeros(3), 0.0
    for rows in spans(len(fit) + 1, design.length):
        columns, count, weight = matrix.columns(rows), counts[rows], weights[rows] / heaviest
        row_weights = fit.directions @ (fit.loadings.T @ columns[:-1]) * weight
        shifts = columns[-1] - usual
        for side, part in enumerate([row_weights.clip(min=0), -row_weights.clip(max=0)]):
            squares = part * part
            each = squares @ count, part @ count, squares @ (count * (shifts != 0))
            sums[:, side] += np.transpose(each)
        sizes += np.array([shifts.clip(max=0) ** 2, shifts.clip(min=0) ** 2, abs(shifts)]) @ count
        if units is not None:
            residuals = (columns[-1] - fit.estimates @ columns[:-1]) * weight
            np.add.at(totals, units[rows], residuals * count)
            noise += float(np.square(residuals) @ count)
    return sums, sizes[:2] / sizes[2], max(float(totals @ totals) / noise if noise else 1.0, 1.0)

"""Score the data and each rearrangement of it in the same way, to get null distributions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import EPSILON, Array, Floats, largest, once_each, spans
from howsure.data.numbers import rounded_to
from howsure.design.draws import CountDraw, Draw
from howsure.engine.runner import Task, replicate
from howsure.estimators.plug_in.centring import centred, offset_of
from howsure.estimators.plug_in.delta_method import DeltaMethod
from howsure.estimators.plug_in.estimator import task_for
from howsure.estimators.plug_in.quantities import Quantity, contrast, quantities_of
from howsure.estimators.plug_in.samples import Batch
from howsure.inference.distribution import spread_of
from howsure.permutations.arrangements import Permutations

_EPSILON_32 = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class TestStatistic:
    """One term's test: `observed` and `drawn` are its statistic, a t if `error` is given."""

    __test__ = False  # Not a test for pytest to collect.

    quantity: Quantity
    estimate: float
    observed: float
    drawn: Floats
    centre: float
    tolerance: float
    error: float | None = None
    sides: tuple[float, ...] = ()
    exact: bool = False
    tails: str | None = None  # Set if the statistic itself decides which tails count.
    shuffled: str | None = None  # The columns that a test of association moved.


def _deviation(column: Floats) -> float:
    mean = column.mean()
    squares = sum(float(np.square(column[rows] - mean).sum()) for rows in spans(len(column)))
    return math.sqrt(squares / len(column))


def tie_tolerance(
    size: float, columns: Sequence[Floats], operands: float, drawn: Floats, observed: float
) -> float:
    """How far rounding can move a statistic of this `size`.

    The data's own rounding counts too, and that of the `operands` that it was worked out from.
    """
    spread = spread_of(drawn)
    finite = abs(observed) if math.isfinite(observed) else 0.0
    of_data = max([32 * EPSILON, *(_relative_rounding(column, operands) for column in columns)])
    of_result = 8 * EPSILON * size
    if spread / 500 < of_result < spread and all(map(_is_whole, columns)):
        of_result = spread / 500  # So coarse a bound would tie arrangements that plainly differ.
    return of_result + of_data * (spread + finite)


def _is_whole(column: Floats) -> bool:
    return all((column[rows] == np.rint(column[rows])).all() for rows in spans(len(column)))


def _relative_rounding(column: Floats, operands: float) -> float:
    """The rounding error of a column, and of sums of it, as a share of its standard deviation."""
    if not (deviation := _deviation(column)) > 0:
        return 0.0
    offset = offset_of(column)
    size = np.ptp(column) if offset else largest(column)
    rounding = 32 * EPSILON * max(size / deviation, min(operands / deviation, 1e7))
    if offset and not _is_whole(column):  # A whole number is exact, however large.
        rounding += 4 * EPSILON * abs(offset) / deviation
    head = column[: min(len(column) // 2 + 1, 1000)]  # The second half may be its mirror image.
    if not _is_whole(head) and (rounded_to(np.dtype(np.float32), head) == head).all():
        rounding += min(8 * _EPSILON_32 * max(largest(column), operands) / deviation, 1e-3)
    return float(rounding)


def _tested(groups: Sequence[Quantity], overall: bool) -> Quantity:
    alone = overall or len(groups) == 1
    return groups[0] if alone else contrast(groups[0], groups[1], "difference")


class _Scorer:
    """Takes one term of each group to a difference, a lone value, or a measure of disagreement."""

    def __init__(
        self,
        permutations: Permutations,
        groups: Sequence[Quantity],
        centre: float,
        studentize: bool,
    ):
        self.groups, self.overall = groups, permutations.overall
        self.quantity = _tested(groups, self.overall)
        self._expected = [0.0] * len(groups)
        self.studentized = studentize and self.quantity.smooth
        self.parts = list(groups) if self.overall else [self.quantity]
        self._permutations, self.centre, self.size = permutations, centre, 0.0

    def calibrate(self, observed: list[Batch]) -> None:
        """Find the size of the numbers involved, and where the null distribution is centred."""
        for bound, batch in (operand for quantity in self.parts for operand in quantity.operands):
            located = bound.kind == "opaque" or bound.call.statistic.location
            columns = bound.columns or self._permutations.sample.model.columns()
            sizes = [bound.value(observed[batch]), *(columns if located else ())]
            self.size = max(self.size, *map(largest, sizes))
        sample, units = self._permutations.sample, self._permutations.sample.units
        uneven = len(units.sizes) > 1 or any(s.bound.kind == "sum" for s in self.quantity.operands)
        can_centre = not sample.model.functions if self.overall else self.quantity.smooth
        if uneven and can_centre and len(observed) > 1:
            # Groups that differ in size, or in their mix of strata, differ even under the null.
            shares = [
                (d.sizes / units.sizes)[:, units.stratum] for d in self._permutations.observed
            ]
            even = [sample.batch(CountDraw(units, units.repeats() * share)) for share in shares]
            self._expected = [float(part.value(even)[0]) for part in self.parts]
            self.centre = self.centre if self.overall else self._expected[0]

    def __call__(self, batches: list[Batch], known: Mapping[Quantity, Floats]) -> Array:
        """`known` has the standard errors of the parts that are studentized."""
        values = [part.value(batches) for part in self.parts]
        errors = [known[part] for part in self.parts] if self.studentized else None
        if self.overall:
            values = [value - usual for value, usual in zip(values, self._expected, strict=True)]
            return _disagreement(values, errors, [batch.drawn for batch in batches], self.size)
        return values[0] if errors is None else self._over(values[0] - self.centre, errors[0])

    def _over(self, distance: Array, error: Array) -> Array:
        """A rounding error over a rounding error is taken as 0."""
        rounding = 8 * EPSILON * self.size
        return np.where((np.abs(distance) <= rounding) & ~(error > rounding), 0, distance / error)


def _disagreement(
    values: list[Array], errors: list[Array] | None, sizes: list[Array], size: float
) -> Array:
    """Squared distances from the weighted mean: weighted by precision (Welch), or else by size."""
    weights = sizes
    if errors is not None:
        # A group with no spread is taken to have a small one, or it would outweigh all the rest.
        typical = sum(n * e * e for n, e in zip(sizes, errors, strict=True)) / len(sizes)
        typical = np.maximum(typical, (8 * EPSILON * size) ** 2 + 1e-300)
        weights = [
            1 / np.where(e > 0, e * e, typical / n**2) for n, e in zip(sizes, errors, strict=True)
        ]
    shifts = [
        np.where(np.abs(v - values[0]) <= 8 * EPSILON * size, 0, v - values[0]) for v in values
    ]
    mean = sum(w * s for w, s in zip(weights, shifts, strict=True)) / sum(weights)
    return np.asarray(sum(w * (s - mean) ** 2 for w, s in zip(weights, shifts, strict=True)))


def permutation_statistics(
    permutations: Permutations,
    resamples: int,
    centre: float,
    studentize: bool,
) -> list[TestStatistic]:
    given = permutations
    sample, offsets = centred(given.sample)
    if offsets:
        groups = [quantities_of(sample, *place) for place in _places(given)]
        permutations = replace(given, sample=sample, groups=groups)
    alone = len(given.groups) == 1  # Otherwise the offsets cancel.
    scorers = [
        _Scorer(permutations, term, centre - alone * offsets.get(term[0].name, 0), studentize)
        for term in zip(*permutations.groups, strict=True)
    ]
    studentized = [part for scorer in scorers if scorer.studentized for part in scorer.parts]
    samples = [sample] * len(permutations.observed)
    delta = DeltaMethod(samples, studentized)

    def batches_of(draws: list[Draw]) -> list[Batch]:
        return [sample.batch(d, delta.pairs[0], delta.needs_counts) for d in draws]

    def work(first: int, count: int) -> Floats:
        batches = batches_of(permutations.draw(first, count))
        errors = dict(zip(studentized, delta(batches, count), strict=True))
        return np.array([scorer(batches, errors) for scorer in scorers])

    observed = batches_of(permutations.observed)
    for scorer in scorers:
        scorer.calibrate(observed)
    task = task_for(samples, work, counts=True)
    if (
        sample.needs.form == "totals"
        and len(samples) <= 2
        and not (permutations.ways or delta.needs_counts)
    ):
        task = Task(work, task.rows // 8 + 1, task.cells // 32 + 16)  # Marks take a byte each.
    drawn = replicate(task, permutations.ways or resamples)
    errors = dict(zip(studentized, delta(observed, 1), strict=True))
    terms = zip(scorers, zip(*given.groups, strict=True), drawn, strict=True)
    return [
        _test_statistic(scorer, observed, errors, row, given, term, offsets.get(term[0].name, 0.0))
        for scorer, term, row in terms
    ]


def _places(permutations: Permutations) -> list[tuple[int, int]]:
    """For each group, the part of the sample and the draw that it reads."""
    batches = [terms[0].operands[0].sample for terms in permutations.groups]
    parted = len(permutations.sample.by_group) > 1
    return [(place if parted else 0, batch) for place, batch in enumerate(batches)]


def _test_statistic(
    scorer: _Scorer,
    batches: list[Batch],
    errors: Mapping[Quantity, Floats],
    drawn: Floats,
    permutations: Permutations,
    term: Sequence[Quantity],
    offset: float,
) -> TestStatistic:
    """`scorer` measures values from `offset`. `permutations` and `term` have them as given."""
    quantity, observed = scorer.quantity, float(scorer(batches, errors)[0])
    sides = tuple(float(group.value(batches)[0]) for group in scorer.groups)
    estimate = max(sides) - min(sides) if scorer.overall else float(quantity.value(batches)[0])
    error = float(errors[quantity][0]) if scorer.studentized else None
    size = scorer.size if error is None else scorer.size / error if error > 0 else 0.0
    model = permutations.sample.model
    quantity = _tested(term, scorer.overall)
    columns = (
        once_each(c for bound, _ in quantity.operands for c in bound.columns) or model.columns()
    )
    if offset and not quantity.smooth and not all(map(_is_whole, columns)):
        size += abs(offset) / 4  # In a quantile, the values' own rounding does not average out.
    tolerance = tie_tolerance(
        0 if scorer.overall else size, columns, model.operands, drawn, observed
    )
    centre = 0.0 if scorer.studentized else scorer.centre
    sides = () if scorer.overall else tuple(side + offset for side in sides)
    if len(term) == 1 and offset:
        estimate += offset
        if not scorer.studentized:
            observed, drawn, centre = observed + offset, drawn + offset, centre + offset
    return TestStatistic(
        quantity,
        estimate,
        observed,
        drawn,
        centre,
        tolerance,
        error,
        sides,
        bool(permutations.ways),
    )

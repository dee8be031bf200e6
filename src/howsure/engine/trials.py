"""Score the data and each rearrangement of it in the same way, to get null distributions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from howsure.arrays import EPSILON, Array, Floats, largest, once_each, spans
from howsure.data.draws import Counted, Draw
from howsure.engine.outputs import Output, contrast
from howsure.engine.pools import View, kind_of
from howsure.engine.rearranging import Dealing
from howsure.engine.runner import Runner, Task
from howsure.engine.spread import Spread
from howsure.engine.study import task_for
from howsure.inference.evidence import spread_of
from howsure.statistics.terms import Use


@dataclass(frozen=True)
class Trial:
    """One term's test: `observed` and `drawn` are its statistic, a t if `error` is given."""

    output: Output
    estimate: float
    observed: float
    drawn: Floats
    centre: float
    tolerance: float
    error: float | None = None
    sides: tuple[float, ...] = ()
    exact: bool = False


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
    spreads = [(largest(c), s) for c in columns if (s := _deviation(c)) > 0]
    ratios = [max(most / spread, min(operands / spread, 1e7)) for most, spread in spreads]
    finite = abs(observed) if math.isfinite(observed) else 0.0
    return 8 * EPSILON * (size + 4 * max(ratios, default=1) * (spread_of(drawn) + finite))


class _Scorer:
    """Takes one term of each group to a difference, a lone value, or a measure of disagreement."""

    def __init__(self, dealing: Dealing, groups: Sequence[Output], centre: float, studentize: bool):
        self.groups, self.overall = groups, dealing.overall
        alone = self.overall or len(groups) == 1
        self.output = groups[0] if alone else contrast(groups[0], groups[1], "difference")
        self._expected = [0.0] * len(groups)
        self.studentized = studentize and self.output.smooth
        self.parts = list(groups) if self.overall else [self.output]
        self._dealing, self.centre, self.size = dealing, centre, 0.0

    def settle(self, observed: list[View]) -> None:
        """Find the size of the numbers involved, and where the null distribution is centred."""
        for leaf, view in (slot for output in self.parts for slot in output.slots):
            located = not isinstance(leaf.use, Use) or leaf.use.statistic.location
            columns = leaf.columns or self._dealing.pool.problem.columns()
            sizes = [leaf.value(observed[view]), *(columns if located else ())]
            self.size = max(self.size, *map(largest, sizes))
        pool, units = self._dealing.pool, self._dealing.pool.units
        uneven = len(units.sizes) > 1 or any(kind_of(s.leaf) == "sum" for s in self.output.slots)
        can_centre = not pool.problem.functions if self.overall else self.output.smooth
        if uneven and can_centre and len(observed) > 1:
            # Groups that differ in size, or in their mix of strata, differ even under the null.
            shares = [(d.sizes / units.sizes)[:, units.stratum] for d in self._dealing.observed]
            even = [pool.view(Counted(units, units.repeats() * share)) for share in shares]
            self._expected = [float(part.value(even)[0]) for part in self.parts]
            self.centre = self.centre if self.overall else self._expected[0]

    def __call__(self, views: list[View], spread: Spread) -> Array:
        values = [part.value(views) for part in self.parts]
        errors = [spread.error(part, views) for part in self.parts] if self.studentized else None
        if self.overall:
            values = [value - usual for value, usual in zip(values, self._expected, strict=True)]
            return _disagreement(values, errors, [view.drawn for view in views], self.size)
        return values[0] if errors is None else self._over(values[0] - self.centre, errors[0])

    def _over(self, distance: Array, error: Array) -> Array:
        return np.where(np.abs(distance) <= 8 * EPSILON * self.size, 0, distance / error)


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


def run_trials(
    dealing: Dealing, runner: Runner, resamples: int, centre: float, studentize: bool, share: float
) -> list[Trial]:
    pool = dealing.pool
    scorers = [
        _Scorer(dealing, term, centre, studentize) for term in zip(*dealing.groups, strict=True)
    ]
    studentized = [part for scorer in scorers if scorer.studentized for part in scorer.parts]
    pools = [pool] * len(dealing.observed)
    spread = Spread(pools, studentized)

    def views_of(draws: list[Draw]) -> list[View]:
        return [
            pool.view(d, spread.pairs[0] if studentized else None, spread.needs_counts)
            for d in draws
        ]

    def work(first: int, count: int) -> Floats:
        views = views_of(dealing.deal(first, count))
        return np.array([scorer(views, spread) for scorer in scorers])

    observed = views_of(dealing.observed)
    for scorer in scorers:
        scorer.settle(observed)
    task = task_for(pools, work, counts=True)
    if pool.need == "totals" and len(pools) <= 2 and not (dealing.ways or spread.needs_counts):
        task = Task(work, task.rows // 8 + 1, task.cells // 32 + 16)  # Marks take a byte each.
    drawn = runner.run(task, dealing.ways or resamples, share)
    return [
        _trial(s, observed, spread, row, dealing) for s, row in zip(scorers, drawn, strict=True)
    ]


def _trial(
    scorer: _Scorer, views: list[View], spread: Spread, drawn: Floats, dealing: Dealing
) -> Trial:
    output, observed = scorer.output, float(scorer(views, spread)[0])
    sides = tuple(float(group.value(views)[0]) for group in scorer.groups)
    estimate = max(sides) - min(sides) if scorer.overall else float(output.value(views)[0])
    error = float(spread.error(output, views)[0]) if scorer.studentized else None
    size = scorer.size if error is None else scorer.size / error if error > 0 else 0.0
    problem, columns = dealing.pool.problem, (c for leaf, _ in output.slots for c in leaf.columns)
    operands, read = problem.operands, once_each(columns) or problem.columns()
    tolerance = tie_tolerance(0 if scorer.overall else size, read, operands, drawn, observed)
    centre = 0.0 if scorer.studentized else scorer.centre
    sides = () if scorer.overall else sides
    return Trial(
        output, estimate, observed, drawn, centre, tolerance, error, sides, bool(dealing.ways)
    )

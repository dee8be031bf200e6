"""What every bootstrap of a least-squares fit shares: its estimands, jackknife and checks."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from howsure.arrays import EPSILON, Bools, Floats, Ints, among
from howsure.design.buckets import Bucketing
from howsure.design.draws import Draw, Original
from howsure.design.layout import arrange
from howsure.design.units import UNIT_NAMES, Dependence, Design
from howsure.diagnostics import data as checks
from howsure.diagnostics.notes import Note, note
from howsure.engine.runner import Task, replicate
from howsure.estimators.base import Estimator, Replicates, Work
from howsure.estimators.buckets import Linearized
from howsure.estimators.least_squares.absorbed import within
from howsure.estimators.least_squares.events import rare_events
from howsure.estimators.least_squares.fit import Fit, least_squares
from howsure.estimators.models.algebra import one_blas_thread
from howsure.estimators.models.matrix import Matrix
from howsure.estimators.models.rows import UnitRows, mass_of, with_stand_ins
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import CoefficientFacts, Estimand
from howsure.inference.jackknife import MOST_DELETIONS, LeaveOneOut
from howsure.inference.moments import is_like_dummy
from howsure.inference.sample_size import CrossedSize, SampleSize
from howsure.lazy import lazy
from howsure.schemes.base import Scheme
from howsure.schemes.stratified import SMALL, strata_under

ROWS_FOR_A_SLOPE = 5  # For each coefficient. With fewer, resamples come near to collinear.


class LeastSquares(Estimator):
    """The coefficients of one fit. A subclass says how a resample changes them.

    Rows of weight 0 are units of `design` like any other, but `matrix` leaves them out, so that
    they bring no level or value to the model. `method` names the interval method to be used.
    """

    prefers_jackknife = True
    stands_for: SampleSize | None = None  # The real units, if a source has put them in buckets.
    borrows_residuals = False  # Whether each unit is given the residuals of others.

    def __init__(
        self,
        matrix: Matrix,
        design: Design,
        key: int,
        scheme: Scheme,
        dependence: Dependence,
        scheme_is_default: bool = False,
        method: str = "auto",
    ) -> None:
        weighted, every_row = design, matrix
        if design.weights is not None and (places := with_stand_ins(design)) is not None:
            weighted, every_row = design.take(np.flatnonzero(design.weights)), matrix.copy(places)
        self.scheme = scheme
        self.fit = fit = self.solve(every_row, design)
        super().__init__(fit.names, fit.estimates, [fit.units], [key], scheme, dependence)
        self.method, self._design = method, design
        self._scheme_is_default = scheme_is_default
        self._weighted_units = fit.units.total if weighted is design else _count_units(weighted)
        # These read the matrix, which a result must not keep.
        self._rare_events = rare_events(matrix, fit, weighted, self.block)
        self._are_slopes = _are_slopes(matrix, weighted)
        self._shared_notes = [
            *checks.of_strata(dependence, [fit.units]),
            *self._of_order(matrix, weighted),
        ]

    def stand_for(self, size: SampleSize, matrix: Matrix, design: Design, inflation: float) -> None:
        """Describe the real units, where the fit was given only their sums of products.

        `matrix` has a sample of their rows, and `design` the number that each stands for.
        `inflation` is the design effect of their clusters.
        """
        self.stands_for = size
        self._weighted_units = size.units if size.buckets else self._weighted_units
        self._rare_events = rare_events(matrix, self.fit, design, None, inflation)
        self._are_slopes = _are_slopes(matrix, design)

    def solve(self, matrix: Matrix, design: Design) -> Fit:
        """A model that is not linear gives its last weighted step, with its own estimates."""
        matrix = matrix.with_response(matrix.response, matrix.offset)
        if matrix.absorbed:
            return within(matrix, design, self.scheme.draws == "multipliers")
        return least_squares(matrix, design)

    @abstractmethod
    def refit(self, draw: Draw, errors: bool) -> Floats:
        """Rows of each coefficient's changes; then, with `errors`, rows of its standard errors."""

    @abstractmethod
    def refit_task(self, work: Work, errors: bool) -> Task:
        """The cost of work that calls `refit`."""

    def sample_errors(self) -> Floats:
        """The sample's standard errors, found in the same way as each resample's."""
        return self.refit(Original(self.fit.units), errors=True)[len(self.fit) :, 0]

    def task(self, work: Work, passes: int = 1) -> Task:
        return self.refit_task(work, errors=False)

    def replicates(self, draws: Sequence[Draw]) -> Floats:
        return self.changed_by(self.refit(draws[0], errors=False))

    def changed_by(self, changes: Floats) -> Floats:
        """The estimates plus their changes, which are only rounding if the fit is exact."""
        exact = (
            self.fit.fitted_exactly.all()
            if self.borrows_residuals
            else self.fit.fitted_exactly[:, None]
        )
        return np.asarray(self.estimates[:, None] + changes * ~exact)  # NaN stays so.

    def resample(self, resamples: int, studentized: Sequence[int]) -> Replicates:
        with one_blas_thread():
            if not studentized:
                return super().resample(resamples, studentized)
            [sampler] = self.samplers()
            task = self.refit_task(lambda first, n: self.refit(sampler(first, n), True), True)
            changes, errors = np.split(replicate(task, resamples), 2)
            both = zip(self.sample_errors().tolist(), errors.copy(), strict=True)
        return Replicates(self.changed_by(changes), dict(enumerate(both)))

    def distribution(
        self, place: int, estimand: Estimand, found: Replicates
    ) -> BootstrapDistribution:
        """Each resample's own standard errors are at hand, so none is approximated."""
        return replace(super().distribution(place, estimand, found), find_linear_errors=None)

    def in_buckets(self, rule: Bucketing) -> Estimator:
        fit = self.fit
        if not (self.scheme.allows_buckets and self.worth_hashing(rule, 0)):
            return self.without_buckets(rule, "")
        if fit.fitted_exactly.any() or fit.units_behind_regressors() < rule.fewest_behind:
            unit = UNIT_NAMES[self.dependence]
            return self.without_buckets(rule, f"some coefficient rests on too few {unit}s")

        def influence() -> Iterator[tuple[slice, Floats]]:
            return ((chunk.span, fit.loadings @ chunk.scores) for chunk in fit.chunks())

        return Linearized(self, influence, rule)

    def columns(self, sample: int) -> Iterable[Floats]:
        return map(self.fit.influence_on, range(len(self.fit)))

    def leave_one_out(self, place: int) -> dict[int, LeaveOneOut]:
        """Measured from the estimate, whose size would otherwise cost them digits."""
        return {0: LeaveOneOut(self.fit.deletion_changes(place), self.fit.units)}

    def estimand(self, place: int) -> Estimand:
        fit = self.fit
        one_unit = not self.borrows_residuals and bool(fit.needs_one_unit[place])
        # A scheme of residuals that was asked for by name gives its textbook interval.
        textbook = self.scheme.draws in ("residuals", "multipliers") and not self._scheme_is_default
        facts = CoefficientFacts(
            units=self._weighted_units,
            is_fitted_exactly=bool(fit.fitted_exactly[place]),
            rests_on_one_unit=one_unit,
            rare_events=() if one_unit or textbook else self._rare_events[place],
            scheme_is_default=self._scheme_is_default,
            units_behind_variances=partial(getattr, self, "_units_behind_variances"),
        )
        # Between rows each coefficient costs a degree of freedom; clusters have rows to spare.
        effective = self._weighted_units - (len(fit) + fit.absorbed - 1 if fit.edges is None else 0)
        size = replace(self._size, effective=effective)
        if self.stands_for:
            size = replace(self.stands_for, effective=effective)
        size = size.under(self.scheme, fit.units)
        if isinstance(size, CrossedSize):  # Few clusters may bear on it, as when few are treated.
            counts = fit.effective_clusters(place)
            size = replace(size, most_by_factor=tuple(max(2 * (count - 1), 1) for count in counts))
        return Estimand(
            "slope" if self._are_slopes[place] else "smooth",
            (size,),
            dependence=self.dependence,
            scheme=self.schemes[0],
            # A resample's jackknife would understate the variance of small strata.
            smooth=self.scheme.keeps_variance and not strata_under(SMALL, fit.units).any(),
            coefficient=facts,
        )

    @lazy
    def _size(self) -> SampleSize:
        units = self.fit.units
        size = SampleSize(units.total, units.total, len(units.sizes))
        if self.stands_for or not strata_under(SMALL, units).any():
            return size
        rows = UnitRows.of(self._design)
        mass = rows.by_unit(np.ones(self._design.length))
        return size.weighted(units, units.repeats() * mass * mass, rows.unit is not None)

    @lazy
    def _units_behind_variances(self) -> float:
        """The least, over the coefficients, of Kish's effective number of squared influences."""
        fit = self.fit
        if fit.fitted_exactly.any():
            return 0.0
        totals, squares = np.zeros((2, len(fit)))
        for chunk in fit.chunks():
            shares = np.square(fit.loadings @ chunk.scores / fit.sandwich[:, None])
            counted = shares if fit.units.copies is None else shares * fit.units.copies[chunk.span]
            totals += counted.sum(axis=1)
            squares += np.einsum("ai,ai->a", counted, shares)
        noise = float((squares / np.square(totals)).max())
        if self.stands_for and self.stands_for.buckets:  # Adding up K buckets adds 3 / K.
            noise = max(noise - 3 / self.stands_for.buckets, 1 / self.stands_for.units)
        return 1 / noise

    @property
    def _has_equal_rows(self) -> bool:
        """Whether each unit is one row, with no weight or count."""
        return self.fit.edges is None and not self.stands_for and mass_of(self._design) is None

    @lazy
    def _residual_norm(self) -> float:
        return float(np.linalg.norm(self.fit.for_each_unit(lambda chunk: chunk.residuals)))

    def _rows_of(self, sample: int, unit: int) -> Ints:
        [rows] = arrange(self._design, [None]).parts
        held = np.array([unit]) if rows.unit is None else np.flatnonzero(rows.unit == unit)
        return np.asarray(among(rows.index, held))

    def notes(self, place: int, estimand: Estimand, error: float) -> Iterator[Note]:
        if estimand.rests_on_one_unit:
            yield note("lone-unit", unit=UNIT_NAMES[self.dependence])
        elif not self.fit.fitted_exactly[place]:
            influence = self.fit.influence_on(place)
            powers = [checks.powers_of(influence.copy(), self.fit.units)]
            yield from checks.of_powers(estimand, powers, self._rows_of, in_segment=True)
            if estimand.kind == "slope" and self._has_equal_rows:
                classical = self.fit.scales[place] * self._residual_norm
                yield from checks.of_leverage(influence * (len(influence) / classical))
            if estimand.block is not None:
                yield from checks.of_series([influence], estimand.block, error)
        yield from self._shared_notes

    def _of_order(self, matrix: Matrix, design: Design) -> Iterator[Note]:
        """Whether neighbouring rows have like residuals. Sorting by the response does not count."""
        fit = self.fit
        if self.dependence != "rows" or design.counts is not None or fit.fitted_exactly.all():
            return
        first = slice(checks.SERIAL_ROWS)
        strata = None if design.strata is None else design.strata[first]
        response = matrix.response[first]
        regressors = matrix.columns(first)[:-1]
        predictor = fit.estimates @ regressors
        predictor += 0 if matrix.offset is None else matrix.offset[first]
        residuals = response - matrix.family.mean(predictor)
        if matrix.absorbed:  # The fit has the rows in their own order, unless there are strata.
            if strata is not None:
                return
            residuals = fit.columns(first)[-1].copy()
        rounding = 32 * EPSILON * (np.abs(fit.estimates) @ np.abs(regressors)).max()
        residuals[np.abs(residuals) <= rounding] = (
            0  # Or exactly fitted rows would be ranked by it.
        )
        alike = checks.neighbour_correlation(residuals, strata)
        for found in checks.of_order([(len(response), [alike])]):
            if checks.neighbour_correlation(response, strata) is not None:
                yield found


def _count_units(design: Design) -> int:
    return design.size(None) if design.cluster is None else len(np.unique(design.cluster))


def _are_slopes(matrix: Matrix, design: Design) -> Bools:
    """In a small model with rows to spare, the regressors that are not like a dummy.

    The coefficient of any other is more like a difference of two means.
    """
    rows, size = len(matrix.response), len(matrix.names)
    if matrix.absorbed or not ROWS_FOR_A_SLOPE * size <= rows <= MOST_DELETIONS:
        return np.zeros(size, bool)
    return np.array([not is_like_dummy(each, design.counts) for each in matrix.columns()[:-1]])

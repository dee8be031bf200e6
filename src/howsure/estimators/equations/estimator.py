"""The bootstraps of a logistic or Poisson fit."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from howsure.arrays import Floats
from howsure.design.buckets import Bucketing
from howsure.design.draws import Draw
from howsure.design.layout import arrange
from howsure.design.units import Design
from howsure.diagnostics import data as checks
from howsure.diagnostics.notes import Note, note
from howsure.engine.runner import Task
from howsure.estimators.base import Estimator, Replicates, Work
from howsure.estimators.derived import MOST_REFITTED, has_jackknife
from howsure.estimators.equations.fit import solve
from howsure.estimators.equations.newton import Newton
from howsure.estimators.least_squares.estimator import LeastSquares
from howsure.estimators.least_squares.fit import Fit
from howsure.estimators.least_squares.residuals import WildBootstrap
from howsure.estimators.models.algebra import one_blas_thread
from howsure.estimators.models.matrix import Matrix
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import LeaveOneOut
from howsure.schemes.base import Scheme
from howsure.schemes.replacement import Bayesian, Ordinary

ABSENT_WEIGHT = 0.05  # What a unit keeps, if a resample has no finite fit without it.
_LEAST_STRATUM = 20  # Dirichlet weights give (n - 1) / (n + 1) of a stratum's variance.


def default_scheme(design: Design) -> Scheme:
    """For independent units. Dirichlet weights leave none out, so no resample is separated."""
    if design.strata is None:
        return Bayesian()
    sizes = arrange(design, [None]).units.sizes
    return Bayesian() if sizes.min() >= _LEAST_STRATUM else Ordinary()


class EstimatingEquations(LeastSquares):
    """Each resample is fitted in full. Checks and leverage come from the last weighted fit.

    The model is `matrix` with its `family`; `Matrix.plain` makes one without a formula. The
    response may lie anywhere in the family's range, as 0.5 does for a tie. Separation in the
    sample raises `SeparationError`.
    """

    studentizes = False

    def solve(self, matrix: Matrix, design: Design) -> Fit:
        solution = solve(matrix, design)
        self._newton = Newton(matrix, design, solution)
        self._separated = (0, 0)  # Resamples with no finite fit of their own, and all of them.
        self._sparsity = list(_of_sparsity(matrix, design))
        return solution.fit

    def refit(self, draw: Draw, errors: bool) -> Floats:
        """No formula gives `errors`. A last row is 1 where absent units had to be given weight."""
        counts = draw.counts
        changes = self._newton(counts)
        if (failed := np.isnan(changes[:, 0])).any():
            least = ABSENT_WEIGHT * self.fit.units.repeats()
            changes[failed] = self._newton(np.maximum(counts[failed], least))
        return np.vstack([self.fit.loadings @ changes.T, failed])

    def refit_task(self, work: Work, errors: bool) -> Task:
        rows, size = len(self._newton), len(self.fit)
        # Long weights are declared short, as each pass must serve enough resamples to repay itself.
        cells = max(min(2 * rows, 2**13), len(self.fit.units) // 16) + size**2
        return Task(work, rows * (8 + size**2 // 16), cells, least=32)

    def replicates(self, draws: Sequence[Draw]) -> Floats:
        found = self.refit(draws[0], errors=False)
        found[:-1] = self.changed_by(found[:-1])
        return found

    def in_buckets(self, rule: Bucketing) -> Estimator:
        """First order is enough only if events abound. No resample is then separated."""
        is_default = self._scheme_is_default and self.scheme == Bayesian()
        if not ((is_default or self.scheme.allows_buckets) and self.worth_hashing(rule, 0)):
            return self.without_buckets(rule, "")
        if self._units_behind_variances < rule.fewest_behind:
            return self.without_buckets(rule, "some coefficient rests on too few events")
        drawing = copy(self)
        drawing.scheme = Ordinary() if is_default else self.scheme
        drawing.__dict__.pop("schemes", None)
        found = LeastSquares.in_buckets(drawing, rule)
        return self if found is drawing else found

    def distribution(
        self, place: int, estimand: Estimand, found: Replicates
    ) -> BootstrapDistribution:
        self._separated = round(float(found.values[-1].sum())), len(found.values[0])
        return super().distribution(place, estimand, found)

    def estimand(self, place: int) -> Estimand:
        found = super().estimand(place)
        [size] = found.groups
        if self.dependence == "clusters" and len(self.fit.units) <= MOST_REFITTED:
            # A few treated clusters may agree by chance, so their residuals cannot tell this.
            most = 2 * self.fit.effective_units(place) - 1
            size = replace(
                size,
                effective=min(size.effective, most),
                most_degrees=min(size.most_degrees, most - 1),
            )
        return replace(found, kind="model", groups=(size,), smooth=has_jackknife(self.scheme))

    def leave_one_out(self, place: int) -> dict[int, LeaveOneOut]:
        """Few clusters are left out by refitting. For rows one Newton step covers as well."""
        if self.dependence != "clusters" or len(self.fit.units) > MOST_REFITTED:
            return super().leave_one_out(place)
        with one_blas_thread():
            return Estimator.leave_one_out(self, place)

    def notes(self, place: int, estimand: Estimand, error: float) -> Iterator[Note]:
        yield from super().notes(place, estimand, error)
        yield from self._sparsity
        count, total = self._separated
        if count:
            yield note("separated-resamples", count > total / 100, count=count, total=total)


class ScoreBootstrap(WildBootstrap):
    """Kline and Santos's: the wild bootstrap of the model's linear approximation."""

    def solve(self, matrix: Matrix, design: Design) -> Fit:
        return solve(matrix, design).fit


def _of_sparsity(matrix: Matrix, design: Design) -> Iterator[Note]:
    counts = np.ones(design.length, np.int64) if design.counts is None else design.counts
    for limit in matrix.family.limits:
        events, n = int(counts @ (matrix.response != limit)), design.size(None)
        yield from checks.of_sparsity(events, n, doubt=events < 3 or events <= min(n / 20, 5))

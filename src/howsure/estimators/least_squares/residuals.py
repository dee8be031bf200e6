"""Bootstraps that keep the regressors: residuals drawn with replacement, or with wild weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from howsure.arrays import Array, Floats, spans
from howsure.design.draws import Draw
from howsure.engine.runner import Task, part_of_work, replicate
from howsure.estimators.base import Replicates, Work
from howsure.estimators.least_squares.estimator import LeastSquares
from howsure.estimators.least_squares.fit import Chunk, Fit
from howsure.estimators.models.algebra import one_blas_thread
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import Estimand
from howsure.inference.methods import expected_method
from howsure.kernels.linear import LONE
from howsure.lazy import lazy
from howsure.schemes.base import Needs, Sampler

_MOST_SCORES = 2**21  # Bounds the scores that are held at once.


class ResidualBootstrap(LeastSquares):
    """Standard errors are the classical ones, since the scheme takes all errors to be alike."""

    borrows_residuals = True

    def needs(self, sample: int) -> Needs:
        return Needs("picks")

    def refit_task(self, work: Work, errors: bool) -> Task:
        rows = len(self.fit.units)
        return Task(work, rows * len(self.fit), 2 * rows)

    def resample(self, resamples: int, studentized: Sequence[int]) -> Replicates:
        self._residuals  # noqa: B018 - Once, before the workers start.
        try:
            return super().resample(resamples, studentized)
        finally:
            del self._residuals  # They are as long as the data.

    @lazy
    def _residuals(self) -> Floats:
        """Modified residuals, e / sqrt(1 - h), centred."""

        def modified(chunk: Chunk) -> Floats:
            rest = 1 - chunk.leverage
            return np.where(rest > LONE, chunk.residuals / np.sqrt(rest.clip(LONE)), 0)

        residuals = self.fit.for_each_unit(modified)
        residuals -= residuals.mean()
        return residuals

    def refit(self, draw: Draw, errors: bool) -> Floats:
        picks = np.asarray(draw.picks)
        found = self._regress(lambda span: self._residuals[picks[:, span]])
        return found if errors else found[: len(self.fit)]

    def sample_errors(self) -> Floats:
        return self._regress(lambda span: self.fit.columns(span)[-1:])[len(self.fit) :, 0]

    def _regress(self, noise_in: Callable[[slice], Floats]) -> Floats:
        fit, each = self.fit, []
        for span in fit.spans():
            noise = noise_in(span)
            along = fit.columns.dot(span, noise.T)[:-1]
            each.append(np.vstack([along, np.einsum("bi,bi->b", noise, noise)]))
        sums = np.sum(each, axis=0)
        in_basis = sums[:-1]
        residual_squares = sums[-1] - np.einsum("ab,ab->b", in_basis, in_basis)
        sigma = np.sqrt(np.maximum(residual_squares, 0) / (len(fit.units) - len(fit)))
        return np.vstack([fit.loadings @ in_basis, np.outer(fit.scales, sigma)])


class WildBootstrap(LeastSquares):
    """Each unit's residuals are multiplied by a weight. Standard errors are the sandwich's.

    Imposing a null adds to the residuals in proportion to its distance from the estimate. So with
    the null x standard errors below the estimate, a resample's t statistic is
    (a + b x) / sqrt(c + d x + e x^2). These five numbers come from the units' scores, with no
    refitting, and serve for every null.
    """

    def sample_errors(self) -> Floats:
        """A small-sample factor would cancel from every comparison."""
        return np.asarray(self.fit.sandwich / self.fit.inflation)

    def refit(self, draw: Draw, errors: bool) -> Floats:
        terms = self._expander(range(len(self.fit)), False)(draw).reshape(-1, 5, draw.length)
        return np.vstack(self._unrestricted(terms)[: 1 + errors])

    def _unrestricted(self, terms: Floats) -> tuple[Floats, Floats]:
        """The changes and standard errors with no null imposed, which is at x = 0."""
        errors = self.fit.sandwich[:, None]
        return errors * terms[:, 0], errors * np.sqrt(terms[:, 2])

    def refit_task(self, work: Work, errors: bool) -> Task:
        return self._task(work, len(self.fit), False)

    def _task(self, work: Work, coefficients: int, signs: bool) -> Task:
        fit, units = self.fit, len(self.fit.units)
        # A large fit's factors are found anew for each batch, so several resamples should share it.
        if signs and not fit.only_chunk:
            return Task(work, units, units // 256 + (fit.spans()[0].stop + 16 * len(fit)) // 16)
        width = len(fit) + (len(fit.absorbed_scores[0][0]) if fit.absorbed_scores else 0)
        return Task(work, units * coefficients * width, units + 16 * width)

    def _expander(self, places: range, signs: bool) -> Callable[[Draw], Floats]:
        expansions = [_Expansion(self.fit, place, signs) for place in places]

        def expand(draw: Draw) -> Floats:
            # A large fit's signs are left as bytes.
            weights = (
                draw.counts.astype(np.float64, copy=False) if self.fit.only_chunk else draw.counts
            )
            return np.concatenate([expansion(weights) for expansion in expansions])

        return expand

    def _terms(self, sampler: Sampler, places: range, total: int) -> Floats:
        """Rows a to e of each of some coefficients, which share the drawing of the weights."""
        signs = sampler(0, 1).counts.dtype == np.int8
        expand = self._expander(places, signs)
        task = self._task(lambda first, count: expand(sampler(first, count)), len(places), signs)
        with part_of_work(len(places) / len(self.fit)):
            return replicate(task, total)

    def _enumeration(self, resamples: int) -> tuple[Sampler, int] | None:
        """Every pattern of weights once, if the test is to be inverted and there are so few."""
        every = self.scheme.every_draw(self.fit.units, resamples)
        return (
            every if every and expected_method(self.method, self.estimand(0)).needs_null else None
        )

    def resample(self, resamples: int, studentized: Sequence[int]) -> Replicates:
        """After the replicates, `values` has rows a to e of each coefficient."""
        size = len(self.fit)
        sampler, total = self._enumeration(resamples) or (self.samplers()[0], resamples)
        values = np.empty((6 * size, total))
        terms = values[size:].reshape(size, 5, total)
        with one_blas_thread():
            for some in spans(size, max(1, _MOST_SCORES // (size * len(self.fit.units)))):
                terms[some] = self._terms(sampler, range(size)[some], total).reshape(-1, 5, total)
        changes, errors = self._unrestricted(terms)
        values[:size] = self.changed_by(changes)
        both = zip(self.sample_errors().tolist(), errors, strict=True)
        return Replicates(values, dict(enumerate(both)))

    def distribution(
        self, place: int, estimand: Estimand, found: Replicates
    ) -> BootstrapDistribution:
        size, total = len(self.fit), len(found.values[0])
        terms = np.asarray(found.values[size:]).reshape(size, 5, total)[place]
        return replace(
            super().distribution(place, estimand, found),
            under_null=terms
            if self.scheme.imposes_null and not self.fit.fitted_exactly[place]
            else None,
            is_enumerated=self._enumeration(total) is not None,
        )


class _Expansion:
    """One coefficient's a to e, from the weights. See `WildBootstrap`.

    Arrays of two hold first what comes from the residuals, and then what grows with x.
    """

    def __init__(self, fit: Fit, place: int, signs: bool) -> None:
        self.fit, self.signs, self.direction = fit, signs, fit.directions[place]
        self.error = 0.0 if fit.fitted_exactly[place] else fit.scales[place] / fit.sandwich[place]
        # Absorbed effects that are fitted again act as further basis vectors, with no coefficient.
        self._absorbed = None if fit.absorbed_scores is None else fit.absorbed_scores[place]
        extra = 0 if self._absorbed is None else self._absorbed.shape[1]
        self.direction = np.append(self.direction, np.zeros(extra))
        self.sensitivity_gram = np.zeros((len(fit) + extra, len(fit) + extra))
        for chunk in fit.chunks():
            sensitivity = self._sensitivity(chunk)
            self.sensitivity_gram += sensitivity @ sensitivity.T
        self._factors_kept = self._factors(fit.only_chunk) if fit.only_chunk else None

    def _sensitivity(self, chunk: Chunk) -> Floats:
        """How a change in the fit alters each unit's score for this coefficient."""
        own = chunk.by_unit(chunk.basis * (self.direction[: len(self.fit)] @ chunk.basis))
        return self._extended(own, 1, chunk)

    def _extended(self, own: Floats, kind: int, chunk: Chunk) -> Floats:
        if self._absorbed is None:
            return own
        return np.vstack([own, self._absorbed[kind, :, chunk.span]])

    def _factors(self, chunk: Chunk) -> tuple[Floats, Floats]:
        """What multiplies each unit's weight, and its square."""
        sensitivity = self._sensitivity(chunk)
        scores = np.array([self._extended(chunk.scores, 0, chunk) * self.error, sensitivity])
        own = self.direction @ scores
        # After the refit, a unit's score is the weighted one less sensitivity times change.
        rest = self.sensitivity_gram @ scores - 2 * sensitivity * own[:, None]
        linear = np.concatenate([scores, rest]).reshape(-1, sensitivity.shape[1])
        return linear, own[[0, 0, 1]] * own[[0, 1, 1]]

    def _sums(self, chunk: Chunk, weights: Array) -> tuple[Floats, Floats]:
        linear, squares = self._factors_kept or self._factors(chunk)
        uncorrected = squares.sum(axis=1)[:, None] if self.signs else squares @ np.square(weights.T)
        return linear @ weights.T, uncorrected

    def __call__(self, weights: Array) -> Floats:
        each = (self._sums(chunk, weights[:, chunk.span]) for chunk in self.fit.chunks())
        sums, uncorrected = reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]), each)
        in_basis, rest = sums.reshape(2, 2, -1, len(weights))
        products = np.einsum("paj,qaj->pqj", in_basis, rest)
        constant, square = uncorrected[0] + products[0, 0], uncorrected[2] + products[1, 1]
        cross = 2 * uncorrected[1] + products[0, 1] + products[1, 0]
        # Equal weights give back the sample. Rounding must not break that tie, however large x.
        grows = square > 1e-12 * uncorrected[2]
        constant *= constant > 1e-12 * uncorrected[0]  # Nor may it pass for a resample's spread.
        return np.array([*(self.direction @ in_basis), constant, cross * grows, square * grows])

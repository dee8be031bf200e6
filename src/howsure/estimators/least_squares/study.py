"""Resample a fit, and gather the evidence on each coefficient."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from howsure.arrays import Floats
from howsure.engine.runner import Runner
from howsure.estimators.least_squares.auto import INVERTED, check_inverted, choose
from howsure.estimators.least_squares.coefficients import Coefficient
from howsure.estimators.least_squares.fit import Fit
from howsure.estimators.least_squares.inversion import Inversion
from howsure.estimators.least_squares.padded import Padded, Scarce
from howsure.estimators.least_squares.pairs import Pairs
from howsure.estimators.least_squares.residual import Residuals
from howsure.estimators.least_squares.threads import one_blas_thread
from howsure.estimators.least_squares.wild import Multipliers, patterns_within
from howsure.inference import methods
from howsure.inference.distribution import BootstrapDistribution, Estimand
from howsure.inference.jackknife import LeaveOneOut, standard_error
from howsure.inference.stored_intervals import StoredIntervals
from howsure.lazy import lazy
from howsure.schemes.residuals import Residual, Wild


class Resampler(Protocol):
    def draw(self, runner: Runner, total: int, errors: bool, share: float) -> Floats:
        """Each coefficient's change in each resample; then, with `errors`, its standard error."""

    def errors(self) -> Floats:
        """The sample's own standard errors."""


@dataclass(frozen=True, eq=False)
class Study:
    """The resamples of one fit. `guarded` has the jackknife's t test second the wild one."""

    fit: Fit
    estimand: Estimand
    key: int
    asked: str
    resamples: int
    guarded: bool
    workers: int | None

    @lazy
    def usual(self) -> str:
        return choose(self.fit, self.estimand, self.guarded and self.asked != INVERTED)

    @property
    def method(self) -> str:
        return self.usual if self.asked == "auto" else self.asked

    def run(
        self, runner: Runner, share: float, scarce: list[tuple[Scarce, ...]]
    ) -> list[Coefficient]:
        check_inverted(self.asked, self.usual)
        if self.method != INVERTED:
            methods.check_method(self.method, self.estimand)
        found = (self._tested if self.usual == INVERTED else self._drawn)(runner, share)
        return list(map(self._with_room, found, scarce))

    @lazy
    def _resampler(self) -> Resampler:
        fit, scheme = self.fit, self.estimand.scheme
        if isinstance(scheme, Wild):
            return Multipliers(fit, self.key, scheme.support(len(fit.units)))
        if isinstance(scheme, Residual):
            return Residuals(fit, self.key)
        return Pairs(fit, self.key, scheme)

    def _drawn(self, runner: Runner, share: float) -> list[Coefficient]:
        size, studentized = len(self.fit), self.method in methods.STUDENTIZED
        drawn = self._resampler.draw(runner, self.resamples, studentized, share)

        def errors_of(place: int) -> tuple[float, Floats]:
            errors = (drawn if studentized else self._redrawn)[size + place]
            return float(self._sample_errors[place]), errors

        return [self._coefficient(j, drawn[j], partial(errors_of, j)) for j in range(size)]

    @lazy
    def _redrawn(self) -> Floats:
        """The same key gives the same resamples again, this time with their standard errors."""
        with one_blas_thread(), Runner(self.workers, None) as runner:
            return self._resampler.draw(runner, self.resamples, True, 1.0)

    @lazy
    def _sample_errors(self) -> Floats:
        return self._resampler.errors()

    def _tested(self, runner: Runner, share: float) -> list[Coefficient]:
        wild, total = self._resampler, self.resamples
        assert isinstance(wild, Multipliers)
        patterns = patterns_within(wild.points, len(self.fit.units), total)
        if patterns and self.method == INVERTED:
            wild, total = replace(wild, exact=True), patterns
        terms = wild.terms(runner, total, share)
        return [self._inverted(place, each, wild.exact) for place, each in enumerate(terms)]

    def _inverted(self, place: int, terms: Floats, exact: bool) -> Coefficient:
        error, estimate = float(self._sample_errors[place]), float(self.fit.estimates[place])
        found = self._coefficient(
            place, error * terms[0], lambda: (error, error * np.sqrt(terms[2]))
        )
        if self.fit.flat[place]:
            return found
        second = None
        if self.guarded and (spread := standard_error(self._deletions_of(place))) > 0:
            second = Padded(estimate, spread, found.distribution.freedom[0])
        return replace(found, test=Inversion(estimate, error, terms, exact, second))

    def _coefficient(
        self, place: int, changes: Floats, find_errors: Callable[[], tuple[float, Floats]]
    ) -> Coefficient:
        fit, estimate = self.fit, float(self.fit.estimates[place])
        # Residual resampling lends each row the noise of the others.
        lent = isinstance(self.estimand.scheme, Residual)
        constant = fit.flat.all() if lent else fit.flat[place]
        drawn = estimate + (changes * 0 if constant else changes)  # An undefined one stays so.
        deletions = partial(self._deletions_of, place)
        distribution = BootstrapDistribution(self.estimand, estimate, drawn, find_errors, deletions)
        return Coefficient(
            StoredIntervals(distribution), self.usual, not lent and bool(fit.lone[place]), None
        )

    def _deletions_of(self, place: int) -> list[LeaveOneOut]:
        return [LeaveOneOut(self.fit.jackknife(place), self.fit.units)]

    def _with_room(self, found: Coefficient, scarce: tuple[Scarce, ...]) -> Coefficient:
        """With few events a resample's standard error is often near 0, so t replaces its pivot."""
        named = isinstance(self.estimand.scheme, Residual | Wild) and not self.guarded
        if not scarce or found.lone or named:
            return found
        distribution = found.distribution
        degrees, factor = distribution.freedom
        error = distribution.standard_error * factor
        if self.estimand.block is None and not distribution.constant:
            error = standard_error(distribution.find_deletions())
        padded = Padded(distribution.estimate, error, degrees, scarce)
        wild = found.test if isinstance(found.test, Inversion) else None
        return replace(found, test=replace(wild, second=padded) if wild else padded)

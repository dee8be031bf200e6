"""Resample a fit, and put an interval and a p-value on each coefficient."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np

from howsure.arrays import Floats
from howsure.engine.runner import Runner
from howsure.errors import HowsureError
from howsure.inference import methods
from howsure.inference.evidence import UNBOUNDED, Evidence, Situation
from howsure.inference.influence import Deletions, standard_error
from howsure.inference.intervals import Redrawn
from howsure.inference.levels import check_level
from howsure.lazy import lazy
from howsure.linear.events import Padded, Scarce
from howsure.linear.fit import Fit
from howsure.linear.inversion import Inversion
from howsure.linear.pairs import Pairs
from howsure.linear.residual import Residuals
from howsure.linear.threads import one_blas_thread
from howsure.linear.wild import Multipliers, patterns_within, points_for
from howsure.schemes.values import Bayesian, Residual, Wild

INVERTED = "inverted"
PADDED = "padded"
FEW_CLUSTERS = 4  # Up to here the jackknife covers alone, and the wild test only adds width.
MANY_UNITS = 2000
MANY_SHARES = 200  # A variance that this many units share equally is known to about 7%.


class Resampler(Protocol):
    """`draw` gives each coefficient's changes, and then any standard errors, by resample."""

    def draw(self, runner: Runner, total: int, errors: bool, share: float) -> Floats: ...

    def errors(self) -> Floats: ...


def method_named(name: object) -> str:
    return INVERTED if str(name).lower() == INVERTED else methods.method_named(name)


def choose(fit: Fit, situation: Situation, guarded: bool) -> str:
    """The rule behind `method="auto"`. docs/regression.md gives the evidence."""
    if isinstance(situation.scheme, Wild):
        if guarded and situation.fewest <= FEW_CLUSTERS:
            return "t"
        return INVERTED if situation.scheme.restricted else "symmetric"
    if isinstance(situation.scheme, Bayesian):
        return "expanded"
    if situation.fewest <= 3:
        return "t"
    if situation.block is None and _is_spread_out(fit):
        return "expanded"
    return "symmetric"


def _is_spread_out(fit: Fit) -> bool:
    """Whether so many units share in every variance that it is as good as known."""
    if fit.units.total < MANY_UNITS or fit.flat.any():
        return False
    totals, squares = np.zeros((2, len(fit)))
    for _, part in fit.parts():
        shares, repeats = np.square(part.influence / fit.sandwich[:, None]), part.units.repeats()
        totals += shares @ repeats
        squares += np.square(shares) @ repeats
    return bool((np.square(totals) / squares).min() >= MANY_SHARES)


@dataclass(frozen=True)
class Coefficient:
    """What a result keeps of one coefficient, so that it can give other intervals."""

    redrawn: Redrawn
    usual: str  # The method that "auto" stands for.
    inversion: Inversion | None
    lone: bool  # It rests on one unit, whose noise no residual shows.
    padded: Padded | None = None  # With few events, this is what "auto" stands for.

    @property
    def evidence(self) -> Evidence:
        return self.redrawn.evidence

    def ends(self, method: str, level: float, alternative: str) -> tuple[float, float]:
        check_level(level)
        if self.padded and str(method).lower() in ("auto", PADDED):
            return self.padded.ends(level, alternative)
        method = method_named(method)
        if method in ("auto", INVERTED):
            check_inverted(method, self.usual)
            if self.inversion:
                found = self.inversion.interval(level, alternative)
                return found.low, found.high
            if self.lone:
                return UNBOUNDED
            method = "symmetric" if self.usual == INVERTED else self.usual
        return self.redrawn.ends(method, level, alternative)


def check_inverted(method: str, usual: str) -> None:
    if method == INVERTED != usual:
        raise HowsureError(
            "The method 'inverted' needs the restricted wild bootstrap. Set scheme=Wild(), or use "
            "method='auto'."
        )


class Study:
    """The resamples of one fit. `guarded` has the jackknife's t test second the wild one."""

    def __init__(
        self, fit: Fit, situation: Situation, key: int, asked: str, resamples: int, guarded: bool
    ):
        self.fit, self.situation, self.total, self.guarded = fit, situation, resamples, guarded
        self.usual = choose(fit, situation, guarded and asked != INVERTED)
        self._workers: int | None = None
        self._errors: Floats | None = None  # By coefficient and resample, once found.
        check_inverted(asked, self.usual)
        self.method = self.usual if asked == "auto" else asked
        methods.check_method(self.method, situation)
        self.resampler: Resampler = Pairs(fit, key, situation.scheme, situation.block)
        if isinstance(situation.scheme, Residual):
            self.resampler = Residuals(fit, key)
        if isinstance(situation.scheme, Wild):
            points = points_for(situation.scheme.weights, len(fit.units))
            patterns = patterns_within(points, len(fit.units), resamples)
            exact = patterns is not None and self.method == INVERTED
            self.resampler = Multipliers(fit, key, points, exact)
            self.total = patterns if patterns and exact else resamples

    def run(
        self, runner: Runner, share: float, scarce: list[tuple[Scarce, ...]]
    ) -> list[Coefficient]:
        return list(map(self._with_room, self._run(runner, share), scarce))

    def _with_room(self, found: Coefficient, scarce: tuple[Scarce, ...]) -> Coefficient:
        """With few events a resample's standard error is often near 0, so t replaces its pivot."""
        if not scarce or found.lone or isinstance(self.resampler, Residuals):
            return found
        if isinstance(self.resampler, Multipliers) and not self.guarded:
            return found
        evidence = found.evidence
        degrees, factor = evidence.freedom
        error = evidence.standard_error * factor
        if self.situation.block is None and not evidence.constant:
            error = standard_error(evidence.deletions)
        padded = Padded(evidence.estimate, error, degrees, scarce)
        if found.inversion:
            return replace(found, inversion=replace(found.inversion, second=padded))
        return replace(found, padded=padded)

    def _run(self, runner: Runner, share: float) -> list[Coefficient]:
        self._workers, places = runner.workers, range(len(self.fit))
        if self.usual == INVERTED:
            assert isinstance(self.resampler, Multipliers)
            terms = self.resampler.terms(runner, self.total, share)
            return [self._of_wild(j, terms[j], self.resampler.exact) for j in places]
        studentized = self.method in methods.STUDENTIZED
        drawn = self.resampler.draw(runner, self.total, studentized, share)
        if studentized:
            self._errors = drawn[len(places) :]
        return [self._coefficient(j, drawn[j], partial(self._errors_of, j)) for j in places]

    def _of_wild(self, place: int, terms: Floats, exact: bool) -> Coefficient:
        error, estimate = float(self._sample_errors[place]), float(self.fit.estimates[place])
        found = self._coefficient(
            place, error * terms[0], lambda: (error, error * np.sqrt(terms[2]))
        )
        if self.fit.flat[place]:
            return found
        second = None
        if self.guarded and (spread := standard_error(self._deletions_of(place))) > 0:
            second = Padded(estimate, spread, found.evidence.freedom[0])
        return replace(found, inversion=Inversion(estimate, error, terms, exact, second))

    def _coefficient(
        self, place: int, changes: Floats, find_errors: Callable[[], tuple[float, Floats]]
    ) -> Coefficient:
        estimate = float(self.fit.estimates[place])
        evidence = Evidence(
            self.situation,
            estimate,
            estimate + changes * (not self.is_constant(place)),
            find_errors,
            partial(self._deletions_of, place),
        )
        return Coefficient(Redrawn(evidence), self.usual, None, self.is_lone(place))

    def is_lone(self, place: int) -> bool:
        """Residual resampling borrows the noise of the other rows, so it has no lone unit."""
        return not isinstance(self.resampler, Residuals) and bool(self.fit.lone[place])

    def is_constant(self, place: int) -> bool:
        flat = self.fit.flat
        return bool(flat.all() if isinstance(self.resampler, Residuals) else flat[place])

    @lazy
    def _sample_errors(self) -> Floats:
        return self.resampler.errors()

    def _errors_of(self, place: int) -> tuple[float, Floats]:
        if self._errors is None:  # The same key gives the same resamples again.
            with one_blas_thread(), Runner(self._workers, None) as runner:
                self._errors = self.resampler.draw(runner, self.total, True, 1.0)[len(self.fit) :]
        return float(self._sample_errors[place]), self._errors[place]

    def _deletions_of(self, place: int) -> list[Deletions]:
        return [Deletions(self.fit.jackknife(place), self.fit.units)]

"""The contract of an estimator, and the bootstrap and jackknife that follow from it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.design.buckets import Bucketing
from howsure.design.deletions import Deletions
from howsure.design.draws import NO_PAIRS, Draw, IndexDraw, Original
from howsure.design.units import Dependence, Units, check_expansion
from howsure.diagnostics.notes import Note
from howsure.engine.runner import Runner, Task, active_runner, part_of_work, replicate
from howsure.inference.distribution import BootstrapDistribution, spread_of
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import MOST_DELETIONS, LeaveOneOut, by_factor, condensed
from howsure.inference.rescaling import Rescaling
from howsure.inference.sample_size import SampleSize, freedom_of
from howsure.lazy import lazy
from howsure.schemes.base import Needs, Sampler, Scheme
from howsure.schemes.keys import derive, generator
from howsure.schemes.replacement import pick
from howsure.schemes.stratified import SMALL, TINY, strata_under, variance_ratios

INNER = 50  # Resamples of each resample, where no formula gives its standard error.
Answer = TypeVar("Answer")
Work = Callable[[int, int], Floats]  # From the first replicate and a count, to (row, replicate).
StandardErrors = tuple[float, Floats]  # The sample's, and each resample's.


@dataclass(frozen=True)
class Replicates:
    """`values` has a row for each estimate, and then any that the estimator keeps for itself."""

    values: Floats | Sequence[Floats]
    errors: Mapping[int, StandardErrors] = field(default_factory=dict)


class Estimator(ABC):
    """A vector of estimates, and its value on any resample of some independent samples.

    A subclass passes its names and estimates to `__init__`, and writes `replicates`. That is
    enough for every interval method. It overrides more where it knows better: `estimand` to
    get a more fitting default method, `resample` to give each resample's standard error by a
    formula, `leave_one_out` for a quick jackknife, `in_buckets` for speed on large data, and
    `notes` for checks of its own.

    An estimate is known by its `place` in the vector.
    """

    studentizes = True  # Else a smooth estimate's errors come from the sample's influence values.
    prefers_jackknife = False  # For a variance: its resamples overstate what leverage does.

    def __init__(
        self,
        names: Sequence[str],
        estimates: Floats,
        units: Sequence[Units],
        keys: Sequence[int],
        scheme: Scheme,
        dependence: Dependence,
    ) -> None:
        """Each independent sample has its `units`, and the key of its random stream."""
        self.names, self.estimates = names, estimates
        self.units, self.keys = units, keys
        self.scheme, self.dependence = scheme, dependence
        self.most_deletions = MOST_DELETIONS  # Beyond this, the jackknife deletes groups.
        self._workers = active_runner().workers  # For work that a result asks for later.
        self._later: dict[tuple[str, int], Mapping[int, StandardErrors]] = {}

    @abstractmethod
    def replicates(self, draws: Sequence[Draw]) -> Floats:
        """The estimates (rows) on a batch of resamples (columns), given a draw of each sample.

        An undefined replicate is NaN. A draw of length 1 stands for the same resample throughout.
        """

    def estimand(self, place: int) -> Estimand:
        """What kind of quantity this is, which decides the default interval method."""
        total = sum(units.total for units in self.units)
        size = SampleSize(total, total, sum(len(units.sizes) for units in self.units))
        size = size.under(self.scheme, self.units[0]) if len(self.units) == 1 else size
        return Estimand("smooth", (size,), dependence=self.dependence, scheme=self.schemes[0])

    def in_buckets(self, rule: Bucketing) -> "Estimator":
        """One with the same estimates that draws buckets, where they pay; or else itself.

        An estimator that has influence values can return a `buckets.Linearized`.
        """
        return self.without_buckets(rule, "this kind of estimate needs every unit")

    def worth_hashing(self, rule: Bucketing, sample: int, rows: int = 0) -> bool:
        """`rows` are those that a resample passes over, if they are more than its units."""
        units = len(self.units[sample])
        return units > MOST_DELETIONS and rule.pays(max(units, rows))

    def without_buckets(self, rule: Bucketing, reason: str) -> "Estimator":
        """Itself, unless a number of buckets was asked for and would have applied."""
        if rule.is_required and any(self.worth_hashing(rule, i) for i in range(len(self.units))):
            if not self.scheme.allows_buckets:
                reason = f"{self.scheme.name} needs every unit"
            raise rule.refusal(reason)
        return self

    def notes(self, place: int, estimand: Estimand, error: float) -> Iterable[Note]:
        """Checks of the data behind an estimate whose standard error is `error`."""
        return ()

    def needs(self, sample: int) -> Needs:
        """What `replicates` reads of one sample's draws."""
        return Needs("counts")

    def columns(self, sample: int) -> Iterable[Floats]:
        """What a scheme may choose its settings from: see `Scheme.fit`."""
        return ()

    def shortest_period(self) -> int | None:
        """The time points in the shortest part of a series that blocks must suit."""
        return None

    def task(self, work: Work, passes: int = 1) -> Task:
        """The cost of work that evaluates `passes` resamples for each replicate."""
        rows = passes * sum(map(len, self.units))
        return Task(work, rows, rows)

    @lazy
    def schemes(self) -> list[Scheme]:
        """The scheme as fitted to each sample."""
        return [
            self.scheme.fit(len(units), partial(self.columns, sample), self.shortest_period())
            for sample, units in enumerate(self.units)
        ]

    @property
    def block(self) -> float | None:
        """The block length. A series is one sample."""
        return self.schemes[0].block_length

    @property
    def samples_read(self) -> Sequence[int]:
        """Those that its estimates depend on. No other is drawn."""
        return range(len(self.units))

    def samplers(self) -> list[Sampler]:
        """New ones each time, so that what a sampler holds does not outlast its run."""
        found: list[Any] = [None] * len(self.units)
        for i in self.samples_read:
            found[i] = self.schemes[i].sampler(self.units[i], self.keys[i], self.needs(i))
        return found

    def blocks(self) -> Sequence[tuple[Sequence[int], "Estimator"]]:
        """Estimators that draw just as this does, each for the estimates at some places.

        With thousands of estimates, a block's replicates stay in the cache while they are used.
        """
        return [(range(len(self.names)), self)]

    def bootstrap(
        self, resamples: int, studentize: Callable[[Estimand], bool]
    ) -> list[BootstrapDistribution]:
        """The distribution of each estimate. `studentize` says which need standard errors now."""
        return self.map_distributions(lambda _, found: found, resamples, studentize)

    def map_distributions(
        self,
        function: Callable[[int, BootstrapDistribution], Answer],
        resamples: int,
        studentize: Callable[[Estimand], bool],
    ) -> list[Answer]:
        """A `function` of each place and its distribution, called as soon as its block is drawn."""
        answers = {}
        for places, block in self.blocks():
            with part_of_work(len(places) / len(self.names)):
                found = block._bootstrap_whole(resamples, studentize)
            for place, distribution in zip(places, found, strict=True):
                answers[place] = function(place, distribution)
        return [answers[place] for place in range(len(answers))]

    def _bootstrap_whole(
        self, resamples: int, studentize: Callable[[Estimand], bool]
    ) -> list[BootstrapDistribution]:
        estimands: list[Estimand] = []
        for each in map(self.estimand, range(len(self.names))):
            estimands.append(estimands[-1] if estimands[-1:] == [each] else each)
        wanted = [i for i, each in enumerate(estimands) if studentize(each) and each.smooth]
        found = self.resample(resamples, wanted if self.studentizes else ())
        return self._distributions(found, estimands)

    def _distributions(
        self, found: Replicates, estimands: Sequence[Estimand]
    ) -> list[BootstrapDistribution]:
        """With the variances that the scheme asks for, if it does, and their degrees of freedom."""
        rescaling = Rescaling(found.values, self.estimates, estimands)

        def under(scheme: Scheme, count: int | None) -> Floats:
            other = copy.copy(self)
            other.__dict__["schemes"] = [scheme] * len(self.units)
            with part_of_work(0):
                return rescaling.variances(other.resample(count or len(found.values[0]), ()).values)

        if wanted := self.scheme.variances(self.units[0], under, self.prefers_jackknife):
            found = Replicates(rescaling.to(wanted.total))
            estimands = [
                replace(each, groups=tuple(group.given(shares) for group in each.groups))
                for each, shares in zip(estimands, wanted.squared_shares.T, strict=False)
            ]
        return [self.distribution(place, each, found) for place, each in enumerate(estimands)]

    def resample(self, resamples: int, studentized: Sequence[int]) -> Replicates:
        """Draw and evaluate. Only an estimate whose estimand is `smooth` is ever `studentized`."""
        samplers, estimates = self.samplers(), self.estimates[:, None]

        def work(first: int, count: int) -> Floats:
            draws = [sampler(first, count) for sampler in samplers]
            scale = self.scheme.scale(float(np.mean(draws[0].fraction)), False)
            values = self.replicates(draws)
            return values if scale == 1 else estimates + scale * (values - estimates)

        return Replicates(replicate(self.task(work), resamples))

    def distribution(
        self, place: int, estimand: Estimand, found: Replicates
    ) -> BootstrapDistribution:
        """One estimate's replicates, with the means to find what only some methods need."""
        values = found.values[place]
        values = values if values.base is None else values.copy()  # A view would keep all rows.
        return BootstrapDistribution(
            estimand,
            float(self.estimates[place]),
            values,
            partial(self._errors_later, place, estimand, values),
            partial(self._jackknife_later, place),
            find_linear_errors=partial(self._linear_errors, place, estimand, values),
            failure=self.failure(place),
            drawn_errors=found.errors.get(place),
        )

    def failure(self, place: int) -> str | None:
        """An error that left one of an estimate's replicates undefined."""
        return None

    def leave_one_out(self, place: int) -> dict[int, LeaveOneOut]:
        """An estimate without each unit in turn, for each sample that it depends on."""
        return {
            sample: LeaveOneOut(values[place], deletions.units, deletions.grouped)
            for sample, (deletions, values) in enumerate(self._without_each)
        }

    def deletions(self, sample: int) -> Deletions:
        """What the jackknife leaves out of one sample at each turn."""
        rng = generator(self.keys[sample], "groups")
        return Deletions(self.units[sample], rng, self.most_deletions, self.block)

    @lazy
    def _without_each(self) -> list[tuple[Deletions, Floats]]:
        def of_sample(sample: int) -> tuple[Deletions, Floats]:
            deletions = self.deletions(sample)

            def work(first: int, count: int) -> Floats:
                draws: list[Draw] = [Original(units) for units in self.units]
                draws[sample] = deletions(first, count)
                return self.replicates(draws)

            with part_of_work(1 / len(self.units)):
                return deletions, replicate(self.task(work), len(deletions.units))

        return [of_sample(sample) for sample in range(len(self.units))]

    def _jackknife_later(self, place: int) -> list[LeaveOneOut]:
        with Runner(self._workers):
            samples = map(by_factor, self.leave_one_out(place).values())
            return [condensed(each) for factors in samples for each in factors]

    def _errors_later(self, place: int, estimand: Estimand, values: Floats) -> StandardErrors:
        """The same keys give the same resamples again. One run serves all the estimates."""
        if estimand.smooth and not self.studentizes:
            return self._linear_errors(place, estimand, values)
        kind, total = "formula" if estimand.smooth else "nested", len(values)
        if kind == "nested" and not self._can_nest:
            return self._chi_square_errors(estimand, values)
        if (kind, total) not in self._later:
            with Runner(self._workers, None):
                if estimand.smooth:
                    smooth = [i for i in range(len(self.names)) if self.estimand(i).smooth]
                    found = self.resample(total, smooth).errors
                else:
                    found = {i: (0.0, row) for i, row in enumerate(self._nested_errors(total))}
            self._later[kind, total] = found
        error, errors = self._later[kind, total][place]
        return error if estimand.smooth else spread_of(values), errors

    @property
    def _can_nest(self) -> bool:
        """Whether a resample has whole units, and enough in each stratum to show a variance."""
        least = (SMALL if self.needs(i).form == "totals" else TINY for i in range(len(self.units)))
        return not any(each.any() for each in map(strata_under, least, self.units))

    def _chi_square_errors(self, estimand: Estimand, values: Floats) -> StandardErrors:
        """The sample's standard error, varied as normal theory says that it varies."""
        degrees = min(freedom_of(group, None).degrees for group in estimand.groups)
        error = spread_of(values)
        return error, error * np.sqrt(variance_ratios(self.keys[0], 0, len(values), degrees))

    def picks(self, sample: int, draw: Draw) -> Ints:
        """The units of each resample, for the nested bootstrap."""
        return np.asarray(draw.picks)

    def _nested_errors(self, total: int) -> Floats:
        """Each resample's standard errors, from a small bootstrap of that resample."""

        def inner(sample: int, first: int, count: int) -> Draw:
            units, key = self.units[sample], derive(self.keys[sample], "inner")
            bounds = np.concatenate([[0], np.cumsum(units.sizes)])
            places = pick(key, first * INNER, count * INNER, bounds, units.sizes)
            outer = self.picks(sample, samplers[sample](first, count))
            picks = np.take_along_axis(outer, places.reshape(count, -1), axis=1)
            return IndexDraw(units, picks.reshape(count * INNER, -1))

        def work(first: int, count: int) -> Floats:
            draws: list[Draw] = [Original(units) for units in self.units]
            for sample in self.samples_read:
                draws[sample] = inner(sample, first, count)
            values = self.replicates(draws).reshape(-1, count, INNER)
            finite = np.isfinite(values)
            shifts = np.where(finite, values - np.fmax.reduce(values, axis=2)[..., None], 0)
            squares = np.square(shifts).sum(axis=2) - shifts.sum(axis=2) ** 2 / finite.sum(axis=2)
            return np.asarray(np.sqrt(squares / (finite.sum(axis=2) - 1)))

        check_expansion(INNER * max(units.total for units in self.units))
        samplers = self.samplers()
        return replicate(self.task(work, INNER), total)

    def _linear_errors(self, place: int, estimand: Estimand, values: Floats) -> StandardErrors:
        """Standard errors, were the estimate the mean of the sample's influence values."""

        def error(draw_of: Callable[[int], Draw]) -> Floats:
            moments = (draw_of(i).moments(each[None], NO_PAIRS) for i, each in influence.items())
            return np.sqrt(np.maximum(sum(np.asarray(each.scatter) for each in moments), 0))

        def whole_draw(sample: int, first: int, count: int) -> Draw:
            draw = samplers[sample](first, count)
            only_ranks = self.needs(sample).form == "ranks"
            return IndexDraw(self.units[sample], self.picks(sample, draw)) if only_ranks else draw

        def work(first: int, count: int) -> Floats:
            return error(lambda sample: whole_draw(sample, first, count))

        with Runner(self._workers):
            found = self.leave_one_out(place).items()
            keeps_rows = self.scheme.draws in ("residuals", "multipliers")
            if keeps_rows or any(each.grouped for _, each in found):
                return self._chi_square_errors(estimand, values)
            influence = {sample: each.influence / each.units.total for sample, each in found}
            samplers, rows = self.samplers(), sum(map(len, self.units))
            own = error(lambda sample: Original(self.units[sample]))
            return float(own[0, 0]), replicate(Task(work, 2 * rows, 4 * rows), len(values))[0]

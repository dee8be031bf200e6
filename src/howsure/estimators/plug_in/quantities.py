"""The quantities that a call reports: arithmetic over statistics, each of one sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from howsure.arrays import Array, Floats
from howsure.design.draws import Draw
from howsure.estimators.plug_in.autodiff import Gradient
from howsure.estimators.plug_in.samples import Batch, BoundStatistic, Pool, Sample
from howsure.expressions import arithmetic
from howsure.expressions.arithmetic import Formula, Tree
from howsure.expressions.monotone import Linear, Monotone, outermost
from howsure.lazy import lazy
from howsure.statistics.auxiliary import is_auxiliary
from howsure.statistics.comparisons import effect_between_domains, subtracts_models
from howsure.statistics.covariates import adjusted, regressor_means
from howsure.statistics.effect_functions import repeated
from howsure.statistics.effects import Effect, Null, Weighted
from howsure.statistics.functions import Function
from howsure.statistics.terms import AnyCall, Term

MOST_FEATURES = 40  # Beyond this, the covariance of the totals costs more than it gains.


class Operand(NamedTuple):
    """A statistic, and the position of its sample among the estimator's."""

    bound: BoundStatistic
    sample: int

    def value(self, batches: Sequence[Batch]) -> Array:
        if self.bound.pool is None:
            return self.bound.value(batches[self.sample])
        return np.asarray(self.bound.pool.values(batches)[self.bound.member])


@dataclass(frozen=True, eq=False)
class Quantity:
    """One term of a group, or its `effect` between two `sides`: baseline, then other."""

    name: str
    term: Term
    tree: Tree
    sides: tuple["Quantity", ...] = ()
    effect: Effect | None = None
    unadjusted: "Quantity | None" = None  # If covariates adjust it.
    imbalances: tuple["Quantity", ...] = ()  # Each regressor's gap between the groups, in its SDs.
    is_formula: ClassVar[bool] = True  # Its value follows from those of its statistics.

    @lazy
    def operands(self) -> list[Operand]:
        return arithmetic.leaves_of(self.tree)

    @property
    def written(self) -> list[BoundStatistic]:
        """The statistics that the user asked for."""
        if self.unadjusted:
            return self.unadjusted.written
        operands = (each for part in self.sides or (self,) for each in part.operands)
        return list(dict.fromkeys(bound for bound, _ in operands if not is_auxiliary(bound.call)))

    @lazy
    def features(self) -> dict[int, list[int]]:
        """The features that it reads from each sample."""
        found: dict[int, set[int]] = {}
        for bound, sample in self.operands:
            found.setdefault(sample, set()).update(bound.features)
        return {sample: sorted(features) for sample, features in found.items()}

    @lazy
    def smooth(self) -> bool:
        """Whether it is a function of totals, so that the delta method applies."""
        few = all(len(features) <= MOST_FEATURES for features in self.features.values())
        return few and all(operand.bound.is_of_totals for operand in self.operands)

    @lazy
    def denominators(self) -> list["Quantity"]:
        trees = arithmetic.denominators_of(self.tree)
        return [Quantity(self.name, self.term, tree) for tree in trees]

    @lazy
    def distances(self) -> list["Quantity"]:
        """Its statistics, such as chi-square, that noise alone keeps above 0."""
        found = (operand for operand in self.operands if operand.bound.kind == "distance")
        return [Quantity(self.name, self.term, operand) for operand in found]

    @lazy
    def _of_calls(self) -> Tree:
        return arithmetic.replace_leaves(self.tree, lambda operand: operand.bound.call)

    @lazy
    def inner(self) -> tuple[Monotone, "Quantity"] | None:
        """What it is a monotone function of, or else the comparison that it spells out."""
        if self.sides:
            return None
        if step := outermost(self.tree):
            return step[0], replace(self, tree=step[1])
        if not (effect := effect_between_domains(self._of_calls)):
            return None
        other, baseline = (Quantity(self.name, self.term, each) for each in self.tree.arguments)
        return Linear(), replace(self, sides=(baseline, other), effect=effect)

    @property
    def innermost(self) -> "Quantity":
        return self.inner[1].innermost if self.inner else self

    @lazy
    def models(self) -> tuple["Quantity", ...]:
        """The two models' scores that it subtracts, if it does."""
        if self.sides or not subtracts_models(self._of_calls):
            return ()
        return tuple(Quantity(self.name, self.term, operand) for operand in self.operands)

    @property
    def inner_sides(self) -> tuple["Quantity", ...]:
        """The two domains or models that it compares as an expression, if it does."""
        return () if self.sides else self.innermost.sides or self.innermost.models

    @property
    def periods(self) -> list[range]:
        """Of a series: the runs of time points that its statistics are confined to."""
        return [period for bound, _ in self.operands if (period := bound.period)]

    @property
    def failure(self) -> str | None:
        """An error that a function in it has raised for a resample."""
        rules = (operand.bound.rule for operand in self.operands)
        return next((r.failure for r in rules if r.failure), None)

    @property
    def companions(self) -> list["Quantity"]:
        """What is evaluated beside it, because inference needs their replicates too."""
        denominators = dict.fromkeys([*self.denominators, *self.innermost.denominators])
        return [*self.sides, *self.inner_sides, *denominators, *self.distances, *self.besides]

    @property
    def besides(self) -> list["Quantity"]:
        """What shows whether its covariates helped, and whether they were balanced."""
        return [self.unadjusted, *self.imbalances] if self.unadjusted else []

    @lazy
    def gradient(self) -> Gradient:
        """Only a smooth quantity has one."""
        return Gradient([each.value for each in (self, *self.companions)], self.features)

    def value(self, batches: Sequence[Batch]) -> Array:
        values: Array = arithmetic.value_of(self.tree, lambda operand: operand.value(batches))
        return values

    def estimate(self, samples: Sequence[Sample]) -> float:
        return float(self.value(Originals(samples))[0])

    def null(self, batches: Sequence[Batch]) -> Null:
        """Its value if the groups were alike, given the batches that hold the data."""
        return Null(self.effect.null or 0.0 if self.effect else 0.0)

    def slopes(self, samples: Sequence[Sample], index: int) -> Floats:
        """Its derivatives by one sample's totals, at the data."""
        return self.gradient.at(Originals(samples), index)

    def linear_terms(self, samples: Sequence[Sample], index: int) -> Floats:
        """What each unit of one sample adds to it, to first order."""
        return samples[index].linear_terms(self.features[index], self.slopes(samples, index))


class _OfRows(Quantity):
    """An effect that reads the values of both groups. Its two operands hold them."""

    is_formula = False

    @lazy
    def _of_weights(self) -> Weighted:
        assert self.effect is not None
        return self.effect.of_rows(*(bound.columns[0] for bound, _ in self.tree.arguments))

    @lazy
    def _weighers(self) -> list[Callable[[Draw], Array]]:
        return [bound.domain.weigher() for bound, _ in self.tree.arguments]

    def _weights(self, batches: Sequence[Batch]) -> list[Array]:
        each = zip(self._weighers, self.tree.arguments, strict=True)
        return [weigh(bound.draw(batches[sample])) for weigh, (bound, sample) in each]

    def value(self, batches: Sequence[Batch]) -> Array:
        return self._of_weights(*self._weights(batches))

    def null(self, batches: Sequence[Batch]) -> Null:
        assert self.effect is not None
        if self.effect.null is not None:
            return super().null(batches)
        each = zip(self.tree.arguments, self._weights(batches), strict=True)
        return self.effect.null_of(*(repeated(bound.columns[0], w[0]) for (bound, _), w in each))


class Originals(Sequence[Batch]):
    """Each sample's own batch, without a pass over all the samples for each quantity."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._samples = samples

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, index: int) -> Batch:  # type: ignore[override]
        return self._samples[index].original


def quantities_of(sample: Sample, group: int, index: int) -> list[Quantity]:
    """Every term of one of a sample's groups. A function's answers are a quantity each."""
    statistics, terms = sample.by_group[group], sample.model.terms
    found = []
    for term in terms:
        tree = arithmetic.replace_leaves(term.tree, lambda call: Operand(statistics[call], index))
        rule = tree.bound.rule if isinstance(tree, Operand) else None
        if isinstance(rule, Function) and rule.is_vector:
            found += _parts(term, tree, rule, alone=len(terms) == 1)
        else:
            found.append(Quantity(term.name, term, tree))
    return found


def pooled(groups: list[list[Quantity]]) -> list[list[Quantity]]:
    """Each group's quantities, with a `Pool` for each statistic that the groups find together."""
    alike: dict[AnyCall, dict[Operand, None]] = {}
    for operand in (o for group in groups for quantity in group for o in quantity.operands):
        bound = operand.bound
        if bound.call.statistic.pooled and bound.rule.has_rows:
            alike.setdefault(bound.call, {})[operand] = None
    joined = {}
    for members in (list(each) for each in alike.values() if len(each) > 1):
        pool = Pool(members)
        for place, own in enumerate(members):
            joined[own] = Operand(replace(own.bound, pool=pool, member=place), own.sample)
    if not joined:
        return groups

    def rejoined(quantity: Quantity) -> Quantity:
        tree = arithmetic.replace_leaves(quantity.tree, lambda each: joined.get(each, each))
        return replace(quantity, tree=tree)

    return [list(map(rejoined, group)) for group in groups]


def _parts(term: Term, whole: Operand, function: Function, alone: bool) -> list[Quantity]:
    names = function.layout.term_names(term.name, alone)
    return [
        Quantity(name, term, Operand(replace(whole.bound, part=part), whole.sample))
        for part, name in enumerate(names)
    ]


def contrast(baseline: Quantity, other: Quantity, effect: Effect) -> Quantity:
    """The terms of both must have been prepared for the effect, by `auxiliary.for_effect`."""
    sides = baseline, other
    if effect.reads == "rows":
        rows = Formula("-", tuple(side.tree.arguments[1] for side in sides))
        return _OfRows(other.name, other.term, rows, sides, effect)
    tree = effect.formula(baseline.tree, other.tree)
    plain = Quantity(other.name, other.term, tree, sides, effect)
    means = zip(regressor_means(baseline.tree), regressor_means(other.tree), strict=True)
    if not (gaps := {Formula("-", (b, a)): names for (names, a), (_, b) in means}):
        return plain
    first = replace(baseline, tree=adjusted(baseline.tree, other.tree))
    second = replace(other, tree=adjusted(other.tree, baseline.tree))
    return replace(
        plain,
        tree=effect.formula(first.tree, second.tree),
        sides=(first, second),
        unadjusted=plain,
        imbalances=tuple(
            Quantity(", ".join(names), other.term, gap) for gap, names in gaps.items()
        ),
    )

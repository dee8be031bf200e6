"""The quantities that a call reports: arithmetic over statistics, each of one sample."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from howsure.arrays import Array, Floats
from howsure.estimators.plug_in.autodiff import Gradient
from howsure.estimators.plug_in.samples import Batch, BoundStatistic, Sample
from howsure.expressions import arithmetic
from howsure.expressions.arithmetic import Formula, Tree
from howsure.lazy import lazy
from howsure.statistics.functions import Function
from howsure.statistics.kinds import Effect
from howsure.statistics.terms import Term

MOST_FEATURES = 40  # Beyond this, the covariance of the totals costs more than it gains.


class Operand(NamedTuple):
    """A statistic, and the position of its sample among the estimator's."""

    bound: BoundStatistic
    sample: int


@dataclass(frozen=True, eq=False)
class Quantity:
    """One term of a group, or its `effect` between two `sides`: baseline, then other."""

    name: str
    term: Term
    tree: Tree
    sides: tuple["Quantity", ...] = ()
    effect: Effect | None = None

    @lazy
    def operands(self) -> list[Operand]:
        return arithmetic.leaves_of(self.tree)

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

    @property
    def failure(self) -> str | None:
        """An error that a function in it has raised for a resample."""
        rules = (operand.bound.rule for operand in self.operands)
        return next((r.failure for r in rules if isinstance(r, Function) and r.failure), None)

    @property
    def companions(self) -> list["Quantity"]:
        """What is evaluated beside it, because inference needs their replicates too."""
        return [*self.sides, *self.denominators]

    @lazy
    def gradient(self) -> Gradient:
        """Only a smooth quantity has one."""
        return Gradient([each.value for each in (self, *self.companions)], self.features)

    def value(self, batches: Sequence[Batch]) -> Array:
        values: Array = arithmetic.value_of(self.tree, lambda o: o.bound.value(batches[o.sample]))
        return values

    def estimate(self, samples: Sequence[Sample]) -> float:
        return float(self.value(_Originals(samples))[0])

    def slopes(self, samples: Sequence[Sample], index: int) -> Floats:
        """Its derivatives by one sample's totals, at the data."""
        return self.gradient.at(_Originals(samples), index)

    def linear_terms(self, samples: Sequence[Sample], index: int) -> Floats:
        """What each unit of one sample adds to it, to first order."""
        return samples[index].linear_terms(self.features[index], self.slopes(samples, index))


class _Originals(Sequence[Batch]):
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


def _parts(term: Term, whole: Operand, function: Function, alone: bool) -> list[Quantity]:
    names = function.layout.term_names(term.name, alone)
    return [
        Quantity(name, term, Operand(replace(whole.bound, part=part), whole.sample))
        for part, name in enumerate(names)
    ]


def contrast(baseline: Quantity, other: Quantity, effect: Effect) -> Quantity:
    tree = Formula("/" if effect == "ratio" else "-", (other.tree, baseline.tree))
    if effect == "lift":
        tree = Formula("/", (tree, Formula("abs", (baseline.tree,))))
    return Quantity(other.name, other.term, tree, (baseline, other), effect)

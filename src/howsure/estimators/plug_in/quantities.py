"""The quantities that a call reports: formulas over leaves, each read from one view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from howsure.arrays import Array, Floats
from howsure.estimators.plug_in.gradients import Gradient
from howsure.estimators.plug_in.samples import Batch, BoundStatistic, Sample
from howsure.expressions import arithmetic
from howsure.expressions.arithmetic import Formula, Tree
from howsure.lazy import lazy
from howsure.statistics.base import Sums
from howsure.statistics.functions import Function
from howsure.statistics.kinds import Effect
from howsure.statistics.terms import FunctionCall, Term

MOST_FEATURES = 40  # Beyond this, the covariance of the totals costs more than it gains.


class Operand(NamedTuple):
    """A leaf, and the position of the view that it reads."""

    leaf: BoundStatistic
    batch: int


@dataclass(frozen=True, eq=False)
class Quantity:
    """One statistic of a group, or its `effect` between two `sides`: baseline, then other."""

    name: str
    tree: Tree
    sides: tuple["Quantity", ...] = ()
    effect: Effect | None = None

    @lazy
    def operands(self) -> list[Operand]:
        return arithmetic.leaves_of(self.tree)

    @lazy
    def features(self) -> dict[int, list[int]]:
        """The features that it reads from each view."""
        found: dict[int, set[int]] = {}
        for leaf, batch in self.operands:
            found.setdefault(batch, set()).update(leaf.features)
        return {batch: sorted(features) for batch, features in found.items()}

    @lazy
    def smooth(self) -> bool:
        """Whether every resample has a standard error, from its totals."""
        few = all(len(features) <= MOST_FEATURES for features in self.features.values())
        return few and all(isinstance(operand.leaf.rule, Sums) for operand in self.operands)

    @lazy
    def slopes(self) -> Gradient:
        """Only a function of totals has them."""
        return Gradient(self.value, self.features)

    @lazy
    def denominators(self) -> list[Tree]:
        return arithmetic.denominators_of(self.tree)

    def value(self, batches: Sequence[Batch]) -> Array:
        return evaluate(self.tree, batches)

    def crossed_zero(self, batches: Sequence[Batch], wholes: Sequence[Batch]) -> Floats:
        """1 for each replicate in which a denominator is 0, or has changed its sign."""
        signs = [evaluate(d, batches) * np.sign(evaluate(d, wholes)) for d in self.denominators]
        return np.asarray(sum(sign <= 0 for sign in signs) > 0, dtype=np.float64)


def evaluate(tree: Tree, batches: Sequence[Batch]) -> Array:
    values: Array = arithmetic.value_of(
        tree, lambda operand: operand.leaf.value(batches[operand.batch])
    )
    return values


def quantities_of(sample: Sample, part: int, batch: int) -> list[Quantity]:
    """Every term of one group. A function with several answers gives an output for each."""
    leaves, found = sample.leaves[part], []
    for term in sample.model.terms:
        if isinstance(term.tree, FunctionCall):
            found += _parts(term, leaves[term.tree], batch, alone=len(sample.model.terms) == 1)
        else:
            tree = arithmetic.replace_leaves(term.tree, lambda use: Operand(leaves[use], batch))
            found.append(Quantity(term.name, tree))
    return found


def _parts(term: Term, leaf: BoundStatistic, batch: int, alone: bool) -> list[Quantity]:
    function = leaf.rule
    assert isinstance(function, Function)
    if not function.is_vector:
        return [Quantity(term.name, Operand(leaf, batch))]
    names = [f"{term.name}[{part}]" for part in function.names or range(function.width)]
    names = function.names if alone and function.names else names
    return [Quantity(name, Operand(replace(leaf, part=i), batch)) for i, name in enumerate(names)]


def contrast(baseline: Quantity, other: Quantity, effect: Effect) -> Quantity:
    tree = Formula("/" if effect == "ratio" else "-", (other.tree, baseline.tree))
    if effect == "lift":
        tree = Formula("/", (tree, Formula("abs", (baseline.tree,))))
    return Quantity(other.name, tree, (baseline, other), effect)

"""The quantities that a call reports: formulas over leaves, each read from one view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from howsure.arrays import Array, Floats
from howsure.data.kinds import Effect
from howsure.engine.pools import Leaf, Pool, View
from howsure.engine.slopes import Slopes
from howsure.lazy import lazy
from howsure.statistics import formulas
from howsure.statistics.callables import Function
from howsure.statistics.formulas import Formula, Tree
from howsure.statistics.rules import Sums
from howsure.statistics.terms import Custom, Term

MOST_FEATURES = 40  # Beyond this, the covariance of the totals costs more than it gains.


class Slot(NamedTuple):
    """A leaf, and the position of the view that it reads."""

    leaf: Leaf
    view: int


@dataclass(frozen=True, eq=False)
class Output:
    """One statistic of a group, or its `effect` between two `sides`: baseline, then other."""

    name: str
    tree: Tree
    sides: tuple["Output", ...] = ()
    effect: Effect | None = None

    @lazy
    def slots(self) -> list[Slot]:
        return formulas.leaves_of(self.tree)

    @lazy
    def features(self) -> dict[int, list[int]]:
        """The features that it reads from each view."""
        found: dict[int, set[int]] = {}
        for leaf, view in self.slots:
            found.setdefault(view, set()).update(leaf.features)
        return {view: sorted(features) for view, features in found.items()}

    @lazy
    def smooth(self) -> bool:
        """Whether every resample has a standard error, from its totals."""
        few = all(len(features) <= MOST_FEATURES for features in self.features.values())
        return few and all(isinstance(slot.leaf.rule, Sums) for slot in self.slots)

    @lazy
    def slopes(self) -> Slopes:
        """Only a function of totals has them."""
        return Slopes(self.value, self.features)

    @lazy
    def denominators(self) -> list[Tree]:
        return formulas.denominators_of(self.tree)

    def value(self, views: Sequence[View]) -> Array:
        return evaluate(self.tree, views)

    def crossed_zero(self, views: Sequence[View], wholes: Sequence[View]) -> Floats:
        """1 for each replicate in which a denominator is 0, or has changed its sign."""
        signs = [evaluate(d, views) * np.sign(evaluate(d, wholes)) for d in self.denominators]
        return np.asarray(sum(sign <= 0 for sign in signs) > 0, dtype=np.float64)


def evaluate(tree: Tree, views: Sequence[View]) -> Array:
    values: Array = formulas.value_of(tree, lambda slot: slot.leaf.value(views[slot.view]))
    return values


def outputs_of(pool: Pool, part: int, view: int) -> list[Output]:
    """Every term of one group. A function with several answers gives an output for each."""
    leaves, found = pool.leaves[part], []
    for term in pool.problem.terms:
        if isinstance(term.tree, Custom):
            found += _parts(term, leaves[term.tree], view, alone=len(pool.problem.terms) == 1)
        else:
            tree = formulas.replace_leaves(term.tree, lambda use: Slot(leaves[use], view))
            found.append(Output(term.name, tree))
    return found


def _parts(term: Term, leaf: Leaf, view: int, alone: bool) -> list[Output]:
    function = leaf.rule
    assert isinstance(function, Function)
    if not function.is_vector:
        return [Output(term.name, Slot(leaf, view))]
    names = [f"{term.name}[{part}]" for part in function.names or range(function.width)]
    names = function.names if alone and function.names else names
    return [Output(name, Slot(replace(leaf, part=i), view)) for i, name in enumerate(names)]


def contrast(baseline: Output, other: Output, effect: Effect) -> Output:
    tree = Formula("/" if effect == "ratio" else "-", (other.tree, baseline.tree))
    if effect == "lift":
        tree = Formula("/", (tree, Formula("abs", (baseline.tree,))))
    return Output(other.name, tree, (baseline, other), effect)

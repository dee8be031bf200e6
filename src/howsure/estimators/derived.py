"""Formulas of another estimator's estimates, on the resamples that it has already drawn."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.design.draws import Draw
from howsure.engine.runner import Task
from howsure.estimators.base import Estimator, Replicates, Work
from howsure.expressions.arithmetic import (
    Tree,
    denominators_of,
    is_folded,
    is_linear,
    leaves_of,
    limits_of,
    value_of,
)
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import MOST_DELETIONS, LeaveOneOut
from howsure.inference.sample_size import SampleSize
from howsure.schemes.base import Needs, Scheme
from howsure.statistics.kinds import Kind

MOST_REFITTED = 200  # Clusters that a model's jackknife leaves out by fitting it again.
_ROUGH = ("quantile", "extreme", "spread", "rough")  # The jackknife fails for these.


def nudges(estimates: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """Columns with each estimate moved up a little, then down; and how far apart each two are."""
    steps = 1e-6 * errors + 1e-9 * np.abs(estimates)
    steps = np.diag(np.where(steps > 0, steps, 1e-9))
    up, down = estimates[:, None] + steps, estimates[:, None] - steps
    return np.hstack([up, down]), np.diag(up - down)


def has_jackknife(scheme: Scheme) -> bool:
    """Whether leaving out one unit at a time gives the variance that the scheme has."""
    is_independent = scheme.draws == "weights" or (scheme.keeps_variance and not scheme.is_serial)
    return is_independent and scheme.draws != "residuals"


def combined(parts: Iterable[tuple[float, Mapping[int, LeaveOneOut]]]) -> dict[int, LeaveOneOut]:
    """The jackknife of a weighted sum, but for a constant, from each term's weight and own."""
    found: dict[int, LeaveOneOut] = {}
    for weight, samples in parts:
        for sample, each in samples.items():
            values = each.influence * (-weight / max(each.units.total - 1, 1))
            values += found[sample].values if sample in found else 0
            found[sample] = LeaveOneOut(values, each.units, each.grouped)
    return found


class OnSameResamples(Estimator):
    """The base of estimators that draw just as a `parent` does."""

    studentizes = False

    def __init__(self, parent: Estimator, names: Sequence[str], estimates: Floats) -> None:
        drawing = parent.units, parent.keys, parent.scheme, parent.dependence
        super().__init__(names, estimates, *drawing)
        self.parent, self.prefers_jackknife = parent, parent.prefers_jackknife
        self.__dict__["schemes"] = parent.schemes  # With any block length that was chosen.

    def needs(self, sample: int) -> Needs:
        return self.parent.needs(sample)

    def picks(self, sample: int, draw: Draw) -> Ints:
        return self.parent.picks(sample, draw)

    def task(self, work: Work, passes: int = 1) -> Task:
        return self.parent.task(work, passes)


class Derived(OnSameResamples):
    """Each tree's leaves have the `place` of one of the parent's estimates, and its `intervals`."""

    def __init__(self, parent: Estimator, names: Sequence[str], trees: Sequence[Tree]) -> None:
        self._trees = trees
        estimates = [value_of(tree, lambda leaf: _of(leaf).estimate) for tree in trees]
        super().__init__(parent, names, np.array(estimates, np.float64))
        self.deleted: dict[int, dict[int, LeaveOneOut]] = {}  # The parent's, until it is cleared.

    def replicates(self, draws: Sequence[Draw]) -> Floats:
        values = self.parent.replicates(draws)
        return np.array([value_of(tree, lambda leaf: values[leaf.place]) for tree in self._trees])

    def bootstrap(
        self, resamples: int, studentize: Callable[[Estimand], bool]
    ) -> list[BootstrapDistribution]:
        """From the replicates that the leaves hold, however many they are."""
        estimands = list(map(self.estimand, range(len(self._trees))))
        found = Replicates(np.array(list(map(_replicates, self._trees))))
        return self._distributions(found, estimands)

    def distribution(
        self, place: int, estimand: Estimand, found: Replicates
    ) -> BootstrapDistribution:
        tree = self._trees[place]
        crossed = [
            _replicates(each) * np.sign(value_of(each, lambda leaf: _of(leaf).estimate)) <= 0
            for each in denominators_of(tree)
        ]
        shares = [float(np.mean(np.any(crossed, axis=0)))] if crossed else []
        shares += [_of(leaf).zero_denominators for leaf in leaves_of(tree)]
        basic = super().distribution(place, estimand, found)
        return replace(basic, zero_denominators=float(max(shares)))

    def estimand(self, place: int) -> Estimand:
        tree = self._trees[place]
        each = [_of(leaf).estimand for leaf in leaves_of(tree)]
        fewest = min((group for one in each for group in one.groups), key=lambda g: g.effective)
        lone = next((one.coefficient for one in each if one.rests_on_one_unit), None)
        has_end = any(any(one.open_ends) for one in each)
        return Estimand(
            kind := self._kind(each),
            (_as_plain(fewest),),
            dependence=self.dependence,
            scheme=self.schemes[0],
            smooth=kind == "model" and has_jackknife(self.scheme),
            is_flat_at_zero=is_folded(tree),
            is_nonlinear=any(one.coefficient for one in each) and not is_linear(tree),
            limits=limits_of(tree, lambda leaf: _of(leaf).estimand.range),
            open_ends=(has_end, has_end),
            coefficient=lone,
        )

    def _kind(self, leaves: Sequence[Estimand]) -> Kind:
        """A formula of other statistics is treated as a function is, if a jackknife is cheap."""
        if all(each.coefficient or each.kind == "model" for each in leaves):
            return "model"
        small = all(len(units) <= MOST_DELETIONS for units in self.units)
        small &= not any(each.buckets for each in leaves)  # Buckets stand for more.
        return "opaque" if small and not any(each.kind in _ROUGH for each in leaves) else "rough"

    def leave_one_out(self, place: int) -> dict[int, LeaveOneOut]:
        """By the delta method for a model, whose scheme may have no way to leave a unit out."""
        if self.estimand(place).kind != "model":
            return super().leave_one_out(place)
        leaves = leaves_of(tree := self._trees[place])
        own = np.array([[_of(leaf).estimate, _of(leaf).robust_error] for leaf in leaves])
        points, distances = nudges(*own.T)
        up, down = np.split(value_of(tree, dict(zip(leaves, points, strict=True)).__getitem__), 2)
        for leaf in (leaf for leaf in leaves if leaf.place not in self.deleted):
            self.deleted[leaf.place] = self.parent.leave_one_out(leaf.place)
        slopes = zip((up - down) / distances, leaves, strict=True)
        return combined((slope, self.deleted[leaf.place]) for slope, leaf in slopes)


def _of(leaf: Any) -> BootstrapDistribution:
    found: BootstrapDistribution = leaf.intervals.distribution
    return found


def _replicates(tree: Tree) -> Floats:
    return np.asarray(value_of(tree, lambda leaf: _of(leaf).all_replicates))


def _as_plain(size: SampleSize) -> SampleSize:
    """A formula of shares is no share."""
    return replace(size, trials=None, binomial=False)

"""Run a study, and gather the evidence on each of its outputs."""

import copy
import math
from collections.abc import Callable

from howsure.arrays import Floats
from howsure.engine.runner import Runner
from howsure.errors import HowsureError
from howsure.estimators.plug_in.estimands import describe
from howsure.estimators.plug_in.estimator import Drawn, Study
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.simulated import model_view
from howsure.inference.distribution import BootstrapDistribution, Estimand, Side, spread_of
from howsure.inference.jackknife import MOST_DELETIONS, LeaveOneOut, condensed


def estimand_of(study: Study, quantity: Quantity) -> Estimand:
    return describe(quantity, study.samples, study.block, study.has_errors(quantity), study.census)


def check_defined(study: Study, quantity: Quantity) -> None:
    for each in (*quantity.sides, quantity):
        if not math.isfinite(study.estimate(each)):
            raise HowsureError(_why_undefined(study, each))


def _why_undefined(study: Study, quantity: Quantity) -> str:
    if quantity.effect in ("ratio", "lift"):
        return (
            f"The baseline's {quantity.name} is 0, so there is no {quantity.effect} over it. "
            "Use effect='difference', or another baseline."
        )
    if not isinstance(quantity.operands[0].leaf.part, int):
        causes = (
            "a column is constant, a class is absent, a denominator is 0 or there are too few rows"
        )
        return f"{quantity.name} is undefined for this data. Check whether {causes}."
    return f"{quantity.name} returned {study.estimate(quantity)} for the data. It must be finite."


def gather(
    study: Study,
    runner: Runner,
    resamples: int,
    studentize: Callable[[Estimand], bool],
    share: float = 0.0,
) -> dict[Quantity, BootstrapDistribution]:
    """`studentize` says which outputs will need each resample's standard error."""
    estimands = {quantity: estimand_of(study, quantity) for quantity in study.quantities}
    studentized = [quantity for quantity in study.quantities if studentize(estimands[quantity])]
    drawn = study.draw(runner, resamples, studentized, share)
    later = _Later(study, resamples, runner.workers)
    return {o: _evidence(later, o, estimand, drawn) for o, estimand in estimands.items()}


def _evidence(
    later: "_Later", quantity: Quantity, estimand: Estimand, drawn: dict[Quantity, Drawn]
) -> BootstrapDistribution:
    study, own = later.study, drawn[quantity]
    return BootstrapDistribution(
        estimand,
        study.estimate(quantity),
        own.values,
        lambda: own.errors or later.errors(quantity, own.values),
        lambda: later.deletions(quantity),
        tuple(Side(study.estimate(side), spread_of(drawn[side].values)) for side in quantity.sides),
        own.crossed,
        lambda: later.linear_errors(quantity),
        lambda: _flat_by_chance(quantity),
        _modelled(study, quantity) if estimand.is_parametric and any(estimand.open_ends) else None,
    )


def _flat_by_chance(quantity: Quantity) -> bool:
    """A function's columns are unknown, so it gets the benefit of the doubt."""
    base, other = (
        [c for operand in side.operands for c in operand.leaf.columns] for side in quantity.sides
    )
    pairs = [*zip(base, other, strict=True), *zip(other, base, strict=True)]
    return not pairs or any(
        a.min() == a.max() and a[0] in b and b.min() < b.max() for a, b in pairs
    )


def _modelled(study: Study, quantity: Quantity) -> float | None:
    value = float(quantity.value(list(map(model_view, study.samples, study.schemes)))[0])
    return value if math.isfinite(value) else None


class _Later:
    """Work that only some methods need. The same key gives the same resamples again."""

    def __init__(self, study: Study, resamples: int, workers: int | None) -> None:
        self.study, self.resamples, self.workers = study, resamples, workers
        self._deleter = study.deleter(study.samples, study.key, MOST_DELETIONS, study.block)

    def errors(self, quantity: Quantity, values: Floats) -> tuple[float, Floats]:
        with Runner(self.workers, None) as runner:
            if not self.study.has_errors(quantity):
                return spread_of(values), self.study.nested_errors(runner, self.resamples, quantity)
            alone = copy.copy(self.study)
            alone.quantities = [quantity]
            errors = alone.draw(runner, self.resamples, [quantity], 1.0)[quantity].errors
        assert errors is not None
        return errors

    def linear_errors(self, quantity: Quantity) -> tuple[float, Floats]:
        with Runner(self.workers) as runner:
            found = self._deleter(quantity, runner)
            influence = [each.influence / each.units.total for each in found]
            by_pool = dict(zip(quantity.features, influence, strict=True))
            return self.study.linear_errors(runner, self.resamples, by_pool)

    def deletions(self, quantity: Quantity) -> list[LeaveOneOut]:
        with Runner(self.workers) as runner:
            return [condensed(each) for each in self._deleter(quantity, runner)]

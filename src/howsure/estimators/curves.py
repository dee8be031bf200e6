"""Curves as one vector of estimates: every point of each group's curve, from the same resamples."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from howsure.arrays import Floats
from howsure.design.draws import Draw
from howsure.engine.runner import Task
from howsure.errors import HowsureError
from howsure.estimators.base import Estimator, Work
from howsure.estimators.plug_in.checks import series_of
from howsure.estimators.plug_in.estimator import BoundTerms, task_for
from howsure.estimators.plug_in.quantities import Operand, Quantity
from howsure.expressions import arithmetic
from howsure.inference.bands import BANDS, Band, Combination
from howsure.inference.sample_size import freedom_of
from howsure.schemes.base import Needs
from howsure.statistics.curves import CurveRule, FunctionCurve, Grid
from howsure.statistics.functions import Function

BUILT_IN = "roc(y, score), precision_recall(y, score), calibration(y, p), ecdf(x) or quantiles(x)"


def rules_of(quantity: Quantity) -> list[CurveRule]:
    """Those of its operands, which must be curves of one kind, added or subtracted."""
    given = [operand.bound.rule for operand in quantity.operands]
    if not all(rule.has_rows for rule in given):
        raise HowsureError(f"{quantity.term.name} has no rows to use. Check any where= in it.")
    rules = [FunctionCurve(rule) if isinstance(rule, Function) else rule for rule in given]
    curves = [rule for rule in rules if isinstance(rule, CurveRule)]
    if len(curves) < len(rules):
        raise HowsureError(
            f"{quantity.term.name} is not a curve. Give {BUILT_IN}, or a function that returns a "
            "value for each point of grid."
        )
    if len({type(rule) for rule in curves}) > 1 or not arithmetic.is_linear(quantity.tree):
        raise HowsureError(
            "Curves of one kind can be added, subtracted and rescaled, as in "
            "roc(y, new) - roc(y, old). For anything else, write a function."
        )
    return curves


class Curves(Estimator):
    """Some quantities of one segment, each on its own grid."""

    def __init__(self, terms: BoundTerms, grids: dict[Quantity, Grid]) -> None:
        self._terms, self._samples, self._quantities = terms, terms.samples, list(grids)
        self._parts: dict[Quantity, list[Operand]] = {
            quantity: [
                Operand(replace(bound, rule=rule.on(grid), part=None), sample)
                for (bound, sample), rule in zip(quantity.operands, rules_of(quantity), strict=True)
            ]
            for quantity, grid in grids.items()
        }
        self._operands = [operand for parts in self._parts.values() for operand in parts]
        own = [b.values(self._samples[sample].original)[:, 0] for b, sample in self._operands]
        ends = np.cumsum([len(each) for each in own]).tolist()
        self._rows = dict(zip(self._operands, map(slice, [0, *ends], ends), strict=False))
        model, units = self._samples[0].model, [sample.units for sample in self._samples]
        names = [f"point {place}" for place in range(ends[-1])]
        super().__init__(
            names, np.concatenate(own), units, terms.keys, model.scheme, model.dependence
        )

    def replicates(self, draws: Sequence[Draw]) -> Floats:
        batches = [sample.batch(draw) for sample, draw in zip(self._samples, draws, strict=True)]
        return np.vstack([bound.values(batches[sample]) for bound, sample in self._operands])

    def needs(self, sample: int) -> Needs:
        return self._samples[sample].needs

    def columns(self, sample: int) -> Iterable[Floats]:
        return (x for each in self._quantities for x in series_of(each, self._samples[sample]))

    def task(self, work: Work, passes: int = 1) -> Task:
        return task_for(self._samples, work, counts=True)

    def combinations(self, resamples: int) -> dict[Quantity, Combination]:
        """Resample, and give each quantity what its band needs."""
        values = [each.all_replicates for each in self.bootstrap(resamples, lambda _: False)]
        found = {}
        for quantity, parts in self._parts.items():
            factors, offset = arithmetic.linear_form(quantity.tree)
            found[quantity] = Combination(
                [self._band(part, np.array(values[self._rows[part]])) for part in parts],
                list(factors),
                [part.sample for part in parts],
                offset,
            )
        return found

    def _band(self, operand: Operand, replicates: Floats) -> Band:
        rule, size = operand.bound.rule, self._terms.summary.size(operand.bound)
        assert isinstance(rule, CurveRule)
        is_plain = self.dependence in ("rows", "pairs") and rule.domain.rows.weights is None
        estimates, freedom = self.estimates[self._rows[operand]], freedom_of(size, self.block)
        return BANDS[rule.band](rule, estimates, replicates, freedom, is_plain, size.effective)

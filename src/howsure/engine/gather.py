"""Run a study, and gather the evidence on each of its outputs."""

import copy
import math
from collections.abc import Callable

from howsure.arrays import Floats
from howsure.engine.describe import describe
from howsure.engine.fresh import model_view
from howsure.engine.outputs import Output
from howsure.engine.runner import Runner
from howsure.engine.study import Drawn, Study
from howsure.errors import HowsureError
from howsure.inference.evidence import Evidence, Side, Situation, spread_of
from howsure.inference.influence import MOST_DELETIONS, Deletions, condensed


def situation_of(study: Study, output: Output) -> Situation:
    return describe(output, study.pools, study.block, study.has_errors(output), study.census)


def check_defined(study: Study, output: Output) -> None:
    for each in (*output.sides, output):
        if not math.isfinite(study.estimate(each)):
            raise HowsureError(_why_undefined(study, each))


def _why_undefined(study: Study, output: Output) -> str:
    if output.effect in ("ratio", "lift"):
        return (
            f"The baseline's {output.name} is 0, so there is no {output.effect} over it. "
            "Use effect='difference', or another baseline."
        )
    if not isinstance(output.slots[0].leaf.part, int):
        causes = (
            "a column is constant, a class is absent, a denominator is 0 or there are too few rows"
        )
        return f"{output.name} is undefined for this data. Check whether {causes}."
    return f"{output.name} returned {study.estimate(output)} for the data. It must be finite."


def gather(
    study: Study,
    runner: Runner,
    resamples: int,
    studentize: Callable[[Situation], bool],
    share: float = 0.0,
) -> dict[Output, Evidence]:
    """`studentize` says which outputs will need each resample's standard error."""
    situations = {output: situation_of(study, output) for output in study.outputs}
    studentized = [output for output in study.outputs if studentize(situations[output])]
    drawn = study.draw(runner, resamples, studentized, share)
    later = _Later(study, resamples, runner.workers)
    return {o: _evidence(later, o, situation, drawn) for o, situation in situations.items()}


def _evidence(
    later: "_Later", output: Output, situation: Situation, drawn: dict[Output, Drawn]
) -> Evidence:
    study, own = later.study, drawn[output]
    return Evidence(
        situation,
        study.estimate(output),
        own.values,
        lambda: own.errors or later.errors(output, own.values),
        lambda: later.deletions(output),
        tuple(Side(study.estimate(side), spread_of(drawn[side].values)) for side in output.sides),
        own.crossed,
        lambda: later.linear_errors(output),
        lambda: _flat_by_chance(output),
        _modelled(study, output) if situation.is_parametric and any(situation.open_ends) else None,
    )


def _flat_by_chance(output: Output) -> bool:
    """A function's columns are unknown, so it gets the benefit of the doubt."""
    base, other = ([c for slot in side.slots for c in slot.leaf.columns] for side in output.sides)
    pairs = [*zip(base, other, strict=True), *zip(other, base, strict=True)]
    return not pairs or any(
        a.min() == a.max() and a[0] in b and b.min() < b.max() for a, b in pairs
    )


def _modelled(study: Study, output: Output) -> float | None:
    value = float(output.value([model_view(pool) for pool in study.pools])[0])
    return value if math.isfinite(value) else None


class _Later:
    """Work that only some methods need. The same key gives the same resamples again."""

    def __init__(self, study: Study, resamples: int, workers: int | None) -> None:
        self.study, self.resamples, self.workers = study, resamples, workers
        self._deleter = study.deleter(study.pools, study.key, MOST_DELETIONS, study.block)

    def errors(self, output: Output, values: Floats) -> tuple[float, Floats]:
        with Runner(self.workers, None) as runner:
            if not self.study.has_errors(output):
                return spread_of(values), self.study.nested_errors(runner, self.resamples, output)
            alone = copy.copy(self.study)
            alone.outputs = [output]
            errors = alone.draw(runner, self.resamples, [output], 1.0)[output].errors
        assert errors is not None
        return errors

    def linear_errors(self, output: Output) -> tuple[float, Floats]:
        with Runner(self.workers) as runner:
            found = self._deleter(output, runner)
            influence = [each.influence / each.units.total for each in found]
            by_pool = dict(zip(output.features, influence, strict=True))
            return self.study.linear_errors(runner, self.resamples, by_pool)

    def deletions(self, output: Output) -> list[Deletions]:
        with Runner(self.workers) as runner:
            return [condensed(each) for each in self._deleter(output, runner)]

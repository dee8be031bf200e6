"""Put an interval on each output of a study: the part that `bootstrap` and `compare` share."""

from dataclasses import dataclass
from typing import Any

from howsure.design.units import UNIT_NAMES
from howsure.diagnostics import replicates as checks
from howsure.diagnostics.notes import Note
from howsure.engine.runner import Runner
from howsure.errors import HowsureError
from howsure.estimators.plug_in.estimator import Study
from howsure.estimators.plug_in.gather import gather
from howsure.estimators.plug_in.quantities import Quantity
from howsure.inference import auto, methods
from howsure.inference.distribution import BootstrapDistribution, Estimand
from howsure.inference.intervals import ConfidenceBounds
from howsure.inference.stored_intervals import StoredIntervals


@dataclass(frozen=True)
class Estimate:
    """One output's bounds, and the notes on the data behind it."""

    bounds: ConfidenceBounds
    notes: tuple[Note, ...]

    def fields(self, level: float, each_level: float | None = None) -> dict[str, Any]:
        """A result's fields. `each_level` is that of one interval in a simultaneous set."""
        bounds, distribution = self.bounds, self.bounds.distribution
        interval = bounds.interval(each_level or level)
        return vars(interval) | {
            "level": level,
            "method": bounds.method,
            "intervals": StoredIntervals(distribution, (level, each_level) if each_level else None),
            "notes": (*checks.of_interval(bounds, interval, each_level or level), *self.notes),
            "replicates": distribution.replicates,
            "resamples": len(distribution.drawn),
            "bias": distribution.bias,
            **summary_of(distribution),
        }


def summary_of(distribution: BootstrapDistribution) -> dict[str, Any]:
    return {
        "estimate": distribution.estimate,
        "standard_error": distribution.standard_error,
        **units_of(distribution.estimand),
    }


def units_of(estimand: Estimand) -> dict[str, Any]:
    units = [group.units for group in estimand.groups]
    return {
        "unit": UNIT_NAMES[estimand.dependence],
        "units": max(units) if estimand.shared else sum(units),
        "block_length": estimand.block,
    }


def wants_errors(method: str, estimand: Estimand) -> bool:
    """Whether a method divides by each resample's standard error. Refuses one that cannot apply."""
    methods.check_method(method, estimand)
    return is_studentized(method, estimand)


def is_studentized(method: str, estimand: Estimand) -> bool:
    return (auto.choose(estimand) if method == "auto" else method) in methods.STUDENTIZED


def check_replicates(name: str, distribution: BootstrapDistribution) -> None:
    if len(distribution.replicates) < max(2, len(distribution.drawn) / 10):
        raise HowsureError(
            f"{name} is undefined in {len(distribution.drawn) - len(distribution.replicates):,} of "
            f"{len(distribution.drawn):,} resamples. Give more data, or strata for rare classes."
        )


def data_notes(
    study: Study, found: dict[Quantity, BootstrapDistribution]
) -> dict[Quantity, tuple[Note, ...]]:
    inspector = study.inspector(study.model, list(study.groups.values()))
    return {
        quantity: (
            *inspector.of_values(
                quantity, distribution.estimand, study.samples, distribution.standard_error
            ),
            *inspector.of_design(quantity, distribution.estimand, study.samples),
        )
        for quantity, distribution in found.items()
    }


def estimate(
    study: Study, runner: Runner, resamples: int, method: str, alternative: str, share: float
) -> dict[Quantity, Estimate]:
    found = gather(study, runner, resamples, lambda s: wants_errors(method, s), share)
    for quantity, distribution in found.items():
        check_replicates(quantity.name, distribution)
    notes = data_notes(study, found)
    return {
        o: Estimate(ConfidenceBounds(e, method, alternative), notes[o]) for o, e in found.items()
    }

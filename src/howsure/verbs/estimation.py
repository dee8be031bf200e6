"""Put an interval on each output of a study: the part that `bootstrap` and `compare` share."""

from dataclasses import dataclass
from typing import Any

from howsure.data.design import UNIT_NAMES
from howsure.engine.gather import gather
from howsure.engine.outputs import Output
from howsure.engine.runner import Runner
from howsure.engine.study import Study
from howsure.errors import HowsureError
from howsure.inference import auto, checks, methods
from howsure.inference.evidence import Evidence, Situation
from howsure.inference.intervals import Bounds
from howsure.inference.kept import Redrawn
from howsure.inference.notes import Note


@dataclass(frozen=True)
class Estimate:
    """One output's bounds, and the notes on the data behind it."""

    bounds: Bounds
    notes: tuple[Note, ...]

    def fields(self, level: float, each_level: float | None = None) -> dict[str, Any]:
        """A result's fields. `each_level` is that of one interval in a simultaneous set."""
        bounds, evidence = self.bounds, self.bounds.evidence
        interval = bounds.interval(each_level or level)
        return vars(interval) | {
            "level": level,
            "method": bounds.method,
            "intervals": Redrawn(evidence, (level, each_level) if each_level else None),
            "notes": (*checks.of_interval(bounds, interval, each_level or level), *self.notes),
            "replicates": evidence.replicates,
            "resamples": len(evidence.drawn),
            "bias": evidence.bias,
            **summary_of(evidence),
        }


def summary_of(evidence: Evidence) -> dict[str, Any]:
    return {
        "estimate": evidence.estimate,
        "standard_error": evidence.standard_error,
        **units_of(evidence.situation),
    }


def units_of(situation: Situation) -> dict[str, Any]:
    units = [group.units for group in situation.groups]
    return {
        "unit": UNIT_NAMES[situation.dependence],
        "units": max(units) if situation.shared else sum(units),
        "block_length": situation.block,
    }


def wants_errors(method: str, situation: Situation) -> bool:
    """Whether a method divides by each resample's standard error. Refuses one that cannot apply."""
    methods.check_method(method, situation)
    return is_studentized(method, situation)


def is_studentized(method: str, situation: Situation) -> bool:
    return (auto.choose(situation) if method == "auto" else method) in methods.STUDENTIZED


def check_replicates(name: str, evidence: Evidence) -> None:
    if len(evidence.replicates) < max(2, len(evidence.drawn) / 10):
        raise HowsureError(
            f"{name} is undefined in {len(evidence.drawn) - len(evidence.replicates):,} of "
            f"{len(evidence.drawn):,} resamples. Give more data, or set strata for rare classes."
        )


def data_notes(study: Study, found: dict[Output, Evidence]) -> dict[Output, tuple[Note, ...]]:
    inspector = study.inspector(study.problem, list(study.groups.values()))
    return {
        output: (
            *inspector.of_values(output, evidence.situation, study.pools, evidence.standard_error),
            *inspector.of_design(output, evidence.situation, study.pools),
        )
        for output, evidence in found.items()
    }


def estimate(
    study: Study, runner: Runner, resamples: int, method: str, alternative: str, share: float
) -> dict[Output, Estimate]:
    found = gather(study, runner, resamples, lambda s: wants_errors(method, s), share)
    for output, evidence in found.items():
        check_replicates(output.name, evidence)
    notes = data_notes(study, found)
    return {o: Estimate(Bounds(e, method, alternative), notes[o]) for o, e in found.items()}

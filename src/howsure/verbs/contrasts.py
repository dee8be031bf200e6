"""The rows of a readout: each term, for each group against the baseline."""

import itertools
from typing import Any

import numpy as np

from howsure.data.kinds import Effect
from howsure.engine.outputs import Output, contrast
from howsure.errors import HowsureError
from howsure.inference.notes import Note
from howsure.preparation.frames import Segment
from howsure.preparation.groups import Arm, Grouping
from howsure.preparation.options import Settings
from howsure.verbs import running
from howsure.verbs.studies import keep_defined

_JOINS = {"difference": "-", "ratio": "/", "lift": "vs"}


def contrast_fields(
    grouping: Grouping, arm: Arm, settings: Settings, effect: Effect, name: str, other: Any
) -> dict[str, Any]:
    """What says which row this is, and how much data it had."""
    base, size = grouping.baseline, grouping.problem.design.size
    sizes = [size(arm.base), size(arm.rows)]
    return running.identity(settings, arm.segment, name, f"{other} {_JOINS[effect]} {base}") | {
        "group": other,
        "baseline": base,
        "effect": effect,
        "baseline_n": sizes[0],
        "group_n": sizes[1],
        "n": sum(sizes),
        "notes": arm.segment.notes,
    }


def with_reason(fields: dict[str, Any], reason: Note | None) -> dict[str, Any]:
    return fields if reason is None else fields | {"notes": (reason, *fields["notes"])}


def unusable_contrasts(
    grouping: Grouping, segment: Segment, settings: Settings, effect: Effect, reason: Note
) -> list[dict[str, Any]]:
    rows = grouping.split(segment)
    arms = {other: Arm(segment, rows[grouping.baseline], rows[other]) for other in grouping.others}
    return [
        with_reason(contrast_fields(grouping, arm, settings, effect, term.name, other), reason)
        for term in grouping.problem.terms
        for other, arm in arms.items()
    ]


class Contrasts:
    """One segment's study. `rows` pairs each row's fields with its output, if it is usable."""

    def __init__(self, grouping: Grouping, segment: Segment, settings: Settings, effect: Effect):
        arms = grouping.arms(segment)
        usable = {other: arm for other, arm in arms.items() if not arm.unusable}
        groups: dict[Any, Any] = {}
        bases: dict[Any, Any] = {}
        for other, arm in usable.items():
            # Where pairs are incomplete, each group has a baseline of its own.
            same = (
                b
                for b in bases.values()
                if groups[b] is arm.base or np.array_equal(groups[b], arm.base)
            )
            bases[other] = next(same, (grouping.baseline, other) if bases else grouping.baseline)
            groups |= {bases[other]: arm.base, other: arm.rows}
        key = running.key_of(settings, segment)
        study = self.study = segment.study(grouping.problem, groups, key)
        names = [output.name for output in study.terms[grouping.baseline]]
        if any([output.name for output in each] != names for each in study.terms.values()):
            raise HowsureError("The function returns different parts for different groups.")
        outputs = {
            (place, other): contrast(study.terms[base][place], study.terms[other][place], effect)
            for place in range(len(names))
            for other, base in bases.items()
        }
        study.outputs = list(outputs.values())
        reasons = keep_defined(study, segment)
        self.rows: list[tuple[dict[str, Any], Output | None]] = []
        for (place, name), (other, arm) in itertools.product(enumerate(names), arms.items()):
            reason = arm.unusable or reasons[outputs[place, other]]
            fields = contrast_fields(grouping, arm, settings, effect, name, other)
            self.rows.append(
                (with_reason(fields, reason), None if reason else outputs[place, other])
            )

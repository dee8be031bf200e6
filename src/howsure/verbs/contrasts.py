"""The rows of a readout: each term, for each group against the baseline."""

import itertools
from typing import Any

import numpy as np

from howsure.diagnostics.notes import Note
from howsure.errors import HowsureError
from howsure.estimators.plug_in.quantities import Quantity, contrast
from howsure.options import Settings
from howsure.sources.groups import Grouping, GroupPair
from howsure.sources.selection import Segment
from howsure.statistics.kinds import Effect
from howsure.verbs import running
from howsure.verbs.studies import keep_defined

_JOINS = {"difference": "-", "ratio": "/", "lift": "vs"}


def contrast_fields(
    grouping: Grouping, arm: GroupPair, settings: Settings, effect: Effect, name: str, other: Any
) -> dict[str, Any]:
    """What says which row this is, and how much data it had."""
    base, size = grouping.baseline, grouping.model.design.size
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
    arms = {
        other: GroupPair(segment, rows[grouping.baseline], rows[other]) for other in grouping.others
    }
    return [
        with_reason(contrast_fields(grouping, arm, settings, effect, term.name, other), reason)
        for term in grouping.model.terms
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
        study = self.study = segment.study(grouping.model, groups, key)
        names = [quantity.name for quantity in study.terms[grouping.baseline]]
        if any([quantity.name for quantity in each] != names for each in study.terms.values()):
            raise HowsureError("The function returns different parts for different groups.")
        quantities = {
            (place, other): contrast(study.terms[base][place], study.terms[other][place], effect)
            for place in range(len(names))
            for other, base in bases.items()
        }
        study.quantities = list(quantities.values())
        reasons = keep_defined(study, segment)
        self.rows: list[tuple[dict[str, Any], Quantity | None]] = []
        for (place, name), (other, arm) in itertools.product(enumerate(names), arms.items()):
            reason = arm.unusable or reasons[quantities[place, other]]
            fields = contrast_fields(grouping, arm, settings, effect, name, other)
            self.rows.append(
                (with_reason(fields, reason), None if reason else quantities[place, other])
            )

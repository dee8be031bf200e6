"""The rows of a readout: each term, for each group against the baseline."""

from typing import Any

from howsure.data.kinds import Effect
from howsure.engine.outputs import Output, contrast
from howsure.errors import HowsureError
from howsure.inference.notes import Note
from howsure.preparation.groups import Arms, Grouping
from howsure.preparation.options import Settings
from howsure.preparation.problems import Segment
from howsure.verbs import running
from howsure.verbs.studies import keep_defined

_JOINS = {"difference": "-", "ratio": "/", "lift": "vs"}


def contrast_fields(
    grouping: Grouping, arms: Arms, settings: Settings, effect: Effect, name: str, other: Any
) -> dict[str, Any]:
    """What says which row this is, and how much data it had."""
    base, size = grouping.baseline, grouping.problem.design.size
    sizes = [size(arms.rows[label]) if label in arms.rows else 0 for label in (base, other)]
    return running.identity(settings, arms.segment, name, f"{other} {_JOINS[effect]} {base}") | {
        "group": other,
        "baseline": base,
        "effect": effect,
        "baseline_n": sizes[0],
        "group_n": sizes[1],
        "n": sum(sizes),
        "notes": arms.segment.notes,
    }


def with_reason(fields: dict[str, Any], reason: Note | None) -> dict[str, Any]:
    return fields if reason is None else fields | {"notes": (reason, *fields["notes"])}


def unusable_contrasts(
    grouping: Grouping, segment: Segment, settings: Settings, effect: Effect, reason: Note
) -> list[dict[str, Any]]:
    arms = Arms(segment, grouping.split(segment), {})
    return [
        with_reason(contrast_fields(grouping, arms, settings, effect, term.name, other), reason)
        for term in grouping.problem.terms
        for other in grouping.others
    ]


class Contrasts:
    """One segment's study. `rows` pairs each row's fields with its output, if it is usable."""

    def __init__(self, grouping: Grouping, segment: Segment, settings: Settings, effect: Effect):
        arms = grouping.arms(segment)
        study = self.study = segment.study(
            grouping.problem, dict(arms.rows), running.key_of(settings, segment)
        )
        bases = study.terms[grouping.baseline]
        if any([o.name for o in each] != [o.name for o in bases] for each in study.terms.values()):
            raise HowsureError("The function returns different parts for different groups.")
        outputs = {
            (base, other): contrast(base, study.terms[other][place], effect)
            for place, base in enumerate(bases)
            for other in list(arms.rows)[1:]
        }
        study.outputs = list(outputs.values())
        reasons = keep_defined(study, segment)
        self.rows: list[tuple[dict[str, Any], Output | None]] = []
        for base, other in ((base, other) for base in bases for other in grouping.others):
            reason = arms.unusable.get(other) or reasons[outputs[base, other]]
            fields = contrast_fields(grouping, arms, settings, effect, base.name, other)
            self.rows.append(
                (with_reason(fields, reason), None if reason else outputs[base, other])
            )

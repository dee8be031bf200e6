"""The study of one segment, and its results, for the verbs that take a single sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

from howsure.engine.gather import check_defined
from howsure.engine.outputs import Output
from howsure.engine.problem import Problem
from howsure.engine.study import Study
from howsure.errors import HowsureError
from howsure.inference.notes import Note, note
from howsure.preparation.designs import check_units
from howsure.preparation.frames import Segment
from howsure.preparation.options import Settings
from howsure.verbs.running import Row, identity, key_of, merged


def keep_defined(study: Study, segment: Segment) -> dict[Output, Note | None]:
    """Every output, with the reason for any that is undefined. Only a segment may have such."""
    reasons: dict[Output, Note | None] = {}
    for output in study.outputs:
        try:
            check_defined(study, output)
            reasons[output] = None
        except HowsureError as error:
            if not segment.label:
                raise
            reasons[output], refusal = note("unusable", reason=str(error)), error
    study.outputs = [output for output, reason in reasons.items() if reason is None]
    if not study.outputs:
        raise refusal
    return reasons


@dataclass(frozen=True)
class Answers(Generic[Row]):
    """Makes results of one `kind` about a single sample."""

    kind: type[Row]
    problem: Problem
    settings: Settings

    def row(self, segment: Segment, name: str, notes: tuple[Note, ...], **fields: Any) -> Row:
        fields |= identity(self.settings, segment, name)
        n = self.problem.design.size(segment.rows)
        return self.kind(n=n, notes=merged(notes, segment.notes), **fields)

    def unusable(self, segment: Segment, reason: Note) -> list[Row]:
        return [self.row(segment, term.name, (reason,)) for term in self.problem.terms]

    def rows(
        self,
        segment: Segment,
        reasons: dict[Output, Note | None],
        fields: Callable[[Output], dict[str, Any]],
    ) -> list[Row]:
        """`fields` gives those of each output that has no reason to be unusable."""
        found = {o: {"notes": (why,)} if why else fields(o) for o, why in reasons.items()}
        return [self.row(segment, output.name, **own) for output, own in found.items()]


def study_of(problem: Problem, segment: Segment, settings: Settings) -> Study:
    check_units(problem.design, problem.dependence, segment.rows)
    return segment.study(problem, {None: segment.rows}, key_of(settings, segment))

"""Start the study of one segment, for the verbs that take a single sample."""

from howsure.engine.gather import check_defined
from howsure.engine.outputs import Output
from howsure.engine.problem import Problem
from howsure.engine.study import Study
from howsure.errors import HowsureError
from howsure.inference.notes import Note, note
from howsure.preparation.designs import check_units
from howsure.preparation.options import Settings
from howsure.preparation.problems import Segment
from howsure.verbs.running import key_of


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


def study_of(problem: Problem, segment: Segment, settings: Settings) -> Study:
    check_units(problem.design, problem.dependence, segment.rows)
    return segment.study(problem, {None: segment.rows}, key_of(settings, segment))

"""The study of one segment, and its results, for the verbs that take a single sample."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

from howsure.diagnostics.notes import Note, note
from howsure.errors import HowsureError
from howsure.estimators.plug_in.estimator import Study
from howsure.estimators.plug_in.gather import check_defined
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.estimators.plug_in.quantities import Quantity
from howsure.options import Settings
from howsure.sources.designs import check_units
from howsure.sources.selection import Segment
from howsure.verbs.running import Row, identity, key_of, merged


def keep_defined(study: Study, segment: Segment) -> dict[Quantity, Note | None]:
    """Every output, with the reason for any that is undefined. Only a segment may have such."""
    reasons: dict[Quantity, Note | None] = {}
    for quantity in study.quantities:
        try:
            check_defined(study, quantity)
            reasons[quantity] = None
        except HowsureError as error:
            if not segment.label:
                raise
            reasons[quantity], refusal = note("unusable", reason=str(error)), error
    study.quantities = [quantity for quantity, reason in reasons.items() if reason is None]
    if not study.quantities:
        raise refusal
    return reasons


@dataclass(frozen=True)
class Answers(Generic[Row]):
    """Makes results of one `kind` about a single sample."""

    kind: type[Row]
    model: ModelFrame
    settings: Settings

    def row(self, segment: Segment, name: str, notes: tuple[Note, ...], **fields: Any) -> Row:
        fields |= identity(self.settings, segment, name)
        n = self.model.design.size(segment.rows)
        return self.kind(n=n, notes=merged(notes, segment.notes), **fields)

    def unusable(self, segment: Segment, reason: Note) -> list[Row]:
        return [self.row(segment, term.name, (reason,)) for term in self.model.terms]

    def rows(
        self,
        segment: Segment,
        reasons: dict[Quantity, Note | None],
        fields: Callable[[Quantity], dict[str, Any]],
    ) -> list[Row]:
        """`fields` gives those of each output that has no reason to be unusable."""
        found = {o: {"notes": (why,)} if why else fields(o) for o, why in reasons.items()}
        return [self.row(segment, quantity.name, **own) for quantity, own in found.items()]


def study_of(model: ModelFrame, segment: Segment, settings: Settings) -> Study:
    check_units(model.design, model.dependence, segment.rows)
    return segment.study(model, {None: segment.rows}, key_of(settings, segment))

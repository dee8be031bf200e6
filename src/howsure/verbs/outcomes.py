"""What a test found for each row, and the results that follow once all rows are known."""

from dataclasses import dataclass
from typing import Any

from howsure.errors import HowsureError
from howsure.inference.null_distribution import NullDistribution
from howsure.options import Settings
from howsure.results.values import Test
from howsure.verbs import running
from howsure.verbs.multiplicity import Family, Member


@dataclass(frozen=True)
class Outcome:
    """A row's fields, and its null distribution if it is usable."""

    fields: dict[str, Any]
    null: NullDistribution | None = None

    def within(self, fields: dict[str, Any]) -> "Outcome":
        """With the fields that say which row it is."""
        notes = running.merged(self.fields.get("notes", ()), fields["notes"])
        return Outcome(self.fields | fields | {"notes": notes}, self.null)


Outcomes = list[tuple[str, Outcome]]  # With the name of the term.


def unsteadiness(settings: Settings, row: Test) -> float:
    """Draw until it is clear on which side of 1 - level the p-value lies."""
    if not row.p_error or not row.p_value or not row.p_adjusted:
        return 0.0
    alpha, error = 1 - settings.level, row.p_error * row.p_adjusted / row.p_value
    return error / max(abs(row.p_adjusted - alpha) / 3, settings.precision * alpha)


def finish(
    outcomes: list[Outcome], settings: Settings, null: float, adjust: str | None, resamples: int
) -> list[Test]:
    nulls = [outcome.null for outcome in outcomes if outcome.null]
    if not nulls:
        raise HowsureError(f"No segment can be used. {outcomes[0].fields['notes'][0].message}")
    family = Family([_member(each) for each in nulls], adjust, settings.seed)
    adjusted, notes = iter(family.adjusted), family.notes(settings.level, resamples)

    def finished(outcome: Outcome) -> Test:
        fields: dict[str, Any] = {"null": null, "level": settings.level} | outcome.fields
        if outcome.null:
            fields |= _fields_of(outcome.null) | {"p_at_floor": _member(outcome.null).at_floor}
            fields |= {"p_adjusted": next(adjusted), "adjust": family.method}
            fields["notes"] = running.merged(fields["notes"], notes)
        return Test(**fields)

    return [finished(outcome) for outcome in outcomes]


def _member(null: NullDistribution) -> Member:
    return Member(null.p_value, null.least, null.pivots, null.exact)


def _fields_of(null: NullDistribution) -> dict[str, Any]:
    names = ("p_value", "observed", "centre", "tails", "exact", "replicates")
    counts = {"p_error": null.error(null.p_value), "resamples": len(null.drawn)}
    return {name: getattr(null, name) for name in names} | counts

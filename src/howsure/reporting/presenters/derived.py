"""What follows from other terms: an expression of them, an average effect, or a prediction."""

from collections.abc import Iterator, Sequence

from howsure.reporting import digits
from howsure.reporting.charts import forest
from howsure.reporting.presenters.contrasts import ContrastPresenter
from howsure.reporting.presenters.estimates import EstimatePresenter, column
from howsure.reporting.text import USEFUL, Fact, TextColumn
from howsure.results.fitted import Effect, Prediction
from howsure.results.values import DerivedTerm


class DerivedPresenter(ContrastPresenter[DerivedTerm], kind=DerivedTerm):
    def judging_facts(self) -> Iterator[Fact]:
        tested = [row for row in self.usable if row.p_value is not None]
        if nulls := dict.fromkeys(digits.number(row.null) for row in tested):
            yield "null value" + "s" * (len(nulls) > 1), ", ".join(nulls)
        if len(tested) > 1:
            yield "p-values", "not adjusted for their number"

    def null(self, row: DerivedTerm) -> float | None:  # type: ignore[override]
        """Terms may have different ones, and then a chart marks none."""
        nulls = {each.null if each.p_value is not None else None for each in self.usable}
        return nulls.pop() if len(nulls) == 1 else None


class EffectPresenter(ContrastPresenter[Effect], kind=Effect):
    def claim(self, row: Effect) -> str:
        change = "from " * (row.group is not None) + _change(row)
        scale = "" if row.effect == "difference" else f"a {row.effect} of "
        return (
            f"the average effect of {row.statistic}, {change}, is {scale}{self.with_support(row)}"
        )

    def overview(self, rows: Sequence[Effect]) -> str:
        return self.count_evidence(rows, "average effects", "of an effect")

    def estimate_columns(self, rows: Sequence[Effect], first: Effect) -> Iterator[TextColumn]:
        yield column("change", rows, lambda row: _change(row) * bool(row.method), numeric=False)
        yield column(first.effect or "effect", rows, lambda row: self.digits(row).estimate)

    def closing_columns(self, rows: Sequence[Effect]) -> Iterator[TextColumn]:
        yield column("from", rows, lambda r: self.own_estimate(r, r.baseline_estimate), USEFUL)
        yield column("to", rows, lambda r: self.own_estimate(r, r.group_estimate), USEFUL)

    def facts_of_one(self, row: Effect) -> Iterator[Fact]:
        for name, value in super().facts_of_one(row):
            yield f"mean at {name[3:]}" if name.startswith("in ") else name, value

    def judging_facts(self) -> Iterator[Fact]:
        if len(self.usable) > 1:
            yield "p-values", "not adjusted for their number"

    def how_to_read(self) -> Iterator[str]:
        yield (
            "An average effect is how the model's mean response changes when one column is changed "
            "in every row, and the others stay as they are."
        )
        yield from super().how_to_read()

    def forest_title(self, first: Effect) -> str:
        return f"Average effect, as a {first.effect}, with {self.interval_name(first)}"


def _change(row: Effect) -> str:
    return "per unit" if row.group is None else f"{row.baseline} to {row.group}"


class PredictionPresenter(EstimatePresenter[Prediction], kind=Prediction):
    def claim(self, row: Prediction) -> str:
        return f"the mean response{f' at {row.at}' * bool(row.at)} is {self.with_support(row)}"

    def overview(self, rows: Sequence[Prediction]) -> str:
        least, *_, most = sorted(rows, key=lambda row: row.estimate or 0.0)
        ends = " to ".join(map(self.with_support, (least, most)))
        return f"Over {len(rows):,} predictions, the mean response runs from {ends}"

    def estimate_columns(
        self, rows: Sequence[Prediction], first: Prediction
    ) -> Iterator[TextColumn]:
        yield column("at", rows, lambda row: row.at, USEFUL, numeric=False)
        yield column("mean", rows, lambda row: self.digits(row).estimate)

    def what_intervals_hold(self) -> str:
        return "hold the mean response of such rows, though not a single new one,"

    def is_unitless(self, row: Prediction) -> bool:
        """All are in the response's units, and so share an axis."""
        return True

    def forest_line(self, row: Prediction, name: str) -> forest.Line:
        return super().forest_line(row, f"{name}: {row.at}" if 0 < len(row.at) <= 40 else name)

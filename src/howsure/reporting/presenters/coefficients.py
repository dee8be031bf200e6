"""The coefficients of a regression."""

from collections.abc import Iterator, Sequence

from howsure.reporting.presenters.contrasts import ContrastPresenter
from howsure.reporting.text import Fact
from howsure.results.values import Coefficient


class CoefficientPresenter(ContrastPresenter[Coefficient], kind=Coefficient):
    def claim(self, row: Coefficient) -> str:
        what = "intercept" if row.statistic == "Intercept" else f"coefficient of {row.statistic}"
        return f"the {what} is {self.with_support(row)}"

    def judging_facts(self) -> Iterator[Fact]:
        partly = len({row.adjust for row in self.usable}) > 1
        for label, words in super().judging_facts():
            yield label, words + ", apart from the intercept's" * (partly and label == "p-values")

    def overview(self, rows: Sequence[Coefficient]) -> str:
        rows = [row for row in rows if row.statistic != "Intercept"] or rows
        if len(rows) == 1:
            return self.placed_claim(rows[0])
        if len(rows) <= 3 and not rows[0].segment:
            return self.each("coefficient", rows)
        return self.count_evidence(rows, "coefficients", "of a value other than 0")

"""The coefficients of a regression."""

from collections.abc import Sequence

from howsure.reporting.presenters.contrasts import ContrastPresenter
from howsure.results.values import Coefficient


class CoefficientPresenter(ContrastPresenter[Coefficient], kind=Coefficient):
    def claim(self, row: Coefficient) -> str:
        what = "intercept" if row.statistic == "Intercept" else f"coefficient of {row.statistic}"
        return f"the {what} is {self.with_support(row)}"

    def overview(self, rows: Sequence[Coefficient]) -> str:
        rows = [row for row in rows if row.statistic != "Intercept"] or rows
        if len(rows) == 1:
            return self.placed_claim(rows[0])
        if len(rows) <= 3 and not rows[0].segment:
            return self.each("coefficient", rows)
        return self.count_evidence(rows, "coefficients", "of a value other than 0")

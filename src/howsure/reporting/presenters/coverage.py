"""A coverage run: how often each method's intervals held the truth."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from howsure.reporting import digits
from howsure.reporting.charts import style
from howsure.reporting.charts.figures import Chart
from howsure.reporting.charts.style import INK, SKY, VERMILION
from howsure.reporting.presenter import LIMITS, Presenter
from howsure.reporting.text import Fact, TextColumn, TextTable
from howsure.results.coverage import Coverage

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_INTERVALS = 100  # Of each method, in the chart.
ABREAST = 4


class CoveragePresenter(Presenter[Coverage], kind=Coverage):
    def sentence(self) -> str:
        run = self.result
        least, most = (pick(run, key=lambda row: row.coverage) for pick in (min, max))
        held = f"{least.coverage:.1%} ({least.method})"
        if most is not least:
            held = f"from {held} to {most.coverage:.1%} ({most.method})"
        return (
            f"In {run.experiments:,} simulated samples of {run.n:,} from {run.population}, "
            f"{digits.percent(run.level)} intervals for {run.statistic} held the truth {held} "
            "of the time."
        )

    def table(self, most: int) -> TextTable:
        run = self.result

        def rate(header: str, name: str) -> TextColumn:
            return TextColumn(header, [f"{getattr(row, name):.1%}" for row in run])

        columns = [
            rate("coverage", "coverage"),
            rate("std. error", "error"),
            rate("too low", "too_low"),
            rate("too high", "too_high"),
            TextColumn("median width", [digits.significant(row.width, 3) for row in run]),
        ]
        rare = [name for name in ("unbounded", "failed") if any(getattr(row, name) for row in run)]
        labels = [TextColumn("method", [row.method for row in run], numeric=False)]
        return TextTable(labels, columns + [rate(name, name) for name in rare])

    def facts(self) -> Iterator[Fact]:
        yield "truth", f"{self.result.truth:,.6g}"
        yield "resamples", f"{self.result.resamples:,} in each experiment"
        yield "seed", str(self.result.seed)

    def meaning(self) -> Iterator[str]:
        run = self.result
        yield (
            f"The true {run.statistic} is {run.truth:,.6g}. A method that keeps its promise holds "
            f"it in {digits.percent(run.level)} of samples; a gap of less than two standard errors "
            "may be luck. Too low and too high count the intervals that lay wholly on that side of "
            "the truth. Of two methods that cover, the narrower is better. The figures apply to "
            "this population and this sample size only."
        )

    def cautions(self, doubts: Sequence[str] = ()) -> list[str]:
        """No checks are run on simulated samples, so their silence needs no caution."""
        return [LIMITS]

    def records(self) -> list[dict[str, Any]]:
        return [row.to_dict() for row in self.result]

    def chart(self) -> Chart:
        return Chart(self._draw, height=1 + 4.2 * self._tiers)

    @property
    def _tiers(self) -> int:
        return -(-len(self.result) // ABREAST)

    def _draw(self, ax: Axes) -> None:
        """Each method's intervals, one above another, beside the truth."""
        run = self.result
        order = np.argsort(run.estimates[:MOST_INTERVALS], kind="stable")
        ends = np.concatenate([each[order] for row in run for each in (row.lows, row.highs)])
        ends = ends[np.isfinite(ends)]
        limits = style.limits_of(
            [run.truth, *(np.quantile(ends, [0.02, 0.98]) if len(ends) else ())]
        )
        abreast = -(-len(run) // self._tiers)
        tiers = style.divide(ax, [1] * self._tiers)
        axes = [
            each for tier in tiers for each in style.divide(tier, [1] * abreast, side_by_side=True)
        ]
        for each, row in zip(axes, run, strict=False):
            style.across(each, limits, most=4)
            lows, highs = row.lows[order], row.highs[order]
            held = (lows <= run.truth) & (run.truth <= highs)
            for chosen, colour, width in ((held, SKY, 1.2), (~held, VERMILION, 2.2)):
                places = np.flatnonzero(chosen)
                style.intervals(
                    each, places, lows[chosen], highs[chosen], color=colour, linewidth=width
                )
            each.axvline(run.truth, color=INK, linewidth=1.2)
            each.set_title(f"{row.method}\nheld it in {row.coverage:.1%}", fontsize=10.5)
            each.set_xlabel(style.label(f"{run.statistic}; line: the truth", 90 // abreast, 3))
            each.set_yticks([])
            style.tidy(each, "left")
        for spare in axes[len(run) :]:
            spare.set_axis_off()
        for tier in tiers:
            tier.set_ylabel(
                f"{digits.percent(run.level)} intervals of the first {len(order)} "
                "samples,\nin order of estimate. Bold ones missed"
            )

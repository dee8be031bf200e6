"""Jackknife estimates, with their bias and each unit's influence."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from howsure.reporting.charts import style
from howsure.reporting.charts.style import BLUE, GREY, VERMILION
from howsure.reporting.presenters.estimates import EstimatePresenter, column, span
from howsure.reporting.text import USEFUL, Fact, TextColumn
from howsure.results.values import Jackknife

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_STEMS = 1000


class JackknifePresenter(EstimatePresenter[Jackknife], kind=Jackknife):
    def spread(self, row: Jackknife) -> float | None:
        """Leave-one-out values vary less than the estimate, by a factor of about sqrt(n)."""
        spread = super().spread(row)
        return spread and spread * math.sqrt(len(row.replicates))

    def closing_columns(self, rows: Sequence[Jackknife]) -> Iterator[TextColumn]:
        yield from super().closing_columns(rows)
        yield column("bias", rows, lambda row: self.digits(row).bias(row.bias), USEFUL)
        yield column("corrected", rows, lambda r: self.digits(r).like_estimate(r.corrected), USEFUL)

    def facts_of_one(self, row: Jackknife) -> Iterator[Fact]:
        yield from super().facts_of_one(row)
        if row.corrected is not None:
            yield "bias-corrected", self.digits(row).like_estimate(row.corrected)

    def method_name(self, row: Jackknife) -> str:
        return "jackknife, with a t interval"

    def drawing_facts(self) -> Iterator[Fact]:
        count = span(row.resamples for row in self.usable)
        yield "left out", f"each of {count} {self.usable[0].unit}s in turn"

    def procedure(self) -> Iterator[str]:
        yield (
            f"The jackknife left out each {self.usable[0].unit} in turn. How far that moved the "
            "estimate gives its standard error and bias, and each one's influence."
        )

    def draw_one(self, row: Jackknife, ax: Axes) -> None:
        from matplotlib.ticker import MaxNLocator

        values = row.influence
        largest = np.argsort(-np.abs(values), kind="stable")
        spread = np.linspace(0, len(values) - 1, MOST_STEMS // 2).astype(int)
        shown = np.union1d(
            largest[: MOST_STEMS if len(values) <= MOST_STEMS else len(spread)], spread
        )
        ax.axhline(0, color=GREY, linewidth=1)
        ax.vlines(shown + 1, 0, values[shown], color=BLUE, linewidth=1 if len(shown) < 200 else 0.4)
        ax.plot(shown + 1, values[shown], ".", color=BLUE, markersize=7 if len(shown) < 200 else 3)
        for place in (place for place in largest[:3] if values[place]):
            point, up = (place + 1, values[place]), values[place] > 0
            ax.plot(*point, "D", color=VERMILION, markersize=5)
            offset = (0, 6 if up else -13)
            ax.annotate(
                f"{place + 1:,}", point, offset, textcoords="offset points", ha="center", size=9
            )
        ax.set_ylim(limits := style.limits_of([values.min(), values.max(), 0], 0.12))
        style.numbered(ax.yaxis, limits)
        ax.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
        ax.xaxis.set_major_formatter("{x:,.0f}")
        grouped = any(note.code == "grouped-jackknife" for note in row.notes)
        unit = f"Group of {row.unit}s" if grouped else row.unit.capitalize()
        thinned = " (the most influential, and a spread of the rest)" * (len(shown) < len(values))
        ax.set_xlabel(f"{unit} left out, counting those in use from 1{thinned}")
        ax.set_ylabel("Influence: above 0 pulls the estimate up")
        self.caption(row, ax)
        style.tidy(ax)

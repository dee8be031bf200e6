"""Histograms of resamples: the bootstrap distribution, and a test's null distribution."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from howsure.arrays import Bools, Floats
from howsure.reporting import digits
from howsure.reporting.bins import Bins
from howsure.reporting.charts import style
from howsure.reporting.charts.style import BLUE, GREY, INK, SKY, VERMILION
from howsure.reporting.digits import Digits
from howsure.reporting.units import Unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def bootstrap_distribution(
    ax: Axes, values: Floats, found: Digits, name: str, null: float | None, ticks: int = 7
) -> None:
    """The resampled estimates, over the estimate and its interval, which is called `name`."""
    assert found.value is not None
    limits = style.limits_of([*_bulk(values), found.value, found.low, found.high, null])
    style.across(ax, limits, found.unit, ticks)
    top = _bars(ax, values, np.ones(len(values), bool), SKY, "Resamples")
    place = -0.07 * top
    style.intervals(ax, [place], [found.low], [found.high], color=BLUE, linewidth=3.5, label=name)
    ax.plot([found.value], [place], "o", color=INK, markersize=7, label="Estimate")
    if null is not None:
        ax.axvline(null, color=GREY, linestyle="--", linewidth=1.2, label="No effect")
    _fraction_axis(ax, -0.14 * top, top, "resamples")


def null_distribution(
    ax: Axes, values: Floats, observed: float, tail: Bools, of: str, unit: Unit
) -> None:
    """`tail` marks the values at least as extreme as that observed. `of` says what they are."""
    low, high = style.limits_of(_bulk(values))
    near = float(np.clip(observed, low - 2 * (high - low), high + 2 * (high - low)))
    style.across(ax, limits := style.limits_of([*_bulk(values), near]), unit)
    top = max(
        _bars(ax, values, np.ones(len(values), bool), SKY, "If the null held"),
        _bars(ax, values, tail, VERMILION, "At least as extreme", hatch="////"),
    )
    for end, place, side in ((-np.inf, limits[0], "left"), (np.inf, limits[1], "right")):
        if (fraction := float(np.mean(values == end))) > 0.005:
            ax.text(place, fraction, "infinite", ha=side, va="bottom", color=INK)
    seen = f"Observed: {digits.estimate(unit.factor * observed, unit.factor * (high - low) / 20)}"
    seen += unit.suffix
    if near == observed:
        ax.axvline(near, color=INK, linewidth=2, label=seen)
    else:
        edge, arrow = (limits[1], ">") if observed > near else (limits[0], "<")
        ax.plot(edge, top / 2, arrow, color=INK, clip_on=False, label=f"{seen}, off the chart")
    _fraction_axis(ax, 0, top, of)


def _bulk(values: Floats) -> list[float]:
    """The range of all but the wildest values, which would squeeze the rest into one bar."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return []
    least, low, high, most = np.quantile(finite, [0.0005, 0.05, 0.95, 0.9995])
    reach = 2 * (high - low) or np.inf
    return [max(least, low - reach), min(most, high + reach)]


def _bars(ax: Axes, values: Floats, chosen: Bools, colour: str, name: str, **look: Any) -> float:
    """Draw the chosen values as fractions of them all, and give the height of the tallest bar."""
    low, high = ax.get_xlim()
    span, bins = high - low, Bins.over(values[np.isfinite(values)], low, high)
    # Infinite values count, at the edge of the chart.
    edge = np.clip(values, low + span / 1000, high - span / 1000)
    shown = np.where(np.isinf(values), edge, values)[chosen]
    fractions = np.histogram(shown, bins.edges)[0] / len(values)
    filled = fractions > 0
    look |= {"color": colour, "edgecolor": "white", "linewidth": 0.4, "label": name}
    if filled.any():
        width = min(bins.edges[1] - bins.edges[0], span / 25)
        ax.bar(bins.centres[filled], fractions[filled], width, **look)
    return float(fractions.max())


def _fraction_axis(ax: Axes, bottom: float, top: float, of: str) -> None:
    ax.set_ylim(bottom, 1.05 * top or 1)
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= min(1, 1.05 * top)])
    ax.yaxis.set_major_formatter(lambda fraction, _: digits.percent(fraction))
    ax.set_ylabel(f"Share of {of}")
    style.tidy(ax)

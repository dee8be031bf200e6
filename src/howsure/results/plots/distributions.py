"""The bootstrap distribution, and a test's null distribution."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from howsure.arrays import Bools, Floats
from howsure.results import digits, words
from howsure.results.bins import Bins
from howsure.results.digits import Digits
from howsure.results.names import interval_name
from howsure.results.plots import style
from howsure.results.plots.style import BLUE, GREY, INK, SKY, VERMILION
from howsure.results.values import Contrast, Result, Test


def bootstrap(row: Result, ax: Axes) -> None:
    replicates(row, ax)
    style.title(ax, words.caption(row))
    ax.set_xlabel(style.label(row.term))
    style.legend(ax)


def replicates(row: Result, ax: Axes, ticks: int = 7) -> None:
    """The resampled estimates, with the estimate and its interval beneath them."""
    assert row.estimate is not None
    null = row.null if isinstance(row, Contrast) else None
    limits = style.limits_of([*_bulk(row.replicates), row.estimate, row.low, row.high, null])
    style.across(ax, limits, Digits(row).in_percent, ticks)
    top = _bars(ax, row.replicates, np.ones(len(row.replicates), bool), SKY, "Resamples")
    place, name = -0.07 * top, interval_name(row)
    style.intervals(ax, [place], [row.low], [row.high], color=BLUE, linewidth=3.5, label=name)
    ax.plot([row.estimate], [place], "o", color=INK, markersize=7, label="Estimate")
    if null is not None:
        ax.axvline(null, color=GREY, linestyle="--", linewidth=1.2, label="No effect")
    _shares(ax, -0.14 * top, top, "resamples")


def null(row: Test, ax: Axes) -> None:
    assert row.observed is not None
    values, tail = row.replicates, _tail(row)
    low, high = style.limits_of(_bulk(values))
    near = float(np.clip(row.observed, low - 2 * (high - low), high + 2 * (high - low)))
    style.across(ax, limits := style.limits_of([*_bulk(values), near]))
    top = max(
        _bars(ax, values, np.ones(len(values), bool), SKY, "If the null held"),
        _bars(ax, values, tail, VERMILION, "At least as extreme", hatch="////"),
    )
    for end, place, side in ((-np.inf, limits[0], "left"), (np.inf, limits[1], "right")):
        if (share := float(np.mean(values == end))) > 0.005:
            ax.text(place, share, "infinite", ha=side, va="bottom", color=INK)
    seen = f"Observed: {digits.number(row.observed, (high - low) / 20)}"
    if near == row.observed:
        ax.axvline(near, color=INK, linewidth=2, label=seen)
    else:
        edge, arrow = (limits[1], ">") if row.observed > near else (limits[0], "<")
        ax.plot(edge, top / 2, arrow, color=INK, clip_on=False, label=f"{seen}, off the chart")
    _shares(ax, 0, top, "arrangements" if row.exact else "resamples")
    scale = "Spread among the groups in " if row.design == "overall" else ""
    scale = scale or ("t statistic of " if row.studentized else "")
    ax.set_xlabel(style.label(scale + row.term))
    style.title(ax, words.caption(row))
    style.legend(ax)


def _tail(row: Test) -> Bools:
    assert row.observed is not None
    values, observed = row.replicates, row.observed
    tied = np.isclose(values - row.centre, observed - row.centre, rtol=1e-9, atol=0)
    if row.tails == "absolute":
        return np.abs(values - row.centre) >= abs(observed - row.centre) * (1 - 1e-9)
    tails = {"less": tied | (values < observed), "greater": tied | (values > observed)}
    return tails[row.tails] if row.tails in tails else min(tails.values(), key=np.count_nonzero)


def _bulk(values: Floats) -> list[float]:
    """The range of all but the wildest values, which would squeeze the rest into one bar."""
    finite = values[np.isfinite(values)]
    if not len(finite):
        return []
    least, low, high, most = np.quantile(finite, [0.0005, 0.05, 0.95, 0.9995])
    reach = 2 * (high - low) or np.inf
    return [max(least, low - reach), min(most, high + reach)]


def _bars(ax: Axes, values: Floats, chosen: Bools, colour: str, name: str, **look: Any) -> float:
    """Draw the chosen values as shares of them all, and give the height of the tallest bar."""
    low, high = ax.get_xlim()
    span, bins = high - low, Bins.over(values[np.isfinite(values)], low, high)
    # Infinite values count, at the edge of the chart.
    edge = np.clip(values, low + span / 1000, high - span / 1000)
    shown = np.where(np.isinf(values), edge, values)[chosen]
    shares = np.histogram(shown, bins.edges)[0] / len(values)
    filled = shares > 0
    look |= {"color": colour, "edgecolor": "white", "linewidth": 0.4, "label": name}
    if filled.any():
        width = min(bins.edges[1] - bins.edges[0], span / 25)
        ax.bar(bins.centres[filled], shares[filled], width, **look)
    return float(shares.max())


def _shares(ax: Axes, bottom: float, top: float, of: str) -> None:
    ax.set_ylim(bottom, 1.05 * top or 1)
    ax.set_yticks([tick for tick in ax.get_yticks() if 0 <= tick <= min(1, 1.05 * top)])
    ax.yaxis.set_major_formatter(lambda share, _: digits.percent(share))
    ax.set_ylabel(f"Share of {of}")
    style.tidy(ax)

"""A coverage run: each method's intervals, one above another, beside the truth."""

import numpy as np
from matplotlib.axes import Axes

from howsure.results.coverage import Coverage
from howsure.results.digits import percent
from howsure.results.plots import style
from howsure.results.plots.style import INK, SKY, VERMILION

RUNGS = 100
ABREAST = 4


def _tiers(run: Coverage) -> int:
    return -(-len(run) // ABREAST)


def height(run: Coverage) -> float:
    return 1 + 4.2 * _tiers(run)


def draw(run: Coverage, ax: Axes) -> None:
    order = np.argsort(run.estimates[:RUNGS], kind="stable")
    ends = np.concatenate([each[order] for row in run for each in (row.lows, row.highs)])
    ends = ends[np.isfinite(ends)]
    limits = style.limits_of([run.truth, *(np.quantile(ends, [0.02, 0.98]) if len(ends) else ())])
    abreast = -(-len(run) // _tiers(run))
    tiers = style.divide(ax, [1] * _tiers(run))
    axes = [each for tier in tiers for each in style.divide(tier, [1] * abreast, side_by_side=True)]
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
            f"{percent(run.level)} intervals of the first {len(order)} "
            "samples,\nin order of estimate. Bold ones missed"
        )

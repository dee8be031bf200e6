"""Charts of single rows: the data beside an effect, and each row's influence."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from howsure.results import words
from howsure.results.digits import Digits
from howsure.results.plots import distributions, style
from howsure.results.plots.style import BLUE, GREY, INK, VERMILION
from howsure.results.values import Comparison, Jackknife

MOST_STEMS = 1000


def comparison(row: Comparison, ax: Axes) -> None:
    left, right = style.divide(ax, [2, 3], side_by_side=True)
    _groups(row, left)
    distributions.replicates(row, right, ticks=5)
    written = Digits(row)
    effect = f"{row.effect} {written.estimate} ({written.interval})"
    style.title(
        right, f"{str(row.verdict).capitalize()}: {effect}.{words.doubts_of(row)}", width=48
    )
    right.set_xlabel(style.label(row.term, 48))
    style.legend(right, columns=2)


def _groups(row: Comparison, ax: Axes) -> None:
    estimates = [row.baseline_estimate or 0.0, row.group_estimate or 0.0]
    jitter = np.random.default_rng(0)
    # Rows of yes and no make two smears, which would only squeeze the shares together.
    samples = () if all(np.isin(each, (0, 1)).all() for each in row.samples) else row.samples
    for place, values in enumerate(samples):
        across = place + jitter.uniform(-0.22, 0.22, len(values))
        faint = float(np.clip(6 / np.sqrt(len(values)), 0.2, 0.8))
        ax.plot(across, values, ".", color=(GREY, BLUE)[place], alpha=faint, markeredgewidth=0)
    seen = [end for values in samples for end in (values.min(), values.max())]
    # A sum or a variance is not on the scale of the data, so it is only written.
    if not seen or all(min(seen) <= estimate <= max(seen) for estimate in estimates):
        ax.hlines(estimates, [-0.32, 0.68], [0.32, 1.32], color=INK, linewidth=2, zorder=3)
    ax.set_ylim(limits := style.limits_of(seen or [*estimates, 0]))
    style.numbered(ax.yaxis, limits)
    sides = zip((row.baseline, row.group), estimates, (row.baseline_n, row.group_n), strict=True)
    names = [f"{style.label(name, 16)}\n{Digits(row).own(v)}\nn = {n:,}" for name, v, n in sides]
    ax.set_xticks([0, 1], names)
    ax.set_xlim(-0.55, 1.55)
    thinned = sum(map(len, samples)) < row.n
    data = "Some rows" if thinned else "The rows"
    shown = f"{data}, and {row.statistic}" if seen else row.statistic
    style.title(ax, f"{shown} in each group", width=32)
    style.tidy(ax)


def influence(row: Jackknife, ax: Axes) -> None:
    values = row.influence
    largest = np.argsort(-np.abs(values), kind="stable")
    spread = np.linspace(0, len(values) - 1, MOST_STEMS // 2).astype(int)
    shown = np.union1d(largest[: MOST_STEMS if len(values) <= MOST_STEMS else len(spread)], spread)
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
    style.title(ax, words.caption(row))
    style.tidy(ax)

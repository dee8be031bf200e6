"""Several terms: a line for each, and a panel for each statistic that needs its own scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from howsure.arrays import Floats
from howsure.results import digits, words
from howsure.results.digits import Digits
from howsure.results.judging import has_evidence, judged_p, p_name, threshold_of
from howsure.results.names import by_statistic, interval_name, short_names
from howsure.results.plots import style
from howsure.results.plots.style import BLUE, GREY, INK, VERMILION
from howsure.results.values import Contrast, Result, Test

MOST_PANELS = 12
MOST_NAMED = 60  # Beyond this, lines are sorted by size and only some are named.
_NAMED_OF_MANY = 12
_NAME_WIDTH = 34

Panel = tuple[str, Sequence[Result], list[str]]  # A title, its rows and their names.


def _panels(rows: Sequence[Result]) -> list[Panel]:
    parts, first = by_statistic(rows), rows[0]
    unitless = isinstance(first, Test) or getattr(first, "effect", None) in ("ratio", "lift")
    if len(parts) == len(rows) > 1 and not unitless and len(parts) <= MOST_PANELS:
        return [("", part, [name]) for name, part in parts.items()]
    if len(parts) > MOST_PANELS or len(parts) == len(rows):
        return [("", rows, short_names(rows))]
    return [(name, part, short_names(part)) for name, part in parts.items()]


def _is_crowded(rows: Sequence[Result]) -> bool:
    return len(rows) > MOST_NAMED


def _inches(panel: Panel) -> float:
    _, rows, names = panel
    if _is_crowded(rows):
        return 4.5
    return len(rows) * (0.36 if max(map(len, names)) > _NAME_WIDTH else 0.25) + 0.1


def height(rows: Sequence[Result]) -> float:
    return 0.7 + sum(_inches(panel) + (0.7 if panel[0] else 0.4) for panel in _panels(rows))


def draw(rows: Sequence[Result], ax: Axes) -> None:
    panels = _panels(rows)
    axes = style.divide(ax, [_inches(panel) for panel in panels])
    for each, (title, part, names) in zip(axes, panels, strict=True):
        _panel(each, part, names)
        if title:
            style.title(each, title, width=60, lines=2)
    axes[-1].set_xlabel("\n".join(style.label(line, 80) for line in _key(rows) if line), size=9)


def _key(rows: Sequence[Result]) -> tuple[str, str]:
    """What the axis measures, and what the marks mean."""
    first = next((row for row in rows if row.method), rows[0])
    p, threshold = p_name(rows), digits.number(threshold_of(first))
    marks = {
        f"Filled: {p} at most {threshold}.": first.p_value is not None,
        "Shaded: too small to matter.": getattr(first, "matters", None),
        "* Has a warning.": any(map(words.doubts_of, rows)),
    }
    scale = f"{p}-value" if isinstance(first, Test) else _scale(first)
    return scale, " ".join(mark for mark, used in marks.items() if used)


def _scale(row: Result) -> str:
    what = "Estimate"
    if isinstance(row, Contrast) and row.effect:
        what = f"{row.effect.capitalize()} against {row.baseline}"
    return f"{what}, with {interval_name(row)}"


def _value(row: Result) -> float:
    value = judged_p(row) if isinstance(row, Test) else row.estimate
    return np.nan if value is None else value


def _panel(ax: Axes, rows: Sequence[Result], names: list[str]) -> None:
    crowded, values = _is_crowded(rows), np.array([_value(row) for row in rows])
    order = np.argsort(values, kind="stable") if crowded else np.arange(len(rows))
    rows, values, places = [rows[i] for i in order], values[order], np.arange(len(rows))
    (_p_axis if isinstance(rows[0], Test) else _intervals)(ax, rows, values)
    filled = np.array([row.p_value is None or has_evidence(row) for row in rows])
    for chosen, face in ((filled, INK), (~filled, "white")):
        look: dict[str, Any] = {"markersize": 2 if crowded else 6, "mew": 0.4 if crowded else 1.2}
        ax.plot(values[chosen], places[chosen], "o", color=INK, markerfacecolor=face, **look)
    named = np.linspace(0, len(rows) - 1, _NAMED_OF_MANY).astype(int) if crowded else places
    ax.set_yticks(named, [style.label(names[order[i]], _NAME_WIDTH) for i in named])
    for place in named:
        coordinates = ("axes fraction", "data"), "offset points"
        ax.annotate(_figures(rows[place]), (1, place), (10, 0), *coordinates, va="center", size=9)
    room = 0.02 * len(rows) if crowded else 0.6
    ax.set_ylim(len(rows) - 1 + room, -room)
    if crowded:
        ax.set_ylabel(f"{len(rows):,} terms in order of size, {_NAMED_OF_MANY} of them named")
    ax.grid(axis="x", color="#E6E6E6")
    ax.set_axisbelow(True)
    style.tidy(ax, "left")


def _intervals(ax: Axes, rows: Sequence[Result], values: Floats) -> None:
    first, crowded = rows[0], _is_crowded(rows)
    lows, highs = np.array([(row.low, row.high) for row in rows], dtype=float).T
    null = first.null if isinstance(first, Contrast) else None
    ends = np.concatenate([lows, highs])
    ends = ends[np.isfinite(ends)]
    if crowded and len(ends):  # A few wild intervals must not flatten a thousand others.
        ends = np.quantile(ends, [0.01, 0.99])
    style.across(ax, style.limits_of([*values, *ends, null]), Digits(first).in_percent, most=6)
    if null is not None:
        ax.axvline(null, color=GREY, linestyle="--", linewidth=1.2)
        if matters := getattr(first, "matters", None):
            ax.axvspan(null - matters, null + matters, color=GREY, alpha=0.15, linewidth=0)
    style.intervals(
        ax, range(len(rows)), lows, highs, color=BLUE, linewidth=0.4 if crowded else 2.2
    )


def _p_axis(ax: Axes, rows: Sequence[Result], values: Floats) -> None:
    threshold = threshold_of(rows[0])
    least = np.nanmin([*values, threshold])
    ax.set_xscale("log")
    ax.set_xlim(least / 3, 1.3)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.minorticks_off()
    ax.axvline(threshold, color=VERMILION, linestyle="--", linewidth=1.2)


def _figures(row: Result) -> str:
    if np.isnan(_value(row)):
        return "no answer: see the notes"
    mark = " *" if words.doubts_of(row) else ""
    if isinstance(row, Test):
        return digits.p_value(_value(row), threshold_of(row)) + mark
    return f"{Digits(row).estimate}  ({Digits(row).interval}){mark}"

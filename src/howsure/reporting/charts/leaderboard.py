"""A leaderboard: a forest plot of the scores, and one of the ranks beside it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from howsure.reporting.charts import forest, style
from howsure.reporting.charts.figures import Chart

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Board:
    """The same groups in both, best first."""

    title: str
    scores: Sequence[forest.Line]
    ranks: Sequence[forest.Line]


def chart(boards: Sequence[Board], score_label: str, rank_label: str) -> Chart:
    heights = [forest.Panel(board.title, board.scores).inches for board in boards]

    def draw(ax: Axes) -> None:
        for each, board in zip(style.divide(ax, heights), boards, strict=True):
            left, right = style.divide(each, [3, 2], side_by_side=True)
            forest.interval_scale(left, board.scores)
            forest.dots_and_names(left, board.scores)
            style.title(left, board.title, width=44, lines=2)
            _draw_ranks(right, board.ranks)
        left.set_xlabel(score_label, size=9)
        right.set_xlabel(rank_label, size=9)

    return Chart(draw, 0.7 + sum(height + 0.7 for height in heights))


def _draw_ranks(ax: Axes, lines: Sequence[forest.Line]) -> None:
    from matplotlib.ticker import MaxNLocator

    last = max(line.high or 1 for line in lines)
    forest.interval_scale(ax, lines)
    room = max(0.3, 0.04 * last)
    ax.set_xlim(1 - room, last + room)
    usual = MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(0, last)
    ticks = [1, *(int(tick) for tick in usual if 1 < tick <= last)]
    ax.set_xticks(ticks, list(map(str, ticks)))
    forest.dots_and_names(ax, lines)
    ax.set(yticks=[], ylabel="")

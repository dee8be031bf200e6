"""One group's place on a leaderboard."""

from dataclasses import dataclass, field
from typing import Any, Literal

from howsure.results.values import Result

Best = Literal["highest", "lowest"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Rank(Result):
    """What `rank` found for one group. It has the fields of `Result` too.

    `low` and `high` bound this group's score alone. The rank intervals of one leaderboard, which
    is one statistic in one segment, hold together.

    Attributes
    ----------
    group : object
        The group's label.
    rank : int or None
        Its place by `estimate`, from 1 for the best. Equal scores share the better place.
    rank_low, rank_high : int or None
        The best and the worst place that fit the data.
    could_be_best : bool or None
        Whether no group is surely better, so that `rank_low` is 1.
    beats : tuple
        The labels of the groups that are surely worse.
    best : {"highest", "lowest"}
        Which score comes first.
    matched : bool or None
        Whether the groups share pairs, clusters or time points, and so were treated as matched.
    votes : bool
        Whether the score is a strength, found from votes. `n` is then the group's votes.

    Examples
    --------
    >>> import howsure as hs
    >>> board = hs.rank({"a": range(20), "b": range(30, 50), "c": range(31, 51)}, seed=1)
    >>> board["b"].rank, board["b"].rank_low, board["b"].rank_high, board["b"].beats
    (2, 1, 2, ('a',))
    """

    group: Any = None
    rank: int | None = None
    rank_low: int | None = None
    rank_high: int | None = None
    could_be_best: bool | None = None
    beats: tuple[Any, ...] = field(metadata={"bulky": True}, default=())
    best: Best = "highest"
    matched: bool | None = None
    votes: bool = False

    @property
    def _rows_used(self) -> float:
        return self.n / 2 if self.votes else self.n  # A vote counts for both its sides.

    @property
    def group_name(self) -> str | None:
        return str(self.group)

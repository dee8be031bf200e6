"""Results as immutable values. Their text, plots and report live beside this file."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, overload

import numpy as np

from howsure.arrays import Floats
from howsure.diagnostics.notes import Note
from howsure.errors import HowsureError, unknown
from howsure.lazy import lazy
from howsure.results.call import Call
from howsure.results.shown import Shown

if TYPE_CHECKING:
    from howsure.inference.stored_intervals import Intervals

Verdict = Literal["higher", "lower", "cannot tell", "too small to matter"]


_BULKY = {"bulky": True}  # Marks a field that tables and JSON leave out.


def _no_values() -> Floats:
    return np.empty(0)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(Shown):
    """The answer for one term. An unbounded end is infinite; what does not apply is None.

    A segment that could not be used has no `estimate`, and a note that says why.
    """

    term: str  # Unique within a call: the statistic, with any groups and segment.
    statistic: str
    segment: Mapping[str, Any] = field(default_factory=dict)
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    level: float | None = None
    alternative: str = "two-sided"
    method: str | None = None
    standard_error: float | None = None
    bias: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    p_at_floor: bool = False  # The method could show no smaller p-value, so it is an upper bound.
    low_error: float | None = None  # The Monte Carlo standard error of each end.
    high_error: float | None = None
    n: int = 0
    dropped: int = 0
    unit: str = "row"  # What was resampled: a row, cluster, pair or time point.
    units: int = 0
    block_length: float | None = None
    resamples: int = 0
    seed: int | None = None
    notes: tuple[Note, ...] = ()
    replicates: Floats = field(metadata=_BULKY, default_factory=_no_values)  # The defined ones.
    call: Call = field(metadata=_BULKY)
    intervals: "Intervals | None" = field(metadata=_BULKY, default=None)

    def __post_init__(self) -> None:
        self.replicates.flags.writeable = False

    @property
    def rows(self) -> "tuple[Result, ...]":
        return (self,)

    def interval(
        self, method: str | None = None, level: float | None = None
    ) -> tuple[float, float]:
        """`(low, high)` by another method or at another level, from the same resamples."""
        if self.intervals is None or self.level is None:
            raise HowsureError("This result has no interval. Use bootstrap or compare for one.")
        method = method or self.call.options.get("method", "auto")
        return self.intervals.ends(method, self.level if level is None else level, self.alternative)

    def probability(self, low: float = -math.inf, high: float = math.inf) -> float:
        """The share of replicates from `low` to `high`, both included."""
        if not low <= high:
            raise HowsureError(f"The range runs from {low} to {high}. Give the lower end first.")
        if not len(self.replicates):
            raise HowsureError("This result has no replicates. Its notes say why.")
        return float(np.mean((self.replicates >= low) & (self.replicates <= high)))

    def to_dict(self) -> dict[str, Any]:
        """Plain values, less the arrays."""
        plain = {f.name: getattr(self, f.name) for f in fields(self) if "bulky" not in f.metadata}
        return plain | {
            "segment": dict(self.segment),
            "notes": [vars(n).copy() for n in self.notes],
        }


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Jackknife(Result):
    """`replicates` holds the leave-one-out values, in the order of the rows or sorted clusters."""

    corrected: float | None = None
    influence: Floats = field(metadata=_BULKY, default_factory=_no_values)

    @property
    def leave_one_out(self) -> Floats:
        return self.replicates


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Contrast(Result):
    """A result that may set `group` against `baseline`, and is judged against `null`."""

    group: Any = None
    baseline: Any = None
    effect: Literal["difference", "ratio", "lift"] | None = None
    group_estimate: float | None = None
    baseline_estimate: float | None = None
    group_n: int | None = None
    baseline_n: int | None = None
    null: float = 0.0
    adjust: str | None = None  # How `p_adjusted` was found.


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(Contrast):
    """`samples` holds up to 2,000 evenly spaced values of the baseline and the group, to plot."""

    verdict: Verdict | None = None
    matters: float | None = None
    simultaneous: bool = False
    matched: bool = False  # Some pair, cluster or time point has rows in both groups.
    samples: tuple[Floats, ...] = field(metadata=_BULKY, default=())


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Test(Contrast):
    """`replicates` holds the null distribution of `observed`: the estimate, or its t statistic."""

    __test__ = False  # Not a test for pytest to collect.

    design: Literal["groups", "pairs", "one sample", "association", "overall"] = "groups"
    observed: float | None = None
    centre: float = 0.0  # The point from which absolute tails are measured.
    studentized: bool = False
    tails: Literal["absolute", "doubled", "less", "greater"] = "absolute"
    exact: bool = False
    p_error: float | None = None  # The Monte Carlo standard error of `p_value`.

    @property
    def null_distribution(self) -> Floats:
        return self.replicates


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Coefficient(Contrast):
    """One coefficient of a regression, judged against 0."""


Row = TypeVar("Row", bound=Result, covariant=True)


@dataclass(frozen=True, eq=False, repr=False)
class Results(Shown, Sequence[Row], Generic[Row]):
    """Several terms. Index by position, term, statistic, group or segment, or a tuple of them."""

    rows: tuple[Row, ...]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    @overload
    def __getitem__(self, key: int | str | tuple[Any, ...]) -> Row: ...
    @overload
    def __getitem__(self, key: slice) -> "Results[Row]": ...
    def __getitem__(self, key: Any) -> "Row | Results[Row]":
        """A name that several terms share gives those terms."""
        if isinstance(key, slice):
            return Results(self.rows[key])
        if isinstance(key, int | np.integer):
            return self.rows[key]
        if not (found := self._by_term.get(str(key)) or self._named(key)):
            raise unknown("term", key, self.terms)
        return found[0] if len(found) == 1 else Results(tuple(found))

    def __contains__(self, key: object) -> bool:
        if isinstance(key, str):
            return key in self._by_term or key in self._by_name
        return key in self.rows

    def _named(self, key: Any) -> list[Row]:
        wanted = {str(part) for part in key} if isinstance(key, tuple) else {str(key)}
        fewest = min((self._by_name.get(name, ()) for name in wanted), key=len, default=self.rows)
        return [row for row in fewest if wanted <= _names(row)]

    @lazy
    def _by_term(self) -> dict[str, list[Row]]:
        return grouped(self.rows, lambda row: [row.term])

    @lazy
    def _by_name(self) -> dict[str, list[Row]]:
        return grouped(self.rows, _names)

    @property
    def terms(self) -> list[str]:
        return [row.term for row in self.rows]

    @property
    def seed(self) -> int | None:
        return self.rows[0].seed

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(dict.fromkeys(note for row in self.rows for note in row.notes))

    def interval(
        self, method: str | None = None, level: float | None = None
    ) -> dict[str, tuple[float, float]]:
        """`(low, high)` of each usable term, from the same resamples."""
        return {r.term: r.interval(method, level) for r in self.rows if r.estimate is not None}

    def to_dict(self) -> dict[str, Any]:
        return {"results": [row.to_dict() for row in self.rows]}


def group_of(row: Result) -> Any:
    return row.group if isinstance(row, Contrast) else None


def grouped(rows: Sequence[Row], names_of: Callable[[Row], Iterable[str]]) -> dict[str, list[Row]]:
    """The rows that have each name, in their order."""
    found: dict[str, list[Row]] = {}
    for row in rows:
        for name in names_of(row):
            found.setdefault(name, []).append(row)
    return found


def _names(row: Result) -> set[str]:
    group = [] if group_of(row) is None else [group_of(row)]
    return {str(name) for name in (row.statistic, *row.segment.values(), *group)}

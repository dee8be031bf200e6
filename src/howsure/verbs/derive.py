"""Expressions of a result's terms, with intervals from the same resamples.

A rising or falling function of one quantity takes that quantity's interval and p-value. So an odds
ratio always agrees with its coefficient. Any other formula has its own replicates.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Floats
from howsure.diagnostics.notes import Note
from howsure.engine.runner import Runner
from howsure.errors import HowsureError, listing, unknown
from howsure.estimators.derived import Derived
from howsure.expressions.arithmetic import OPERATIONS, Formula, Tree, leaves_of, value_of
from howsure.expressions.rows import FUNCTIONS, arithmetic
from howsure.expressions.syntax import Call, Constant, Name, Node, parse
from howsure.inference import methods
from howsure.inference.distribution import BootstrapDistribution, spread_of
from howsure.inference.intervals import ConfidenceBounds
from howsure.inference.levels import FLIPPED
from howsure.inference.stored_intervals import StoredIntervals
from howsure.names import fold, labelled
from howsure.results.origin import Joint, Leaf, Origin
from howsure.results.values import Contrast, DerivedTerm, Result, Results, filled, grouped
from howsure.statistics.terms import named_terms
from howsure.verbs.intervals import check_replicates, with_interval
from howsure.verbs.multiplicity import is_at_floor
from howsure.verbs.pipeline import deliver, is_usable, merged, unusable

_INNER = "inner"  # The leaf of a function of one quantity.


def derive(results: Results[Result], expressions: Any) -> Result | Results[Result]:
    """See `Results.derive`."""
    if not any(row.origin for row in results):
        raise HowsureError(
            "These terms keep no shared resamples, so nothing can be derived from them. "
            "derive works on the results of bootstrap, compare and regression."
        )
    named = named_terms(expressions)
    if not all(isinstance(text, str) for _, text in named):
        raise HowsureError('derive takes expressions as text, such as "exp(x)" or "a - b".')
    call = results.call.followed_by("derive", expressions)
    segments = list(grouped(results.rows, lambda row: [repr(row.segment)]).values())
    rows = [
        filled(row, call=call)
        for name, text in named
        for row in _derived(str(name), parse(text), results.rows, segments)
    ]
    return deliver(rows, rows[0].statistic if isinstance(expressions, str) else None)


def _derived(
    name: str, node: Node, rows: Sequence[Result], segments: Sequence[Sequence[Result]]
) -> list[Result]:
    """In each segment, unless the names pick out rows among them all."""
    if len(segments) > 1:
        with suppress(_UnknownTermError):
            return [_one(name, _Terms(rows).read(node))]
    found, failure = [], None
    for own in segments:
        try:
            found.append(_one(name, _Terms(own).read(node)))
        except HowsureError as error:
            failure = failure or error
            found.append(unusable(blank_like(own[0], Result, name), str(error)))
    if failure and not any(map(is_usable, found)):
        raise failure
    return found


def _one(name: str, tree: Tree) -> Result:
    """The tree's leaves are rows."""
    if not (rows := leaves_of(tree)):
        raise HowsureError(f"{name!r} has no term in it. Name one or more of the result's terms.")
    for row in (row for row in rows if row.origin is None):
        raise HowsureError(f"{row.term} has no answer. {row.notes[0].message if row.notes else ''}")
    if len({row.origin.joint for row in rows}) > 1:
        raise HowsureError(
            f"{listing(row.term for row in rows)} do not share resamples, as each segment is drawn "
            "apart. Use compare with group= in place of by=, or a product term in a regression."
        )
    tested = all(row.p_value is not None for row in rows)
    notes = merged(*(row.notes for row in rows))
    blank = blank_like(max(rows, key=lambda row: row.n), DerivedTerm if tested else Result, name)
    tree = _substituted(tree, tree_of)
    [found] = evaluated(rows[0].origin.joint, [(filled(blank, notes=notes), tree)])
    return filled(found, units=max(row.units for row in rows))


def blank_like(row: Result, kind: Any, statistic: str, **fields: Any) -> Any:
    """A row of another kind, about the same data and at the same level."""
    place = ", ".join(labelled(*each) for each in row.segment.items())
    shared = ("segment", "level", "alternative", "n", "dropped", "seed", "call")
    term = " | ".join(filter(None, (statistic, place)))
    return kind(term=term, statistic=statistic, **({k: getattr(row, k) for k in shared} | fields))


def tree_of(row: Result) -> Tree:
    """The row, as a formula of its estimator's estimates."""
    assert row.origin is not None
    if not isinstance(row.origin.tree, int):
        return row.origin.tree
    assert isinstance(row.intervals, StoredIntervals)
    return Leaf(row.origin.tree, row.intervals, getattr(row, "null", math.nan))


def _substituted(tree: Tree, change: Any, part: Tree = None) -> Tree:
    """With each leaf changed, or else each branch that equals `part`."""
    if part is not None and tree == part:
        return change(tree)
    if isinstance(tree, Formula):
        return Formula(tree.operation, tuple(_substituted(a, change, part) for a in tree.arguments))
    return tree if isinstance(tree, float) or part is not None else change(tree)


class _UnknownTermError(HowsureError):
    """A name is that of no row, or of several."""


class _Terms:
    """Reads an expression into a tree whose leaves are some of these rows."""

    def __init__(self, rows: Sequence[Result]) -> None:
        self._rows, self._by_name = rows, grouped(rows, _names_of)
        self._by_folded = grouped(rows, lambda row: set(map(fold, _names_of(row))))
        self._written: dict[Node, str] = {}  # Terms such as mean(x), which need no backticks.
        for name in (name for name in self._by_name if "(" in name):
            with suppress(HowsureError):
                self._written[parse(name)] = name

    def read(self, node: Node) -> Tree:
        if isinstance(node, Name):
            return self._row(node.text)
        if isinstance(node, Constant):
            if isinstance(node.value, str):
                raise HowsureError(f"Put `backticks` round the term {node.value!r}, not quotes.")
            return float(node.value)
        return self._whole_term(node) if node in self._written else self._formula(node)

    def _whole_term(self, node: Call) -> Tree:
        """A model may have both x and log(x), and then the logarithm could be of a coefficient."""
        row = self._row(name := self._written[node])
        try:
            value = value_of(self._formula(node), lambda other: other.estimate or 0.0)
        except HowsureError:
            return row
        if not math.isclose(value, row.estimate or 0.0):
            raise HowsureError(
                f"{name} could be that term, or a function of others. For the term write `{name}`."
            )
        return row

    def _formula(self, node: Call) -> Formula:
        if node.name not in OPERATIONS:
            raise _UnknownTermError(
                f"derive cannot use {node.name!r} here. Combine terms with + - * / ** and "
                f"{listing(FUNCTIONS)}. The terms are {listing(f'`{r.term}`' for r in self._rows)}."
            )
        arithmetic(node)
        return Formula(node.name, tuple(map(self.read, node.arguments)))

    def _row(self, name: str) -> Result:
        found = self._by_name.get(name) or self._by_folded.get(fold(name), [])
        if len(found) == 1:
            return found[0]
        if not found:
            raise _UnknownTermError(str(unknown("term", name, [row.term for row in self._rows])))
        raise _UnknownTermError(
            f"{name!r} could be {listing(f'`{row.term}`' for row in found)}. Write one of those."
        )


def _names_of(row: Result) -> set[str]:
    unplaced = row.term.rpartition(" | ")[0] if row.segment else row.term
    labels = map(str, row.segment.values())
    return {row.term, unplaced, row.statistic, row.group_name or row.term, *labels}


def evaluated(joint: Joint, blanks: Sequence[tuple[Result, Tree]]) -> list[Result]:
    """Fill in each row as its formula of `Leaf`s. A `Contrast` is tested at the leaves' nulls."""
    with Runner(blanks[0][0].call.options.get("workers")), np.errstate(all="ignore"):
        parts = [_split(row, tree) for row, tree in blanks]
        rows = _filled(joint, [row for row, _ in blanks], parts)
        # Where the outer function turns within the interval, the whole formula is resampled.
        if again := [place for place, row in enumerate(rows) if row is None]:
            whole = [(_INNER, blanks[place][1]) for place in again]
            redone = _filled(joint, [blanks[place][0] for place in again], whole)
            for place, row in zip(again, redone, strict=True):
                rows[place] = row
    each = zip(rows, blanks, strict=True)
    return [filled(row, origin=Origin(joint, tree)) for row, (_, tree) in each if row]


def _split(row: Result, tree: Tree) -> tuple[Tree, Tree]:
    """A function of one quantity, and the least part of the tree that can be that quantity."""
    if not math.isfinite(value_of(tree, lambda leaf: leaf.intervals.distribution.estimate)):
        raise HowsureError(
            f"{row.term} has no finite value at the estimates. Check for a division by 0, or the "
            "logarithm or root of a negative number."
        )
    inner = leaves[0] if len(leaves := leaves_of(tree)) == 1 else tree
    while isinstance(inner, Formula) and len(varied := [*filter(leaves_of, inner.arguments)]) == 1:
        inner = varied[0]
    return _substituted(tree, lambda _: _INNER, inner), inner


def _filled(
    joint: Joint, rows: Sequence[Result], parts: Sequence[tuple[Tree, Tree]]
) -> list[Result | None]:
    formulas = [
        (r.term, t) for r, (_, t) in zip(rows, parts, strict=True) if not isinstance(t, Leaf)
    ]
    estimator = Derived(joint.drawn, [name for name, _ in formulas], [t for _, t in formulas])
    own = iter(estimator.bootstrap(0, bool) if formulas else ())
    found = [
        _row(
            row,
            outer,
            inner,
            inner.intervals.distribution if isinstance(inner, Leaf) else next(own),
        )
        for row, (outer, inner) in zip(rows, parts, strict=True)
    ]
    estimator.deleted.clear()  # It is as large as the data.
    return found


def _row(row: Result, outer: Tree, inner: Tree, found: BootstrapDistribution) -> Result | None:
    """None if the `outer` function neither rises nor falls all along the interval."""
    check_replicates(row.term, found)
    assert row.level is not None
    method = methods.method_named(row.call.options.get("method", "auto"))
    if not isinstance(inner, Leaf) and method != "auto" and _is_unsuited(method, found):
        method = "auto"
    intervals = _Transformed(StoredIntervals(found), outer)
    bounds = ConfidenceBounds(found, method, intervals.inner_side(row.alternative))
    answer = with_interval(row, bounds, row.level)
    assert answer.low is not None and answer.high is not None
    if not intervals.is_monotone(answer.low, answer.high):
        return None
    if isinstance(row, Contrast):
        null = float(value_of(inner, lambda leaf: np.float64(leaf.null)))
        if math.isfinite(null) and math.isfinite(own_null := float(intervals(np.array(null)))):
            p_value = bounds.p_value(null)
            at_floor = not found.is_enumerated and is_at_floor(p_value, bounds.least_p)
            answer = filled(answer, null=own_null + 0.0, p_value=p_value, p_at_floor=at_floor)
    return filled(answer, intervals=intervals, **intervals.fields(answer))


def _is_unsuited(method: str, found: BootstrapDistribution) -> bool:
    """A formula of estimates has no draws under a null, and may have no quick standard errors."""
    chosen = methods.METHODS[method]
    is_slow = chosen.needs_errors and not found.estimand.smooth
    return is_slow or chosen.objection(found.estimand) is not None


@dataclass(frozen=True)
class _Transformed:
    """The intervals of a monotone `function` of one quantity, whose own are `inner`."""

    inner: StoredIntervals
    function: Tree

    def __call__(self, values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(value_of(self.function, lambda _: values))

    @property
    def distribution(self) -> BootstrapDistribution:
        """The inner quantity's: for a prediction, that of the linear predictor."""
        return self.inner.distribution

    @property
    def _rises(self) -> bool:
        found = self.distribution
        below, above = self(found.estimate + np.array([-1e-3, 1e-3]) * found.robust_error)
        return not above < below

    def inner_side(self, alternative: str) -> str:
        return alternative if self._rises else FLIPPED[alternative]

    def is_monotone(self, low: float, high: float) -> bool:
        if self.function == _INNER:
            return True
        found = self.distribution
        far = 100 * found.robust_error
        points = np.linspace(max(low, found.estimate - far), min(high, found.estimate + far), 513)
        values = self(np.array([low, *points, high])) * (1 if self._rises else -1)
        return bool((values[1:] >= values[:-1]).all())

    def _mapped(self, low: float, high: float) -> tuple[float, float]:
        first, second = self(np.array([low, high])).tolist()
        return (first, second) if self._rises else (second, first)

    def fields(self, inner: Result) -> Mapping[str, Any]:
        """Those of the inner quantity's row that the function changes."""
        if self.function == _INNER:
            return {}
        ends = np.array([inner.low, inner.high], float)
        errors = np.abs(self(ends + np.array([inner.low_error, inner.high_error])) - self(ends))
        errors = np.where(np.isfinite(errors), errors, 0)[:: 1 if self._rises else -1]
        estimate, replicates = float(self(np.array(inner.estimate))), self(inner.replicates)
        replicates = replicates[np.isfinite(replicates)]
        low, high = self._mapped(*ends)
        return {
            "estimate": estimate,
            "low": low,
            "high": high,
            "low_error": float(errors[0]),
            "high_error": float(errors[1]),
            "replicates": replicates,
            "standard_error": None if inner.standard_error is None else self._error(replicates),
            "bias": float(replicates.mean()) - estimate,
        }

    def _error(self, replicates: Floats) -> float:
        """A model's is the delta method's, as a risk ratio's replicates may have no variance."""
        found = self.distribution
        if found.estimand.kind != "model" or not found.standard_error:
            return spread_of(replicates)
        below, above = self(found.estimate + np.array([-1e-4, 1e-4]) * found.standard_error)
        return float(abs(above - below) / 2e-4)

    def ends(self, method: str, level: float, alternative: str) -> tuple[float, float]:
        ends = self.inner.ends(method, level, self.inner_side(alternative))
        if not self.is_monotone(*ends):
            raise HowsureError(
                "The expression turns or has no value within that interval. Run the first call "
                "at that level, and derive again."
            )
        return self._mapped(*ends)


def shared_notes(rows: Sequence[Result]) -> tuple[Note, ...]:
    """Those that every one of the rows has, and so are about the data."""
    return tuple(note for note in rows[0].notes if all(note in row.notes for row in rows))

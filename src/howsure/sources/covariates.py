"""Turn covariates into the regressors of each term, from the rows that a source holds.

Every regressor is a row expression, so the adjusted terms run wherever the plain ones do. Refitting
p regressors takes p^2 totals. So where there are many, and many more units, they are first combined
into their least-squares index, and only its slope is refitted. The estimate is the same, and the
variance that this leaves out is about 2 p / n of the whole.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from howsure.arrays import Floats, Ints, at
from howsure.data.column_types import Column, Durations
from howsure.diagnostics.notes import Note, note
from howsure.errors import HowsureError, listing, unknown
from howsure.expressions import arithmetic
from howsure.expressions.arithmetic import Formula, Tree
from howsure.expressions.covariates import Covariate, covariates_of
from howsure.expressions.rows import evaluate
from howsure.expressions.syntax import Call, Constant, Name, Node, names_in
from howsure.sources.base import Source
from howsure.sources.designs import factor
from howsure.sources.selection import of_labels
from howsure.statistics.auxiliary import Standardized
from howsure.statistics.covariates import Regressor, adjustable
from howsure.statistics.encoding import finite
from howsure.statistics.moments import centre_of
from howsure.statistics.terms import StatisticCall, Term, calls_in

FEW_REGRESSORS = 3
MOST_REFITTED = 24
MOST_REGRESSORS = 300
UNITS_FOR_INDEX = 50  # For each regressor.
AMPLE_UNITS = 1000  # With so many, even two regressors are combined, for speed.
UNITS_FOR_LEVEL = 4
FITTED_ROWS = 200_000  # The index is fitted to at most about so many, evenly spaced.
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Adjusted(NamedTuple):
    """Terms that `contrast` will adjust, and notes on each, by its name."""

    terms: list[Term]
    notes: dict[str, tuple[Note, ...]]


def with_covariates(source: Source, option: Any) -> Adjusted:
    """The source's terms, with the moments of their covariates beside them.

    Open a source with these terms as its statistic. In one group, each has its plain value.
    """
    terms, rows = source.terms, _Rows(source)
    covariates = covariates_of(option, source.selection.table.names)
    if source.selection.table.form == "array":
        raise HowsureError(
            "covariates need a table with a row for each unit: its group, outcome and covariates. "
            "Put the outcomes in one column, and name the groups' column in group."
        )
    names = [term.name for term in terms]
    for each in covariates:
        if each.term is not None and each.term not in names:
            raise unknown("term", each.term, names, "this call")
        rows.check(each)
    found, notes = [], {}
    for term in terms:
        outcomes = [rows.resolved(node) for call in calls_in([term]) for node in call.arguments]
        own = [c for c in covariates if c.term in (None, term.name)]
        own = [c for c in own if rows.resolved(c.node) not in outcomes]  # It cannot explain itself.
        regressors, notes[term.name] = rows.regressors(tuple(c._replace(term=None) for c in own))
        found.append(_adjustable(term, regressors, rows) if regressors else term)
    return Adjusted(found, notes)


def _adjustable(term: Term, regressors: Sequence[Regressor], rows: "_Rows") -> Term:
    def of_call(call: Any) -> Tree:
        if call.statistic.kind not in ("mean", "sum") or not call.statistic.is_built_in:
            raise HowsureError(
                f"covariates adjust means, shares, sums and formulas of them, not {term.name}. "
                "To adjust only some terms, give a mapping, or write each as 'mean(y)=y_before'."
            )
        if call.where is not None:
            return Formula("/", tuple(map(of_call, _as_ratio(call))))
        if not names_in(call.arguments[0]):
            return call
        y, known = rows.numbers(call.arguments[0])
        own = rows.index(y, known, regressors) if rows.suit_index(len(regressors)) else regressors
        return adjustable(call, centre_of(y[known]) if known.any() else 0.0, own)

    return replace(term, tree=arithmetic.replace_leaves(term.tree, functools.cache(of_call)))


def _as_ratio(call: StatisticCall) -> Iterator[StatisticCall]:
    """The treatment may change which rows meet a `where=`, so all rows are adjusted."""
    [y], where = call.arguments, call.where
    assert where is not None
    for value in (y, Call("==", (y, y))):  # The second is 1, and missing where y is.
        yield replace(call, arguments=(Call("if", (where, value, Constant(0))),), where=None)


def _filled(node: Node, value: float) -> Node:
    return Call("fill", (node, Constant(value)))


def _sum(nodes: Sequence[Node]) -> Node:
    """As a balanced tree, which stays shallow."""
    half = len(nodes) // 2
    return Call("+", (_sum(nodes[:half]), _sum(nodes[half:]))) if half else nodes[0]


class _Level(NamedTuple):
    rows: int
    covariate: str
    node: Node


class _Rows:
    """The rows in use, or an evenly spaced part of them."""

    def __init__(self, source: Source) -> None:
        self._selection, design = source.selection, source.model.design
        self._rows: Ints = np.arange(min(design.length, FITTED_ROWS))
        if design.length > FITTED_ROWS:  # At an irrational stride, as the groups may alternate.
            places = self._rows * _GOLDEN_RATIO % 1 * design.length
            self._rows = np.unique(places.astype(np.int64))
        repeats = np.ones(design.length) if design.counts is None else design.counts
        self._repeats = repeats[self._rows] * 1.0
        self._mass = self._repeats * (1 if design.weights is None else design.weights[self._rows])
        self._units = source.unit_count()
        self._column = functools.cache(self._read)
        self.regressors = functools.cache(self._regressors)

    def _read(self, name: str) -> Column:
        kept = self._selection.kept
        return self._selection.table[name].take(self._rows if kept is None else kept[self._rows])

    def resolved(self, node: Node) -> Node:
        return Name(self._selection.table.resolve(node.text)) if isinstance(node, Name) else node

    def check(self, covariate: Covariate) -> None:
        groups = {column.name for column in self._selection.named.get("group", ())}
        if groups & set(map(self._selection.table.resolve, names_in(covariate.node))):
            raise HowsureError(
                f"The covariate {covariate.name!r} is the group itself. A covariate is something "
                "that was measured before the groups were formed."
            )
        if self._selection.table.repeats is None:  # A sample of the rows may lack a true label.
            of_labels([covariate.node], self._selection.table)  # Refuses a misspelt one.

    def numbers(self, node: Node) -> tuple[Floats, Any]:
        """An expression's values, and the rows that have one."""
        column = evaluate(node, self._column)
        known = np.ones(len(column), bool) if column.missing is None else ~column.missing
        values = np.zeros(len(column))
        values[known] = finite(column.present()) if known.any() else 0
        return values, known

    def suit_index(self, regressors: int) -> bool:
        """Segments would share one index, so they refit a few regressors however large."""
        if regressors > FEW_REGRESSORS:
            return self._units >= UNITS_FOR_INDEX * regressors
        is_whole = len(self._selection.segments) == 1
        return is_whole and regressors > 1 and self._units >= AMPLE_UNITS * regressors

    def _regressors(
        self, covariates: tuple[Covariate, ...]
    ) -> tuple[list[Regressor], tuple[Note, ...]]:
        """Numbers are always kept. Levels are kept from the most common, while there is room."""
        numbers: list[Regressor] = []
        levels: list[_Level] = []
        for each in dict.fromkeys(covariates):
            column, node = evaluate(each.node, self._column), each.node
            gaps = 0 if column.missing is None else int(self._repeats[column.missing].sum())
            own = [_Level(gaps, each.name, Call("missing", (node,)))] * bool(gaps)
            if column.is_blank:
                continue
            if isinstance(column.type, Durations):
                node = Call("/", (node, Constant("1s")))
            elif each.is_category or not column.is_number:
                levels += sorted([*own, *self._levels(each, column)], key=lambda x: -x.rows)[:-1]
                continue
            values, known = self.numbers(node)
            mean = float(np.average(values[known], weights=self._repeats[known]))
            numbers += self._regressor(_filled(node, mean), each.name)
            levels += own
        most = max(self._units // UNITS_FOR_INDEX, MOST_REFITTED)
        if len(numbers) > min(most, MOST_REGRESSORS):
            raise HowsureError(
                f"{len(numbers)} numeric covariates are too many: the limit here is "
                f"{min(most, MOST_REGRESSORS)}. Keep those that best predict the outcome."
            )
        room = min(most, MOST_REGRESSORS, self._units // UNITS_FOR_LEVEL) - len(numbers)
        levels.sort(key=lambda level: -level.rows)
        kept, pooled = (
            levels[: max(room, 0)],
            dict.fromkeys(x.covariate for x in levels[max(room, 0) :]),
        )
        notes = [note("pooled-levels", False, columns=listing(pooled))] if pooled else []
        dummies = [each for x in kept for each in self._regressor(x.node, x.covariate)]
        return numbers + dummies, tuple(notes)

    def _levels(self, covariate: Covariate, column: Column) -> list[_Level]:
        """The most common ones, and one more to stand for any others."""
        codes, labels = column.present().factor()
        known = None if column.missing is None else ~column.missing
        rows = np.bincount(codes, at(self._repeats, known))
        common = np.argsort(-rows, kind="stable")[: MOST_REGRESSORS + 2]
        tests = (Call("==", (covariate.node, Constant(labels[code]))) for code in common)
        return [
            _Level(int(rows[code]), covariate.name, _filled(test, 0))
            for code, test in zip(common, tests, strict=True)
        ]

    def _regressor(self, node: Node, covariate: str) -> list[Regressor]:
        """None, if it is constant."""
        values = self.numbers(node)[0]
        if values.min() == values.max():
            return []
        return [Regressor(self._standardized(node, values), (covariate,))]

    def _standardized(self, node: Node, values: Floats) -> Standardized:
        centre = centre_of(values)  # For a rare level this is 0, which keeps its column sparse.
        deviation = np.sqrt(np.cov(values - centre, aweights=self._repeats, ddof=0))
        return Standardized(node, centre, float(deviation) or 1.0)

    def index(self, y: Floats, known: Any, regressors: Sequence[Regressor]) -> list[Regressor]:
        """The part of y that the regressors explain, in a fit with a mean for each group."""
        from scipy import sparse  # Slow to import.

        named = self._selection.named.get("group")
        group = factor([c.take(self._rows) for c in named])[0] if named else np.zeros(len(y), int)
        xs = [each.column for each in regressors]
        columns = [
            sparse.csc_array(((self.numbers(x.node)[0] - x.centre) / x.scale)[:, None]) for x in xs
        ]
        means = sparse.csc_array((np.ones(len(y)), (np.arange(len(y)), group)))
        matrix = sparse.hstack([*columns, means], "csc")
        weighted = matrix.T.multiply(self._mass * known).tocsr()
        gram, products = (weighted @ matrix).toarray(), weighted @ ((y - centre_of(y)) * known)
        slopes = np.linalg.lstsq(gram, products, rcond=1e-11)[0][: len(xs)]
        parts = [
            Call("*", (_less(x.node, x.centre), Constant(float(slope / x.scale))))
            for x, slope in zip(xs, slopes, strict=True)
        ]
        column = self._standardized(_sum(parts), matrix[:, : len(xs)] @ slopes)
        return [Regressor(column, tuple(dict.fromkeys(each.covariates[0] for each in regressors)))]


def _less(node: Node, centre: float) -> Node:
    return Call("-", (node, Constant(centre))) if centre else node

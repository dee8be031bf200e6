"""The contract of a source of rows."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from howsure.arrays import Floats, Ints, at, distinct
from howsure.design.units import Design
from howsure.diagnostics.notes import Note
from howsure.estimators.plug_in.estimator import BoundTerms
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.expressions.arithmetic import replace_leaves
from howsure.expressions.rows import evaluate
from howsure.expressions.syntax import Node
from howsure.sources.selection import Segment, Selection, of_dropped
from howsure.statistics.auxiliary import Standardized
from howsure.statistics.covariates import as_written
from howsure.statistics.measurement import measured_in
from howsure.statistics.terms import AnyCall, Term, calls_in

Groups = Mapping[Any, Ints | None]  # Each group's rows of the model frame. None is all of them.


class Usage(NamedTuple):
    """The rows that one term has in each of some groups, those that it lost, and notes on that."""

    sizes: list[int]
    dropped: int
    notes: tuple[Note, ...]
    measured_in: str | None = None


class CellMoments(NamedTuple):
    """Weighted totals, for cells of rows that are alike in their group and in some labels."""

    rows: Ints  # One row in use of each cell.
    sums: Floats  # By cell: of 1, and then of each column.
    products: Floats  # Of each two columns, over all cells.


class Source(ABC):
    """The data of one call, with its terms read and its rows chosen.

    Only two things come from the rows themselves, and `bind` gives both: the totals of features
    for each unit (a `Sample`), and facts about columns that can be merged over parts of the data
    (a `Summary`). So a source need never hold its rows. One that does not keeps a few of them in
    `model` and `selection`, to stand for the groups, segments and classes of the rest.
    """

    model: ModelFrame
    selection: Selection
    is_thread_safe: ClassVar[bool] = True  # Whether segments may be bound at the same time.
    holds_rows: ClassVar[bool] = True

    def __init__(self, model: ModelFrame, selection: Selection) -> None:
        self.model, self.selection = model, selection
        self.lacking: Mapping[int, Sequence[str]] = {}  # Columns at fault, by `complete_rows`.
        self.notes: Mapping[str, tuple[Note, ...]] = {}  # On how a term is written, by its name.
        self._measured_in: dict[str, str | None] = {}

    @abstractmethod
    def bind(self, groups: Groups, key: int, pairs: Sequence[tuple[Any, Any]] = ()) -> BoundTerms:
        """The samples and summary of one segment. `pairs` names groups matched row by row."""

    def moments(self, labels: Sequence[Node], columns: Sequence[Standardized]) -> CellMoments:
        """Of the rows in use that have the last column. In the others, a missing value is 0."""
        design, column = self.model.design, functools.cache(self.selection.column)
        cell = np.zeros(design.length, np.int64)
        groups = self.selection.named.get("group", ())
        for label in (*groups, *(evaluate(node, column) for node in labels)):
            codes = distinct(label.values)[1] + 1
            codes = codes if label.missing is None else codes * ~label.missing
            cell = distinct(cell * (codes.max() + 1) + codes)[1]
        values = np.zeros((len(columns), design.length))
        for row, each in zip(values, columns, strict=True):
            own = evaluate(each.node, column)
            known = slice(None) if own.missing is None else ~own.missing
            row[known] = (own.present().floats() - each.centre) / each.scale
        mass = np.zeros(design.length)
        mass[known] = 1
        for amounts in (design.counts, design.weights):
            mass *= 1 if amounts is None else amounts
        rows = np.empty(cell.max() + 1, np.int64)
        rows[cell] = np.arange(design.length)
        sums = [np.bincount(cell, mass), *(np.bincount(cell, mass * row) for row in values)]
        products = np.array([values @ (mass * row) for row in values])
        return CellMoments(rows, np.transpose(sums), products)

    def varies(self, node: Node, values: Floats) -> bool:
        """Whether an expression has several values, given those in the rows that are held."""
        return bool(values.min() < values.max())

    @property
    def terms(self) -> list[Term]:
        """With any functions traced, as another source can take them for its statistic."""

        def unbound(call: AnyCall) -> AnyCall:
            return replace(call, complete_rows=0)

        return [replace(t, tree=replace_leaves(t.tree, unbound)) for t in self.model.terms]

    def unit_count(self, rows: Ints | None = None) -> int:
        """The number of clusters, or without them of rows: of those in use, or of a segment's."""
        design = self.model.design
        if design.cluster is None:
            return design.size(rows)
        return len(distinct(at(design.cluster, rows))[0])

    def with_design(self, design: Design) -> "Source | None":
        """The same rows under another design, if the source holds them."""
        return None

    @property
    def runs_in_turn(self) -> bool:
        """Whether segments must wait for each other. A function may not be thread-safe."""
        return bool(self.model.functions) or not self.is_thread_safe

    def usage(
        self, term: Term, segment: Segment, groups: Sequence[Ints | None], paired: bool = False
    ) -> Usage:
        """What a term uses of these groups of a segment."""
        model, written = self.model, self.notes.get(term.name, ())
        key = calls_in([term])[0].complete_rows if self.lacking else 0
        dropped, notes = segment.dropped, segment.notes
        if (complete := model.complete.get(key)) is not None:
            masks = [at(complete, rows) for rows in groups]
            count = self.selection.count
            dropped += count(segment.rows) - count(segment.rows, complete)
            if paired:  # A row whose partner is missing is lost too.
                dropped += int(np.count_nonzero(masks[0] != masks[1]))
                masks = [masks[0] & masks[1]] * 2
            each = zip(groups, masks, strict=True)
            groups = [np.flatnonzero(mask) if rows is None else rows[mask] for rows, mask in each]
        if self.lacking:
            notes = self._of_dropped(segment, key) + segment.other_notes
        if notes and any(c.statistic.kind in ("lagged", "opaque") for c in calls_in([term])):
            # Gaps cost an interval nothing, but they change a statistic that compares neighbours.
            notes = tuple(replace(n, doubt=True) if n.code == "gaps" else n for n in notes)
        if term.name not in self._measured_in:
            self._measured_in[term.name] = measured_in(as_written(term.tree), model.inputs)
        sizes = [model.design.size(rows) for rows in groups]
        return Usage(sizes, dropped, notes + written, self._measured_in[term.name])

    def _of_dropped(self, segment: Segment, key: int) -> tuple[Note, ...]:
        held = self.selection.count(segment.rows)
        kept = self.selection.count(segment.rows, self.model.complete.get(key))
        return tuple(of_dropped(segment.incomplete + held - kept, kept, self.lacking[key]))

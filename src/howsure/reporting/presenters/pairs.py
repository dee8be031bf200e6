"""Every pair of groups, as a matrix."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from howsure.expressions.arithmetic import value_of
from howsure.reporting import digits, terms
from howsure.reporting.charts import matrix
from howsure.reporting.charts.figures import Chart
from howsure.reporting.digits import ABSENT, Digits
from howsure.reporting.presenters.comparisons import ComparisonPresenter
from howsure.reporting.presenters.estimates import MOST_PANELS
from howsure.reporting.text import Fact, TextColumn, TextTable
from howsure.results.pairs import PairComparison
from howsure.results.values import Comparison
from howsure.statistics.effects import effect_named

MOST_COLUMNS = 12  # With more groups, a table has only each cell's mark.
_OPPOSITE = {"higher": "lower", "lower": "higher"}


class PairsPresenter(ComparisonPresenter, kind=PairComparison):
    """A few of the pairs, as indexing by one group gives, are listed like any comparisons."""

    def _matrices(self) -> list[matrix.Matrix]:
        """One for each statistic and segment. There are none unless each has all its pairs."""
        parts = terms.by_statistic_and_segment(self.rows)
        found = []
        for rows in parts:
            scores: dict[Any, float | None] = {}
            for row in rows:
                sides = {row.baseline: row.baseline_estimate, row.group: row.group_estimate}
                scores |= {x: v for x, v in sides.items() if scores.get(x) is None}
            if len(scores) < 3 or 2 * len(rows) != len(scores) * (len(scores) - 1):
                return []
            order = sorted(scores, key=lambda x: (scores[x] is None, -(scores[x] or 0)))
            found.append(self._matrix(rows, {label: i for i, label in enumerate(order)}))
        return found

    def _matrix(self, rows: Sequence[Comparison], places: dict[Any, int]) -> matrix.Matrix:
        cells: dict[tuple[int, int], tuple[str, str | None]] = {}
        for row in rows:
            i, j = places[row.group], places[row.baseline]
            cells[i, j] = self.digits(row).estimate, row.verdict
            cells[j, i] = self._reversed(row), _OPPOSITE.get(row.verdict or "", row.verdict)
        title = " | ".join(filter(None, [rows[0].statistic, terms.segment_name(rows[0])]))
        return matrix.Matrix(title, list(map(str, places)), cells)

    def _reversed(self, row: Comparison) -> str:
        """The effect of the baseline against the group, where that follows from theirs."""
        base, other, own = row.baseline_estimate, row.group_estimate, self.digits(row)
        if row.estimate is None or base is None:
            return ABSENT
        if (effect := effect_named(row.effect)).is_antisymmetric:
            return own.like_estimate(2 * row.null - row.estimate)
        if not other or not effect.is_relative:
            return ""
        value = float(value_of(effect.formula(float(other), float(base)), float))
        error = own.error and own.error * (base / other) ** 2
        return Digits(value, standard_error=error, unit=own.unit).estimate

    def _key(self) -> str:
        verdicts = {row.verdict for row in self.rows}
        marks = matrix.key(verdicts | ({*_OPPOSITE} if verdicts & {*_OPPOSITE} else set()))
        unmarked = f"{marks}; no mark" if marks else "no mark"
        noun = effect_named(self.rows[0].effect).noun
        return f"each row's {noun} against each column; {unmarked}: cannot tell"

    def overview(self, rows: Sequence[Comparison]) -> str:
        differ = [row for row in rows if row.verdict in _OPPOSITE]
        small = sum(row.verdict == "too small to matter" for row in rows)
        rest = len(rows) - len(differ) - small
        clauses = [
            f"there is evidence of a gap in {len(differ):,}{terms.names_among(differ, rows)}",
            f"any gap is too small to matter in {small:,}",
            f"we cannot tell for {f'{rest:,}' if rest < len(rows) else 'any'}",
        ]
        said = [each for each, count in zip(clauses, (differ, small, rest), strict=True) if count]
        return f"Among {len(rows):,} pairs{terms.of_statistic(rows)}, {'; '.join(said)}"

    def table(self, most: int) -> TextTable | None:
        matrices = self._matrices()
        if not matrices:
            return super().table(most)
        names = matrices[0].names  # Every matrix has the columns of the first.
        few = len(names) <= MOST_COLUMNS
        lines = [(each, row) for each in matrices for row in range(len(names))]
        shown = lines[:most]

        def cells(name: str) -> list[str]:
            texts = (each.marked(row, each.names.index(name)) for each, row in shown)
            return [text if few else text[-1] for text in texts]

        labels = [TextColumn("group", [each.names[row] for each, row in shown], numeric=False)]
        if few:
            columns = [TextColumn(name, cells(name)) for name in names]
        else:
            marks = (
                "".join(line).replace(" ", ".") for line in zip(*map(cells, names), strict=True)
            )
            columns = [TextColumn("against each, in the first rows' order", list(marks), False)]
        sections = [each.title for each, _ in shown] if len(matrices) > 1 else []
        return TextTable(labels, columns, sections, len(lines) - len(shown))

    def judging_facts(self) -> Iterator[Fact]:
        if self._matrices():
            yield "matrix", self._key()
            yield "intervals", "to_frame(), --csv and --json give each pair's, with its p-value"
        yield from (fact for fact in super().judging_facts() if fact[0] != "baseline")

    def chart(self) -> Chart:
        if not (matrices := self._matrices()):
            return super().chart()
        limit = digits.number(terms.threshold_of((self.usable or self.rows)[0]))
        key = self._key()
        caption = f"{key[0].upper()}{key[1:]}. Judged by {terms.p_name(self.rows)} under {limit}."
        if len(matrices) > MOST_PANELS:
            caption += f" Only the first {MOST_PANELS} of {len(matrices):,} matrices are shown."
        return matrix.chart(matrices[:MOST_PANELS], caption + " Has warnings." * self.has_doubts)

    def forest_title(self, first: Comparison) -> str:
        return (
            f"{str(first.effect).capitalize()} within each pair, with {self.interval_name(first)}"
        )

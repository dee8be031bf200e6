"""Which columns each menu of the Analyse page offers, and which it preselects.

A suggestion only fills a control that the user can see and change.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from howsure.app import limits
from howsure.errors import HowsureError
from howsure.files import ColumnFacts, Inspection, OpenFile, Role

_ID_WORDS = {"id", "key", "index", "row", "rownames", "no", "nr", "code", "zip", "unnamed"}
_UNIT_WORDS = {"subject", "user", "patient", "participant", "respondent", "student", "case"}
_TIME_WORDS = {"year", "month", "week", "day"}
_GROUP_WORDS = {"group", "arm", "variant", "treat", "treated", "treatment", "condition"}
_SCORE_WORDS = {"score", "p", "prob", "probability", "pred", "predicted", "prediction", "risk"}
_BEFORE_WORDS = {"before", "pre", "pretest", "baseline"}
_AFTER_WORDS = {"after", "post", "posttest", "followup", "follow"}
_BASELINE_WORDS = {"control", "placebo", "untreated"} | _BEFORE_WORDS
_FEW = 12  # A column of numbers with more distinct values is a measurement.
_MOST_SIDE_BY_SIDE = 6


@dataclass(frozen=True, eq=False)
class _Column:
    """`values` are typed and `labels` are as groups are named. Either is empty if not needed."""

    facts: ColumnFacts
    rows: int
    values: pl.Series
    labels: list[str]

    @property
    def name(self) -> str:
        return self.facts.name

    @property
    def is_number(self) -> bool:
        return self.facts.type in ("number", "yes/no", "duration")

    def is_called(self, words: set[str]) -> bool:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.name).lower()
        return not words.isdisjoint(re.findall(r"[a-z]+", spaced))

    @property
    def is_id(self) -> bool:
        """By its name, or because it counts the rows."""
        values, last_word = self.values, re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", self.name)[-1]
        if last_word.lower() in _ID_WORDS or self.name.lower() in _UNIT_WORDS | {"#", "number"}:
            return True
        counts_rows = len(values) > 4 and values.diff()[1:].eq(1).all()
        return counts_rows and not self.is_called(_BASELINE_WORDS | _AFTER_WORDS | _GROUP_WORDS)

    @property
    def has_few_values(self) -> bool:
        return self.facts.distinct <= min(_FEW, self.rows / 2)

    def is_on_the_scale_of(self, other: "_Column") -> bool:
        are_flags = max(self.facts.distinct, other.facts.distinct) <= 2
        if are_flags or self.values.is_empty() or other.values.is_empty():
            return self.facts.type == other.facts.type
        small, large = sorted(np.abs(each.values.to_numpy()).mean() for each in (self, other))
        return bool(large <= 4 * small)

    @property
    def is_group(self) -> bool:
        if self.facts.type == "number" and not self.is_called(_GROUP_WORDS):
            return self.has_few_values and self.facts.distinct == 2
        return self.has_few_values and self.facts.distinct >= 2 and self.facts.type != "date"

    @property
    def is_binary(self) -> bool:
        return self.facts.distinct == 2 and len(self.conditions) == 2

    @property
    def is_count(self) -> bool:
        values = self.values
        return not values.is_empty() and bool(((values >= 0) & (values % 1 == 0)).all())

    @property
    def is_score(self) -> bool:
        """By its name, or because it could be a probability."""
        if self.values.is_empty() or self.is_binary:
            return False
        return self.is_called(_SCORE_WORDS) or bool(self.values.is_between(0, 1).all())

    @property
    def kinds(self) -> list[str]:
        suits = {
            "any": True,
            "number": self.is_number,
            "time": self.facts.type in ("number", "date"),
            "binary": self.is_binary,
            "count": self.is_count,
            "category": bool(self.conditions),
            "predictor": self.is_number or bool(self.conditions),
        }
        return [kind for kind, holds in suits.items() if holds]

    @property
    def conditions(self) -> list[tuple[str, str]]:
        """What a share can count: the end of a comparison, and its text in the menu."""
        if self.facts.type == "yes/no":
            return [("== True", "yes"), ("== False", "no")]
        if self.facts.type == "text":
            return [(f"== {label!r}", label) for label in self.labels]
        if self.facts.type != "number" or not self.labels:
            return []
        numbers = [str(each).removesuffix(".0") for each in self.values.unique().sort().reverse()]
        at_least = [(f">= {number}", f"{number} or more") for number in numbers[1:-1]]
        return [(f"== {number}", number) for number in numbers] + at_least

    @property
    def outcomes(self) -> list[tuple[str, str]]:
        """The conditions of a binary column. The first is yes, or the value that sorts last."""
        if not self.is_binary:
            return []
        return self.conditions[::-1] if self.facts.type == "text" else self.conditions


def menus_for(source: OpenFile, found: Inspection) -> dict[str, Any]:
    """Each column's kinds and lists; and for each control, its suggestions with the best first."""
    columns = _columns(source, found)
    described = [
        {
            "name": column.name,
            "kinds": column.kinds,
            "names": [(column.name, column.name)],
            "labels": [(label, label) for label in column.labels],
            "conditions": column.conditions,
            "outcomes": column.outcomes,
        }
        for column in columns
    ]
    usable = [column for column in columns if not column.is_id or len(columns) == 1]
    return {"columns": described, "suggested": _suggested(usable, len(usable) < len(columns))}


def _columns(source: OpenFile, found: Inspection) -> list[_Column]:
    plain = [each for each in found.columns if each.type not in ("other", "empty")]
    numbers = [each.name for each in plain if each.type == "number" and not each.doubt]
    few = [each.name for each in plain if each.distinct <= limits.RESULT_ROWS]
    values, labels = _load(source, numbers, "number"), _load(source, few, "label")
    return [
        _Column(
            facts,
            found.rows,
            values.get(facts.name, pl.Series()),
            _sorted_labels(labels[facts.name]) if facts.name in labels else [],
        )
        for facts in found.columns
    ]


def _load(source: OpenFile, names: Sequence[str], role: Role) -> dict[str, pl.Series]:
    """The values present in each column. The inspection has reported whatever stops this."""
    lenient = replace(source.options, totals=source.options.totals or "keep", drop_unreadable=True)
    try:
        frame = replace(source, options=lenient).load(dict.fromkeys(names, role)).frame
    except HowsureError:
        return {}
    return {column.name: column.drop_nulls() for column in frame}


def _sorted_labels(labels: pl.Series) -> list[str]:
    distinct = labels.unique().sort()
    by_size = distinct.cast(pl.String).cast(pl.Float64, strict=False).arg_sort(nulls_last=True)
    return list(map(str, distinct.gather(by_size)))


def _suggested(columns: list[_Column], has_ids: bool) -> dict[str, list[Any]]:
    groups = [column for column in columns if column.is_group]
    groups.sort(key=lambda each: (not each.is_called(_GROUP_WORDS), each.facts.type == "number"))
    sides = _side_by_side(columns, groups)
    numbers = [column for column in columns if column.is_number]
    measures = sorted(numbers, key=lambda each: _rank_as_measure(each, groups))
    categories = [column for column in columns if column.conditions and column.has_few_values]
    categories.sort(key=lambda each: (*_rank_as_measure(each, groups), each.facts.distinct > 2))
    baselines = [column for column in sides if column.is_called(_BASELINE_WORDS)]
    outcomes = [each for each in measures if not each.is_called(_GROUP_WORDS | _TIME_WORDS)]
    by_column = {
        "column": measures,
        "response": measures,
        "count": [each for each in outcomes if each.is_count],
        "outcome": [each for each in outcomes if each.is_binary],
        "score": [each for each in measures if each.is_score],
        "other": numbers,
        "category": categories,
        "group": [] if sides else groups,
        "baseline_column": baselines,
    }
    return {name: [each.name for each in best] for name, best in by_column.items()} | {
        "statistic": ["mean" if numbers else "share"],
        "layout": [_layout(sides, has_ids)],
        "columns": [[each.name for each in sides or numbers[:2]]],
    }


def _rank_as_measure(column: _Column, groups: list[_Column]) -> tuple[bool, ...]:
    """Lower is likelier to be what was measured."""
    is_first_group = bool(groups) and column is groups[0]
    return column.is_called(_TIME_WORDS), is_first_group, column.has_few_values


def _side_by_side(columns: list[_Column], groups: list[_Column]) -> list[_Column]:
    """The columns that look like one measurement in several groups, if any do."""
    named = [each for each in columns if each.is_called(_BEFORE_WORDS | _AFTER_WORDS)]
    has_named_group = any(each.is_called(_GROUP_WORDS) for each in groups)
    if len(named) == 2 and named[0].facts.type == named[1].facts.type and not has_named_group:
        return named
    alike = [each for each in columns if each.is_number] or columns
    if not 2 <= len(alike) <= _MOST_SIDE_BY_SIDE:
        return []
    baselines = [each for each in alike if each.is_called(_BASELINE_WORDS)]
    if baselines and len(alike) == 2 and not groups:
        return alike
    sides = [each for each in alike if each.is_on_the_scale_of((baselines or alike)[0])]
    if baselines or all(each.is_called(_GROUP_WORDS) for each in alike):
        return sides if len(sides) > 1 and all(each in sides for each in groups) else []
    return sides if sides == alike and alike[0].is_number and not groups else []


def _layout(sides: list[_Column], has_ids: bool) -> str:
    if not sides:
        return "rows"
    is_level = len({each.facts.missing for each in sides}) == 1
    is_paired = any(each.is_called(_BEFORE_WORDS) for each in sides) or (has_ids and is_level)
    return "pairs" if is_paired else "columns"

"""What the choice of method and the notes need to know of the rows themselves."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from howsure.arrays import Floats, Ints, at
from howsure.diagnostics import data as data_checks
from howsure.sources.dask.features import Recipe, Rules
from howsure.sources.dask.partition import Label, Partition
from howsure.sources.dask.question import built_ins
from howsure.statistics.base import Sums
from howsure.statistics.encoding import Encoded
from howsure.statistics.metrics import rarest_class
from howsure.statistics.terms import StatisticCall, Term

Kind = Literal["strata", "least", "gap", "rare", "trials", "order"]
Inputs = dict[StatisticCall, Encoded]
Found = tuple[Kind, tuple[StatisticCall, ...], Any]  # A fact, after its kind and what it is about.


class About(NamedTuple):
    """Names a fact of one cell. `places` are those of its statistics among the `built_ins`."""

    kind: Kind
    cell: int
    places: tuple[int, ...] = ()


@dataclass(frozen=True)
class Least:
    """The least of so many values."""

    value: float
    count: int

    @classmethod
    def of(cls, values: Floats) -> "Least":
        return cls(float(values.min()), len(values))

    def __add__(self, other: "Least") -> "Least":
        return Least(min(self.value, other.value), self.count + other.count)


def facts_of(recipe: Recipe, fullest: list[int], part: Partition, number: int) -> dict[About, Any]:
    """Facts that add up over partitions. Only a cell's `fullest` partition tells of its order."""
    terms, found = recipe.question.terms, dict[About, Any]()
    inputs = part.inputs(terms, recipe.examples) if len(part) else {}
    places = {call: place for place, call in enumerate(built_ins(terms))}
    for cell, rows in recipe.rows(part).items():
        facts = list(_of_amounts(terms, inputs, rows))
        facts += _of_counts(recipe.rules[cell], inputs, part, rows)
        if part.strata is not None and "group" in recipe.question.options:
            facts.append(("strata", (), _mix(part, rows)))
        if fullest[cell] == number and part.clusters is None and part.counts is None:
            facts += [("order", (call,), _neighbours(inputs[call], part, rows)) for call in inputs]
        for kind, calls, fact in facts:
            found[About(kind, cell, tuple(places[call] for call in calls))] = fact
    return found


def _of_amounts(terms: list[Term], inputs: Inputs, rows: Ints | None) -> Iterator[Found]:
    """The least of each column that is added up, and of its excess over another in a rate."""
    added = [call for call in inputs if call.statistic.kind in ("mean", "sum")]
    values = {call: at(inputs[call].columns[0], rows) for call in added}
    for call in added:
        yield "least", (call,), Least.of(values[call])
    for calls in (built_ins([term]) for term in terms):
        if len(calls) == 2 and all(call in values for call in calls):
            for some, every in itertools.permutations(calls):
                yield "gap", (some, every), Least.of(values[every] - values[some])


def _of_counts(rules: Rules, inputs: Inputs, part: Partition, rows: Ints | None) -> Iterator[Found]:
    for call, encoded in inputs.items():
        if call in rules and len(encoded.columns) == 1:
            yield "rare", (call,), _rare(rules[call], encoded, part, rows)
        if call.statistic.trials:
            yield "trials", (call,), _trials(call, encoded, part, rows)


def _rare(rule: Sums, encoded: Encoded, part: Partition, rows: Ints | None) -> Ints:
    """The rows at a middle value, and the others. The first feature is the distance from it."""
    differs = rule.features(at(encoded.columns[0], rows))[0] != 0
    others = np.count_nonzero(differs) if part.counts is None else at(part.counts, rows) @ differs
    return np.array([part.size(rows) - others, others])


def _mix(part: Partition, rows: Ints | None) -> Counter[Label]:
    """The rows in each stratum."""
    assert part.strata is not None
    codes, labels = part.strata
    sizes = np.bincount(at(codes, rows), at(part.counts, rows))
    return Counter({labels[code]: int(sizes[code]) for code in np.flatnonzero(sizes)})


def _trials(call: StatisticCall, encoded: Encoded, part: Partition, rows: Ints | None) -> Floats:
    """Numbers that add up: the trials, NaN if there is no share, or the size of each class."""
    assert call.statistic.trials
    columns = [at(column, rows) for column in encoded.columns]
    repeats = np.ones(len(columns[0])) if part.counts is None else at(part.counts, rows)
    found = call.statistic.trials(repeats, *columns, **encoded.parameters)
    if found is None or found[1]:
        return np.array([np.nan if found is None else found[0]])
    classes = max(2, encoded.parameters["classes"])
    return np.asarray(np.bincount(columns[0].astype(np.int64), repeats, classes), np.float64)


def trials_from(added: Floats) -> tuple[float, bool] | None:
    if len(added) > 1:
        return rarest_class(added, np.arange(len(added), dtype=np.float64))
    return None if np.isnan(added[0]) else (float(added[0]), True)


def _neighbours(
    encoded: Encoded, part: Partition, rows: Ints | None
) -> list[tuple[int, float | None]]:
    first = slice(data_checks.SERIAL_ROWS) if rows is None else rows[: data_checks.SERIAL_ROWS]
    strata = None if part.strata is None else part.strata[0][first]
    columns = (column[first] for column in encoded.columns[: data_checks.SERIAL_COLUMNS])
    return [(len(each), data_checks.neighbour_correlation(each, strata)) for each in columns]

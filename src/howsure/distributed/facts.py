"""What the choice of method and the notes need to know of the rows themselves."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from howsure.arrays import Floats, Ints
from howsure.distributed.features import Recipe
from howsure.distributed.partition import Label, Partition, at
from howsure.distributed.question import built_ins
from howsure.inference import data_checks
from howsure.statistics.encoding import Encoded
from howsure.statistics.rules import Sums
from howsure.statistics.shares import rarest_class
from howsure.statistics.terms import Use

MOST_COLUMNS = 8  # Whose neighbours are compared.


def facts_of(
    recipe: Recipe, fullest: list[int], part: Partition, number: int
) -> dict[tuple[str, int, int], Any]:
    """By kind of fact, cell and statistic. Only a cell's `fullest` partition tells of its order."""
    found: dict[tuple[str, int, int], Any] = {}
    inputs = part.inputs(recipe.question.terms, recipe.examples) if len(part) else {}
    uses = built_ins(recipe.question.terms)
    amounts = [use for use in uses if use.statistic.kind in ("mean", "sum")]
    rates = [own for term in recipe.question.terms if len(own := built_ins([term])) == 2]
    for cell, rows in recipe.rows(part).items():
        values = {use: at(inputs[use].columns[0], rows) for use in amounts}
        if part.strata is not None and "group" in recipe.question.options:
            found["strata", cell, 0] = _mix(part, rows)
        for some, every in (pair for own in rates for pair in itertools.permutations(own)):
            if some in values and every in values:
                gaps = _signs(values[every] - values[some])
                found[f"below {uses.index(every)}", cell, uses.index(some)] = gaps
        for place, use in enumerate(uses):
            if use in values:
                found["signs", cell, place] = _signs(values[use])
            if use in recipe.rules[cell] and len(inputs[use].columns) == 1:
                found["rare", cell, place] = _rare(recipe.rules[cell][use], inputs[use], part, rows)
            if use.statistic.trials:
                found["trials", cell, place] = _trials(use, inputs[use], part, rows)
            if fullest[cell] == number and part.clusters is None and part.counts is None:
                found["order", cell, place] = list(_neighbours(inputs[use], part, rows))
    return found


def _signs(values: Floats) -> Ints:
    """How many are negative, how many are 0, and how many there are."""
    return np.array([np.count_nonzero(values < 0), np.count_nonzero(values == 0), len(values)])


def _rare(rule: Sums, encoded: Encoded, part: Partition, rows: Ints | None) -> Ints:
    """The rows at a middle value, and the others. The first feature is the distance from it."""
    differs = rule.features(at(encoded.columns[0], rows))[0] != 0
    others = np.count_nonzero(differs) if part.counts is None else at(part.counts, rows) @ differs
    return np.array([part.size(rows) - others, others])


def _mix(part: Partition, rows: Ints | None) -> Counter[Label]:
    """The rows in each stratum."""
    assert part.strata is not None
    codes, labels = part.strata
    sizes = np.bincount(at(codes, rows), None if part.counts is None else at(part.counts, rows))
    return Counter({labels[code]: int(sizes[code]) for code in np.flatnonzero(sizes)})


def _trials(use: Use, encoded: Encoded, part: Partition, rows: Ints | None) -> Floats:
    """Numbers that add up: the trials, NaN if there is no share, or the size of each class."""
    assert use.statistic.trials
    columns = [at(column, rows) for column in encoded.columns]
    repeats = np.ones(len(columns[0])) if part.counts is None else at(part.counts, rows)
    found = use.statistic.trials(repeats, *columns, **encoded.parameters)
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
) -> Iterator[tuple[int, float | None]]:
    first = slice(data_checks.SERIAL_ROWS) if rows is None else rows[: data_checks.SERIAL_ROWS]
    strata = None if part.strata is None else part.strata[0][first]
    for column in encoded.columns[:MOST_COLUMNS]:
        yield len(column[first]), data_checks.neighbour_correlation(column[first], strata)

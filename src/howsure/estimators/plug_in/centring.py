"""Measure a column from a value near its middle, where a large offset would cost digits.

A mean of values near 1.7e15 is rounded to a quarter, so two such means differ in steps of a
quarter. With the offset taken away, which is exact, their difference keeps every digit.
"""

from dataclasses import replace
from typing import Any

from howsure.arrays import Floats
from howsure.estimators.plug_in.samples import Sample
from howsure.expressions.arithmetic import leaves_of
from howsure.statistics.moments import centre_of

FAR = 1e4  # An offset of this many times the range costs four of float64's sixteen digits.


def is_far(low: Any, high: Any) -> Any:
    """Whether values from `low` to `high` lie far from 0 for their range."""
    return (low < high) & (FAR * (high - low) < abs(low))


def offset_of(column: Floats) -> float:
    """A middle value, if all values lie far from 0 for their range; otherwise 0."""
    ends = sorted([float(column[0]), float(column[-1])])
    if ends[0] < ends[1] and not is_far(*ends):  # Two values settle it for most columns.
        return 0.0
    return centre_of(column) if is_far(column.min(), column.max()) else 0.0


def centred(sample: Sample) -> tuple[Sample, dict[str, float]]:
    """The same units, with each term that is a mean, median or the like moved by its offset.

    Also gives those offsets, by the term's name. With none, it gives the sample itself.
    """
    model = sample.model
    formulas = [term.tree for term in model.terms if leaves_of(term.tree) != [term.tree]]
    in_formulas = {bound for tree in formulas for bound in leaves_of(tree)}
    inputs = dict(model.inputs)
    offsets = {}
    for call, encoded in model.inputs.items():
        if not call.statistic.location or call in in_formulas:
            continue
        if offset := offset_of(encoded.columns[0]):
            inputs[call] = replace(
                encoded, columns=[encoded.columns[0] - offset, *encoded.columns[1:]]
            )
            offsets[call] = offset
    if not offsets:
        return sample, {}
    by_name = {term.name: offsets[term.tree] for term in model.terms if term.tree in offsets}
    return sample.holding(replace(model, inputs=inputs)), by_name

"""How far rounding can move a test statistic, so that equal arrangements count as tied."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from howsure.arrays import EPSILON, SPAN, Bools, Floats, once_each, spans
from howsure.data.numbers import rounded_to
from howsure.estimators.plug_in.centring import is_far, offset_of
from howsure.inference.distribution import spread_of

_EPSILON_32 = float(np.finfo(np.float32).eps)


class Precision(NamedTuple):
    """Of some columns. `rounding` is their error, and their sums', in standard deviations."""

    rounding: float = 0.0
    largest: float = 0.0
    is_whole: bool = True


def worst(each: Iterable[Precision]) -> Precision:
    """That of all the columns together."""
    if len(distinct := set(each)) < 2:
        return distinct.pop() if distinct else Precision()
    rounding, largest, is_whole = zip(*distinct, strict=True)
    return Precision(max(rounding), max(largest), all(is_whole))


def precisions(columns: Iterable[Floats], operands: float) -> dict[int, Precision]:
    """Each column's, by its `id`. It was worked out from numbers as large as `operands`."""
    by_length: dict[int, list[Floats]] = {}
    for column in once_each(columns):
        by_length.setdefault(len(column), []).append(column)
    found: dict[int, Precision] = {}
    for length, alike in by_length.items():
        for some in (alike[part] for part in spans(len(alike), SPAN // length + 1)):
            found.update(zip(map(id, some), _measured(some, operands), strict=True))
    return found


def _measured(columns: Sequence[Floats], operands: float) -> Iterable[Precision]:
    values = np.array(columns) if len(columns) > 1 else columns[0][None]
    n = values.shape[1]
    low, high = values.min(axis=1), values.max(axis=1)
    mean = values.sum(axis=1, keepdims=True) / n
    squares = sum(np.square(values[:, rows] - mean).sum(axis=1) for rows in spans(n))
    deviation = np.sqrt(squares / n)
    deviation[deviation == 0] = np.inf
    largest, whole, far = np.maximum(-low, high), _are_whole(values), is_far(low, high)
    size = np.where(far, high - low, largest)
    rounding = 32 * EPSILON * np.maximum(size / deviation, np.minimum(operands / deviation, 1e7))
    for place in (far & ~whole).nonzero()[0]:  # A whole number is exact, however large.
        rounding[place] += 4 * EPSILON * abs(offset_of(values[place])) / deviation[place]
    head = values[:, : min(n // 2 + 1, 1000)]  # The second half may be its mirror image.
    if np.count_nonzero(single := (rounded_to(np.dtype(np.float32), head) == head).all(axis=1)):
        coarse = np.minimum(8 * _EPSILON_32 * np.maximum(largest, operands) / deviation, 1e-3)
        rounding += coarse * (single & ~_are_whole(head))
    return map(Precision, rounding.tolist(), largest.tolist(), whole.tolist())


def _are_whole(values: Floats) -> Bools:
    whole = np.ones(len(values), bool)
    for rows in spans(values.shape[1]):
        whole &= (values[:, rows] == np.rint(values[:, rows])).all(axis=1)
        if not np.count_nonzero(whole):
            break
    return whole


def tie_tolerance(size: float, data: Precision, drawn: Floats, observed: float) -> float:
    """How far rounding can move a statistic of this `size`. The data's own rounding counts too."""
    spread = spread_of(drawn)
    finite = abs(observed) if math.isfinite(observed) else 0.0
    of_result = 8 * EPSILON * size
    if spread / 500 < of_result < spread and data.is_whole:
        of_result = spread / 500  # So coarse a bound would tie arrangements that plainly differ.
    return of_result + max(32 * EPSILON, data.rounding) * (spread + finite)

"""Turn a statistic's columns into numbers, once for all groups so that classes agree."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from howsure.arrays import Floats, largest
from howsure.data.column_types import DURATIONS, Column, concatenate
from howsure.data.numbers import FLOAT_LIMIT, is_exact
from howsure.errors import HowsureError, listing, unknown

ROUNDING = 0.0051  # A probability may have been rounded to two decimals.
LARGEST = 1e60  # A fourth power, and its total, must stay within float64.


@dataclass(frozen=True)
class Encoded:
    """`assumed` names the class taken as positive, where that was a guess."""

    columns: list[Floats]
    parameters: dict[str, Any] = field(default_factory=dict)
    assumed: Any = None
    holds: Literal["durations", "yes/no"] | None = (
        None  # What the first column was, if not numbers.
    )


def finite(column: Column) -> Floats:
    values = column.floats()
    size = largest(values)
    if np.isinf(size):
        raise HowsureError(
            f"{column.name!r} has {np.isinf(values).sum():,} infinite values. Correct them, "
            f'or leave them out with where="abs(`{column.name}`) < 1e99".'
        )
    if size > LARGEST or 0 < size < 1 / LARGEST:
        raise HowsureError(
            f"{column.name!r} has values of size {size:.3g}, whose powers float64 cannot hold. "
            f"Rescale it to between {1 / LARGEST:g} and {LARGEST:g}."
        )
    if size > FLOAT_LIMIT and is_exact(column.values):
        _check_digits(column, values, size)
    return values


def _check_digits(column: Column, values: Floats, size: float) -> None:
    """Refuse whole numbers so long that rounding them to float64 would blur their differences."""
    lowest, highest = column.values.min(), column.values.max()
    blurred = lowest < highest and np.ptp(values) < 1e4 * np.spacing(size)
    if blurred and any(int(cell) != int(float(cell)) for cell in column.values):
        raise HowsureError(
            f"The values of {column.name!r} differ only in digits that float64 cannot hold. "
            f"Subtract what they share, as in `{column.name}` - {lowest}."
        )


def numbers(columns: Sequence[Column], **parameters: Any) -> Encoded:
    floats = [finite(column) for column in columns]
    if columns[0].values.dtype == bool:
        return Encoded(floats, parameters, holds="yes/no")
    return Encoded(floats, parameters, holds="durations" if columns[0].type == DURATIONS else None)


def _classes(columns: Sequence[Column]) -> tuple[list[Floats], list[Any]]:
    if len({column.is_number for column in columns}) > 1:
        raise HowsureError(
            f"Of {columns[0].name!r} and {columns[1].name!r}, one is text and the other numeric. "
            "Give both the same labels, or compare the text, as in y == 'spam'."
        )
    for column in columns:
        kind = column.values.dtype.kind
        if kind in "fO" and ((finite(column) if kind == "f" else column.floats()) % 1).any():
            raise HowsureError(
                f"{column.name!r} holds fractions, where class labels belong. The truth comes "
                f"first. Turn a score into labels with a cut, as in `{column.name}` > 0.5."
            )
    codes, labels = _numbered(columns)
    if not set(labels) <= {0, 1} and len({c.values.dtype.kind == "b" for c in columns}) > 1:
        coded = next(c.name for c in columns if c.values.dtype.kind != "b")
        raise HowsureError(
            f"{coded!r} holds other labels than 0 and 1, but is set against true and false. "
            f"Compare it too, as in `{coded}` == {labels[-1]}."
        )
    return codes, labels


def _numbered(columns: Sequence[Column]) -> tuple[list[Floats], list[Any]]:
    """Each cell's place among the labels of all the columns, in their order, and those labels."""
    kinds = [np.unique(column.values) for column in columns]
    distinct = [replace(c, values=own, missing=None) for c, own in zip(columns, kinds, strict=True)]
    joint, labels = concatenate("", distinct).factor()
    places = np.split(joint * 1.0, np.cumsum([len(own) for own in kinds])[:-1])
    found = zip(columns, kinds, places, strict=True)
    return [place[np.searchsorted(own, column.values)] for column, own, place in found], labels


def _positive(labels: list[Any], positive: Any, prefer_one: bool) -> tuple[int, Any]:
    """The number of the positive class (-1 if it is absent), and its label if it was a guess."""
    if positive is not None:
        if positive not in labels:
            raise unknown("class", positive, labels)
        return labels.index(positive), None
    usual = set(labels) <= {0, 1} or set(labels) <= {-1, 1}
    if usual or (prefer_one and 1 in labels):
        return labels.index(1) if 1 in labels else -1, None if usual else 1
    return len(labels) - 1, labels[-1]


def labels(columns: Sequence[Column]) -> Encoded:
    """Truth and prediction, for a metric that treats all classes alike."""
    codes, classes = _classes(columns)
    return Encoded(codes, {"classes": len(classes)})


def positives(columns: Sequence[Column], positive: Any) -> Encoded:
    """Truth and prediction, as one class against the rest; or every class, if there are many."""
    codes, classes = _classes(columns)
    if len(classes) > 2 and positive is None:
        return Encoded(codes, {"classes": len(classes)})
    chosen, assumed = _positive(classes, positive, prefer_one=True)
    return Encoded([(each == chosen) * 1.0 for each in codes], {"classes": 2}, assumed)


def scores(columns: Sequence[Column], positive: Any, prefer_one: bool = False) -> Encoded:
    """The truth, then the positive class's score, or a score for each class in their order."""
    [truth], classes = _classes(columns[:1])
    given = [finite(column) for column in columns[1:]]
    if len(given) == len(classes) > 1:
        if len(classes) > 2 and positive is None:
            return Encoded([truth, *given])
        given = [given[_positive(classes, positive, prefer_one)[0]]]
    if len(given) > 1 or (len(classes) > 2 and positive is None):
        raise HowsureError(
            f"{columns[0].name!r} has {len(classes)} classes ({listing(classes)}), but there are "
            f"{len(given)} columns of scores. The truth comes first. Give one column for each "
            "class in that order, or one column with positive= set to its class."
        )
    chosen, assumed = _positive(classes, positive, prefer_one)
    return Encoded([(truth == chosen) * 1.0, *given], assumed=assumed)


def chances(columns: Sequence[Column], positive: Any) -> Encoded:
    encoded = scores(columns, positive)
    for column in columns[1:]:
        values = column.floats()
        if values.min() < 0 or values.max() > 1:
            raise HowsureError(
                f"{column.name!r} runs from {values.min():g} to {values.max():g}. "
                "This metric takes the truth, then probabilities between 0 and 1."
            )
    if len(columns) > 2:
        _check_complete(columns[1:])
    return encoded


def _check_complete(columns: Sequence[Column]) -> None:
    totals = np.sum([column.floats() for column in columns], axis=0)
    worst = totals[np.abs(totals - 1).argmax()]
    if abs(worst - 1) > ROUNDING * len(columns):
        raise HowsureError(
            f"{listing(column.name for column in columns)} add up to {worst:g} in one row. "
            "Give each class's probability, so that they add up to 1."
        )

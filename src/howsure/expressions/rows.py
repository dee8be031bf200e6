"""Evaluate a row expression: one value for each row."""

import functools
import operator
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import numpy as np

from howsure.arrays import Array, Bools
from howsure.data.columns import Column
from howsure.errors import HowsureError, unknown
from howsure.expressions.syntax import Call, Constant, Name, Node, names_in

ARITHMETIC: dict[str, np.ufunc] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power,
    "%": np.mod, "//": np.floor_divide, "negative": np.negative, "positive": np.positive,
    "log": np.log, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs,
}  # fmt: skip
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
    ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
FUNCTIONS = ("log", "exp", "sqrt", "abs")
_TRUTH = {"true": 1, "yes": 1, "false": 0, "no": 0}
_ZONED = re.compile(r":\d\d(\.\d+)?(Z|[-+]\d\d(:?\d\d)?)$")

Lookup = Callable[[str], Column]


def arithmetic(node: Call) -> np.ufunc:
    """The function that a call names, once its arguments are known to fit."""
    function = ARITHMETIC[node.name]
    if len(node.arguments) != function.nin or node.keywords:
        raise HowsureError(f"{node.name} takes one argument, as in {node.name}(x).")
    return function


def evaluate(node: Node, column: Lookup) -> Column:
    """Constants come back with a single value, to be broadcast."""
    if isinstance(node, Name):
        return column(node.text)
    if isinstance(node, Constant):
        if isinstance(node.value, str):
            return Column(node.value, np.zeros(1, np.int64), np.array([node.value], dtype=object))
        exact = isinstance(node.value, int) and abs(node.value) < 2**63
        return Column(str(node.value), np.array([node.value], dtype=np.int64 if exact else float))
    arguments = [evaluate(argument, column) for argument in node.arguments]
    return Column(", ".join(names_in(node)), _apply(node, arguments))


def _apply(node: Call, arguments: list[Column]) -> Array:
    if node.name in ARITHMETIC:
        return _calculate(node, arguments)
    if node.name in COMPARISONS:
        return _compare(node.name, *arguments)
    if node.name in ("in", "not in"):
        return _among(node, arguments) ^ (node.name == "not in")
    if node.name == "not":
        return ~truth(arguments[0])
    if node.name in ("and", "or"):
        join = np.logical_and if node.name == "and" else np.logical_or
        return functools.reduce(join, map(truth, arguments))
    raise unknown("function of a row", node.name, FUNCTIONS)


def _calculate(node: Call, arguments: list[Column]) -> Array:
    inputs = [argument.floats() for argument in arguments]
    with np.errstate(all="ignore"):
        values: Array = arithmetic(node)(*inputs)
    if not (defined := np.isfinite(values)).all():
        example = " and ".join(f"{x[~defined][0]:g}" for x in np.broadcast_arrays(*inputs))
        raise HowsureError(
            f"{node.name!r} has no finite value in {(~defined).sum():,} rows of "
            f"{', '.join(names_in(node)) or 'the data'}, such as for {example}. "
            "Leave them out with where, or change the expression."
        )
    return values


def _among(node: Call, arguments: list[Column]) -> Bools:
    if not all(isinstance(choice, Constant) for choice in node.arguments[1:]):
        raise HowsureError("'in' takes a list of numbers or quoted text, as in x in ['a', 'b'].")
    found = np.zeros(arguments[0].values.shape, bool)
    for choice in arguments[1:]:
        found |= _compare("==", arguments[0], choice)
    return found


def truth(column: Column) -> Bools:
    """A condition's values. Only true and false, or 1 and 0, will do."""
    values = column.values
    if values.dtype != bool and not (column.is_number and ((values == 0) | (values == 1)).all()):
        raise HowsureError(f"{column.name!r} is not true or false. Compare it, as in x > 0.")
    return values.astype(bool, copy=False)


def _compare(symbol: str, left: Column, right: Column) -> Array:
    compare = COMPARISONS[symbol]
    if left.labels is not None and right.labels is not None:
        order = np.unique(np.concatenate([left.labels, right.labels]), return_inverse=True)[1]
        sides = order[left.values], order[len(left.labels) + right.values]
    else:
        sides = _like(left, right), _like(right, left)
    return np.asarray(compare(*sides))


def _like(column: Column, other: Column) -> Array:
    """A column's values in a form that compares with the other's."""
    kind = other.values.dtype.kind
    if column.labels is None:
        if column.local is not None and other.local is None and not _names_zone(other):
            return column.local
        if other.labels is not None or column.is_number == other.is_number:
            return column.values
    elif kind == "M":
        try:
            dates = [_in_utc(x) for x in column.labels] if _names_zone(column) else column.labels
            return np.array(dates, "datetime64[us]")[column.values]
        except ValueError:
            raise HowsureError(f"Write {column.name!r} as a date like '2024-01-31'.") from None
    elif kind == "b" and len(column.labels) == 1 and column.labels[0].lower() in _TRUTH:
        return np.array([_TRUTH[column.labels[0].lower()]])[column.values]
    raise HowsureError(
        f"Cannot compare {column.name!r} with {other.name!r}: only one of them is numeric. "
        "Put quotes round text and dates, and none round numbers."
    )


def _names_zone(column: Column) -> bool:
    """Whether it is text such as '2024-01-31 09:00+01:00'."""
    return column.labels is not None and all(map(_ZONED.search, column.labels))


def _in_utc(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None)

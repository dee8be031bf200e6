"""Evaluate a row expression: one value for each row, or none where it is missing.

Missing values follow SQL. Arithmetic or a comparison with one is missing, but `false and missing`
is false, `true or missing` is true, and a branch that is not taken does not count.
"""

import functools
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from howsure.arrays import Array, Bools
from howsure.data.columns import Column, concatenate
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
FUNCTIONS = ("log", "exp", "sqrt", "abs")  # These apply to statistics too.
_USAGE = {
    "clip": "clip(x, low, high)",
    "fill": "fill(x, value)",
    "log1p": "log1p(x)",
    "missing": "missing(x)",
}
_TRUTH = {"true": 1, "yes": 1, "false": 0, "no": 0}
_ZONED = re.compile(r":\d\d(\.\d+)?(Z|[-+]\d\d(:?\d\d)?)$")
_ALL_ROWS = np.ones(1, bool)  # Masks of one value are broadcast.
_NO_ROWS = np.zeros(1, bool)

Lookup = Callable[[str], Column]


def arithmetic(node: Call) -> np.ufunc:
    """The function that a call names, once its arguments are known to fit."""
    function = np.log1p if node.name == "log1p" else ARITHMETIC[node.name]
    if len(node.arguments) != function.nin or node.keywords:
        raise HowsureError(f"{node.name} takes one argument, as in {node.name}(x).")
    return function


def evaluate(node: Node, lookup: Lookup) -> Column:
    """The expression's values, and in `.missing` the rows where it has none.

    Constants come back with a single value, to be broadcast.
    """
    if isinstance(node, Name):
        return lookup(node.text)
    lookup = functools.cache(lookup)
    return _value(node, lookup, _known(missing_in(node, lookup)))


def missing_in(node: Node, lookup: Lookup) -> Bools | None:
    """The rows where the expression is missing, or None. No row's value makes this refuse."""
    holes = _union(lookup(name).missing for name in names_in(node))
    if holes is None or not isinstance(node, Call):
        return holes
    if node.name in ("and", "or", "if", "fill", "missing"):
        return _value(node, lookup, _NO_ROWS).missing
    return _union(missing_in(argument, lookup) for argument in node.arguments)


def _union(masks: Iterable[Bools | None]) -> Bools | None:
    holed = [mask for mask in masks if mask is not None and mask.any()]
    return functools.reduce(np.logical_or, holed) if holed else None


def _known(missing: Bools | None) -> Bools:
    return _ALL_ROWS if missing is None else ~missing


def _result(node: Call, values: Array, missing: Bools | None) -> Column:
    return Column(", ".join(names_in(node)), values, missing=_union([missing]))


def _value(node: Node, lookup: Lookup, needed: Bools) -> Column:
    """Only a bad value in a row that is `needed` is refused. Other rows may hold anything."""
    if isinstance(node, Name):
        return lookup(node.text)
    if isinstance(node, Constant):
        return _constant(node.value)
    if node.name in _USAGE:
        usage = _USAGE[node.name]
        if node.keywords or len(node.arguments) != usage.count(",") + 1:
            raise HowsureError(f"Write {usage}, with the arguments in that order and unnamed.")
    if node.name in _CONDITIONAL:
        return _CONDITIONAL[node.name](node, lookup, needed)
    arguments = [_value(argument, lookup, needed) for argument in node.arguments]
    if node.name == "missing":
        absent = np.broadcast_to(~_known(arguments[0].missing), len(arguments[0]))
        return _result(node, absent.copy(), None)
    missing = _union(argument.missing for argument in arguments)
    found = _apply(node, arguments, needed & _known(missing))
    return replace(found, name=", ".join(names_in(node)), missing=missing)


def _constant(value: float | int | str) -> Column:
    if isinstance(value, str):
        return Column(value, np.zeros(1, np.int64), np.array([value], dtype=object))
    exact = isinstance(value, int) and abs(value) < 2**63
    return Column(str(value), np.array([value], dtype=np.int64 if exact else float))


def _connective(node: Call, lookup: Lookup, needed: Bools) -> Column:
    """One false settles `and`, and one true `or`. A settled row needs no more operands."""
    decisive = node.name == "or"
    settled = _NO_ROWS
    missing = None
    for argument in node.arguments:
        wanted = needed & ~settled
        operand = _value(argument, lookup, wanted)
        settled = settled | ((truth(operand, wanted) == decisive) & _known(operand.missing))
        missing = _union([missing, operand.missing])
    return _result(node, settled == decisive, None if missing is None else missing & ~settled)


def _branch(node: Call, lookup: Lookup, needed: Bools) -> Column:
    condition = _value(node.arguments[0], lookup, needed)
    holds = truth(condition, needed)
    needed = needed & _known(condition.missing)
    first = _value(node.arguments[1], lookup, needed & holds)
    second = _value(node.arguments[2], lookup, needed & ~holds)
    chosen = _choose(holds, first, second)
    missing = _union([condition.missing, chosen.missing])
    return replace(chosen, name=", ".join(names_in(node)), missing=missing)


def _fill(node: Call, lookup: Lookup, needed: Bools) -> Column:
    given = _value(node.arguments[0], lookup, needed)
    known = _known(given.missing)
    filled = _choose(known, given, _value(node.arguments[1], lookup, needed & ~known))
    return replace(filled, name=given.name)


_CONDITIONAL = {"and": _connective, "or": _connective, "if": _branch, "fill": _fill}


def _choose(condition: Bools, first: Column, second: Column) -> Column:
    if first.is_number != second.is_number:
        raise HowsureError(f"Only one of {first.name!r} and {second.name!r} is numeric.")
    rows = np.where(condition, np.arange(len(first)), len(first) + np.arange(len(second)))
    chosen = concatenate("", [first, second]).take(rows)
    return replace(chosen, missing=_union([chosen.missing]))


def _apply(node: Call, arguments: list[Column], needed: Bools) -> Column:
    if node.name in ARITHMETIC or node.name == "log1p":
        return Column("", _calculate(node, arguments, needed))
    if node.name in COMPARISONS:
        return Column("", _compare(node.name, *arguments))
    if node.name in ("in", "not in"):
        return Column("", _among(node, arguments) ^ (node.name == "not in"))
    if node.name == "not":
        return Column("", ~truth(arguments[0], needed))
    if node.name == "clip":
        return _clip(arguments, needed)
    raise unknown("function of a row", node.name, [*FUNCTIONS, *_USAGE])


def _clip(arguments: list[Column], needed: Bools) -> Column:
    x, low, high = arguments
    if (_compare(">", low, high) & needed).any():
        raise HowsureError(f"In clip(x, low, high), {low.name} is above {high.name}. Swap them.")
    return _choose(_compare("<", x, low), low, _choose(_compare(">", x, high), high, x))


def _calculate(node: Call, arguments: list[Column], needed: Bools) -> Array:
    inputs = [argument.floats() for argument in arguments]
    with np.errstate(all="ignore"):
        values: Array = arithmetic(node)(*inputs)
    if (undefined := ~np.isfinite(values) & needed).any():
        first = undefined.argmax()
        example = " and ".join(f"{x[first % len(x)]:g}" for x in inputs)
        raise HowsureError(
            f"{node.name!r} has no finite value in {undefined.sum():,} rows of "
            f"{', '.join(names_in(node)) or 'the data'}, such as for {example}. "
            "Leave them out with where, or give them a value, as in log(x) if x > 0 else 0."
        )
    return values


def _among(node: Call, arguments: list[Column]) -> Bools:
    if not all(isinstance(choice, Constant) for choice in node.arguments[1:]):
        raise HowsureError("'in' takes a list of numbers or quoted text, as in x in ['a', 'b'].")
    found = np.zeros(arguments[0].values.shape, bool)
    for choice in arguments[1:]:
        found |= _compare("==", arguments[0], choice)
    return found


def truth(column: Column, needed: Bools = _ALL_ROWS) -> Bools:
    """Where a condition is known to hold. Only true and false, or 1 and 0, will do."""
    values = column.values
    if values.dtype != bool:
        needed = needed & _known(column.missing)
        if not column.is_number or ((values != 0) & (values != 1) & needed).any():
            raise HowsureError(f"{column.name!r} is not true or false. Compare it, as in x > 0.")
        values = values == 1
    return values if column.missing is None else values & ~column.missing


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

"""Evaluate a row expression: one value for each row, or none where it is missing.

Missing values follow SQL. Arithmetic or a comparison with one is missing, but `false and missing`
is false, `true or missing` is true, and a branch that is not taken does not count.
"""

import functools
import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from howsure.arrays import Array, Bools
from howsure.data.column_types import CONSTANT, DURATIONS, Column, comparable, unified
from howsure.data.numbers import exact_array
from howsure.errors import HowsureError, unknown
from howsure.expressions.calculation import calculate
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
ROW_FUNCTIONS = (*FUNCTIONS, *_USAGE)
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
    try:
        return _value(node, lookup, _ALL_ROWS)
    except HowsureError:  # It may be about a row in which another part is missing anyway.
        if (missing := missing_in(node, lookup)) is None:
            raise
    return _value(node, lookup, ~missing)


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
        return _constant(node.digits or node.value)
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


def _constant(value: float | int | Decimal | str) -> Column:
    if isinstance(value, str):
        return Column(value, np.zeros(1, np.int64), np.array([value], dtype=object))
    values = np.array([value]) if isinstance(value, float) else exact_array([value])
    return Column(str(value), values, declared=CONSTANT)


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


def _beside(column: Column, other: Column) -> Column:
    """0 is the same in every unit, so it can stand for a duration."""
    is_zero = other.type == DURATIONS and column.type == CONSTANT and not column.values.any()
    return _constant("0s") if is_zero else column


def _choose(condition: Bools, first: Column, second: Column) -> Column:
    first, second = unified([_beside(first, second), _beside(second, first)])
    values = np.where(condition, first.values, second.values)
    known = np.where(condition, _known(first.missing), _known(second.missing))
    return replace(first, values=values, missing=_union([~np.broadcast_to(known, len(values))]))


def _apply(node: Call, arguments: list[Column], needed: Bools) -> Column:
    if node.name in ARITHMETIC or node.name == "log1p":
        return _calculate(node, arguments, needed)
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


def _calculate(node: Call, arguments: list[Column], needed: Bools) -> Column:
    result, undefined = calculate(arithmetic(node), arguments)
    if (undefined := undefined & needed).any():
        cells = [each.take(np.array([undefined.argmax() % len(each)])) for each in arguments]
        example = " and ".join(str(cell.factor()[1][0]) for cell in cells)
        raise HowsureError(
            f"{node.name!r} has no finite value in {undefined.sum():,} rows of "
            f"{', '.join(names_in(node)) or 'the data'}, such as for {example}. "
            "Leave them out with where, or give them a value, as in log(x) if x > 0 else 0."
        )
    return result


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
    if values.dtype != bool and not column.is_blank:
        needed = needed & _known(column.missing)
        if not column.is_number or ((values != 0) & (values != 1) & needed).any():
            raise HowsureError(f"{column.name!r} is not true or false. Compare it, as in x > 0.")
    values = values.astype(bool, copy=False)
    return values if column.missing is None else values & ~column.missing


def _compare(symbol: str, left: Column, right: Column) -> Bools:
    sides = comparable(left, right, ordering=symbol not in ("==", "!="))
    with np.errstate(invalid="ignore"):  # A placeholder may be NaN.
        return np.asarray(COMPARISONS[symbol](*sides), dtype=bool)

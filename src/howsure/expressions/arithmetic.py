"""Arithmetic over statistics: a tree whose leaves are all evaluated on the same draw."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from howsure.arrays import Floats
from howsure.expressions.rows import ARITHMETIC
from howsure.lazy import lazy

OPERATIONS: dict[str, Callable[..., Any]] = {
    name: function for name, function in ARITHMETIC.items() if name not in ("%", "//")
}


@dataclass(frozen=True)
class Formula:
    """`operation` is one of `OPERATIONS`, or a function that uses only those."""

    operation: str | Callable[..., Any]
    arguments: tuple["Tree", ...]

    @lazy
    def leaves(self) -> list[Any]:
        return list(dict.fromkeys([leaf for each in self.arguments for leaf in leaves_of(each)]))


Tree: TypeAlias = Any  # A Formula, a float, or a leaf of any other type.


def value_of(tree: Tree, leaf_value: Callable[[Any], Any]) -> Any:
    if isinstance(tree, Formula):
        values = [value_of(argument, leaf_value) for argument in tree.arguments]
        return (tree.operation if callable(tree.operation) else OPERATIONS[tree.operation])(*values)
    return np.float64(tree) if isinstance(tree, float) else leaf_value(tree)


def _formulas_in(tree: Tree) -> list[Formula]:
    if not isinstance(tree, Formula):
        return []
    return [tree, *[inner for argument in tree.arguments for inner in _formulas_in(argument)]]


def leaves_of(tree: Tree) -> list[Any]:
    if isinstance(tree, Formula):
        return tree.leaves
    return [] if isinstance(tree, float) else [tree]


def replace_leaves(tree: Tree, change: Callable[[Any], Tree]) -> Tree:
    if isinstance(tree, Formula):
        return Formula(tree.operation, tuple(replace_leaves(a, change) for a in tree.arguments))
    return tree if isinstance(tree, float) else change(tree)


def denominators_of(tree: Tree) -> list[Tree]:
    """The parts that are divided by, and that vary."""
    if not (formulas := [each for each in _formulas_in(tree) if each.operation in ("/", "**")]):
        return []
    below = [each.arguments[1] for each in formulas if each.operation == "/"]
    below += [each.arguments[0] for each in formulas if (_exponent(each) or 0) < 0]
    below = [b.arguments[0] if getattr(b, "operation", "") == "abs" else b for b in below]
    return [each for each in below if leaves_of(each)]


def _exponent(tree: Tree) -> float | None:
    """Of a power whose exponent is fixed."""
    if not isinstance(tree, Formula) or tree.operation != "**" or leaves_of(tree.arguments[1]):
        return None
    return float(value_of(tree.arguments[1], np.asarray))


def is_folded(tree: Tree) -> bool:
    """Whether it is a multiple of a square, a product or the like, which is flat about 0."""
    if not isinstance(tree, Formula):
        return False
    varying = [argument for argument in tree.arguments if leaves_of(argument)]
    if tree.operation == "*":
        return len(varying) == 2 or any(map(is_folded, varying))
    return tree.operation == "abs" or (_exponent(tree) or 0) >= 2


def is_linear(tree: Tree) -> bool:
    if not isinstance(tree, Formula):
        return True
    varying = [bool(leaves_of(argument)) for argument in tree.arguments]
    scaled = (tree.operation == "*" and not all(varying)) or (
        tree.operation == "/" and not varying[1]
    )
    added = tree.operation in ("+", "-", "negative", "positive")
    return (added or scaled or not any(varying)) and all(map(is_linear, tree.arguments))


def is_ratio(tree: Tree) -> bool:
    """Whether it is one linear formula over another."""
    divided = isinstance(tree, Formula) and tree.operation == "/"
    return divided and all(map(is_linear, tree.arguments))


def rescaling(tree: Tree) -> tuple[Any, float, float] | None:
    """The leaf, offset and factor of a formula such as `100 * mean(x)`, if it is one."""
    leaves = leaves_of(tree)
    if len(leaves) != 1 or not is_linear(tree):
        return None
    if tree is leaves[0]:
        return tree, 0.0, 1.0
    [factor], offset = linear_form(tree)
    return (leaves[0], offset, float(factor)) if factor else None


def linear_form(tree: Tree) -> tuple[Floats, float]:
    """Of a linear formula: the factor of each leaf, and the constant."""
    leaves = leaves_of(tree)
    basis = np.eye(len(leaves) + 1)
    values = np.zeros(len(basis)) + value_of(tree, lambda leaf: basis[leaves.index(leaf)])
    return values[:-1] - values[-1], float(values[-1])


def limits_of(tree: Tree, of_leaf: Callable[[Any], tuple[float, float]]) -> tuple[float, float]:
    """Bounds on a formula, from those of its leaves. They hold, but need not be tight."""
    if not isinstance(tree, Formula):
        return (tree, tree) if isinstance(tree, float) else of_leaf(tree)
    if callable(tree.operation):
        return -np.inf, np.inf
    (low, high), *others = (limits_of(argument, of_leaf) for argument in tree.arguments)
    least, most = others[0] if others else (0.0, 0.0)
    match tree.operation:
        case "+" | "positive":
            return low + least, high + most
        case "-":
            return low - most, high - least
        case "*" | "/" if least == most != 0 or (tree.operation == "*" and low == high != 0):
            pairs = itertools.product((low, high), (least, most))
            corners = [float(OPERATIONS[tree.operation](*pair)) for pair in pairs]
            return min(corners), max(corners)
        case "negative":
            return -high, -low
        case "**" if least == most and least > 0 and least % 2 == 0:
            return 0.0, float(np.power(max(-low, high), least))
        case "abs":
            return 0.0, max(-low, high)
        case "sqrt":
            return 0.0, max(high, 0.0) ** 0.5
    positive = tree.operation == "exp" or (tree.operation != "log" and min(low, least) >= 0)
    return 0.0 if positive else -np.inf, np.inf

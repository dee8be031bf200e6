"""Recognise an expression that spells out a comparison. Its leaves are calls of statistics."""

from dataclasses import replace

from howsure.expressions.arithmetic import (
    Formula,
    Tree,
    is_linear,
    leaves_of,
    linear_form,
    replace_leaves,
)
from howsure.statistics.effects import DIFFERENCE, EFFECTS, Effect
from howsure.statistics.kinds import VARIANCES
from howsure.statistics.terms import StatisticCall


def _is_of_named_statistics(tree: Tree) -> bool:
    return isinstance(tree, Formula) and all(isinstance(c, StatisticCall) for c in leaves_of(tree))


def effect_between_domains(tree: Tree) -> Effect | None:
    """If it is one formula less, or over, the same formula with another `where`.

    Variances, and a ratio of sums or means, are left out, as their own methods suit them better.
    """
    if not (_is_of_named_statistics(tree) and tree.operation in ("-", "/")):
        return None
    first, second = ({call.where for call in leaves_of(side)} for side in tree.arguments)
    forms = {
        replace_leaves(side, lambda call: replace(call, where=None)) for side in tree.arguments
    }
    if first & second or len(forms) > 1:
        return None
    kind = leaves_of(tree)[0].statistic.kind
    if kind in VARIANCES or (tree.operation == "/" and kind in ("mean", "sum", "loss")):
        return None
    return DIFFERENCE if tree.operation == "-" else EFFECTS["ratio"]


def subtracts_models(tree: Tree) -> bool:
    """Whether it is one statistic less itself, with the same first column: the truth."""
    if not (_is_of_named_statistics(tree) and len(leaves_of(tree)) == 2 and is_linear(tree)):
        return False
    first, second = leaves_of(tree)
    are_alike = (first.statistic, first.where) == (second.statistic, second.where)
    share_truth = len(first.arguments) > 1 and first.arguments[0] == second.arguments[0]
    return are_alike and share_truth and not linear_form(tree)[0].sum()

"""Read what the user asked for (names, expressions, callables or a list) as terms."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from howsure.errors import HowsureError, listing, unknown
from howsure.expressions.arithmetic import OPERATIONS, Formula, Tree, leaves_of
from howsure.expressions.rows import FUNCTIONS, arithmetic
from howsure.expressions.syntax import Call, Constant, Name, Node, names_in, parse, walk
from howsure.statistics.catalog import PARAMETERS, REQUIRED, STATISTICS, TWINS, Statistic

MAX_TERMS = 10_000


@dataclass(frozen=True)
class StatisticCall:
    """A built-in statistic of some row expressions."""

    statistic: Statistic
    arguments: tuple[Node, ...]
    parameters: tuple[tuple[str, Any], ...]


@dataclass(frozen=True, eq=False)
class FunctionCall:
    function: Callable[..., Any]


@dataclass(frozen=True)
class Term:
    name: str
    tree: Tree


def read_terms(statistic: Any, columns: Sequence[str]) -> list[Term]:
    """`columns` are those that a bare name such as "median" applies to."""
    if isinstance(statistic, Mapping):
        named = list(statistic.items())
    else:
        items = statistic if isinstance(statistic, list | tuple) else [statistic]
        named = [(_name_of(item), item) for item in items]
    if not 0 < len(named) <= MAX_TERMS:
        raise HowsureError(f"Give from 1 to {MAX_TERMS:,} statistics, not {len(named):,}.")
    seen: dict[str, int] = {}
    terms = []
    for name, item in named:
        seen[name] = seen.get(name, 0) + 1
        unique = str(name) if seen[name] == 1 else f"{name} ({seen[name]})"
        terms.append(Term(unique, _read(item, columns)))
    return terms


def uses_in(terms: Sequence[Term]) -> list[StatisticCall | FunctionCall]:
    return list(dict.fromkeys(leaf for term in terms for leaf in leaves_of(term.tree)))


def columns_in(terms: Sequence[Term]) -> list[str]:
    arguments = [
        a for use in uses_in(terms) if isinstance(use, StatisticCall) for a in use.arguments
    ]
    return list(dict.fromkeys(name for argument in arguments for name in names_in(argument)))


def _name_of(item: Any) -> str:
    if isinstance(item, str):
        return item.strip()
    name = getattr(item.func if isinstance(item, functools.partial) else item, "__name__", "")
    return name if name.isidentifier() else "statistic"


def _read(item: Any, columns: Sequence[str]) -> Tree:
    if isinstance(item, str):
        tree = _tree(parse(item), columns)
        if not leaves_of(tree):
            raise HowsureError(f"{item!r} has no statistic in it. Try mean(x) or median(x).")
        return tree
    if not callable(item):
        raise HowsureError(
            f"A statistic is a name, an expression, a function or a list, not {item!r:.80}. "
            "For two samples, use compare({'a': a, 'b': b})."
        )
    twin = next((text for text, functions in TWINS if any(f is item for f in functions)), None)
    return _tree(parse(twin), columns) if twin and len(columns) == 1 else FunctionCall(item)


def _tree(node: Node, columns: Sequence[str]) -> Tree:
    if isinstance(node, Constant):
        if isinstance(node.value, str):
            raise HowsureError(f"The text {node.value!r} belongs inside a statistic's brackets.")
        return float(node.value)
    if isinstance(node, Name):
        if node.text.lower() not in STATISTICS and node.text in columns:
            raise HowsureError(f"{node.text!r} is a column. Try a statistic: mean(`{node.text}`).")
        node = Call(node.text.lower(), ())
    if node.name in OPERATIONS:
        arithmetic(node)
        return Formula(node.name, tuple(_tree(argument, columns) for argument in node.arguments))
    if not node.name.isidentifier() or node.name in ("and", "or", "not", "in"):
        raise HowsureError(
            f"{node.name!r} works on rows, so it belongs inside a statistic, as in mean(x > 0). "
            f"Between statistics use + - * / ** and {listing(FUNCTIONS)}."
        )
    if node.name not in STATISTICS:
        raise unknown("statistic", node.name, STATISTICS)
    return _use(node, columns)


def _use(call: Call, columns: Sequence[str]) -> StatisticCall:
    statistic = STATISTICS[call.name]
    count = next((i for i, a in enumerate(call.arguments) if not names_in(a)), len(call.arguments))
    if call.name == "sum" and len(call.arguments) == 1:  # sum(1) counts the rows.
        count = 1
    arguments, wanted = call.arguments[:count], len(statistic.columns)
    arguments = arguments or tuple(map(Name, columns))
    if len(arguments) != wanted and not (statistic.more_columns and len(arguments) > wanted):
        found = f"got {count}" if count else f"the data has {len(columns)}: {listing(columns)}"
        raise HowsureError(
            f"{call.name} takes {wanted} column{'s' * (wanted > 1)}, but {found}. "
            f"Name {'them' if wanted > 1 else 'it'}, as in {statistic.usage}."
        )
    for inner in (node for argument in arguments for node in walk(argument)):
        if isinstance(inner, Call) and inner.name in STATISTICS:
            raise HowsureError(
                f"{inner.name} cannot go inside {call.name}. Combine statistics side by side, "
                "as in mean(x) / mean(y), or give a Python function."
            )
    return StatisticCall(
        statistic, arguments, _parameters(statistic, call.arguments[count:], call.keywords)
    )


def _parameters(
    statistic: Statistic, values: Sequence[Node], keywords: Sequence[tuple[str, Node]]
) -> tuple[tuple[str, Any], ...]:
    given = dict(zip(statistic.parameters, values, strict=False)) | dict(keywords)
    found = dict(statistic.parameters) | {
        k: getattr(v, "value", REQUIRED) for k, v in given.items()
    }
    fits = len(given) == len(values) + len(keywords) and len(found) == len(statistic.parameters)
    if not fits or REQUIRED in found.values():
        raise HowsureError(f"Write {statistic.usage}: columns first, then plain numbers.")
    for name in found.keys() & PARAMETERS.keys():
        rule, holds = PARAMETERS[name]
        if isinstance(found[name], str) or not holds(found[name]):
            raise HowsureError(f"In {statistic.usage}, {name} must {rule}; got {found[name]!r}.")
    return tuple(found.items())

"""Write a tree as the text that parses to it."""

import keyword

from howsure.expressions.rows import COMPARISONS
from howsure.expressions.syntax import Call, Constant, Name, Node

# How tightly each operator binds, as in Python.
_BINDING = {
    "if": 0, "or": 1, "and": 2, "not": 3, "in": 4, **dict.fromkeys(COMPARISONS, 4),
    "+": 5, "-": 5, "*": 6, "/": 6, "//": 6, "%": 6, "negative": 7, "**": 8,
}  # fmt: skip


def written(node: Node, least: int = 0) -> str:
    """In brackets, if it binds less tightly than `least`.

    >>> from howsure.expressions.syntax import parse
    >>> written(parse("(mean((`a b`-1)*c,where=(c>0)))/(2*count())"))
    'mean((`a b` - 1) * c, where=c > 0) / (2 * count())'
    """
    if isinstance(node, Name):
        plain = node.text.isascii() and node.text.isidentifier()
        return node.text if plain and not keyword.iskeyword(node.text) else f"`{node.text}`"
    if isinstance(node, Constant):
        text = repr(node.value)
        return f"({text})" if text.startswith("-") and least > _BINDING["negative"] else text
    if node.name not in _BINDING:
        named = (f"{name}={written(value)}" for name, value in node.keywords)
        return f"{node.name}({', '.join([*map(written, node.arguments), *named])})"
    text = _operation(node, _BINDING[node.name])
    return f"({text})" if _BINDING[node.name] < least else text


def _operation(node: Call, binding: int) -> str:
    first, *rest = (written(argument, binding + 1) for argument in node.arguments)
    match node.name:
        case "if":
            return f"{rest[0]} if {first} else {rest[1]}"
        case "in":
            return f"{first} in [{', '.join(rest)}]"
        case "not":
            return f"not {first}"
        case "negative":
            return f"-{first}"
        case "+" | "-" | "*" | "/":  # These group from the left.
            first = written(node.arguments[0], binding)
    return f" {node.name} ".join([first, *rest])

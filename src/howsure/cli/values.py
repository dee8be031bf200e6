"""Read a scheme or a distribution written as `name(settings)`. Nothing is run."""

import dataclasses
import re
from typing import Any

import howsure
from howsure.errors import HowsureError, listing, unknown
from howsure.expressions.syntax import Call, Constant, Name, Node, parse

_WORDS = {"true": True, "false": False, "none": None}


def scheme_from(text: str) -> Any:
    """
    >>> scheme_from("blocks(stationary, length=20)")
    Blocks(kind='stationary', length=20)
    >>> scheme_from("Subsample(size=None, rate=1)")  # As a result prints it.
    Subsample(size=None, rate=1)
    """
    call = _call(text)
    exported = {name.lower(): getattr(howsure, name) for name in howsure.SCHEMES}
    if call.name not in exported:
        raise unknown("scheme", call.name, exported)
    scheme, (arguments, settings) = exported[call.name], _arguments(call)
    try:
        return scheme.from_settings(*arguments, **settings)
    except TypeError:
        names = [field.name for field in dataclasses.fields(scheme)]
        takes = f"the settings {listing(names)}" if names else "no settings"
        raise HowsureError(f"Cannot read {text!r}: {call.name} takes {takes}.") from None


def distribution_from(text: str) -> Any:
    """
    >>> float(distribution_from("gamma(2, scale=3)").mean())
    6.0
    """
    return _distribution(_call(text))


def is_distribution(text: str) -> bool:
    """Whether it is written like one, as opposed to a path."""
    return re.fullmatch(r"\s*(scipy\.stats\.)?\w+\s*(\(.*\))?\s*", text) is not None


def _distribution(call: Call) -> Any:
    from scipy import stats

    kinds = stats.rv_continuous | stats.rv_discrete
    families = {name.lower(): each for name, each in vars(stats).items() if isinstance(each, kinds)}
    if (family := families.get({"normal": "norm"}.get(call.name, call.name))) is None:
        raise unknown("file or SciPy distribution", call.name, sorted(families))
    arguments, settings = _arguments(call)
    try:
        frozen = family(*arguments, **settings)
        frozen.rvs(random_state=0)
    except (TypeError, ValueError):
        scale = ["scale=1"] * isinstance(family, stats.rv_continuous)
        usage = ", ".join(filter(None, [family.shapes, "loc=0", *scale]))
        raise HowsureError(
            f"Give {family.name} valid numbers for its parameters: {family.name}({usage})."
        ) from None
    return frozen


def _call(text: str) -> Call:
    try:
        node = parse(text.replace("scipy.stats.", "").replace("None", "none"))
    except HowsureError:
        node = Constant(0)
    if isinstance(node, Constant):
        raise HowsureError(f"Cannot read {text!r}. Write a name, or name(setting=value, ...).")
    return Call(node.text.lower(), ()) if isinstance(node, Name) else node


def _arguments(call: Call) -> tuple[list[Any], dict[str, Any]]:
    return list(map(_value, call.arguments)), {name: _value(v) for name, v in call.keywords}


def _value(node: Node) -> Any:
    if isinstance(node, Name):
        return _WORDS.get(node.text.lower(), node.text)
    if isinstance(node, Constant):
        return node.value
    if not node.name.isidentifier():
        raise HowsureError(f"Settings are plain numbers or words. Work out {node.name!r} first.")
    return _distribution(node)

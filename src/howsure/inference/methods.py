"""Look up an interval method. Importing this registers all the built-in ones."""

import textwrap
from typing import TypeAlias

from howsure.errors import HowsureError, unknown
from howsure.expressions.monotone import Linear
from howsure.inference import auto
from howsure.inference.base import REGISTRY, register
from howsure.inference.base import IntervalMethod as IntervalMethod
from howsure.inference.estimand import Estimand

Method: TypeAlias = str | type[IntervalMethod]
METHODS = REGISTRY


def method_named(method: object) -> str:
    """The name in the registry, or "auto", of what a user gave."""
    if isinstance(method, type) and issubclass(method, IntervalMethod):
        register(method)  # In case it has no name, or another has taken its name since.
        return method.name
    name = str(method).lower().replace("-", "_")
    if name != "auto" and name not in METHODS:
        raise unknown("method", method, ["auto", *METHODS])
    return name


def reading_for(name: str, estimand: Estimand) -> Estimand:
    """What it is a linear function of, if the method suits that alone; else itself."""
    transformed = estimand.transformed
    if (
        transformed
        and isinstance(transformed.function, Linear)
        and METHODS[name].objection(estimand)
    ):
        return reading_for(name, transformed.inner)
    return estimand


def check_method(name: str, estimand: Estimand) -> None:
    if name != "auto" and (reason := METHODS[name].objection(reading_for(name, estimand))):
        raise HowsureError(f"The method {name!r} {reason}. Use method='auto', or 'percentile'.")


def expected_method(name: str, estimand: Estimand) -> type[IntervalMethod]:
    """The method that will be used, as far as is known before any resample is drawn."""
    return auto.expected_method(estimand) if name == "auto" else METHODS[name]


def needs_errors(name: str, estimand: Estimand) -> bool:
    """Whether the resamples should come with their standard errors."""
    return expected_method(name, estimand).needs_errors


def overview() -> str:
    """Each method, and then the default rule, as plain text."""

    def entry(name: str, words: str) -> str:
        first = f"  {name:<22}"
        return textwrap.fill(words, 100, initial_indent=first, subsequent_indent=" " * len(first))

    methods = [entry(name, method.description) for name, method in METHODS.items()]
    rules = [entry(rule.method.name, rule.words.replace("`", "")) for rule in auto.RULES]
    return "\n".join(["Methods", *methods, "", "auto takes the first line that fits", *rules])

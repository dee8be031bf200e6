"""The call that made a result, kept so that it can be repeated."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Unwritten:
    """Stands for an argument that text cannot hold, such as an array or a function."""

    name: str

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Call:
    """A verb, its statistic or formula as given, and the options that were set, with the seed.

    `then` has any methods that were called on its result, each with its argument and options.
    """

    verb: str
    statistic: Any
    options: Mapping[str, Any]
    then: tuple[tuple[str, Any, Mapping[str, Any]], ...] = ()

    def followed_by(
        self, method: str, argument: Any, options: Mapping[str, Any] | None = None
    ) -> "Call":
        return replace(self, then=(*self.then, (method, argument, options or {})))

"""The call that made a result, kept so that it can be repeated."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Unwritten:
    """Stands for an argument that text cannot hold, such as an array or a function."""

    name: str

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Call:
    """A verb, its statistic or formula as given, and the options that were set, with the seed."""

    verb: str
    statistic: Any
    options: Mapping[str, Any]

"""Where an answer's data came from, and how a script gets the same data again."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from howsure.errors import HowsureError
from howsure.files import Loaded, Source
from howsure.files.dates import DATED
from howsure.request.roles import Roles
from howsure.results.repeat import function_call

Settings = Mapping[str, Any]  # The reading options that differ from the defaults.


@dataclass(frozen=True)
class Opening:
    """The statement that gives `data`, its imports, and the indent of what follows."""

    statement: str
    imports: tuple[str, ...] = ()
    indent: str = ""


@dataclass(frozen=True)
class FromFile:
    path: str
    roles: Roles
    source: Source
    loaded: Loaded

    def opening(self, settings: Settings) -> Opening:
        if self._plain_read_agrees():
            return Opening("data = " + function_call("hs.read", [repr(self.path)], settings))
        exact = function_call("read_columns", [repr(self.path), repr(self.roles)], settings)
        return Opening(f"data = {exact}", ("from howsure.request import read_columns",))

    def _plain_read_agrees(self) -> bool:
        """Whether `hs.read`, which knows no roles, gives these columns the same rows and values."""
        source, roles, frame = self.source, self.roles, self.loaded.frame
        drops_rows = source.options.drop_unreadable or source.options.totals == "drop"
        if drops_rows or not set(roles) <= set(source.columns):
            return False
        if any(
            texts.str.contains(DATED).any() for texts in frame.select(pl.col(pl.String)).head(100)
        ):
            return False
        try:
            plain = source.load({n: "time" if r == "time" else "any" for n, r in roles.items()})
        except HowsureError:
            return False
        return all(_same(plain.frame[name], frame[name]) for name in roles)


def _same(one: pl.Series, other: pl.Series) -> bool:
    return (one.dtype == pl.String) == (other.dtype == pl.String) and one.equals(other)


@dataclass(frozen=True)
class FromFolder:
    path: str
    roles: Roles
    scheduler: str | None

    def opening(self, settings: Settings) -> Opening:
        options = function_call("ReadOptions", [], settings)
        arguments = f"{self.path!r}, {self.roles}, {self.scheduler!r}, {options}"
        imports = (
            "from howsure.distributed import open_dataset",
            "from howsure.files import ReadOptions",
        )
        return Opening(f"with open_dataset({arguments}) as data:", imports, indent="    ")


@dataclass(frozen=True)
class FromDistribution:
    """`path` stands where a file's would in the command, as in gamma(2, scale=3)."""

    path: str

    def opening(self, settings: Settings) -> Opening:
        return Opening(f"data = scipy.stats.{self.path}", ("import scipy.stats",))


Origin = FromFile | FromFolder | FromDistribution

"""The answer to a request: its result, how its data was read, and how to get it again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from textwrap import indent
from typing import Any

import polars as pl

from howsure.errors import HowsureError, counted
from howsure.files import Loaded, OpenFile, ReadOptions
from howsure.files.dates import DATED
from howsure.files.durations import are_durations
from howsure.reporting import repeat
from howsure.reporting.presenters import present
from howsure.reporting.repeat import function_call
from howsure.request.roles import Roles
from howsure.results.call import Call
from howsure.results.presentable import Presentable

Settings = Mapping[str, Any]  # The reading options that differ from the defaults.


@dataclass(frozen=True)
class DataStatement:
    """The statement that gives `data`, its imports, and the indent of what follows."""

    statement: str
    imports: tuple[str, ...] = ()
    indent: str = ""


@dataclass(frozen=True)
class FromFile:
    path: str
    roles: Roles
    source: OpenFile
    loaded: Loaded
    keep_dropped: bool = False

    def data_statement(self, settings: Settings) -> DataStatement:
        if self._plain_read_agrees():
            return DataStatement("data = " + function_call("hs.read", [repr(self.path)], settings))
        settings = {**settings, **({"keep_dropped": True} if self.keep_dropped else {})}
        exact = function_call("read_columns", [repr(self.path), repr(self.roles)], settings)
        return DataStatement(f"data = {exact}", ("from howsure.request import read_columns",))

    def _plain_read_agrees(self) -> bool:
        """Whether `hs.read`, which knows no roles, gives these columns the same rows and values."""
        source, roles, frame = self.source, self.roles, self.loaded.frame
        drops_rows = source.options.drop_unreadable or source.options.totals == "drop"
        if drops_rows or not set(roles) <= set(source.columns):
            return False
        texts = frame.select(pl.col(pl.String)).head(100)
        if any(
            each.str.contains(DATED).any() or are_durations(each.drop_nulls()) for each in texts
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

    def data_statement(self, settings: Settings) -> DataStatement:
        options = function_call("ReadOptions", [], settings)
        arguments = f"{self.path!r}, {self.roles}, {self.scheduler!r}, {options}"
        imports = (
            "from howsure.sources.folders import open_dataset",
            "from howsure.files import ReadOptions",
        )
        return DataStatement(f"with open_dataset({arguments}) as data:", imports, indent="    ")


@dataclass(frozen=True)
class FromDistribution:
    """`path` stands where a file's would in the command, as in gamma(2, scale=3)."""

    path: str

    def data_statement(self, settings: Settings) -> DataStatement:
        return DataStatement(f"data = scipy.stats.{self.path}", ("import scipy.stats",))


Origin = FromFile | FromFolder | FromDistribution


@dataclass(frozen=True)
class ReadSummary:
    """What was read. `warnings` are doubts about the data; those about the answer are its notes.

    `rows` counts those that were read, used, dropped as unusable, and filtered out by `where`.
    """

    name: str = ""
    rows: Mapping[str, int] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Answer:
    """`call` gives the result again from the data, which was read under the `reading_options`.

    For a population that is a distribution, nothing was `read`.
    """

    call: Call
    reading_options: ReadOptions
    result: Presentable
    origin: Origin
    read: ReadSummary = field(default_factory=ReadSummary)

    @property
    def reading(self) -> list[str]:
        """Sentences on the rows, and on all that was assumed in reading them."""
        if not (rows := self.read.rows):
            return []
        counts = f": {rows['used']:,} used, {rows['dropped']:,} dropped" if "used" in rows else ""
        counts += f", {rows['filtered']:,} left out by where" if rows.get("filtered") else ""
        summary = f"Read {counted(rows['read'], 'row')} of {self.read.name}{counts}."
        return [summary, *self.read.assumptions]

    @property
    def doubts(self) -> list[str]:
        return [f"Warning: {warning}" for warning in self.read.warnings]

    @property
    def python(self) -> str:
        """A script that gives the same numbers."""
        opening = self.origin.data_statement(self._settings)
        scheme = self.call.options.get("scheme")
        has_family = "scipy.stats." in repr(scheme)
        imports = dict.fromkeys([*["import scipy.stats"] * has_family, *opening.imports])
        body = indent(f"result = {repeat.python_call(self.call)}\nprint(result)", opening.indent)
        return "\n".join(["import howsure as hs", *imports, "", opening.statement, body])

    @property
    def shell(self) -> str:
        """A command that gives the same numbers."""
        origin, more = self.origin, self._settings
        if isinstance(origin, FromFolder) and origin.scheduler:
            more["scheduler"] = origin.scheduler
        return repeat.shell_command(self.call, origin.path, more)

    def sentence(self) -> str:
        return present(self.result).sentence()

    def chart(self) -> str:
        """An SVG element, to put in a page."""
        return present(self.result).chart().svg()

    def report(self, title: str | None = None) -> str:
        """A self-contained HTML page."""
        from howsure.reporting.pages import report

        section = present(self.result).section(self.doubts)
        return report(
            [replace(section, reading=self.reading, python=self.python, shell=self.shell)], title
        )

    @property
    def _settings(self) -> dict[str, Any]:
        usual = vars(ReadOptions())
        return {k: v for k, v in vars(self.reading_options).items() if v != usual[k]}

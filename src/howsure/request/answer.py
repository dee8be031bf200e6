"""The answer to a request: its result, how its data was read, and how to get it again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from howsure.errors import counted
from howsure.files import Loaded, ReadOptions, Source
from howsure.request.loading import plain_read_agrees
from howsure.request.roles import Roles
from howsure.results import repeat, words
from howsure.results.call import Call
from howsure.results.coverage import Coverage
from howsure.results.values import Contrast, Result
from howsure.results.words import Answered
from howsure.schemes.values import Parametric

if TYPE_CHECKING:
    from howsure.request.question import Request


@dataclass(frozen=True)
class Reading:
    """What was read. `warnings` are doubts about the data; those about the answer are its notes.

    `file` is None for a folder or glob.
    """

    name: str = ""
    roles: Roles = field(default_factory=dict)
    rows: Mapping[str, int] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    file: tuple[Source, Loaded] | None = None
    scheduler: str | None = None


@dataclass(frozen=True)
class Answer:
    """For a population that is a distribution, nothing was `read`."""

    request: "Request"
    result: Answered
    path: str
    read: Reading = field(default_factory=Reading)

    @property
    def rows(self) -> dict[str, int]:
        """How many were read, used, dropped as unusable, and filtered out by `where`."""
        rows = dict(self.read.rows)
        if isinstance(self.result, Coverage):
            return {"read": rows["read"]} if rows else {}
        if "counts" in self.request.options:  # Then a result's n is not a number of rows.
            return rows
        used = _rows_behind(self.result.rows)
        return rows | {"used": used, "dropped": rows["dropped"] + rows["used"] - used}

    @property
    def reading(self) -> list[str]:
        """Sentences on the rows, and on all that was assumed in reading them."""
        if not (rows := self.rows):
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
        imports, loading, indent = self._loading()
        scheme = self.request.options.get("scheme")
        if isinstance(scheme, Parametric) and not isinstance(scheme.family, str):
            imports = list(dict.fromkeys(["import scipy.stats", *imports]))
        call = repeat.python_call(self._call)
        body = [f"result = {call}", "print(result)"]
        lines = [indent + line for statement in body for line in statement.split("\n")]
        return "\n".join(["import howsure as hs", *imports, "", loading, *lines])

    @property
    def shell(self) -> str:
        """A command that gives the same numbers."""
        more = self._settings | ({"scheduler": at} if (at := self.read.scheduler) else {})
        return repeat.shell_command(self._call, self.path, more)

    def sentence(self) -> str:
        return words.sentence(self.result)

    def chart(self) -> str:
        """An SVG element, to put in a page."""
        from howsure.results.plots import svg

        return svg(self.result)

    def report(self) -> str:
        """A self-contained HTML page."""
        from howsure.results.pages import report

        return report(self.result, self.reading, self.doubts, self.python, self.shell)

    @property
    def _call(self) -> Call:
        request = self.request
        options = {name: value for name, value in request.options.items() if name != "progress"}
        seed = {} if request.verb == "jackknife" else {"seed": self.result.seed}
        return Call(request.verb, request.statistic, options | seed)

    @property
    def _settings(self) -> dict[str, Any]:
        usual = vars(ReadOptions())
        return {k: v for k, v in vars(self.request.reading).items() if v != usual[k]}

    def _loading(self) -> tuple[list[str], str, str]:
        """The imports, the statement that gives `data`, and the indent of what follows it."""
        path, settings, roles = repr(self.path), self._settings, self.read.roles
        if self.read.file:
            if plain_read_agrees(*self.read.file, roles):
                return [], "data = " + repeat.function_call("hs.read", [path], settings), ""
            exact = repeat.function_call("read_columns", [path, repr(roles)], settings)
            return ["from howsure.request import read_columns"], f"data = {exact}", ""
        if isinstance(self.result, Coverage):
            return ["import scipy.stats"], f"data = scipy.stats.{self.path}", ""
        options = repeat.function_call("ReadOptions", [], settings)
        arguments = f"{path}, {roles}, {self.read.scheduler!r}, {options}"
        imports = [
            "from howsure.distributed import open_dataset",
            "from howsure.files import ReadOptions",
        ]
        return imports, f"with open_dataset({arguments}) as data:", "    "


def _rows_behind(results: Sequence[Result]) -> int:
    """Each group of each segment counts once. Unmatched pairs and unusable segments do not."""
    sizes: dict[tuple[Any, ...], int] = {}
    for row in (row for row in results if row.method):
        place = tuple(row.segment.values())
        if isinstance(row, Contrast) and row.baseline_n and row.group_n:
            # With incomplete pairs each group has its own part of the baseline: take the largest.
            base = max(row.baseline_n, sizes.get((*place, row.baseline), 0))
            sizes |= {(*place, row.baseline): base, (*place, row.group): row.group_n}
        else:
            sizes[place] = row.n
    return sum(sizes.values())

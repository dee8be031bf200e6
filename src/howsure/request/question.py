"""The request, and the answer that it gives."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from warnings import catch_warnings

import polars as pl

import howsure
from howsure.errors import HowsureError, HowsureWarning, unknown
from howsure.files import Loaded, ReadOptions, Source, open_table
from howsure.request.loading import load, plain_read_agrees, rows_in_use
from howsure.request.roles import Roles, roles_of
from howsure.results import repeat, words
from howsure.results.call import Call
from howsure.results.coverage import Coverage
from howsure.results.digits import counted
from howsure.results.values import Contrast, Result
from howsure.results.words import Answered
from howsure.schemes.values import Parametric

Progress = bool | Callable[[float], None] | None


@dataclass(frozen=True)
class Request:
    """`verb` names a public verb, and `options` are its keywords; those that are None are unset.

    `statistics` holds expressions, or for a regression the formula.

    >>> answer = Request("bootstrap", ["median"], {"seed": 1}).run(b"x\\n1\\n2\\n4\\n", "x.csv")
    >>> answer.result.estimate, answer.shell
    (2.0, 'howsure ci x.csv median --seed 1')
    """

    verb: str
    statistics: Sequence[str] = ("mean",)
    options: Mapping[str, Any] = field(default_factory=dict)
    reading: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        if self.verb not in repeat.COMMANDS:
            raise unknown("verb", self.verb, repeat.COMMANDS)
        given = {name: value for name, value in self.options.items() if value is not None}
        object.__setattr__(self, "options", given)
        object.__setattr__(self, "statistics", tuple(self.statistics) or ("mean",))

    @property
    def statistic(self) -> str | list[str]:
        return self.statistics[0] if len(self.statistics) == 1 else list(self.statistics)

    def roles(self, columns: Sequence[str]) -> Roles:
        """How to read each column in use, given the names of all the file's columns."""
        return roles_of(self.verb, self.statistic, self.options, columns)

    def run(
        self, file: str | Path | bytes | Source, name: str | None = None, progress: Progress = None
    ) -> "Answer":
        """Answer from a path, "-", bytes, or a table already opened with `reading`.

        `name` is what the file is called in messages and in the calls that repeat the answer.
        """
        source = file if isinstance(file, Source) else open_table(file, self.reading, name)
        roles = self.roles(source.columns)
        loaded = load(source, roles or {source.columns[0]: "label"})
        path = name or (str(file) if isinstance(file, str | Path) else source.name)
        request = self._with_baseline_in(loaded.frame)
        result = request.ask(loaded.frame, progress)
        return Answer(request, result, path, loaded.warnings, source, loaded)

    def run_dataset(self, path: str, scheduler: str | None, progress: Progress = None) -> "Answer":
        """Answer from a folder or glob of files, with Dask."""
        from howsure.distributed import open_dataset

        if self.verb not in ("bootstrap", "compare"):
            raise HowsureError("Only ci and compare read a folder or glob. Give one file.")
        with ExitStack() as stack:
            with catch_warnings(record=True, action="always", category=HowsureWarning) as caught:
                opened = open_dataset(path, self.roles([]), scheduler, self.reading)
                frame = stack.enter_context(opened)
            doubts = tuple(str(w.message) for w in caught if w.category is HowsureWarning)
            return Answer(self, self.ask(frame, progress), path, doubts, scheduler=scheduler)

    def run_distribution(self, distribution: Any, progress: Progress = None) -> "Answer":
        """For coverage, with a frozen SciPy distribution as the population."""
        result = self.ask(distribution, progress)
        assert isinstance(result, Coverage)
        return Answer(self, result, result.population)

    def ask(self, data: Any, progress: Progress = None) -> Answered:
        """Call the public verb on data that is already loaded."""
        verb: Callable[..., Answered] = getattr(howsure, self.verb)
        return verb(data, self.statistic, **{"progress": progress, **self.options})

    def _with_baseline_in(self, frame: pl.DataFrame) -> "Request":
        """A baseline typed as 2 is the group 2.0, among doses such as 0.5."""
        group, baseline = self.options.get("group"), self.options.get("baseline")
        if isinstance(baseline, str) and group and frame[group].dtype == pl.Float64:
            with suppress(ValueError):
                return replace(self, options={**self.options, "baseline": float(baseline)})
        return self


@dataclass(frozen=True)
class Answer:
    """A result, with how its data was read and how to get it again.

    There is no `source` for a dataset read by Dask, or a population that is a distribution.
    """

    request: Request
    result: Answered
    path: str
    warnings: tuple[str, ...] = ()  # Doubts about the file; those about the answer are its notes.
    source: Source | None = None
    loaded: Loaded | None = None
    scheduler: str | None = None

    @property
    def assumptions(self) -> tuple[str, ...]:
        return self.loaded.assumptions if self.loaded else ()

    @property
    def rows(self) -> dict[str, int]:
        """How many were read, used, dropped as unusable, and filtered out by `where`."""
        if self.loaded is None:
            return {}
        read, dropped = self.loaded.rows_read, self.loaded.rows_dropped
        if isinstance(self.result, Coverage):
            return {"read": read}
        selected, used = rows_in_use(self.loaded.frame, self.request.options.get("where"))
        if "counts" not in self.request.options:  # Or else a result's n is not a number of rows.
            used = _rows_behind(self.result.rows)
        counts = {"used": used, "dropped": dropped + selected - used}
        return {"read": read, **counts, "filtered": read - dropped - selected}

    @property
    def reading(self) -> list[str]:
        """Sentences on the rows, and on all that was assumed or doubted in reading them."""
        doubts = [f"Warning: {warning}" for warning in self.warnings]
        if not (rows := self.rows) or self.source is None:
            return doubts
        counts = f": {rows['used']:,} used, {rows['dropped']:,} dropped" if "used" in rows else ""
        counts += f", {rows['filtered']:,} left out by where" if rows.get("filtered") else ""
        summary = f"Read {counted(rows['read'], 'row')} of {self.source.name}{counts}."
        return [summary, *self.assumptions, *doubts]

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
        more = self._settings | ({"scheduler": self.scheduler} if self.scheduler else {})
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

        return report(self.result, self.reading, self.python, self.shell, bool(self.warnings))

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
        path, settings = repr(self.path), self._settings
        if self.source and self.loaded:
            roles = self.request.roles(self.source.columns)
            if plain_read_agrees(self.source, self.loaded, roles):
                return [], "data = " + repeat.function_call("hs.read", [path], settings), ""
            exact = repeat.function_call("read_columns", [path, repr(roles)], settings)
            return ["from howsure.request import read_columns"], f"data = {exact}", ""
        if isinstance(self.result, Coverage):
            return ["import scipy.stats"], f"data = scipy.stats.{self.path}", ""
        options = repeat.function_call("ReadOptions", [], settings)
        arguments = f"{path}, {self.request.roles([])}, {self.scheduler!r}, {options}"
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
            sizes |= {(*place, row.baseline): row.baseline_n, (*place, row.group): row.group_n}
        else:
            sizes[place] = row.n
    return sum(sizes.values())

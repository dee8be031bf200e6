"""One question about a file. The command line and the app both fill it in, and run it.

answer = Request("bootstrap", ("median(mass)",), {"by": "species"}).run("penguins.csv")
answer.result, answer.sentence(), answer.chart(), answer.report(), answer.python, answer.shell
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

import howsure
from howsure.data.expressions import COMPARISONS
from howsure.data.syntax import Constant, Name, Node, parse
from howsure.errors import HowsureError, unknown
from howsure.files import Loaded, ReadOptions, Role, Source, open_table
from howsure.results import repeat, words
from howsure.results.call import Call
from howsure.results.coverage import Coverage
from howsure.results.digits import counted
from howsure.results.words import Answered

Progress = bool | Callable[[float], None] | None
Roles = dict[str, Role]

_OPTION_ROLES: Roles = {
    "by": "label", "group": "label", "pair": "label", "cluster": "label", "strata": "label",
    "time": "time", "counts": "number", "weights": "number",
}  # fmt: skip
_STRICTEST_LAST = ("any", "label", "time", "number")


@dataclass(frozen=True)
class Request:
    """`verb` names a public verb, and `options` are its keywords; those that are None are unset.

    `statistics` holds expressions, or for a regression the formula.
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

    @property
    def statistic(self) -> str | list[str]:
        return self.statistics[0] if len(self.statistics) == 1 else list(self.statistics)

    def roles(self, columns: Sequence[str]) -> Roles:
        """The columns in use, as they were typed, and how to read each. `columns` are the file's.

        >>> Request("bootstrap", ["mean(x)"], {"by": "arm", "where": "day > '2024-01-31'"}).roles([])
        {'arm': 'label', 'x': 'number', 'day': 'time'}
        """
        uses = [
            (name, role)
            for option, role in _OPTION_ROLES.items()
            for name in _names(self.options.get(option))
        ]
        named = {name.casefold() for name, _ in uses}
        free = [name for name in columns if name.casefold() not in named]
        if self.verb == "regression":
            uses += _of_formula(self.statistics[0], free)
        else:
            uses += _of_statistics(self.statistic, free)
        if "where" in self.options:
            uses += _of_expression(parse(self.options["where"]), "number")
        roles: Roles = {}
        for name, role in uses:
            roles[name] = max(role, roles.get(name, role), key=_STRICTEST_LAST.index)
        return roles

    def run(
        self, file: str | Path | bytes | Source, name: str | None = None, progress: Progress = None
    ) -> "Answer":
        """Answer from a path, "-", bytes, or a table already opened with `reading`.

        `name` is what the file is called in messages and in the calls that repeat the answer.
        """
        source = file if isinstance(file, Source) else open_table(file, self.reading, name)
        roles = self.roles(source.columns)
        loaded = _load(source, roles or {source.columns[0]: "label"})
        request = self._with_baseline_in(loaded.frame)
        path = name or (str(file) if isinstance(file, str | Path) else source.name)
        return Answer(request, request.ask(loaded.frame, progress), path, source, loaded)

    def run_dataset(self, path: str, scheduler: str | None, progress: Progress = None) -> "Answer":
        """Answer from a folder or glob of files, with Dask."""
        from howsure.distributed import open_dataset

        if self.verb not in ("bootstrap", "compare"):
            raise HowsureError("Only ci and compare read a folder or glob. Give one file.")
        with open_dataset(path, self.roles([]), scheduler, self.reading) as frame:
            return Answer(self, self.ask(frame, progress), path, scheduler=scheduler)

    def ask(self, data: Any, progress: Progress = None) -> Answered:
        """Call the public verb on data that is already loaded."""
        verb: Callable[..., Answered] = getattr(howsure, self.verb)
        return verb(data, self.statistic, **self.options, progress=progress)

    def _with_baseline_in(self, frame: pl.DataFrame) -> "Request":
        """A baseline is typed as text, though the groups may be numbers."""
        group, baseline = self.options.get("group"), self.options.get("baseline")
        if group is None or not isinstance(baseline, str) or not frame[group].dtype.is_numeric():
            return self
        value = pl.Series([baseline]).cast(frame[group].dtype, strict=False).item()
        return self if value is None else replace(self, options={**self.options, "baseline": value})


@dataclass(frozen=True)
class Answer:
    """A result, with how its data was read and how to get it again.

    There is no `source` for a dataset read by Dask, or a population that is a distribution.
    """

    request: Request
    result: Answered
    path: str
    source: Source | None = None
    loaded: Loaded | None = None
    scheduler: str | None = None

    @property
    def assumptions(self) -> tuple[str, ...]:
        return self.loaded.assumptions if self.loaded else ()

    @property
    def warnings(self) -> tuple[str, ...]:
        """Doubts about the file. Those about the answer are the result's notes."""
        return self.loaded.warnings if self.loaded else ()

    @property
    def rows(self) -> dict[str, int]:
        """How many were read, used by at least one term, and dropped as missing or unreadable."""
        if self.loaded is None:
            return {}
        read, dropped = self.loaded.rows_read, self.loaded.rows_dropped
        if isinstance(self.result, Coverage):
            return {"read": read}
        selected, used = _rows_in_use(self.loaded.frame, self.request.options.get("where"))
        counts = {"used": used, "dropped": dropped + selected - used}
        return {"read": read, **counts, "filtered": read - dropped - selected}

    @property
    def reading(self) -> list[str]:
        """Sentences on the rows, and on all that was assumed or doubted in reading them."""
        if not (rows := self.rows) or self.source is None:
            return []
        counts = f": {rows['used']:,} used, {rows['dropped']:,} dropped" if "used" in rows else ""
        counts += f", {rows['filtered']:,} left out by where" if rows.get("filtered") else ""
        summary = f"Read {counted(rows['read'], 'row')} of {self.source.name}{counts}."
        return [summary, *self.assumptions, *self.warnings]

    @property
    def python(self) -> str:
        """A script that gives the same numbers."""
        imports, load, indent = self._loading()
        call = repeat.python_call(self._call)
        body = [f"result = {call}", "print(result)"]
        lines = [indent + line for statement in body for line in statement.split("\n")]
        return "\n".join(["import howsure as hs", *imports, "", load, *lines])

    @property
    def shell(self) -> str:
        """A command that gives the same numbers."""
        more = self._settings | ({"scheduler": self.scheduler} if self.scheduler else {})
        return repeat.shell_command(self._call, self.path, more)

    def sentence(self) -> str:
        return words.sentence(self.result)

    def chart(self) -> str:
        """An SVG element. Its text is drawn as paths, so it needs no fonts."""
        from howsure.results.plots import svg

        return svg(self.result)

    def report(self) -> str:
        """A self-contained HTML page."""
        from howsure.results.pages import report

        return report(self.result, self.reading, self.python, self.shell)

    @property
    def _call(self) -> Call:
        request = self.request
        seed = {} if request.verb == "jackknife" else {"seed": self.result.seed}
        return Call(request.verb, request.statistic, {**request.options, **seed})

    @property
    def _settings(self) -> dict[str, Any]:
        usual = vars(ReadOptions())
        return {k: v for k, v in vars(self.request.reading).items() if v != usual[k]}

    def _loading(self) -> tuple[list[str], str, str]:
        """The imports, the statement that gives `data`, and the indent of what follows it."""
        path, settings = repr(self.path), self._settings
        if self.source and self.loaded:
            roles = self.request.roles(self.source.columns)
            if _plain_read_agrees(self.source, self.loaded, roles):
                return [], "data = " + repeat.function_call("hs.read", [path], settings), ""
            load = repeat.function_call("read_columns", [path, repr(roles)], settings)
            return ["from howsure.request import read_columns"], f"data = {load}", ""
        if isinstance(self.result, Coverage):
            return ["import scipy.stats"], f"data = scipy.stats.{self.path}", ""
        options = repeat.function_call("ReadOptions", [], settings)
        arguments = f"{path}, {self.request.roles([])}, {self.scheduler!r}, {options}"
        imports = [
            "from howsure.distributed import open_dataset",
            "from howsure.files import ReadOptions",
        ]
        return imports, f"with open_dataset({arguments}) as data:", "    "


def read_columns(path: str | Path, roles: Mapping[str, Role], **settings: Any) -> pl.DataFrame:
    """Read some columns exactly as the command line does: each as a number, label, time or any."""
    return _load(open_table(path, ReadOptions(**settings)), roles).frame


def _load(source: Source, roles: Mapping[str, Role]) -> Loaded:
    loaded = source.load(roles)
    labels = [_as_numbers(loaded.frame[name]) for name, role in roles.items() if role == "label"]
    return replace(loaded, frame=loaded.frame.with_columns(labels))


def _as_numbers(labels: pl.Series) -> pl.Series:
    """Labels become numbers if that loses nothing, so 2 sorts before 10 and 007 stays as it is."""
    for dtype in (pl.Int64, pl.Float64):
        if all(_survive(cells, dtype) for cells in (labels.head(100), labels)):
            return labels.cast(dtype)
    return labels


def _survive(labels: pl.Series, dtype: type[pl.DataType]) -> bool:
    distinct = labels.drop_nulls().unique()
    numbers = distinct.cast(dtype, strict=False)
    back = numbers.cast(pl.String)
    same = back.eq_missing(distinct) | back.eq_missing(distinct + ".0")
    return bool((same & numbers.is_finite()).all()) and numbers.n_unique() == len(distinct)


def _plain_read_agrees(source: Source, loaded: Loaded, roles: Roles) -> bool:
    """Whether `hs.read`, which knows no roles, gives these columns the same rows and values."""
    if source.options.drop_unreadable or not set(roles) <= set(source.columns):
        return False
    try:
        plain = source.load({n: "time" if r == "time" else "any" for n, r in roles.items()}).frame
    except HowsureError:
        return False
    for ours in loaded.frame.select(pl.col(pl.String)):  # It would turn dates into dates.
        if ours.head(100).str.contains(r"\d[-/. ]\w+[-/. ]\d|\d{4}[-/. ]|[-/. ]\d{4}").any():
            return False
    return all(
        (plain[name].dtype == pl.String) == (loaded.frame[name].dtype == pl.String)
        and plain[name].equals(loaded.frame[name])
        for name in roles
    )


def _rows_in_use(frame: pl.DataFrame, where: str | None) -> tuple[int, int]:
    """How many rows `where` keeps, and how many of those have no missing value."""
    from howsure.data.table import to_table
    from howsure.verbs.selection import select

    if where is None and not any(column.has_nulls() for column in frame):
        return len(frame), len(frame)
    table = to_table(frame)
    holed = [table[column.name] for column in frame if column.has_nulls()]
    selection = select(table, holed, where, "drop")
    used = len(frame) if selection.kept is None else len(selection.kept)
    return used + len(selection.dropped), used


def _names(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else list(value or ())


def _of_statistics(statistic: str | list[str], free: Sequence[str]) -> Iterator[tuple[str, Role]]:
    from howsure.statistics.encoding import numbers
    from howsure.statistics.terms import Use, read_terms, uses_in

    for use in uses_in(read_terms(statistic, free)):
        assert isinstance(use, Use)
        kinds = () if use.statistic.encode is numbers else use.statistic.columns
        for place, argument in enumerate(use.arguments):
            classes = place < len(kinds) and kinds[place] != "score"
            yield from _of_expression(argument, "any" if classes else "number")


def _of_expression(node: Node, role: Role) -> Iterator[tuple[str, Role]]:
    """A column that is compared takes its role from what it is compared with."""
    if isinstance(node, Name):
        yield node.text, role
    elif not isinstance(node, Constant):
        compared = node.name in (*COMPARISONS, "in", "not in")
        role = _compared_role(node.name, node.arguments) if compared else "number"
        for argument in node.arguments:
            yield from _of_expression(argument, role)


def _compared_role(symbol: str, sides: Sequence[Node]) -> Role:
    texts = [s.value for s in sides if isinstance(s, Constant) and isinstance(s.value, str)]
    if texts and all(re.match(r"\d{4}-\d\d-\d\d", text) for text in texts):
        return "time"
    if texts:
        return "any" if {t.lower() for t in texts} <= {"yes", "no", "true", "false"} else "label"
    if all(isinstance(side, Name) for side in sides):
        return "any" if symbol in ("==", "!=") else "time"  # Which reads numbers as well.
    return "number"


def _of_formula(formula: str, free: Sequence[str]) -> Iterator[tuple[str, Role]]:
    from formulaic import Formula

    for name in sorted(Formula(formula).required_variables):
        yield str(name), "any"

"""What is asked of a Dask frame, and the refusal of what totals cannot answer."""

import functools
from dataclasses import dataclass
from typing import Any

import dask.dataframe as dd

from howsure.data.columns import to_column
from howsure.data.table import Container, Table
from howsure.errors import HowsureError
from howsure.expressions.syntax import Node, names_in, parse
from howsure.options import COLUMN_OPTIONS, Settings
from howsure.schemes.replacement import Poisson
from howsure.sources import designs
from howsure.sources.combinations import check_combination, refuse_residuals
from howsure.sources.memory import terms_of
from howsure.statistics import encoding
from howsure.statistics.quoting import check_quoting
from howsure.statistics.terms import FunctionCall, StatisticCall, Term, calls_in, columns_in


def refusal(what: str, remedy: str = "") -> HowsureError:
    return HowsureError(
        f"{what} cannot be done on a Dask frame or a folder of files. "
        f"{remedy + ', or load' if remedy else 'Load'} the columns in use into memory."
    )


def table_of(frame: Any, form: Container) -> Table:
    """A partition, which is a pandas frame."""
    readers = {str(n): functools.partial(to_column, str(n), frame[n]) for n in frame.columns}
    return Table(form, readers, len(frame))


def ordered_by(term: Term) -> Node | None:
    """The column whose order statistics a term needs, or None if it needs totals."""
    found = set()
    for call in calls_in([term]):
        if isinstance(call, FunctionCall):
            raise refusal(f"The Python function {term.name!r}", "Write it as an expression")
        if call.where is not None:
            raise refusal(f"where= inside {term.name}", "Use the where option")
        if call.statistic.needs == "rows":
            raise refusal(call.statistic.name, "Use a statistic of sums or a quantile")
        found.add(call.arguments[0] if call.statistic.needs == "quantiles" else None)
    if len(found) > 1:
        what = f"Mixing a quantile with a sum or another column, as {term.name!r} does,"
        raise refusal(what, "Ask for them as separate terms")
    return found.pop()


def built_ins(terms: list[Term]) -> list[StatisticCall]:
    return [call for call in calls_in(terms) if isinstance(call, StatisticCall)]


@dataclass(frozen=True)
class Question:
    """All that a worker must know to find the rows in use. `options` holds column names."""

    terms: list[Term]
    options: dict[str, list[str]]
    where: str | None
    missing: str
    form: Container

    @property
    def cell_columns(self) -> list[str]:
        """A cell is one group of one segment."""
        return [*self.options.get("by", ()), *self.options.get("group", ())]

    @property
    def columns(self) -> list[str]:
        named = [name for names in self.options.values() for name in names]
        return [
            *columns_in(self.terms),
            *named,
            *(names_in(parse(self.where)) if self.where is not None else ()),
        ]

    def terms_of(self, column: Node | None) -> list[Term]:
        return [term for term in self.terms if ordered_by(term) == column]

    @property
    def ordered(self) -> list[Node]:
        return [node for node in dict.fromkeys(map(ordered_by, self.terms)) if node is not None]

    @property
    def classified(self) -> list[tuple[StatisticCall, Node]]:
        """Each row expression that holds class labels, with its metric."""
        calls = [
            call for call in built_ins(self.terms) if call.statistic.encode is not encoding.numbers
        ]
        return [(u, n) for u in calls for n in u.arguments[: 1 if u.statistic.more_columns else 2]]


def ask(data: Any, statistic: Any, settings: Settings) -> tuple[Question, Any]:
    """The question, and a frame of only the columns that it reads."""
    frame, form = _as_frame(data)
    if len(set(map(str, frame.columns))) < len(frame.columns):
        raise HowsureError("Two columns share a name. Rename one.")
    table = table_of(frame._meta, form)
    _check_design(settings)
    terms = terms_of(table, statistic, settings)
    check_quoting(None, settings.where, table.names)  # Its workers see only the columns in use.
    question = Question(terms, _options(table, settings), settings.where, settings.missing, form)
    if question.ordered:
        for option in ("cluster", "strata", "weights", "counts"):
            if option in question.options:
                raise refusal(f"A quantile with {option}", "Use a statistic of sums")
    used = {table.resolve(name) for name in question.columns} or {table.names[0]}
    return question, frame[[name for name in frame.columns if str(name) in used]]


def _as_frame(data: Any) -> tuple[Any, Container]:
    if hasattr(data, "to_dask_dataframe") and data.ndim == 1:
        data = data.to_dask_dataframe(columns="x")
    if isinstance(data, dd.Series):
        return data.to_frame(name=str(data.name or "x")), "array"
    if not isinstance(data, dd.DataFrame):
        raise HowsureError("Give Dask data as a frame, a series or an array of one dimension.")
    return data, "frame"


def _check_design(settings: Settings) -> None:
    refuse_residuals(settings)
    check_combination(settings)
    if settings.time is not None:
        raise refusal("Resampling a series with time", "Set cluster to a column of long periods")
    if settings.pair is not None and settings.pair is not False:
        raise refusal("Matching with pair", "Give the ids as cluster")
    if not isinstance(settings.scheme, Poisson | None):
        raise refusal(f"The scheme {type(settings.scheme).__name__}", "Use the default scheme")
    if not isinstance(settings.where, str | None):
        raise HowsureError("With a Dask frame, write where as text, as in where='x > 0'.")


def _options(table: Table, settings: Settings) -> dict[str, list[str]]:
    found = {}
    for option, entry in COLUMN_OPTIONS.items():
        value = getattr(settings, option)
        if value is None or value is False:
            continue
        several = entry.several and designs.lists_names(table, value)
        if not (several or isinstance(value, str)) or table.form == "array":
            raise HowsureError(
                f"With Dask, {option} must be the name of a column of the frame. Assign it first."
            )
        found[option] = [table.resolve(name) for name in (value if several else [value])]
    return found

"""Choose the source for the user's data."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from howsure.data.table import is_lazy, to_table
from howsure.estimators.models.families import Family
from howsure.estimators.models.formula import read_formula
from howsure.expressions.covariates import covariates_of
from howsure.expressions.syntax import names_in, parse
from howsure.options import Settings
from howsure.sources.base import Source
from howsure.sources.designs import OPTIONS, names_given
from howsure.sources.memory import MemorySource, terms_of
from howsure.sources.models import ModelRows
from howsure.statistics.quoting import check_quoting
from howsure.statistics.terms import FunctionCall, calls_in, columns_in

if TYPE_CHECKING:
    from howsure.data.engines import Engine


def open_source(data: Any, statistic: Any, settings: Settings) -> Source:
    """For a verb that needs only totals. One that needs rows asks for a `MemorySource`."""
    if is_lazy(data):
        from howsure.data.partitions import engine_of  # These import Polars.
        from howsure.sources.lazy.source import LazySource

        engine = engine_of(data, settings.workers)
        terms = terms_of(engine.outline(), statistic, settings)
        if not any(isinstance(call, FunctionCall) for call in calls_in(terms)):
            engine = in_use(engine, columns_in(terms), settings)
        if (data := engine.fetch()) is None:
            return LazySource(engine, terms, statistic, settings)
    return MemorySource(to_table(data), statistic, settings)


def in_use(engine: "Engine", columns: Sequence[str], settings: Settings) -> "Engine":
    """With only these columns, and those that the options name."""
    table = engine.outline()
    names = [*columns, *(n for o in OPTIONS for n in names_given(table, getattr(settings, o)))]
    names += [n for c in covariates_of(settings.covariates, table.names) for n in names_in(c.node)]
    if isinstance(settings.where, str):
        check_quoting(None, settings.where, table.names)
        names += names_in(parse(settings.where))
    wanted = set(map(table.resolve, names))
    return engine.select([name for name in table.names if name in wanted] or table.names[:1])


def open_model(data: Any, text: str, family: Family, settings: Settings) -> ModelRows:
    """For a regression with this formula."""
    if is_lazy(data):
        from howsure.data.partitions import engine_of  # These import Polars.
        from howsure.sources.lazy.gram import GramRows

        engine = engine_of(data, settings.workers)
        formula = read_formula(text, engine.outline().resolve)
        engine = in_use(engine, formula.columns, settings)
        if (data := engine.fetch()) is None:
            if not family.is_linear:
                raise engine.refusal("A regression with a family", "Use least squares")
            return GramRows(engine, formula, settings)
    return ModelRows(to_table(data))

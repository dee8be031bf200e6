"""From the user's data and options to a problem."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from howsure.arrays import Array, among
from howsure.data.columns import Column
from howsure.data.table import Table
from howsure.data.user_data import UserData, user_data_of
from howsure.design.units import split
from howsure.errors import HowsureError
from howsure.estimators.plug_in.model_frame import ModelFrame
from howsure.expressions.rows import Lookup, evaluate
from howsure.expressions.syntax import Name, Node, names_in
from howsure.options import Settings
from howsure.schemes.blocks import Blocks
from howsure.sources import designs
from howsure.sources.combinations import check_combination, refuse_residuals
from howsure.sources.designs import Named
from howsure.sources.probes import Probe
from howsure.sources.selection import Selection, selection_of
from howsure.statistics.encoding import Encoded, finite
from howsure.statistics.quoting import check_quoting
from howsure.statistics.terms import (
    FunctionCall,
    StatisticCall,
    Term,
    columns_in,
    read_terms,
    uses_in,
)


def bare_columns(table: Table, settings: Settings) -> list[str]:
    """The columns that a bare name such as "median" applies to: those that no option names."""
    if table.form == "array":
        return table.names
    taken = {n for o in designs.OPTIONS for n in designs.names_given(table, getattr(settings, o))}
    return [name for name in table.names if name not in taken]


def terms_of(table: Table, statistic: Any, settings: Settings) -> list[Term]:
    check_quoting(statistic, None, table.names)
    return read_terms(statistic, bare_columns(table, settings))


def prepare(
    table: Table, statistic: Any, settings: Settings, more: Named | None = None
) -> tuple[ModelFrame, Selection]:
    """`more` has columns for options that the verb has worked out itself."""
    terms = terms_of(table, statistic, settings)
    uses = uses_in(terms)
    functions = [use for use in uses if isinstance(use, FunctionCall)]
    settings = _with_scheme(settings, uses)
    refuse_residuals(settings)
    check_combination(settings)
    named = designs.named_columns(table, settings) | (more or {})
    form = user_data_of(table, isinstance(settings.weights, str)) if functions else None
    probe = Probe(functions, settings.vectorized)
    names = columns_in(terms) + (probe.holed_columns(table, form) if form is not None else [])
    frame = selection_of(table, [table[name] for name in names], named, settings)
    model = ModelFrame(
        terms,
        encode(
            [use for use in uses if isinstance(use, StatisticCall)],
            frame.column,
            frame.design.length,
        ),
        functions,
        frame.design,
        None if form is None else _in_use(form, frame, settings, probe),
        _source(terms, frame, settings),
        designs.scheme_of(settings),
        designs.dependence_of(settings),
        settings.vectorized,
        _largest_operand(uses, table) if settings.call.verb.endswith("test") else 0.0,
    )
    return _expanded(model, frame) if functions else (model, frame)


def _in_use(form: UserData, frame: Selection, settings: Settings, probe: Probe) -> UserData:
    table, cluster = frame.table, frame.design.cluster
    _check_finite(frame, table.names if form.frame is None else [])
    form = form if frame.kept is None else form.only(frame.kept)
    if form.has_weights:
        probe.check_weights(form, table.resolve(settings.weights))
    ids = designs.names_given(table, settings.cluster)
    return probe.with_cluster_ids(form, ids, cluster) if ids and cluster is not None else form


def _largest_operand(uses: Sequence[StatisticCall | FunctionCall], table: Table) -> float:
    nodes = [node for use in uses if isinstance(use, StatisticCall) for node in use.arguments]
    read = [table[n] for node in nodes if not isinstance(node, Name) for n in names_in(node)]
    sizes = [np.fmax.reduce(np.abs(c.values)) for c in read if c.values.dtype.kind == "f"]
    return float(max(sizes, default=0.0))


def _with_scheme(settings: Settings, uses: Sequence[StatisticCall | FunctionCall]) -> Settings:
    """A lag makes the rows a series, in the order given."""
    lagged = any(isinstance(use, StatisticCall) and use.statistic.kind == "lagged" for use in uses)
    if lagged and settings.scheme and not settings.scheme.is_serial:
        raise HowsureError(
            "autocorr needs the order of the rows. Use scheme=Blocks(), the default."
        )
    return replace(settings, scheme=settings.scheme or Blocks()) if lagged else settings


def _expanded(model: ModelFrame, frame: Selection) -> tuple[ModelFrame, Selection]:
    """Counts written out as rows."""
    place = np.zeros(model.design.length, np.int64)
    model, origin = model.expanded()
    if origin is None:
        return model, frame
    for index, segment in enumerate(frame.segments):
        place[slice(None) if segment.rows is None else segment.rows] = index
    parts = zip(frame.segments, split(place[origin], len(frame.segments)), strict=True)
    segments = [replace(segment, rows=rows) for segment, rows in parts]
    named = {option: [c.take(origin) for c in each] for option, each in frame.named.items()}
    kept = among(frame.kept, origin)
    return model, replace(frame, kept=kept, named=named, design=model.design, segments=segments)


def encode(
    uses: Sequence[StatisticCall], column: Lookup, length: int
) -> dict[StatisticCall, Encoded]:
    """Each row expression is worked out once, so statistics of one column share one array."""
    columns: dict[Node, Column] = {}
    for node in (node for use in uses for node in use.arguments if node not in columns):
        found = evaluate(node, column)
        columns[node] = found if len(found) == length else found.take(np.zeros(length, int))
    return {
        use: use.statistic.encode([columns[node] for node in use.arguments], **dict(use.parameters))
        for use in uses
    }


def _check_finite(frame: Selection, names: Sequence[str]) -> None:
    for column in map(frame.column, names):
        if column.values.dtype.kind == "f" and column.missing is None:
            finite(column)


def _source(terms: Sequence[Term], frame: Selection, settings: Settings) -> Array | None:
    if (scheme := designs.scheme_of(settings)).draws != "values":
        return None
    names = {frame.table.resolve(name) for name in columns_in(terms)}
    if any(isinstance(use, FunctionCall) for use in uses_in(terms)):
        names |= set(frame.table.names)
    if len(names) != 1:
        raise HowsureError(
            f"{scheme.name} fits one column, but {len(names)} are in use. Give it one."
        )
    return finite(frame.column(names.pop()))

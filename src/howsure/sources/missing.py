"""Which rows are complete for each term, and what `missing=` does with the rest."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from howsure.arrays import Bools
from howsure.data.columns import Column
from howsure.data.table import Table
from howsure.errors import HowsureError, listing
from howsure.expressions.arithmetic import leaves_of, replace_leaves
from howsure.expressions.rows import missing_in
from howsure.expressions.syntax import Call, Constant, Name, Node, names_in
from howsure.sources.rows import wanted_rows
from howsure.statistics.auxiliary import is_auxiliary
from howsure.statistics.terms import AnyCall, FunctionCall, Term

MOST_UNSHARED = 0.05  # Of an expression's rows, that only some of its statistics can use.


@dataclass(frozen=True)
class Completeness:
    """A row that no term can use is dropped. One that only some can use is resampled for all.

    `in_use` has the columns that drop rows, each missing only in those rows. Where terms differ,
    their calls' `complete_rows` is the key to their `incomplete` rows, and the `columns` at fault.
    """

    terms: list[Term]
    in_use: list[Column]
    incomplete: dict[int, Bools]
    columns: dict[int, list[Column]]


def completeness_of(
    table: Table,
    terms: list[Term],
    where: object,
    missing: str,
    read_by: Callable[[FunctionCall], Sequence[str]] = lambda _: (),
) -> Completeness:
    """`read_by` names the columns with missing values that a function reads."""
    lookup = table.__getitem__

    @functools.cache
    def holed(call: AnyCall) -> dict[Node, Bools]:
        """The expressions that it needs and that have missing rows, with those rows."""
        names = read_by(call) if isinstance(call, FunctionCall) else ()
        nodes = [*map(Name, names), *_needed(call)]
        return {n: mask for n in nodes if (mask := missing_in(n, lookup)) is not None}

    needs = [{n: m for call in leaves_of(t.tree) for n, m in holed(call).items()} for t in terms]
    if not any(needs):
        return Completeness(terms, [], {}, {})
    sets = {frozenset(each): each for each in needs}
    masks = {key: _any(each.values(), table.length) for key, each in sets.items()}
    columns = {key: _columns(table, each) for key, each in sets.items()}
    if missing == "auto":
        wanted = functools.cache(lambda: wanted_rows(table, where))
        for term in terms:
            written = [holed(call) for call in leaves_of(term.tree) if not is_auxiliary(call)]
            _check_meaning(term, written, table, wanted)
    dropped = (np.logical_and if missing == "auto" else np.logical_or).reduce(list(masks.values()))
    holes = {column.name: column for each in columns.values() for column in each}.values()
    in_use = [replace(c, missing=np.asarray(c.missing) & dropped) for c in holes]
    if missing != "auto" or len(sets) == 1:
        return Completeness(terms, in_use, {}, {})
    numbers = {key: number for number, key in enumerate(sets, 1)}
    return Completeness(
        [
            _numbered(term, numbers[frozenset(each)])
            for term, each in zip(terms, needs, strict=True)
        ],
        in_use,
        {numbers[key]: mask for key, mask in masks.items()},
        {numbers[key]: each for key, each in columns.items()},
    )


def needed_by(nodes: Iterable[Node], table: Table) -> list[Column]:
    """The columns that drop rows, each missing only in rows where some expression has no value."""
    holed = {n: mask for n in nodes if (mask := missing_in(n, table.__getitem__)) is not None}
    dropped = _any(holed.values(), table.length) if holed else False
    return [replace(c, missing=np.asarray(c.missing) & dropped) for c in _columns(table, holed)]


def _needed(call: AnyCall) -> Sequence[Node]:
    """A row that a statistic's `where=` leaves out needs no values."""
    if call.where is None:
        return call.arguments
    present = (Call("==", (argument, argument)) for argument in call.arguments)
    return [Call("if", (call.where, each, Constant(0))) for each in present]


def _any(masks: Iterable[Bools], length: int) -> Bools:
    return functools.reduce(np.logical_or, masks, np.zeros(length, bool))


def _columns(table: Table, nodes: Iterable[Node]) -> list[Column]:
    names = dict.fromkeys(table.resolve(name) for node in nodes for name in names_in(node))
    return [table[name] for name in names if table[name].missing is not None]


def _numbered(term: Term, number: int) -> Term:
    renumber = functools.cache(lambda call: replace(call, complete_rows=number))
    return replace(term, tree=replace_leaves(term.tree, renumber))


def _check_meaning(
    term: Term,
    calls: Sequence[dict[Node, Bools]],
    table: Table,
    wanted: Callable[[], Bools | None],
) -> None:
    """Should a missing value count as 0, or drop the row from one statistic, or from all?"""
    if len({frozenset(each) for each in calls}) < 2:
        return
    masks = np.array([_any(each.values(), table.length) for each in calls])
    chosen = True if (rows := wanted()) is None else rows
    usable = table.count(np.asarray(chosen & ~masks.all(axis=0)))
    unshared = table.count(np.asarray(chosen & masks.any(axis=0) & ~masks.all(axis=0)))
    if unshared > MOST_UNSHARED * usable:
        names = [column.name for column in _columns(table, (n for each in calls for n in each))]
        name = names[0] if names[0].isidentifier() else f"`{names[0]}`"
        raise HowsureError(
            f"The statistics in {term.name} have different rows: {unshared:,} of {usable:,} have a "
            f"missing value in {listing(names)}, which only some of them need. Say what that "
            f"means: fill({name}, 0) counts it as 0, where=not missing({name}) inside one "
            "statistic leaves those rows out of that one, and missing='drop' out of all."
        )

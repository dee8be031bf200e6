"""The rows in use of one partition, as a worker sees them."""

import itertools
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from howsure.arrays import Floats, Ints, at
from howsure.data.columns import Column
from howsure.design.units import split
from howsure.errors import HowsureError
from howsure.lazy import lazy
from howsure.sources import designs
from howsure.sources.dask.question import Question, built_ins, refusal, table_of
from howsure.sources.memory import encode
from howsure.sources.missing import completeness_of
from howsure.sources.rows import sift
from howsure.statistics.encoding import Encoded
from howsure.statistics.terms import StatisticCall, Term

Label: TypeAlias = tuple[Any, ...]
Found = TypeVar("Found")


class Partition:
    """Every array has a value for each row in use."""

    def __init__(self, question: Question, frame: Any) -> None:
        self.question, self.frame = question, frame
        table = self.table = table_of(frame, question.form)
        found = completeness_of(table, question.terms, question.where, question.missing)
        if any((mask != found.incomplete[1]).any() for mask in found.incomplete.values()):
            raise refusal(
                "Giving each term its own complete rows",
                "Ask for one term at a time, set missing='drop' for the rows that all have",
            )
        in_use = [*found.in_use, *(table[name] for name in question.cell_columns)]
        self.selection = sift(table, in_use, question.where, question.missing)
        self.kept = self.selection.kept
        named = {option: [table[n] for n in names] for option, names in question.options.items()}
        designs.check_complete(named, self.positions())
        self.counts: Ints | None = None
        if "counts" in named and len(self):
            counts = designs.counts_of(named["counts"][0].take(self.kept), whole=False)
            self.kept, self.counts = self.positions()[counts > 0], counts[counts > 0]

    def __len__(self) -> int:
        return self.table.length if self.kept is None else len(self.kept)

    def positions(self) -> Ints:
        return np.arange(len(self)) if self.kept is None else self.kept

    def column(self, name: str) -> Column:
        return self.table[name].take(self.kept)

    def named(self, option: str) -> list[Column]:
        return [self.column(name) for name in self.question.options.get(option, ())]

    def size(self, rows: Ints | None) -> int:
        if self.counts is None:
            return len(self) if rows is None else len(rows)
        return int(at(self.counts, rows).sum())

    @lazy
    def cells(self) -> dict[Label, Ints | None]:
        """The rows of each cell that has any. None stands for all of them."""
        if not len(self):
            return {}
        if not self.question.cell_columns:
            return {(): None}
        codes, labels = designs.factor([self.column(n) for n in self.question.cell_columns])
        return dict(zip(labels, split(codes, len(labels)), strict=True))

    @lazy
    def strata(self) -> tuple[Ints, list[Label]] | None:
        return designs.factor(self.named("strata")) if "strata" in self.question.options else None

    @lazy
    def weights(self) -> Floats | None:
        found = self.named("weights")
        return designs.amounts_of("weights", found[0], whole=False) if found else None

    @lazy
    def clusters(self) -> Ints | None:
        """A 64-bit hash of each id. Among a billion clusters, two are joined once in 37 times."""
        hashes = [_hashed(column) for column in self.named("cluster")]
        if not hashes:
            return None
        mixed = hashes[0]
        for more in hashes[1:]:
            mixed = pd.util.hash_array(mixed) + more
        return np.asarray(mixed.view(np.int64))

    def inputs(self, terms: list[Term], examples: Any = None) -> dict[StatisticCall, Encoded]:
        """`examples` holds a row of every class, so that all partitions number them alike."""
        if examples is None:
            return encode(built_ins(terms), self.column, len(self))
        padded = pd.concat([self.frame.take(self.positions()), examples], ignore_index=True)
        found = encode(
            built_ins(terms), table_of(padded, self.question.form).__getitem__, len(padded)
        )
        return {
            call: Encoded([column[: len(self)] for column in each.columns], each.parameters)
            for call, each in found.items()
        }


def _hashed(column: Column) -> Any:
    """Equal ids hash alike, whichever type each partition gives them."""
    values = column.values
    if column.labels is not None:
        return pd.util.hash_array(column.labels, categorize=False)[values]
    if values.dtype == object:  # Decimals, and integers that may be too long for 64 bits.
        codes, cells = column.factor()
        hashes = pd.util.hash_array(np.array(list(map(str, cells)), object), categorize=False)
        fits = [isinstance(cell, int) and -(2**63) <= cell < 2**64 for cell in cells]
        short = [cell % 2**64 for cell in itertools.compress(cells, fits)]
        hashes[np.array(fits, bool)] = pd.util.hash_array(np.array(short, np.uint64))
        return hashes[codes]
    if values.dtype.kind in "Mm":
        values = values.astype(f"{values.dtype.kind}8[ns]")
    elif values.dtype.kind == "f":
        whole = (values % 1 == 0) & (np.abs(values) < 2.0**63)
        values = np.where(whole, values.astype(np.int64), values.astype(float).view(np.int64))
    return pd.util.hash_array(values.astype(np.int64))


def on_partition(
    question: Question, work: Callable[[Partition, int], Found], frame: Any, number: int
) -> Found:
    """A refusal says which partition its counts and positions are of."""
    try:
        return work(Partition(question, frame), number)
    except HowsureError as error:
        raise HowsureError(f"In partition {number}: {error}") from None

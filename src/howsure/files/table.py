"""What every format offers: column names, and cells with the numbers of their rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import polars as pl

from howsure.files.columns import Role
from howsure.files.numbers import Convention
from howsure.files.options import ReadOptions
from howsure.files.wording import row_list


@dataclass
class Cells:
    """The cells of some columns, each row's number as a person counts, and what to say of them."""

    frame: pl.DataFrame
    rows: pl.Series
    assumptions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    dropped: int = 0
    may_have_totals: bool = False  # Parquet and JSON come from programs, which add none.

    def remove(self, numbers: list[int]) -> None:
        if numbers:
            keep = ~self.rows.is_in(numbers)
            self.frame, self.rows = self.frame.filter(keep), self.rows.filter(keep)

    def leave_out_totals(self, numbers: list[int]) -> None:
        self.remove(numbers)
        self.assumptions.append(f"Left out the totals in {row_list(numbers)}.")


class Table(Protocol):
    """A file whose column names are known and whose cells can be fetched."""

    @property
    def names(self) -> list[str]: ...

    @property
    def convention(self) -> Convention: ...

    def fetch(self, roles: Mapping[str, Role], options: ReadOptions) -> Cells: ...


def row_numbers(first: int, count: int) -> pl.Series:
    """Number rows from `first`."""
    return pl.int_range(first, first + count, dtype=pl.UInt32, eager=True)

"""The settings that settle what a file leaves open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from howsure.errors import HowsureError, unknown

Decimal = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
Totals = Literal["keep", "drop"]

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
_CHOICES = {"decimal": (".", ","), "date_order": ("dmy", "mdy", "ymd"), "totals": ("keep", "drop")}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. What is left unset is found from the file itself.

    Parameters
    ----------
    sheet
        The workbook's sheet, by name or by number from 1. Default: the first with a table.
    table
        Which table of a file or sheet that holds several, from 1. Use 0 to read them as one.
    separator
        The character between cells, or comma, semicolon, tab, pipe or space.
    decimal
        The decimal mark, a point or a comma. The other one then separates thousands.
    header_row
        The row that holds the column names, counting from 1. Use 0 if there is none.
    encoding
        The text encoding, when it is not UTF-8, UTF-16 or Windows-1252.
    missing_values
        More cells to treat as missing, such as -200 or unknown. For one column: age=99.
    date_order
        The order of day, month and year in dates such as 01/02/2024.
    totals
        Whether to keep or drop rows of totals.
    drop_unreadable
        Drop the rows that have an unreadable cell in a column in use, instead of stopping.
    na_labels
        Keep NA, N/A, NULL and NaN as labels in every column of text.
    """

    sheet: str | int | None = None
    separator: str | None = None
    decimal: Decimal | None = None
    header_row: int | None = None
    encoding: str | None = None
    missing_values: Sequence[str] = ()
    date_order: DateOrder | None = None
    totals: Totals | None = None
    drop_unreadable: bool = False
    na_labels: bool = False
    table: int | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise unknown(name, getattr(self, name), [repr(choice) for choice in choices])
        row = self.header_row
        if row is not None and not (isinstance(row, int) and row >= 0):
            raise HowsureError(f"header_row counts from 1, or is 0 for no header; got {row!r}.")
        if self.table is not None and not (isinstance(self.table, int) and self.table >= 0):
            raise HowsureError(f"table counts from 1, or is 0 for all as one; got {self.table!r}.")
        object.__setattr__(self, "separator", _character(self.separator))
        object.__setattr__(self, "missing_values", as_texts(self.missing_values))


def as_texts(values: object) -> tuple[str, ...]:
    """Accept one missing value or several, or a mapping of columns to them."""
    if isinstance(values, Mapping):
        return tuple(f"{name}={code}" for name, codes in values.items() for code in as_texts(codes))
    if isinstance(values, list | tuple | set | frozenset):
        return tuple(str(value).strip() for value in values)
    return () if values is None else (str(values).strip(),)


def _character(separator: str | None) -> str | None:
    if separator is None:
        return None
    character = {**SEPARATORS, "\\t": "\t"}.get(separator, separator)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise HowsureError(
            f"The separator must be one ASCII character, or one of {', '.join(SEPARATORS)}; "
            f"got {separator!r}."
        )
    return character

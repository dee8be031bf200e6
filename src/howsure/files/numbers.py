"""Numbers as people write them: 1,234.5 or 1.234,5, with currency, percent and brackets."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from decimal import Decimal as Exact
from itertools import zip_longest

import polars as pl

from howsure.files.options import Decimal

_CURRENCY = r"(?:US|[ACR]|AU|CA|NZ|HK)?\$|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr\.?|zł"
_UNIT = f"{_CURRENCY}|%"
_DIGITS = r"[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][-+]?[0-9]+)?"
# Every digit run becomes 0 and every unit becomes $, which leaves the shape of the cell.
_SHAPES = [
    shape.replace("_", body)
    for body in ("0", "$0", "0$")
    for shape in ("_", "+_", "-_", "_-", "(_)")
] + ["$-0", "$+0", "$(0)", "(0)$"]
_LOOKALIKES = {
    **{chr(0xFF10 + digit): str(digit) for digit in range(10)},
    **dict.fromkeys("\u2212\u2013\uff0d", "-"),
    **dict.fromkeys("\u00a0\u202f\u2009", " "),
    "\u2019": "'",
    "\uff0e": ".",
    "\uff05": "%",
}
_TRANSLATION = str.maketrans(_LOOKALIKES)
_PLAIN_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17}|[1-8][0-9]{18})")
_PLAIN_FLOAT = re.compile(r"-?((0|[1-9][0-9]{0,14})(\.[0-9]+)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_WITH_COMMA = r"^-?[0-9]+(,[0-9]+)?([eE][-+]?[0-9]+)?$"
_LOOSE = re.compile(rf"[-+( ]*(?:{_UNIT})?[-+( ]*({_DIGITS})[ )]*(?:{_UNIT})?[-)]?")
# A spreadsheet's accounting format shows 0 as a dash beside the currency.
_ZERO = rf"^(?:(?:{_CURRENCY})\s*[-\u2013\u2014]|[-\u2013\u2014]\s*(?:{_CURRENCY}))$"
# The letters that statistical offices put after a figure (p for provisional), or a note mark.
_FLAG = (
    r"^([-+]?[0-9.,]*[0-9](?: [0-9]{3})*)"
    r"(?: [nEPR]| b?c?d?e?f?p?r?s?u?z?| ?(?:\*{1,3}|[†‡]|\([a-zA-Z]\)|\[[a-z]\]))$"
)
_IS_ZERO, _IS_FLAGGED = re.compile(_ZERO), re.compile(_FLAG)


def _grammar(decimal: str, thousands: str) -> str:
    grouped = [rf"[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+" for mark in (thousands, " ", "'")]
    lakhs = [r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"] if thousands == "," else []
    whole = "|".join(["[0-9]+", *grouped, *lakhs])
    return rf"^(?:(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?$"


_THOUSANDS: dict[Decimal, str] = {".": ",", ",": "."}
_GRAMMARS = {decimal: re.compile(_grammar(decimal, mark)) for decimal, mark in _THOUSANDS.items()}


@dataclass(frozen=True)
class Numbers:
    """Cells read as numbers, null where that failed.

    `doubt` is a cell that reads two ways. It is `backed` if other columns show which is meant.
    `flagged` is a cell whose flag was passed over, and `dash` one that stands for 0.
    """

    values: pl.Series
    decimal: Decimal = "."
    unit: str | None = None
    grouped: bool = False
    doubt: str | None = None
    backed: bool = False
    flagged: str | None = None
    dash: str | None = None


def looks_like_number(cell: str) -> bool:
    """A quick test of one cell, for finding the table."""
    if _PLAIN_FLOAT.fullmatch(cell):
        return True
    if cell.isalpha():
        return False
    return bool(_possible_decimals(cell) or _IS_ZERO.match(cell) or is_flagged(cell))


def is_flagged(cell: str) -> bool:
    """Whether a cell is a number with a flag after it, as in 300 p."""
    return bool(_IS_FLAGGED.match(cell))


def plain_type(cells: Collection[str], points: bool) -> type[pl.DataType] | None:
    """The type of numbers as programs write them. `points` says that 1.234 is a decimal."""
    if all(map(_PLAIN_INTEGER.fullmatch, cells)):
        return pl.Int64
    if points and all(map(_PLAIN_FLOAT.fullmatch, cells)):
        return pl.Float64 if all(_fits_a_float(cell) for cell in cells if len(cell) > 16) else None
    return None


def _fits_a_float(cell: str) -> bool:
    """Whether a number has no more digits than programs write for a float."""
    shortest = repr(float(cell))
    if cell == shortest or "e" in cell.lower():
        return True
    return Exact(cell) in (Exact(shortest), Exact(f"{float(cell):.17g}"))


def whole_if_exact(values: pl.Series) -> pl.Series:
    """Floats as integers, if all are whole and small enough to be exact."""
    whole = ((values == values.round()) & (values.abs() < 2**53)).all()
    return values.cast(pl.Int64) if whole else values


def _possible_decimals(cell: str) -> list[Decimal]:
    match = len(cell) < 64 and _LOOSE.fullmatch(cell.translate(_TRANSLATION))
    return [mark for mark, grammar in _GRAMMARS.items() if match and grammar.match(match[1])]


@dataclass(frozen=True)
class DecimalEvidence:
    """What the rest of the file says about 1.234 and 1,234, for a column that does not tell.

    `shown` is the decimal mark that cells prove. `suspect` is a hint that points group thousands.
    """

    shown: Decimal | None = None
    suspect: bool = False

    @property
    def trusts_points(self) -> bool:
        return self.shown == "." or (self.shown is None and not self.suspect)

    def takes_points(self, decimal: Decimal | None) -> bool:
        """Whether 1.234 is a decimal, given the user's setting."""
        return decimal == "." if decimal else self.trusts_points


def decimal_evidence(rows: list[list[str]], separator: str | None = None) -> DecimalEvidence:
    """Judge by the first rows of data."""
    cells = {cell.strip() for row in rows[:50] for cell in row[:100]}
    proven = {marks[0] for marks in map(_possible_decimals, cells) if len(marks) == 1}
    shown = proven.pop() if len(proven) == 1 else None
    columns = zip_longest(*(row[:100] for row in rows), fillvalue="")
    suspect = separator == ";" or any(_looks_grouped(set(column), ".") for column in columns)
    # Between commas, a quoted '1,2' is more often a list than a sign of decimal commas.
    return DecimalEvidence(None if shown == "," == separator else shown, suspect)


def _looks_grouped(cells: Iterable[str], mark: str) -> bool:
    """Whether cells such as 955 stand beside 1.360, and no others have the mark."""
    digits = [match[0] for cell in cells if (match := re.search(_DIGITS, cell))]
    marked = [each for each in digits if mark in each]
    grouped = all(re.fullmatch(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}", each) for each in marked)
    return bool(marked) and grouped and any(re.fullmatch(r"[1-9]\d\d", each) for each in digits)


def parse_numbers(cells: pl.Series, decimal: Decimal | None, evidence: DecimalEvidence) -> Numbers:
    """Read stripped text as numbers, under one decimal mark and one unit for the whole column."""
    return _plain(cells, decimal, evidence) or _written(cells, decimal, evidence)


def _plain(cells: pl.Series, decimal: Decimal | None, evidence: DecimalEvidence) -> Numbers | None:
    """The quick way, for cells with no units or thousands. The first few may save trying all."""
    first = cells.head(100)
    for dtype in (pl.Int64, pl.Int128, *[pl.Float64] * evidence.takes_points(decimal)):
        if _all_cast(first, dtype) is not None and (values := _all_cast(cells, dtype)) is not None:
            return Numbers(values)
    proven = any(_possible_decimals(cell) == [","] for cell in first.drop_nulls())
    alike = (each.str.contains(_WITH_COMMA).all() for each in (first, cells))
    if decimal == "." or not proven or not all(alike):
        return None
    values = _all_cast(cells.str.replace(",", ".", literal=True), pl.Float64)
    return None if values is None else Numbers(values, ",")


def _written(cells: pl.Series, decimal: Decimal | None, evidence: DecimalEvidence) -> Numbers:
    """Each distinct cell is taken apart once."""
    readings = _readings(cells.alias("cell").drop_nulls().value_counts())
    chosen, doubt = (decimal, None) if decimal else _choose_decimal(readings, evidence)
    readings, unit = _one_unit(readings.filter(pl.col(chosen).is_finite()), chosen)
    marks = readings["digits"].str.contains(f"[{chosen}eE]").any()
    values = readings[chosen]
    if not marks and (values.abs() < 2**53).all():
        values = values.cast(pl.Int64)
    grouped = readings["digits"].str.contains(_THOUSANDS[chosen], literal=True).any()
    found = cells.replace_strict(readings["cell"], values, default=None, return_dtype=values.dtype)
    backed = bool(doubt and evidence.shown) and not _looks_grouped(readings["digits"], chosen)
    mark = chosen if marks or grouped else "."
    cell = pl.col("cell")
    flagged, dash = (
        readings.select(cell.filter(cell.str.contains(each)).min()).item()
        for each in (_FLAG, _ZERO)
    )
    return Numbers(found.cast(values.dtype), mark, unit, grouped, doubt, backed, flagged, dash)


def _all_cast(cells: pl.Series, dtype: type[pl.DataType]) -> pl.Series | None:
    values = cells.cast(dtype, strict=False)
    whole = values.null_count() == cells.null_count() and values.is_finite().all()
    return values if whole else None


def _readings(distinct: pl.DataFrame) -> pl.DataFrame:
    """Each well-formed cell's unit, and its value under either decimal mark."""
    text, digits, shape = pl.col("text"), pl.col("digits"), pl.col("shape")
    sign = pl.when(shape.str.contains("[-(]")).then(-1.0).otherwise(1.0)
    values = [
        pl.when(digits.str.contains(grammar.pattern))
        .then(digits.str.replace_many([_THOUSANDS[mark], " ", "'", mark], ["", "", "", "."]))
        .cast(pl.Float64, strict=False)
        .mul(sign)
        .alias(mark)
        for mark, grammar in _GRAMMARS.items()
    ]
    return (
        distinct.lazy()
        .with_columns(text=pl.col("cell").str.replace_many(_LOOKALIKES))
        .with_columns(
            text=pl.when(text.str.contains(_ZERO))
            .then(text.str.replace(r"\s*[-\u2014]\s*", "0"))
            .otherwise(text.str.replace(_FLAG, "${1}"))
        )
        .with_columns(unit=text.str.extract(_UNIT, 0), text=text.str.replace(_UNIT, "$$"))
        .with_columns(
            digits=text.str.extract(_DIGITS, 0),
            shape=text.str.replace(_DIGITS, "0").str.replace_all(" ", "", literal=True),
        )
        .filter(shape.is_in(_SHAPES))
        .select("cell", "count", "unit", "digits", *values)
        .collect()
    )


def _choose_decimal(
    readings: pl.DataFrame, evidence: DecimalEvidence
) -> tuple[Decimal, str | None]:
    """The decimal mark, and a cell that reads two ways if the column itself does not settle it."""
    point, comma = readings["."], readings[","]
    for_point = readings["count"].filter(point.is_not_null() & comma.is_null()).sum()
    for_comma = readings["count"].filter(comma.is_not_null() & point.is_null()).sum()
    both = readings.filter(point != comma).sort("cell")
    if both.is_empty() or for_point or for_comma:
        # One mistyped 1,5 must not turn a column of 1.234 into thousands unremarked.
        pointed = both.filter(pl.col("digits").str.contains(".", literal=True))
        thin = for_point < for_comma < pointed["count"].sum() / 10
        return "," if for_comma > for_point else ".", pointed["cell"][0] if thin else None
    dollars = both["cell"].str.contains(r"^[-(]?(US)?[$£₹¥]").any() and evidence.trusts_points
    points = not both["digits"].str.contains(",").any() and "€" not in both["unit"]
    if dollars or (points and evidence.trusts_points):
        return ".", None
    return evidence.shown or ".", both["cell"][0]


def _one_unit(readings: pl.DataFrame, decimal: Decimal) -> tuple[pl.DataFrame, str | None]:
    """Keep the commonest unit. Euros among dollars, or 0.2 among percentages, are unreadable."""
    unit = pl.col("unit").replace({"USD": "$", "US$": "$", "EUR": "€", "GBP": "£"})
    readings = readings.with_columns(unit)
    tally = readings.group_by("unit").agg(pl.col("count").sum())
    ranked = tally.sort("count", "unit", descending=True, nulls_last=True)["unit"].to_list()
    units = [name for name in ranked if name and (name != "%" or ranked[0] == "%")]
    if not units:
        return readings.filter(pl.col("unit").is_null()), None
    bare = pl.col("unit").is_null() & ((pl.col(decimal) == 0) | (units[0] != "%"))
    bare &= ~pl.col("cell").str.contains(" p$")  # Among pounds, that is pence.
    return readings.filter((pl.col("unit") == units[0]) | bare), units[0]

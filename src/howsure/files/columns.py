"""From the cells of one column to values of the kind that its role needs."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal as Exact
from typing import Literal

import polars as pl

from howsure.files.dates import DATED, are_months, parse_dates, plain_iso
from howsure.files.numbers import DecimalEvidence, Numbers, looks_like_number, parse_numbers
from howsure.files.options import ReadOptions
from howsure.files.rows import LABEL_MARKERS, MARKERS, na_is_a_code
from howsure.files.wording import quoted, setting

Role = Literal["number", "label", "time", "any"]

_TRUTH = {"yes": True, "true": True, "no": False, "false": False}
_INITIALS = {word[0]: truth for word, truth in _TRUTH.items()}
_ORDERS = {"dmy": "day, month, year", "mdy": "month, day, year", "ymd": "year, month, day"}


@dataclass(frozen=True)
class ParsedColumn:
    """Values, null where a cell is missing or unreadable, and how they were arrived at.

    `unreadable` holds positions. `doubt` says why the cells read two ways, if they do.
    `spellings` are the distinct cells of a column of text, before spaces were stripped.
    """

    values: pl.Series
    unreadable: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.UInt32))
    assumptions: tuple[str, ...] = ()
    doubt: str | None = None
    spellings: pl.Series | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Converter:
    """Converts columns under the user's settings and what the file shows of its decimal mark."""

    options: ReadOptions
    evidence: DecimalEvidence

    def convert(self, cells: pl.Series, role: Role) -> ParsedColumn:
        if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
            return ParsedColumn(cells)
        if cells.dtype.is_decimal() or (role != "label" and cells.dtype.is_numeric()):
            return self._stored_numbers(cells)
        if cells.dtype == pl.Enum and role != "number":
            gone = cells.cast(pl.String).is_in(self.options.missing_values)
            return ParsedColumn(_without(cells, gone))
        if cells.dtype in (pl.Time, pl.Duration):
            return ParsedColumn(cells)
        if role == "any" and (cells.dtype == pl.Boolean or cells.dtype.is_temporal()):
            return ParsedColumn(cells)
        if role == "time" and cells.dtype in (pl.Date, pl.Datetime):
            return ParsedColumn(cells)
        readers = {"number": self._number, "label": self._label, "time": self._time}
        return readers.get(role, self._any)(cells.cast(pl.String))

    def best(self, cells: pl.Series) -> ParsedColumn:
        """Like the role 'any', but text that is all dates becomes dates."""
        if cells.dtype == pl.String:
            sample = self._glance(cells)
            dated = sample.str.contains(DATED)
            if len(sample) and dated.all() and not any(map(looks_like_number, sample)):
                dates = self._dates(cells)
                if dates.unreadable.is_empty():
                    return dates
        return self.convert(cells, "any")

    def _present(self, text: pl.Series) -> pl.Series:
        """Stripped text, null where a marker or one of the user's missing values stands."""
        markers = "|".join(map(pl.escape_regex, [*MARKERS, *self.options.missing_values]))
        stripped = pl.first().str.strip_chars()
        present = pl.when(~stripped.str.contains(f"(?i)^(?:{markers})$")).then(stripped)
        return text.to_frame().lazy().select(present).collect().to_series()

    def _glance(self, text: pl.Series) -> pl.Series:
        """Some of the cells that are present, from all along the column."""
        return self._present(_sample(text.drop_nulls())).drop_nulls()

    def _any(self, text: pl.Series) -> ParsedColumn:
        sample = self._glance(text)
        hopeful = sum(looks_like_number(cell) or cell.lower() in _TRUTH for cell in sample)
        if 4 * hopeful < len(sample):
            return self._label(text)
        if truths := self._truths(text, _TRUTH):
            # Yes, no and maybe are labels.
            return truths if truths.unreadable.is_empty() else self._label(text)
        present = self._present(text)
        if _holds_ids(present):
            return self._label(text)
        column = self._numbers(present)
        readable = len(text) - column.values.null_count()
        wordy = len(column.unreadable) > readable or (not readable and (text == "NA").all())
        if wordy or _merges(present, column.values):
            return self._label(text)
        return column

    def _number(self, text: pl.Series) -> ParsedColumn:
        if truths := self._truths(text, _TRUTH | _INITIALS):
            return replace(truths, values=truths.values.cast(pl.Int64))
        return self._numbers(self._present(text))

    def _truths(self, text: pl.Series, words: dict[str, bool]) -> ParsedColumn | None:
        """Yes and no, if most cells are such words."""
        sample = self._glance(text).str.to_lowercase()
        if 2 * sample.is_in(words.keys()).sum() <= len(sample):
            return None
        spellings = _spellings(text, ())
        lower = self._present(spellings).str.to_lowercase()
        truths = lower.replace_strict(words, default=None, return_dtype=pl.Boolean)
        yes, no = _among(spellings.filter(truths)), _among(spellings.filter(~truths))
        values = text.to_frame().select(pl.when(yes | no).then(yes).alias(text.name)).to_series()
        others = set(spellings.gather(_lost(lower, truths)))
        return (
            ParsedColumn(values, text.is_in(others).arg_true()) if others else ParsedColumn(values)
        )

    def _time(self, text: pl.Series) -> ParsedColumn:
        sample = self._glance(text)
        numeric = 2 * sum(map(looks_like_number, sample)) > len(sample) and not are_months(sample)
        return self._numbers(self._present(text)) if numeric else self._dates(text)

    def _label(self, text: pl.Series) -> ParsedColumn:
        spellings = _spellings(text, self.options.missing_values)
        labels = _tidy(spellings)
        if (labels != spellings).any():
            text = _tidy(text)
        markers = set(labels.filter(labels.is_in(LABEL_MARKERS))) - {*self.options.missing_values}
        notes = []
        if self.options.na_labels:
            markers.clear()
        elif "NA" in markers and na_is_a_code(labels):
            markers.remove("NA")
            remedy = setting("missing_values", ["NA"])
            notes.append(f"In {text.name!r}, 'NA' is a label. If it means missing, set {remedy}.")
        for marker in sorted(markers):
            remedy = setting("na_labels", True)
            notes.append(f"In {text.name!r}, {marker!r} means missing. If not, set {remedy}.")
        gone = labels.is_in([*markers, "", *self.options.missing_values])
        if gone.any():
            text = text.set(text.is_in(set(labels.filter(gone))), None)
        return ParsedColumn(text, assumptions=tuple(notes), spellings=spellings.filter(~gone))

    def _numbers(self, present: pl.Series) -> ParsedColumn:
        numbers = parse_numbers(present, self.options.decimal, self.evidence)
        doubt = numbers.doubt and (
            f"{quoted(numbers.doubt)} could have a decimal mark or a thousands separator. "
            f"Set {setting('decimal', '.')} if decimals follow a point, "
            f"or {setting('decimal', ',')} if they follow a comma."
        )
        column = ParsedColumn(self._without_codes(numbers.values), _lost(present, numbers.values))
        if doubt and not numbers.backed:
            return replace(column, doubt=doubt)
        warning = f"{present.name!r} follows the decimal mark of other cells, but {doubt}"
        notes = _describe(numbers, present.name)
        return replace(column, assumptions=notes, warnings=(warning,) if doubt else ())

    def _stored_numbers(self, values: pl.Series) -> ParsedColumn:
        if not values.dtype.is_float() or values.is_finite().all():
            return ParsedColumn(self._without_codes(values))
        finite = values.set(~values.is_finite().fill_null(True), None)
        return ParsedColumn(self._without_codes(finite), values.is_infinite().arg_true())

    def _without_codes(self, values: pl.Series) -> pl.Series:
        """A declared -200 also matches -200.0 and -200,0."""
        for code in self.options.missing_values:
            if re.fullmatch(r"[-+]?\d*[.,]?\d+([eE][-+]?\d+)?", code):
                values = _without(values, _equals(values, Exact(code.replace(",", "."))))
        return values

    def _dates(self, text: pl.Series) -> ParsedColumn:
        if not self.options.missing_values and (values := plain_iso(text)) is not None:
            return ParsedColumn(values)
        present = self._present(text)
        dates = parse_dates(present, self.options.date_order)
        doubt = dates.doubt and (
            f"{quoted(dates.doubt)} could have the day, the month or the year first. "
            f"Set {setting('date_order', 'dmy')}, 'mdy' or 'ymd'."
        )
        notes = []
        if dates.order and not doubt:
            notes.append(f"Dates in {present.name!r} are in the order {_ORDERS[dates.order]}.")
        return ParsedColumn(dates.values, _lost(present, dates.values), tuple(notes), doubt)


def _spellings(text: pl.Series, missing_values: Sequence[str]) -> pl.Series:
    """The distinct cells. Of a long column of ids, only those that may be untidy or missing."""
    cell, sample = pl.first(), _sample(text).drop_nulls()
    common = sample.unique()
    if len(text) > 100_000 and len(common) == len(sample) > 400:
        others = cell.str.contains(r"^ | $|[^ -~]") | (cell.str.len_bytes() <= 4)
        others |= _among(missing_values)
    else:
        # Comparing with a few common labels is four times as quick as hashing every cell.
        others = cell.is_not_null() & ~_among(common if len(common) <= 6 else ())
    rest = text.to_frame().lazy().filter(others)
    return pl.concat([common.to_frame().lazy(), rest]).unique().collect().to_series()


def _equals(values: pl.Series, number: Exact) -> pl.Series:
    """Whole numbers and decimals are compared exactly, and floats at their own precision."""
    if values.dtype.is_decimal() and abs(number.adjusted()) < 30:
        return values == number
    if values.dtype.is_integer() and number == int(number) and abs(number) < 2**127:
        return values.cast(pl.Int128) == int(number)
    dtype = values.dtype if values.dtype.is_float() else pl.Float64
    return values.cast(dtype) == pl.Series([float(number)], dtype=dtype)


def _without(values: pl.Series, gone: pl.Series) -> pl.Series:
    return values.to_frame().select(pl.when(~gone).then(pl.first()).name.keep()).to_series()


def _among(few: Iterable[str]) -> pl.Expr:
    return pl.any_horizontal(False, *(pl.first() == label for label in few))


def _tidy(labels: pl.Series) -> pl.Series:
    """Remove the differences that nobody can see: outer and no-break spaces, stored accents."""
    return labels.str.strip_chars().str.replace_all("\u00a0", " ").str.normalize("NFC")


def _sample(cells: pl.Series) -> pl.Series:
    return cells.gather_every(1 + len(cells) // 500)


def _holds_ids(present: pl.Series) -> bool:
    """Leading zeros, or more digits than a number can keep."""
    suspects = present.filter(present.str.starts_with("0") | (present.str.len_bytes() > 18))
    digits = suspects.filter(suspects.str.contains(r"^-?[0-9]{2,}$"))
    return digits.str.starts_with("0").any() or digits.cast(pl.Int64, strict=False).has_nulls()


def _merges(present: pl.Series, values: pl.Series) -> bool:
    """Whether cells that differ only in their last digits have become the same float."""
    if not values.dtype.is_float():
        return False
    long = (present.str.len_bytes() > 15) & values.is_not_null()
    cells, floats = present.filter(long), values.filter(long)
    if cells.is_empty() or (distinct := floats.n_unique()) == len(floats):
        return False
    digits = cells.str.replace(r"[eE].*", "").str.replace_all(r"\D", "").str.strip_chars("0")
    return pl.DataFrame({"digits": digits, "float": floats}).n_unique() > distinct


def _lost(present: pl.Series, values: pl.Series) -> pl.Series:
    return (values.is_null() & present.is_not_null()).arg_true()


def _describe(numbers: Numbers, name: str) -> tuple[str, ...]:
    notes = []
    if numbers.decimal == ",":
        notes.append(f"In {name!r}, the comma is the decimal mark.")
    if numbers.grouped:
        mark = "point" if numbers.decimal == "," else "comma"
        notes.append(f"In {name!r}, the {mark} separates thousands.")
    if numbers.unit == "%":
        notes.append(f"{name!r} is in percent: 12% is read as 12.")
    elif numbers.unit:
        notes.append(f"{name!r} is in {numbers.unit}.")
    return tuple(notes)

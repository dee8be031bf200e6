"""Stata, SPSS and SAS files, whose codes may have labels. They are read by pyreadstat."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from howsure.errors import HowsureError, missing_extra
from howsure.files.cells import Cells, check_width, row_numbers, unique_names
from howsure.files.columns import Role
from howsure.files.content import Content, damaged
from howsure.files.numbers import DecimalEvidence, whole_if_exact
from howsure.files.options import ReadOptions

_FUNCTIONS = {
    "Stata": "read_dta",
    "SPSS": "read_sav",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}


class LabelledFile:
    """Values that the file declares missing are missing."""

    evidence = DecimalEvidence()

    def __init__(self, content: Content, options: ReadOptions, kind: str) -> None:
        self._content, self._encoding, self._kind = content, options.encoding, kind
        stored = self._read(metadataonly=True)[1].column_names
        check_width(len(stored), content.name)
        self.names, self._notes = unique_names(stored)
        self._stored = dict(zip(self.names, stored, strict=True))

    def fetch(self, roles: Mapping[str, Role], options: ReadOptions) -> Cells:
        frame, facts = self._read(usecols=[self._stored[name] for name in roles])
        columns, notes = [], list(self._notes)
        for name, role in roles.items():
            values = frame[self._stored[name]].alias(name)
            if facts.readstat_variable_types[self._stored[name]] == "float":
                values = values.cast(pl.Float32)  # Stata's default type, which pyreadstat widens.
            if values.dtype.is_float():
                values = whole_if_exact(values.fill_nan(None))
            labels = facts.variable_value_labels.get(self._stored[name])
            if labels and role != "number" and (named := _labelled(values, labels)) is not None:
                values = named
            elif labels:
                notes.append(f"{name!r} holds the file's codes, not their labels.")
            columns.append(values)
        return Cells(pl.DataFrame(columns), row_numbers(1, frame.height), notes)

    def _read(self, **settings: Any) -> tuple[pl.DataFrame, Any]:
        try:
            import pyreadstat
        except ImportError:
            raise HowsureError(missing_extra(f"A {self._kind} file", "readstat")) from None
        read = getattr(pyreadstat, _FUNCTIONS[self._kind])
        try:
            with self._content.open() as file:
                frame, facts = read(
                    file, encoding=self._encoding, output_format="polars", **settings
                )
        except (
            pyreadstat.ReadstatError,
            pyreadstat.PyreadstatError,
            ValueError,
            OverflowError,
        ) as error:
            raise damaged(self._content.name, self._kind, error) from None
        return frame, facts


def _labelled(codes: pl.Series, labels: Mapping[Any, str]) -> pl.Series | None:
    """The labels, ordered as their codes are. None unless each code has a label of its own."""
    present = codes.drop_nulls().unique().sort()
    names = [labels.get(code, "") for code in present]
    if not names or not all(names) or len(set(names)) < len(names):
        return None
    return codes.replace_strict(present, names, default=None, return_dtype=pl.Enum(names))

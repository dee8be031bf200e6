"""Labels that look alike, and labels that are numbers."""

import re

import polars as pl

from howsure.errors import listing
from howsure.files.wording import quoted


def label_variants(spellings: pl.Series | None, limit: int = 20) -> list[list[str]]:
    """Groups of labels that differ only in case or spaces."""
    if spellings is None:
        return []
    if len(spellings) < 1000 and all(map(str.isascii, labels := spellings.to_list())):
        letters = {re.sub(r"[^a-z0-9]", "", label.lower()) for label in labels}
        if len(letters) == len(labels):
            return []  # Saves a millisecond for each column of a wide file.
    label = pl.col("label")
    key = label.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\s\pC'\u2019]|\.$", "")
    keyed = spellings.to_frame("label").lazy().with_columns(key=key)
    groups = keyed.filter(pl.col("key").is_duplicated()).group_by("key").agg(label.sort())
    return list(groups.sort("key").head(limit).collect()["label"].to_list())


def lookalikes(name: str, spellings: pl.Series | None) -> list[str]:
    """A warning, if any labels differ only in case or spaces."""
    groups = [" / ".join(map(quoted, group[:4])) for group in label_variants(spellings)]
    if not groups:
        return []
    return [
        f"Labels in {name!r} differ only in case or spaces: {listing(groups, 3)}. Spaces "
        "around a label are ignored; other spellings count as different labels until you fix them."
    ]


def as_numbers(labels: pl.Series) -> pl.Series:
    """Labels become numbers if that loses nothing, so 2 sorts before 10 and 007 stays as it is."""
    for dtype in (pl.Int64, pl.Float64) if labels.dtype == pl.String else ():
        if all(_survive(cells, dtype) for cells in (labels.head(100), labels)):
            return labels.cast(dtype)
    return labels


def _survive(labels: pl.Series, dtype: type[pl.DataType]) -> bool:
    distinct = labels.drop_nulls().unique()
    numbers = distinct.cast(dtype, strict=False)
    back = numbers.cast(pl.String)
    same = back.eq_missing(distinct) | back.eq_missing(distinct + ".0")
    return bool((same & numbers.is_finite()).all()) and numbers.n_unique() == len(distinct)

"""Which cells stand for a missing value."""

import polars as pl

# Among labels only these are missing: 'none' or '-' may well be an answer.
LABEL_MARKERS = frozenset({"NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "<NA>", "\\N"})
MARKERS = frozenset(
    {marker.lower() for marker in LABEL_MARKERS}
    | {"", "n.a.", "n.a", "(na)", "-nan", "nat", "none", "nil", "missing", "#missing", "?"}
    | {"-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "\u2026", ":", "$-", "$ -"}
    | {"*" * count for count in range(1, 9)}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#nv"}
)


def na_is_a_code(labels: pl.Series) -> bool:
    """Whether NA stands among codes like itself, as Namibia does among DE and US."""
    others = labels.filter(~labels.is_in(LABEL_MARKERS)).drop_nulls()
    return 2 * others.str.contains("^([A-Z]{2,3}|EMEA|APAC|LATAM)$").sum() >= len(others)

"""Which cells stand for a missing value."""

import re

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


def likely_codes(values: pl.Series) -> list[float]:
    """Extremes such as -200 or 9999 that stand apart from the other values."""
    low, high = values.min(), values.max()
    ends = {end for end in (low, high) if isinstance(end, int | float)}
    return sorted(end for end in ends if _stands_apart(values, end))


def _stands_apart(values: pl.Series, code: float) -> bool:
    nines = re.fullmatch(r"-9+(\.9+)?|99+(\.9+)?|-(888+|777+)", f"{code:.12g}")
    if not nines and not re.fullmatch(r"-1|-[1-9]00+", f"{code:.12g}"):
        return False
    rest = values.filter(values != code)
    low, high, repeats = rest.min(), rest.max(), (values == code).sum()
    if not isinstance(low, int | float) or not isinstance(high, int | float) or low == high:
        return False
    if repeats < 2 and (not nines or code == -9):
        return False
    if code == -1:
        return low >= 2
    return code < 0 <= low or max(low - code, code - high) > (high - low) / 2

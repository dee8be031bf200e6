"""Durations and elapsed times as people and instruments write them."""

import polars as pl

_NUMBER = r"\d{1,9}(?:[.,]\d+)?"
# 27:14:16 and 1:05.3, or with days as Python and pandas write them: 1 day, 3:14:16.
_CLOCK = (
    r"^(?:(?<days>-?\d{1,6}) ?d(?:ays?)?,? ?\+?|(?<minus>-))?"
    r"(?:(?<hours>\d{1,7}):(?<minutes>[0-5]\d):|(?<first>\d{1,7}):)(?<last>[0-5]\d(?:[.,]\d+)?)$"
)
# 1h 30m, 2 min 5 s, and ISO 8601's PT1H30M.
_WORDED = (
    rf"(?i)^P?(?:(?<days>{_NUMBER}) ?d(?:ays?)?,? ?)?T?"
    rf"(?:(?<hours>{_NUMBER}) ?h(?:ours?|rs?)?,? ?)?"
    rf"(?:(?<minutes>{_NUMBER}) ?m(?:in(?:ute)?s?)?,? ?)?"
    rf"(?:(?<seconds>{_NUMBER}) ?s(?:ec(?:ond)?s?)?)?$"
)
_SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}


def are_durations(sample: pl.Series) -> bool:
    """Whether most cells are. A lone 5m may be metres, so some cell has to say more."""
    clock, worded = sample.str.contains(_CLOCK), sample.str.contains(_WORDED)
    is_clear = sample.filter(worded).str.contains(r"^PT?\d|\d ?[A-Za-z]+,? ?\d").any()
    return 2 * int((clock | (worded & is_clear)).sum()) > len(sample)


def parse_durations(cells: pl.Series) -> tuple[pl.Series, str | None]:
    """The durations, null where that failed, and what cells such as 12:30 were taken for."""
    clock, worded = cells.str.extract_groups(_CLOCK), cells.str.extract_groups(_WORDED)

    def number(groups: pl.Series, name: str) -> pl.Series:
        return groups.struct.field(name).str.replace(",", ".").cast(pl.Float64, strict=False)

    first, last = number(clock, "first"), number(clock, "last")
    # Race times have fractions of a second, or stand beside longer ones such as 1:02:10.
    in_seconds = number(clock, "hours").is_not_null().any() or (last % 1 != 0).any()
    short = (first * 60 + last) * (1 if in_seconds else 60)
    long = number(clock, "hours") * 3600 + number(clock, "minutes") * 60 + last
    sign = 1 - 2 * clock.struct.field("minus").is_not_null().cast(pl.Int64)
    timed = sign * short.fill_null(long) + number(clock, "days").fill_null(0) * 86_400
    parts = pl.DataFrame([number(worded, name) * size for name, size in _SECONDS.items()])
    total = pl.when(pl.any_horizontal(pl.all().is_not_null())).then(pl.sum_horizontal(pl.all()))
    seconds = timed.fill_null(parts.select(total).to_series())
    values = (seconds * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Duration("us"))
    units = "minutes and seconds" if in_seconds else "hours and minutes"
    return values.alias(cells.name), units if first.is_not_null().any() else None

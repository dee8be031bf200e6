"""Dates as people write them."""

import re
from dataclasses import dataclass
from itertools import pairwise

import polars as pl

from howsure.files.options import DateOrder

_CLOCK = (
    r"(?:t|,? +(?:at )?)(?<hour>\d{1,2}):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d(?:[.,]\d+)?))?"
    r" *(?<half>[ap]m)? *(?:z|utc|gmt)?(?:(?<sign>[-+])(?<hours>\d\d):?(?<minutes>\d\d)?)?$"
)
# Without a long year or a month's name, 1.2.10 may as well be a version.
DATED = r"\d{4}[-/. ]|[-/. ]\d{4}|\d-[A-Za-z]{3}-\d"
_MONTH = r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MONTH += r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
_FAR_AHEAD = 2030  # A two-digit year before this one is never moved to the 1900s.
# In a shape, 9 stands for one or two digits, Y for four and M for a month's name.
_SPELLINGS = {
    "Y-9-9": "%Y-%m-%d",
    "Y-M-9": "%Y-%b-%d",
    "9-M-Y": "%d-%b-%Y",
    "M-9-Y": "%b-%d-%Y",
    "9-M-9": "%d-%b-%y",
    "Y-w9": "%G-w%V",
    "Y-9": "%Y-%m",
    "9-Y": "%m-%Y",
    "M-Y": "%b-%Y",
    "Y-M": "%Y-%b",
}
_ORDERED: dict[DateOrder, dict[str, str]] = {
    "dmy": {"9-9-Y": "%d-%m-%Y", "9-9-9": "%d-%m-%y"},
    "mdy": {"9-9-Y": "%m-%d-%Y", "9-9-9": "%m-%d-%y"},
    "ymd": {"9-9-9": "%y-%m-%d"},
}


@dataclass(frozen=True)
class Dates:
    """Cells read as dates, null where that failed. `doubt` is a cell that reads two ways."""

    values: pl.Series
    order: DateOrder | None = None
    doubt: str | None = None


def parse_dates(cells: pl.Series, order: DateOrder | None) -> Dates:
    """Read stripped text as dates or datetimes. Times with an offset are moved to UTC."""
    parts = _split(cells.drop_nulls().unique(maintain_order=True))
    orders: list[DateOrder] = [order] if order else ["dmy", "mdy"]
    if not order and parts["cell"].str.contains(r"^\d\d-\d\d-\d\d\b").any():
        orders.append("ymd")
    readings = {name: _moments(parts, name) for name in orders}
    best, *rest = sorted(orders, key=lambda name: readings[name].null_count())
    doubt = None
    if rest and readings[best].null_count() == readings[rest[0]].null_count():
        differ = parts["cell"].filter(readings[best].ne_missing(readings[rest[0]]))
        doubt = differ[0] if len(differ) else None
    moments = _dates_if_midnight(_in_one_span(readings[best], parts["shape"]))
    values = cells.replace_strict(parts["cell"], moments, default=None, return_dtype=moments.dtype)
    ordered = parts["shape"].is_in(_ORDERED[best]).any()
    return Dates(values.cast(moments.dtype), best if ordered else None, doubt)


def are_months(cells: pl.Series) -> bool:
    """Whether all are like 9.2024 or 2024.10, which as numbers would fall out of order."""
    month, year = "(0?[1-9]|1[0-2])", r"(19|20)\d\d"
    alike = cells.str.contains(rf"^({month}\.{year}|{year}\.{month})$").all()
    return alike and cells.str.contains(r"\.\d\d").any()  # 2024.5 may be the middle of a year.


def plain_iso(cells: pl.Series) -> pl.Series | None:
    """The dates, if every cell is spelled as programs write them. This way is far quicker."""
    first = str(cells.head(1000).drop_nulls().first())
    match = re.fullmatch(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d:\d\d(\.\d+)?(Z?))?", first)
    if not match:
        return None
    text = pl.first().str
    clock = f"{match[1]}%H:%M:%S{'%.f' if match[2] else ''}{match[3]}"
    dates = (
        text.to_datetime(f"%Y-%m-%d{clock}", time_unit="us", strict=False, cache=False)
        if match[1]
        else text.to_date("%Y-%m-%d", strict=False)
    )
    # Polars would read 24-01-31 as a day in the year 24.
    query = cells.to_frame().lazy().select(pl.when(text.len_bytes() == len(first)).then(dates))
    values = query.collect().to_series()
    if values.null_count() > cells.null_count():
        return None
    return _dates_if_midnight(values.dt.replace_time_zone(None)) if match[1] else values


def _in_one_span(moments: pl.Series, shapes: pl.Series) -> pl.Series:
    """Polars reads 69 as 2069 and 70 as 1970, which would cut a series from 55 to 85 in two."""
    is_short = ~shapes.str.contains("Y")
    years = moments.filter(is_short).dt.year().drop_nulls().unique().sort().to_list()
    gap, resumed = max(((late - early, late) for early, late in pairwise(years)), default=(0, 0))
    if resumed < _FAR_AHEAD or gap <= years[0] + 100 - years[-1]:
        return moments
    is_early = (is_short & (moments.dt.year() >= resumed)).fill_null(False)
    return moments.dt.offset_by("-100y").zip_with(is_early, moments)


def _dates_if_midnight(moments: pl.Series) -> pl.Series:
    return moments.cast(pl.Date) if (moments.to_physical() % 86_400_000_000 == 0).all() else moments


def _split(distinct: pl.Series) -> pl.DataFrame:
    """Each cell's day with dashes between its parts, that day's shape, and its time of day."""
    text = pl.col("cell").str.to_lowercase().str.replace_all(r"\s+", " ")
    day = (
        text.str.replace(_CLOCK, "")
        .str.replace(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", "")
        .str.replace(r"(\d)(st|nd|rd|th)\b", "${1}")
        .str.replace(r"^(\d\d?)([a-z]{3})(\d{4})$", "${1}-${2}-${3}")
        .str.replace(_MONTH, "${1}")
        .str.replace(r"^([a-z]{3})-(\d\d)$", "1-${1}-${2}")
        .str.replace(r"^(\d{4})m(\d\d?)$", "${1}-${2}")
        .str.replace(r"^(\d{4})[- ]?(q[1-4])$", "${1}-${2}")
        .str.replace_many({"q1": "jan", "q2": "apr", "q3": "jul", "q4": "oct"})
        .str.replace_all(r"[-/., ]+", "-")
    )
    shape = pl.col("day").str.replace(_MONTH, "M").str.replace(r"\b\d{4}\b", "Y")
    return (
        distinct.to_frame("cell")
        .with_columns(day=day, clock=text.str.extract_groups(_CLOCK))
        .with_columns(shape=shape.str.replace_all(r"\d\d?", "9"), seconds=_seconds())
    )


def _seconds() -> pl.Expr:
    def number(name: str) -> pl.Expr:
        return field(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)

    field = pl.col("clock").struct.field
    afternoon = (field("half") == "pm") * 12
    hour = pl.coalesce(number("hour") % 12 + afternoon, number("hour"))
    sign = pl.when(field("sign") == "-").then(-1).otherwise(1)
    offset = sign * (number("hours") * 60 + number("minutes"))
    return pl.when(hour <= 24).then((hour * 60 + number("minute") - offset) * 60 + number("second"))


def _moments(parts: pl.DataFrame, order: DateOrder) -> pl.Series:
    present = set(parts["shape"].unique())
    days = [
        _day(pl.when(pl.col("shape") == shape).then("day"), spelling)
        for shape, spelling in (_SPELLINGS | _ORDERED[order]).items()
        if shape in present
    ]
    day = pl.coalesce(*days, pl.lit(None, pl.Date)).cast(pl.Datetime("us"))
    clock = (pl.col("seconds") * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))
    return parts.select(day + clock).to_series()


def _day(text: pl.Expr, spelling: str) -> pl.Expr:
    """A month or a week is read as its first day."""
    if "%d" not in spelling:
        text, spelling = text + "-1", spelling + ("-%u" if "%V" in spelling else "-%d")
    return text.str.to_date(spelling, strict=False)

"""Dates, times of day and durations as whole numbers of ticks, which cannot overflow.

NumPy compares two units by casting to the finer, and wraps round if a date does not fit it.
A single time is a Python integer of attoseconds, NumPy's finest unit; a date counts from 1970.
"""

import datetime as dt
import math
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from howsure.arrays import Array
from howsure.data.numbers import INTEGER_LIMIT, exact_array, magnitude
from howsure.errors import HowsureError

SECOND = 10**18
DAY = 86_400 * SECOND
UNITS = {
    "W": 7 * DAY, "D": DAY, "h": 3600 * SECOND, "m": 60 * SECOND, "s": SECOND, "ms": 10**15,
    "us": 10**12, "ns": 10**9, "ps": 10**6, "fs": 10**3, "as": 1,
}  # fmt: skip
_UNIT_WORDS = {
    "W": "w week weeks", "D": "d day days", "h": "h hr hrs hour hours",
    "m": "m min mins minute minutes", "s": "s sec secs second seconds",
    "ms": "ms millisecond milliseconds", "us": "us \N{MICRO SIGN}s microsecond microseconds",
    "ns": "ns nanosecond nanoseconds",
}  # fmt: skip
_SIZES = {word: UNITS[unit] for unit, words in _UNIT_WORDS.items() for word in words.split()}

_CLOCK = r"(\d\d?)(?::([0-5]\d)(?::([0-5]\d(?:\.\d{1,18})?))?)?"
_DATE = re.compile(r"(\d{4}(?:-\d\d){0,2})(?:[T ]([\d:.]+) ?(Z|([-+])(\d\d):?(\d\d)?)?)?")
_AMOUNT = r"(\d+(?:\.\d+)?|\.\d+) ?([^\W\d]+),? ?"
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_MICROSECOND = dt.timedelta(microseconds=1)


class Ticks(NamedTuple):
    """An exact array of `counts`, each of `size` attoseconds."""

    counts: Array
    size: int

    def resized(self, size: int) -> Array:
        """The counts of a tick that divides this one."""
        if size == self.size:
            return self.counts
        factor = self.size // size
        fits = max(magnitude(self.counts), 1) * factor < INTEGER_LIMIT
        return np.asarray(self.counts.astype(np.int64 if fits else object) * factor)


def ticks_of(values: Array) -> Ticks:
    """Of a datetime64 or timedelta64 array, in the machine's byte order and a unit of `UNITS`."""
    unit, multiple = np.datetime_data(values.dtype)
    return Ticks(values.view(np.int64), UNITS[unit] * multiple)


def ticks_from(times: Sequence[int]) -> Ticks:
    """Single times, in the coarsest unit that counts them all."""
    size = _unit_dividing(math.gcd(DAY, *times))
    return Ticks(exact_array([time // size for time in times]), size)


def _unit_dividing(length: int) -> int:
    return next(size for size in UNITS.values() if length % size == 0)


def in_one_tick(parts: Sequence[Ticks]) -> list[Ticks]:
    size = _unit_dividing(math.gcd(*(part.size for part in parts)))
    return [Ticks(part.resized(size), size) for part in parts]


def as_arrays(parts: Sequence[Ticks], kind: str) -> list[Array]:
    """As datetime64 (kind "M") or timedelta64 ("m"), in one unit that holds them all."""
    parts = in_one_tick(parts)
    size = parts[0].size
    arrays = [part.counts for part in parts]
    while any(a.dtype == object and magnitude(a) >= INTEGER_LIMIT for a in arrays):
        if size >= SECOND or any((array % 1000).any() for array in arrays):
            raise HowsureError(
                "These times are too far apart to hold at their resolution. Use a nearer date, "
                "or round the column to microseconds."
            )
        size *= 1000
        arrays = [array // 1000 for array in arrays]
    unit = next(unit for unit in UNITS if UNITS[unit] == size)
    return [array.astype(np.int64, copy=False).view(f"{kind}8[{unit}]") for array in arrays]


def time_of(cell: Any) -> int:
    """A date, time or duration of Python, NumPy or pandas. A date with a zone is taken in UTC."""
    cell = getattr(cell, "asm8", cell)  # pandas keeps nanoseconds there.
    if isinstance(cell, np.datetime64 | np.timedelta64):
        counts, size = ticks_of(in_fixed_unit(np.array([cell])))
        return int(counts[0]) * size
    if isinstance(cell, dt.datetime):
        cell = cell - (_EPOCH if cell.tzinfo else _EPOCH.replace(tzinfo=None))
    elif isinstance(cell, dt.date):
        cell = cell - _EPOCH.date()
    elif isinstance(cell, dt.time):
        cell = dt.datetime.combine(_EPOCH, cell, dt.UTC) - _EPOCH
    return int(cell // _MICROSECOND) * UNITS["us"]


def in_fixed_unit(values: Array) -> Array:
    """Months and years differ in length, so such dates become their first days."""
    if np.datetime_data(values.dtype)[0] in UNITS:
        return values.astype(values.dtype.newbyteorder("="), copy=False)
    if values.dtype.kind == "m" and not np.isnat(values).all():
        raise HowsureError(f"{values.dtype} has no length in seconds. Convert it to days.")
    return values.astype(f"{values.dtype.kind}8[D]")


def read_clock(text: str) -> int:
    """'9:00' or '17:30:15.25'. Like the other readers, it raises ValueError for other text."""
    found = re.fullmatch(_CLOCK, text)
    if not found or int(found[1]) > 24:
        raise ValueError(text)
    hours, minutes, seconds = found.groups("0")
    whole, _, fraction = seconds.partition(".")
    elapsed = 3600 * int(hours) + 60 * int(minutes) + int(whole)
    return elapsed * SECOND + int(fraction.ljust(18, "0"))


def read_duration(text: str) -> int:
    """'5min', '1h 30m', '-1.5 days' or '2 days 00:05:00'."""
    found = re.fullmatch(rf"(?P<sign>-?)(?P<amounts>(?:{_AMOUNT})*)(?P<clock>\d+:\d\d:.+)?", text)
    if not found or not (found["amounts"] or found["clock"]):
        raise ValueError(text)
    total = Fraction(read_clock(found["clock"]) if found["clock"] else 0)
    for amount, word in re.findall(_AMOUNT, found["amounts"]):
        if word == "M" or word.lower() not in _SIZES:  # M may mean months.
            raise ValueError(text)
        total += Fraction(amount) * _SIZES[word.lower()]
    return round(-total if found["sign"] else total)


def read_date(text: str) -> tuple[int, int | None]:
    """An ISO date's reading on the clock, and its offset from UTC if it gives one."""
    if not (found := _DATE.fullmatch(text)):
        raise ValueError(text)
    day, clock, zone, sign, hours, minutes = found.groups()
    reading = int(np.datetime64(day, "D").astype(np.int64)) * DAY + read_clock(clock or "0")
    offset = (60 * int(hours or 0) + int(minutes or 0)) * UNITS["m"]
    return reading, None if zone is None else -offset if sign == "-" else offset


def offset_at(instant: int, zone: dt.tzinfo) -> int:
    """How far the zone's clocks are ahead of UTC."""
    seconds = min(max(instant // SECOND, -62 * 10**9), 253 * 10**9)  # Python's years 5 to 9987.
    return time_of((_EPOCH + dt.timedelta(seconds=seconds)).astimezone(zone).utcoffset())


def instants_at(reading: int, zone: dt.tzinfo) -> set[int]:
    """When the zone's clocks show this reading: twice, if they went back.

    A reading that they skipped is taken on the earlier clock, so a skipped midnight starts its day.
    """
    before, after = (offset_at(reading + shift, zone) for shift in (-DAY, DAY))
    shown = {reading - o for o in (before, after) if offset_at(reading - o, zone) == o}
    return shown or {reading - before}


def local_texts(values: Array, zone: dt.tzinfo) -> list[str]:
    """Dates in UTC, as the zone's clocks show them. A reading shown twice ends in its offset."""
    counts, size = ticks_of(values)
    days, day_of = np.unique(values.astype("M8[D]").view(np.int64), return_inverse=True)
    around = [
        [offset_at((day + i) * DAY, zone) // SECOND for i in (-1, 2)] for day in days.tolist()
    ]
    offsets, later = np.array(around, np.int64).reshape(-1, 2)[day_of].T
    endings = {}
    for row in np.flatnonzero(offsets != later).tolist():  # The clocks change about then.
        instant = int(counts[row]) * size
        offset = offset_at(instant, zone)
        offsets[row] = offset // SECOND
        if len(instants_at(instant + offset, zone)) > 1:
            endings[row] = ("-" if offset < 0 else "+") + clock_text(abs(offset))[:5]
    texts: list[str] = np.datetime_as_string(values + offsets.astype("m8[s]"), unit="auto").tolist()
    return [text + endings.get(row, "") for row, text in enumerate(texts)]


def clock_text(time: int) -> str:
    seconds, fraction = divmod(time, SECOND)
    decimals = f".{fraction:018}".rstrip("0") if fraction else ""
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimals}"


def duration_text(time: int) -> str:
    """
    >>> duration_text(read_duration("90.5 min"))
    '1h 30min 30s'
    """
    minutes, rest = divmod(abs(time), UNITS["m"])
    seconds = f"{rest // SECOND}.{rest % SECOND:018}".rstrip("0").rstrip(".")
    amounts = {"d": minutes // 1440, "h": minutes // 60 % 24, "min": minutes % 60, "s": seconds}
    parts = [f"{amount}{unit}" for unit, amount in amounts.items() if str(amount) != "0"]
    return "-" * (time < 0) + (" ".join(parts) or "0s")

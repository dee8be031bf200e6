"""Write numbers with the digits that their uncertainty supports, and labels as plain text."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from howsure.arrays import Floats
from howsure.lazy import lazy
from howsure.reporting.units import PLAIN, Unit

ABSENT = "-"
_LEAST_DIGITS = 3  # Of an estimate.
_NOISE = 1e-9  # A gap below this, and below this fraction of the error, is floating-point rounding.
_NORMAL_IQR = 2 * NormalDist().inv_cdf(0.75)


def number(value: float | None, error: float | None = None, apart_from: float | None = None) -> str:
    """Round to the second digit of `error`, but never onto or across `apart_from`.

    >>> number(4201.754, 43.4), number(135_123.0, 2900), number(0.0004, 0.5, apart_from=0)
    ('4,202', '135,100', '0.0004')
    """
    if value is None or math.isnan(value):
        return ABSENT
    if math.isinf(value):
        return "inf" if value > 0 else "-inf"
    if not error or not math.isfinite(error):
        return f"{value + 0.0:,.12g}"
    places = 1 - _exponent(error)
    if value:  # Digits past float64's would be noise.
        places = min(places, 14 - _exponent(value))
    while apart_from is not None and _side(round(value, places), apart_from) != _side(
        value, apart_from
    ):
        places += 1
    return _written(round(value, places) + 0.0, places)


def estimate(value: float | None, error: float | None = None) -> str:
    """Like `number`, with at least three significant digits. A whole number is not padded.

    >>> estimate(1.8371, 500), estimate(25.0, 500), estimate(4201.754, 43.4)
    ('1.84', '25', '4,202')
    """
    if not value or not error or not math.isfinite(value) or not math.isfinite(error):
        return number(value, error)
    places = _LEAST_DIGITS - 1 - _exponent(value, _LEAST_DIGITS)
    if float(value).is_integer():
        places = min(places, 0)
    return number(value, min(error, 10.0 ** (1 - places)))


def significant(value: float | None, digits: int = 2) -> str:
    """
    >>> significant(43.4), significant(0.012345, 3), significant(0.0)
    ('43', '0.0123', '0')
    """
    return number(value, value and abs(value) * 10.0 ** (2 - digits))


def p_value(value: float | None, threshold: float = 0.05, at_floor: bool = False) -> str:
    """Two digits, or as many as show which side of the threshold it is on.

    One that is `at_floor` is only an upper bound, so it has a "<" and is rounded up.

    >>> p_value(0.0001), p_value(0.04996), p_value(0.5), p_value(1.0), p_value(1 / 300, 0.05, True)
    ('0.0001', '0.04996', '0.50', '1', '< 0.0034')
    """
    if value is None or value == 1:
        return number(value)
    if value < 1e-300:  # A formula's tail has underflowed.
        return "< 1e-300"
    if at_floor:
        step = 10.0 ** (_exponent(value) - 1)
        value = float(f"{math.ceil(value / step - 1e-3) * step:.1e}")
    text = number(value, value, apart_from=threshold)
    return "< " * at_floor + (text.rstrip("0") if value < 0.01 and "e" not in text else text)


def length(value: float | None) -> str:
    """A count, or the mean length of a block."""
    return number(value and round(value, 1))


def percent(fraction: float) -> str:
    return f"{100 * fraction:.10g}%"


def in_unit(value: float, unit: Unit) -> str:
    """A number that the user gave, such as a null value. It is not rounded."""
    return (f"{unit.factor * value:,.6g}" if unit != PLAIN else number(value)) + unit.suffix


def printable(label: object) -> str:
    r"""A label on one line, with nothing in it that a terminal would obey.

    >>> print(printable("a\x1b[2J\nb"))
    a\x1b[2J\nb
    """
    text = str(label)
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in "\xa0\u200c\u200d" else ascii(c)[1:-1] for c in text
    )


def robust_spread(replicates: Floats) -> float | None:
    """The standard deviation that a normal distribution with the same quartiles would have.

    A few hundred replicates place the quartiles well enough to choose a decimal place.
    """
    some = replicates[:: max(1, len(replicates) // 250)].copy()
    if not len(some):
        return None
    some.sort()
    lower = float(some[len(some) // 4])
    upper = float(some[-1 - len(some) // 4])
    return (upper - lower) / _NORMAL_IQR if upper - lower > 1e-12 * abs(upper) else None


@dataclass(frozen=True)
class Digits:
    """Writes an estimate, its interval and their kin, rounded by how sure the estimate is.

    `spread` is the `robust_spread` of the estimate. It stands in for a standard error that a few
    wild replicates have blown up.
    """

    value: float | None
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None
    spread: float | None = None
    null: float = 0.0
    unit: Unit = PLAIN

    @lazy
    def _least_error(self) -> float | None:
        """The smaller of the standard error and a quarter of the interval's width."""
        quarter = None if self.low is None or self.high is None else (self.high - self.low) / 4
        known = [each for each in (self.standard_error, quarter) if each and math.isfinite(each)]
        if not known:  # Some tests have no measure of error: three digits will do.
            return None if quarter == 0 or not self.value else abs(self.value) / 10
        return self.spread if self.spread and min(known) > 5 * self.spread else min(known)

    @lazy
    def error(self) -> float | None:
        """Numbers are rounded to the second digit of this."""
        nearer = min(filter(None, map(self._distance, (self.low, self.high))), default=0.0)
        # An exact interval can be far wider than the replicates' spread.
        return self._least_error and max(self._least_error, nearer / 20)

    def _distance(self, end: float | None) -> float:
        """From the estimate to an end, or 0 if that is unbounded."""
        if end is None or self.value is None or math.isinf(end):
            return 0.0
        return abs(end - self.value)

    def _is_apart(self, value: float, other: float) -> bool:
        return abs(value - other) > _NOISE * min(self._least_error or 0, 1)

    @property
    def _factor(self) -> float:
        return self.unit.factor

    def _with_unit(self, value: float, text: str) -> str:
        if not math.isfinite(value):
            return text
        return f"{'+' if self.unit.signed and value > 0 else ''}{text}{self.unit.suffix}"

    def like_estimate(self, value: float | None) -> str:
        """The estimate, or another of the same quantity."""
        if value is None:
            return ABSENT
        value = value if self._is_apart(value, 0.0) or not math.isfinite(value) else 0.0
        error = self.error and self._factor * self.error
        return self._with_unit(value, estimate(self._factor * value, error))

    @property
    def estimate(self) -> str:
        return self.like_estimate(self.value)

    def end(self, end: float | None) -> str:
        """A far end has fewer digits. Any keeps those that show which side of the null it is on."""
        if end is None:
            return ABSENT
        error = self.error and self._factor * max(self.error, self._distance(end) / 20)
        null = self._factor * self.null if self._is_apart(end, self.null) else None
        return self._with_unit(end, number(self._factor * end, error, null))

    @property
    def interval(self) -> str:
        """A unit that is a word is written once."""
        if self.low is None:
            return ABSENT
        low, high, suffix = self.end(self.low), self.end(self.high), self.unit.suffix
        once = suffix.startswith(" ") and high.endswith(suffix)
        return f"{low.removesuffix(suffix) if once else low} to {high}"

    def size(self, error: float | None) -> str:
        """A standard error, to two digits."""
        return ABSENT if error is None else significant(self._factor * error) + self.unit.suffix

    def bias(self, bias: float | None) -> str:
        """To one more place than the ends, as it is often far smaller than the error."""
        if bias is None:
            return ABSENT
        error = max(abs(bias), (self.error or 0) / 10)
        return number(self._factor * bias, self._factor * error) + self.unit.suffix


def _exponent(value: float, digits: int = 2) -> int:
    """The power of ten of a value that has been rounded to so many digits."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2])


def _side(value: float, of: float) -> int:
    return int(value > of) - int(value < of)


def _written(value: float, places: int) -> str:
    if value == 0 and places > 7:
        return "0"
    if abs(value) >= 1e15 or (places > 7 and abs(value) < 1e-4):
        return f"{value:.{max(0, math.floor(math.log10(abs(value))) + places)}e}"
    return f"{value:,.{max(places, 0)}f}"

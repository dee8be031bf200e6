"""Write numbers with the digits that their uncertainty supports, and labels as plain text."""

import math
from dataclasses import dataclass

from howsure.results.values import Contrast, Result

ABSENT = "-"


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


def significant(value: float | None, digits: int = 2) -> str:
    """
    >>> significant(43.4), significant(0.012345, 3), significant(0.0)
    ('43', '0.0123', '0')
    """
    return number(value, value and abs(value) * 10.0 ** (2 - digits))


def p_value(value: float | None, threshold: float = 0.05) -> str:
    """Two digits, or as many as show which side of the threshold it is on.

    >>> p_value(0.0001), p_value(0.04996), p_value(0.5), p_value(1.0)
    ('0.0001', '0.04996', '0.50', '1')
    """
    if value is None or value == 1:
        return number(value)
    text = number(value, value, apart_from=threshold)
    return text.rstrip("0") if 0 < value < 0.01 and "e" not in text else text


def length(value: float | None) -> str:
    """A count, or the mean length of a block."""
    return number(value and round(value, 1))


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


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


@dataclass(frozen=True)
class Digits:
    """Writes the values of one result to the same decimal place. A lift is in percent."""

    row: Result

    @property
    def in_percent(self) -> bool:
        return isinstance(self.row, Contrast) and self.row.effect == "lift"

    @property
    def error(self) -> float | None:
        row = self.row
        reach = None if row.low is None or row.high is None else (row.high - row.low) / 4
        known = [each for each in (row.standard_error, reach) if each and math.isfinite(each)]
        if known:  # An exact interval can be far wider than the replicates' spread.
            return max(min(known), known[-1] / 10)
        # Some tests have no measure of error: three digits will do.
        return None if reach == 0 or not row.estimate else abs(row.estimate) / 10

    def __call__(self, value: float | None, apart_from: float | None = None) -> str:
        if not self.in_percent or value is None or math.isinf(value):
            return number(value, self.error, apart_from)
        error = self.error and 100 * self.error
        text = number(100 * value, error, None if apart_from is None else 100 * apart_from)
        return f"{'+' if value > 0 else ''}{text}%"

    def size(self, value: float | None) -> str:
        """An error, to two digits."""
        if self.in_percent and value is not None:
            return f"{significant(100 * value)}%"
        return significant(value)

    def own(self, value: float | None) -> str:
        """One group's own estimate, to the place that the effect's error implies."""
        row, error = self.row, self.error
        if error and isinstance(row, Contrast) and row.effect in ("ratio", "lift"):
            error *= abs(row.baseline_estimate or 0)
        return number(value, error)

    @property
    def bias(self) -> str:
        """To one more place than the estimate, as it is often far smaller than the error."""
        bias, scale = self.row.bias, 100 if self.in_percent else 1
        if bias is None:
            return ABSENT
        error = max(abs(bias), (self.error or 0) / 10)
        return number(scale * bias, scale * error) + "%" * self.in_percent

    @property
    def estimate(self) -> str:
        value, error = self.row.estimate, self.error
        # An estimate far below its error would otherwise read as exactly nothing.
        visible = value and error and abs(value) > 1e-6 * error
        return self(value, 0.0 if visible else None)

    @property
    def ends(self) -> tuple[str, str]:
        """An end keeps the digits that show on which side of the null it lies."""
        null = self.row.null if isinstance(self.row, Contrast) else 0.0
        low, high = (
            self(end, null if end is not None and self._differs(end, null) else None)
            for end in (self.row.low, self.row.high)
        )
        return low, high

    @property
    def interval(self) -> str:
        return ABSENT if self.row.low is None else " to ".join(self.ends)

    def _differs(self, value: float, other: float) -> bool:
        return abs(value - other) > 1e-9 * (self.error or 0)


def _exponent(value: float) -> int:
    return int(f"{value:.1e}".partition("e")[2])


def _side(value: float, of: float) -> int:
    return int(value > of) - int(value < of)


def _written(value: float, places: int) -> str:
    if value == 0 and places > 7:
        return "0"
    if abs(value) >= 1e15 or (places > 7 and abs(value) < 1e-4):
        return f"{value:.{max(0, math.floor(math.log10(abs(value))) + places)}e}"
    return f"{value:,.{max(places, 0)}f}"

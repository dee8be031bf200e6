"""The units in which numbers are written: percents, percentage points and lengths of time."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unit:
    """A field's value is multiplied by `factor`, and followed by `suffix`."""

    factor: float = 1.0
    suffix: str = ""
    signed: bool = False  # A rise has a plus sign.


PLAIN = Unit()
PERCENT = Unit(100, "%")
CHANGE = Unit(100, "%", signed=True)
POINTS = Unit(100, " pp", signed=True)  # A gap between two percents.

# Each unit of time, after the fewest seconds that it is used for.
_TIMES = (
    (2 * 86_400, Unit(1 / 86_400, " days")),
    (2 * 3600, Unit(1 / 3600, " h")),
    (120, Unit(1 / 60, " min")),
    (1, Unit(1, " s")),
    (1e-3, Unit(1e3, " ms")),
    (1e-6, Unit(1e6, " µs")),
    (1e-12, Unit(1e9, " ns")),
)


def of_difference(unit: Unit) -> Unit:
    """That of a gap between two values in this unit."""
    return POINTS if unit == PERCENT else unit


def of_time(seconds: float) -> Unit:
    """The unit that suits a duration.

    >>> [of_time(seconds).suffix for seconds in (0, 0.02, 90, 300, 1e6)]
    [' s', ' ms', ' s', ' min', ' days']
    """
    return next((unit for least, unit in _TIMES if abs(seconds) >= least), Unit(1, " s"))

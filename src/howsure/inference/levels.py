"""Confidence levels, and the tail probabilities that they stand for."""

import math
import numbers

from howsure.errors import HowsureError

ALTERNATIVES = ("two-sided", "less", "greater")

FLIPPED = {"less": "greater", "greater": "less", "two-sided": "two-sided"}  # By a falling function.


def check_level(level: object) -> None:
    number = float(level) if isinstance(level, numbers.Real) else math.nan
    if not 0 < number < 1:
        hint = f"For {number:g}%, give {number / 100:g}." if 1 < number < 100 else "Try 0.95."
        raise HowsureError(f"level must lie between 0 and 1, not {level!r}. {hint}")


def tail_of(level: float, alternative: str) -> float:
    """The chance that one bounded end misses."""
    return (1 - level) / 2 if alternative == "two-sided" else 1 - level


def check_resamples(resamples: int, level: float, alternative: str) -> None:
    least = math.ceil(1 / tail_of(level, alternative) - 1 - 1e-6)
    if resamples < least:
        raise HowsureError(
            f"{resamples:,} resamples are too few for a level of {level:g}, whose ends lie beyond "
            f"all of them. Give at least {least:,}; {(least + 1) * 250 - 1:,} would be steady."
        )

"""The ways to set a group against its baseline. Each is one subclass of `Effect`."""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from howsure.arrays import Array, Floats
from howsure.expressions.arithmetic import Formula, Tree

EffectOption: TypeAlias = (
    Literal["difference", "ratio", "lift", "cohens_d", "superiority"] | Callable[..., Any]
)
Weighted = Callable[[Array, Array], Floats]  # From the two groups' weights (replicate, row).


class Null(NamedTuple):
    """An effect's value if the groups are alike. A distance leaves it only one `way`: 1 or -1."""

    value: float
    way: int = 0


class Effect:
    """What inference and reports need to know of an effect. The defaults are a difference's.

    One that reads more than each group's statistic says so in `reads`. Its terms are then a
    statistic of one column, with that column's variance and count, or its rows, beside it.
    """

    name = "difference"
    noun = "difference"
    join = "-"  # Between the two groups, in the name of a term.
    null: float | None = 0.0  # None if it depends on the data.
    reads: Literal["estimates", "spread", "rows"] = "estimates"
    floor: float | None = None  # For a multiple of the baseline: its value if the group's is 0.
    in_percent = False
    is_share = False  # Of pairs of rows, one from each group.
    is_antisymmetric = True  # Swapping the groups mirrors it about the null.
    calls_user = False

    @property
    def is_relative(self) -> bool:
        return self.floor is not None

    @property
    def has_units(self) -> bool:
        """Whether it is in the statistic's own units."""
        return self.reads == "estimates" and not self.is_relative

    def formula(self, baseline: Tree, other: Tree) -> Tree:
        return Formula("-", (other, baseline))

    def range(self, low: float, high: float) -> tuple[float, float]:
        """Its possible values, given those of the statistic."""
        return (low - high, high - low) if self.has_units else (-math.inf, math.inf)

    def of_rows(self, baseline: Floats, other: Floats) -> Weighted:
        """For an effect that `reads` rows: how to find it from the weights of these values."""
        raise NotImplementedError

    def null_of(self, baseline: Floats, other: Floats) -> Null:
        """For an effect with no fixed `null`, given the two samples."""
        raise NotImplementedError

    def why_undefined(self, term: str) -> str:
        return (
            f"The {self.noun} is undefined for {term}. Check whether its column is constant, or "
            "a group has too few rows."
        )


class Ratio(Effect):
    name = noun = "ratio"
    join = "/"
    null = 1.0
    floor: float = 0.0
    is_antisymmetric = False

    def formula(self, baseline: Tree, other: Tree) -> Tree:
        return Formula("/", (other, baseline))

    def range(self, low: float, high: float) -> tuple[float, float]:
        return self.floor if low >= 0 else -math.inf, math.inf

    def why_undefined(self, term: str) -> str:
        return (
            f"The baseline's {term} is 0, so there is no {self.name} over it. "
            "Use effect='difference', or another baseline."
        )


class Lift(Ratio):
    name = noun = "lift"
    join = "vs"
    null = 0.0
    floor = -1.0
    in_percent = True

    def formula(self, baseline: Tree, other: Tree) -> Tree:
        return Formula("/", (Formula("-", (other, baseline)), Formula("abs", (baseline,))))


def _in_deviations(gap: Any, first_variance: Any, m: Any, second_variance: Any, n: Any) -> Any:
    return gap / np.sqrt(((m - 1) * first_variance + (n - 1) * second_variance) / (m + n - 2))


class CohensD(Effect):
    """The difference over the pooled standard deviation."""

    name = "cohens_d"
    noun = "Cohen's d"
    join = "vs"
    reads = "spread"

    def formula(self, baseline: Tree, other: Tree) -> Tree:
        gap = super().formula(baseline.arguments[0], other.arguments[0])
        return Formula(_in_deviations, (gap, *baseline.arguments[1:], *other.arguments[1:]))


class Superiority(Effect):
    """P(other > baseline) + P(other = baseline) / 2: Mann and Whitney's U over m n."""

    name = "superiority"
    noun = "probability of superiority"
    join = "vs"
    null = 0.5
    is_share = True
    reads = "rows"

    def range(self, low: float, high: float) -> tuple[float, float]:
        return 0.0, 1.0

    def of_rows(self, baseline: Floats, other: Floats) -> Weighted:
        order = np.argsort(baseline)
        below = np.searchsorted(baseline[order], other, "left")
        up_to = np.searchsorted(baseline[order], other, "right")

        def share(of_baseline: Array, of_other: Array) -> Floats:
            running = np.zeros((len(of_baseline), len(order) + 1))
            np.cumsum(of_baseline.take(order, axis=1), axis=1, out=running[:, 1:], dtype=float)
            beaten = running.take(below, axis=1) + running.take(up_to, axis=1)
            pairs = running[:, -1] * of_other.sum(axis=1, dtype=float)
            return np.asarray((beaten * of_other).sum(axis=1) / (2 * pairs))

        return share


class UserEffect(Effect):
    """What is known of any function of two samples, without calling it."""

    join = "vs"
    null = None
    reads = "rows"
    is_antisymmetric = False
    calls_user = True


DIFFERENCE = Effect()
EFFECTS = {each.name: each for each in (DIFFERENCE, Ratio(), Lift(), CohensD(), Superiority())}


def effect_named(name: str | None) -> Effect:
    """From a result's `effect`, which for a function is only its name."""
    if name is None or name in EFFECTS:
        return EFFECTS[name or DIFFERENCE.name]
    found = UserEffect()
    found.name = found.noun = name
    return found

"""What a result keeps of one coefficient, so that it can give other intervals."""

from dataclasses import dataclass

from howsure.estimators.least_squares.auto import INVERTED, PADDED, check_inverted, method_named
from howsure.estimators.least_squares.inversion import Inversion
from howsure.estimators.least_squares.padded import Padded
from howsure.inference.distribution import UNBOUNDED, BootstrapDistribution
from howsure.inference.levels import check_level
from howsure.inference.stored_intervals import StoredIntervals


@dataclass(frozen=True)
class Coefficient:
    redrawn: StoredIntervals
    usual: str  # The method that "auto" stands for, unless there is a test.
    lone: bool  # It rests on one unit, whose noise no residual shows.
    test: Inversion | Padded | None

    @property
    def distribution(self) -> BootstrapDistribution:
        return self.redrawn.distribution

    @property
    def untested(self) -> str:
        """The method for "auto" without a test. One that no residual moves has none to invert."""
        return "symmetric" if self.usual == INVERTED else self.usual

    def ends(self, method: str, level: float, alternative: str) -> tuple[float, float]:
        check_level(level)
        padded = isinstance(self.test, Padded) and str(method).lower() == PADDED
        method = "auto" if padded else method_named(method)
        if method not in ("auto", INVERTED):
            return self.redrawn.ends(method, level, alternative)
        check_inverted(method, self.usual)
        if self.test:
            found = self.test.interval(level, alternative)
            return found.low, found.high
        return UNBOUNDED if self.lone else self.redrawn.ends(self.untested, level, alternative)

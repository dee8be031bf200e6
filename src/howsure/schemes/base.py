"""The contract of a resampling scheme. It loads no Numba, so any layer may ask about one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple, TypeAlias

from howsure.arrays import Floats, Ints

if TYPE_CHECKING:
    from howsure.design.draws import Draw
    from howsure.design.units import Units

Sampler: TypeAlias = Callable[[int, int], "Draw"]  # From the first replicate and their count.
Variances: TypeAlias = Callable[["Scheme", int | None], Floats]
Drawn: TypeAlias = Literal["units", "weights", "values", "residuals", "multipliers"]
DESIGNS = ("cluster", "strata", "time", "counts", "weights", "pair")


@dataclass(frozen=True)
class Needs:
    """The least that the estimator reads of a draw. A sampler may use this to do less work."""

    form: Literal["totals", "counts", "picks", "ranks"] = "picks"
    ranks: Ints | None = None  # For "ranks": which order statistics, from 0.


class CrossedVariances(NamedTuple):
    """Each estimate's variance, and how much each factor (rows) makes that variance uncertain."""

    total: Floats
    squared_shares: Floats  # Satterthwaite's formula divides each by its degrees of freedom.


@dataclass(frozen=True)
class Scheme(ABC):
    """A way to draw resamples. Subclass it, write `sampler`, and pass an instance as `scheme=`.

    Attributes
    ----------
    draws : str
        What a resample consists of: whole "units", real "weights" on the units, new "values"
        of one column, or for a regression "residuals" or "multipliers" of residuals.
    designs : tuple of str
        The design options that it honours. Any other is refused. With "time" among them, the
        scheme is for series, and gets its units in order.
    assumption : str
        Why it refuses the other designs, and what to use instead.
    is_multinomial : bool
        Whether each stratum makes as many independent, equally likely picks as it has units.
        Intervals from order statistics, and the nested bootstrap, need that.
    keeps_variance : bool
        Whether the variance within a resample estimates that of its totals, so that the
        bootstrap-t may divide by it.
    models_tail : bool
        Whether it assumes enough to say what lies beyond the largest value.
    allows_buckets : bool
        Whether units are drawn alike and independently, so that buckets of them may stand in.
    memory : float
        Numbers held for each unit of a resample, when only its totals are read.

    Examples
    --------
    Each unit is drawn twice or not at all, as a coin falls:

    >>> import howsure as hs
    >>> from howsure.design.draws import CountDraw
    >>> from howsure.schemes.keys import generator
    >>> class DoubleOrNothing(hs.Scheme):
    ...     designs = ("cluster", "weights")
    ...
    ...     def sampler(self, units, key, needs):
    ...         def counts(replicate):
    ...             return 2.0 * generator(key, replicate).binomial(copies, 0.5)
    ...
    ...         copies = units.repeats().astype(int)
    ...         return lambda first, n: CountDraw(units, [counts(first + i) for i in range(n)])
    >>> round(hs.bootstrap(range(100), scheme=DoubleOrNothing(), seed=1).standard_error)
    3
    """

    draws: ClassVar[Drawn] = "units"
    designs: ClassVar[tuple[str, ...]] = ()
    assumption: ClassVar[str] = "that scheme does not support it. Use the default scheme"
    is_multinomial: ClassVar[bool] = False
    keeps_variance: ClassVar[bool] = False
    models_tail: ClassVar[bool] = False
    allows_buckets: ClassVar[bool] = False
    memory: ClassVar[float] = 1.0

    @abstractmethod
    def sampler(self, units: "Units", key: int, needs: Needs) -> Sampler:
        """Make the function that draws batches of resamples.

        Parameters
        ----------
        units : Units
            The units to draw: their strata, and how many identical copies each stands for.
        key : int
            The key of the random stream. A replicate should depend only on this and its own
            number, so that batches and threads change no answer.
        needs : Needs
            What will be read of each draw.

        Returns
        -------
        callable
            From the first replicate's number and a count, to a `Draw`.
        """

    def fit(
        self, n: int, columns: Callable[[], Iterable[Floats]], shortest: int | None = None
    ) -> "Scheme":
        """This scheme with any open setting chosen from a sample of `n` units.

        `columns()` gives a value for each unit: a series' influence on each quantity, or the
        column that new values stand in for. A statistic may read only a stretch of a series, such
        as the weeks since a launch, and `shortest` is then that stretch's length.
        """
        return self

    def scale(self, fraction: float, is_extreme: bool) -> float:
        """What multiplies a replicate's error, when it drew this fraction of the units."""
        return 1.0

    def degrees(self, units: "Units", held: Ints | None = None) -> float | None:
        """The degrees of freedom, if the replicates' variance is unbiased as it stands.

        Otherwise intervals widen it by n / (n - 1). `held` has the units with a statistic's rows.
        """
        return None

    def variances(
        self, units: "Units", under: Variances, jackknife: bool
    ) -> CrossedVariances | None:
        """The variances that the replicates must be scaled to, if they do not have them already.

        `under(scheme, count)` gives each estimate's variance over replicates of another scheme,
        by default as many as the call has. `jackknife` says that deletions are the better guide.
        """
        return None

    def population(self, n: int) -> Floats | None:
        """`n` values that span the fitted distribution from end to end, if there is one."""
        return None

    def every_draw(self, units: "Units", most: int) -> tuple[Sampler, int] | None:
        """A sampler of all its equally likely draws, and their number, if it is at most `most`."""
        return None

    @property
    def imposes_null(self) -> bool:
        """Whether a regression's resamples are to be built under each null hypothesis."""
        return False

    @property
    def name(self) -> str:
        """What messages call it."""
        return type(self).__name__

    @property
    def is_serial(self) -> bool:
        """Whether it is for a series."""
        return "time" in self.designs

    @property
    def block_length(self) -> float | None:
        """The mean run of consecutive units, once it is known."""
        return None

    @property
    def settings(self) -> list[str]:
        """Those that are not at their defaults, as the shell's `--scheme` takes them."""
        changed = [f.name for f in fields(self) if getattr(self, f.name) != f.default]
        return [f"{name}={getattr(self, name)}" for name in changed]

    @classmethod
    def from_settings(cls, *arguments: object, **settings: object) -> "Scheme":
        """The reverse of `settings`. It raises TypeError for any that the scheme lacks."""
        return cls(*arguments, **settings)

"""The contract of a statistic, and its two kinds of rule: `Sums` and `Direct`."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import wraps
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, get_args

import numpy as np

from howsure.arrays import Array, Floats, Ints, among, at
from howsure.design.draws import Draw, Original
from howsure.design.units import Rows, Units
from howsure.errors import HowsureError, unknown
from howsure.expressions.rows import ROW_FUNCTIONS
from howsure.kernels import order as kernels
from howsure.lazy import lazy
from howsure.statistics import encoding
from howsure.statistics.kinds import Kind

NON_NEGATIVE = (0.0, math.inf)
ZERO_TO_ONE = (0.0, 1.0)
WITHIN_ONE = (-1.0, 1.0)


class Size(NamedTuple):
    """A resample's total weight, its rows, and the fraction of the sample's units that it drew."""

    weight: Any
    rows: Any
    fraction: Any = 1.0


Total: TypeAlias = Any  # An array with a value for each replicate, or a stand-in that records.
Finish = Callable[[Sequence[Total], Size], Total]


class Traits:
    """What an estimator may ask of a statistic of either shape, `Sums` or `Direct`."""

    levels: tuple[float, ...] = ()  # Of the quantiles that it is made of.
    # Of a quantile: its sorted column, and the share of the weight below each value's edges.
    ecdf: Callable[[], tuple[Floats, Floats]] | None = None
    failure: str | None = None  # The first error that it has raised for a resample.
    has_rows = True

    @property
    def names_read(self) -> Sequence[str]:
        """Of a rule that gets the whole table: the columns of numbers that its value rests on."""
        return ()


@dataclass(frozen=True, eq=False)
class Sums(Traits):
    """The rule of a statistic that is a function of totals. It is the fastest kind.

    Weights, clusters, the jackknife and each replicate's standard error all follow from it.

    Parameters
    ----------
    features : callable
        From the statistic's columns to a list of arrays, each with a number for each row that
        depends on that row alone.
    finish : callable
        From `(totals, size)` to the statistic. `totals` has each feature's weighted total, and
        `size.weight` is the total weight: n, for plain rows. It is differentiated automatically,
        so it may use only arithmetic, `<`, `>`, and NumPy's `sqrt`, `log`, `exp`, `abs`, `sign`
        and `where`. The side of a `where` that is not taken must still have a finite slope.
    reach : int, default 0
        How many later rows a row's features read, in a series.

    Examples
    --------
    >>> import howsure as hs
    >>> @hs.Statistic("harmonic_mean")
    ... def harmonic_mean(x):
    ...     return hs.Sums(lambda x: [1 / x], lambda totals, size: size.weight / totals[0])
    >>> hs.bootstrap([1, 2, 4, 4], "harmonic_mean").estimate
    2.0
    """

    features: Callable[..., list[Floats]]
    finish: Finish
    reach: int = 0


@dataclass(frozen=True)
class Domain:
    """One group's rows, and the units that hold them."""

    rows: Rows
    units: Units

    @lazy
    def mass(self) -> Floats | None:
        """The weight of each row, where some are not 1."""
        weights, counts = self.rows.weights, self.rows.counts
        if weights is None or counts is None:
            return counts if weights is None else weights
        return weights * counts

    @lazy
    def unit_rows(self) -> Floats | None:
        """The number of rows in each unit, unless each unit is one row."""
        if self.rows.unit is None:
            return None
        counts = np.ones(len(self.rows.unit)) if self.rows.counts is None else self.rows.counts
        return self.rows.by_unit(counts, len(self.units))

    @property
    def copies(self) -> Floats:
        """The rows that each of its rows stands for. Do not write to it."""
        copies: Floats = at(self.units.repeats(), self.rows.unit)
        return copies if self.rows.counts is None else copies * self.rows.counts

    @property
    def whole_mass(self) -> Floats:
        """Each row's weight, with its copies."""
        return self.copies if self.rows.weights is None else self.copies * self.rows.weights

    @property
    def shares(self) -> Floats:
        """Each row's share of the weight."""
        mass = self.whole_mass
        return np.asarray(mass / mass.sum())

    def row_count(self, draw: Draw) -> Floats:
        """The number of rows in each replicate."""
        if self.unit_rows is None:
            return np.asarray(np.zeros(draw.length) + draw.sizes.sum(axis=1))
        return np.asarray((draw.counts * self.unit_rows).sum(axis=1))

    def weigher(self, order: Array | None = None) -> Callable[[Draw], Array]:
        """A function that gives each replicate's weight on the rows, taken in this order."""
        units, mass = self.rows.unit, self.mass
        if order is not None:
            units, mass = among(units, order), at(mass, order)

        def weights(draw: Draw) -> Array:
            counts = draw.counts
            if units is not None:
                counts = np.empty((draw.length, len(units)), counts.dtype)
                kernels.gather(draw.counts, units, counts)
            return counts if mass is None else counts * mass

        return weights

    @lazy
    def shared(self) -> dict[int, Any]:
        """What its statistics have worked out from a column, by that column's `id`."""
        return {}


class Linearization(NamedTuple):
    """A statistic of a large sample, as a function of means, to first order or better.

    `finish` is given the weighted means of the `features` (feature, replicate), and the sample's
    own (feature, 1). Each feature has a value for each row, and is 0 in as many rows as it can be,
    so that it shows how many rows the approximation rests on.
    """

    features: list[Array]
    finish: Callable[[Floats, Floats], Floats]

    @classmethod
    def combined(
        cls, parts: Sequence["Linearization"], combine: Callable[[list[Floats]], Floats]
    ) -> "Linearization":
        """A function of several statistics' values."""
        ends = np.cumsum([len(part.features) for part in parts])[:-1]
        finishes = [part.finish for part in parts]  # So that this does not keep the features.

        def finish(means: Floats, own: Floats) -> Floats:
            each = zip(finishes, np.split(means, ends), np.split(own, ends), strict=True)
            return combine([function(*arguments) for function, *arguments in each])

        return cls([feature for part in parts for feature in part.features], finish)


class Direct(Traits, ABC):
    """The rule of a statistic that totals do not determine, which reads each whole draw.

    Subclass it, write `values`, and decorate the class with `Statistic`.

    Parameters
    ----------
    domain : Domain
        The rows of one group, and the units that hold them.
    *columns : numpy.ndarray
        The statistic's columns for those rows, kept as the attribute `columns`.
    **parameters
        The statistic's parameters, kept as the attribute `parameters`.

    Examples
    --------
    >>> import numpy as np
    >>> import howsure as hs
    >>> @hs.Statistic("mean_deviation", limits=(0, np.inf))
    ... class MeanDeviation(hs.Direct):
    ...     def values(self, draw):
    ...         x, weights = self.columns[0], self.row_weights(draw)
    ...         n = weights.sum(axis=1)
    ...         distances = abs(x - (weights @ x / n)[:, None])
    ...         return (weights * distances).sum(axis=1) / n
    >>> hs.bootstrap([1, 2, 4, 9], "mean_deviation").estimate
    2.5
    """

    domain: Domain
    ranks: Ints | None = None  # Set if these order statistics are all that it needs.

    def __init__(self, domain: Domain, *columns: Floats, **parameters: Any) -> None:
        self.domain = domain
        self.columns = columns
        self.parameters = parameters

    @abstractmethod
    def values(self, draw: Draw) -> Floats:
        """One value for each replicate; or a row of them for each part of a vector."""

    def row_weights(self, draw: Draw) -> Floats:
        """For each replicate (row), the weight of each row of data (column): 0 if not drawn."""
        return np.asarray(self.domain.weigher()(draw), np.float64)

    def left_out(self) -> Floats | None:
        """The value without each unit, where there is a quick way. Only asked of plain rows."""
        return None

    def noise(self) -> float:
        """Of a distance: about its mean over samples of independent rows, where it is truly 0."""
        return 0.0

    def linearization(self, *columns: Floats) -> Linearization | None:
        """What lets buckets be drawn in place of its units, if it has one."""
        return None

    def of_rows(self, *columns: Floats) -> Floats | None:
        """The value of each row of new data (replicate, row), where there is a quick way."""
        return None

    @lazy
    def estimate(self) -> Floats:
        return self.values(Original(self.domain.units))


class Undefined(Direct):
    """A statistic whose domain has no rows."""

    has_rows = False

    def values(self, draw: Draw) -> Floats:
        return np.full(draw.length, np.nan)


class Product(NamedTuple):
    """A statistic of two columns as `offset + sum(u * v)`. Shuffling a column shuffles u or v."""

    u: Floats
    v: Floats
    offset: float = 0.0


# From each row's count and the columns: the number of trials, and whether they are binomial.
Trials: TypeAlias = Callable[..., tuple[float, bool] | None]
# From each group's rule, to a function from a draw of each to a row of values for each.
Pooling: TypeAlias = Callable[[Sequence[Direct]], Callable[[Sequence[Draw]], Floats]]
Rule = TypeVar("Rule", bound=Callable[..., Sums | Direct])
REQUIRED: Any = inspect.Parameter.empty


@dataclass(frozen=True)
class Parameter:
    """A constant that a statistic takes after its columns, as the 0.9 of `quantile(x, 0.9)`.

    Parameters
    ----------
    default : optional
        Without one, the parameter must be given.
    must : str, optional
        What a refusal says that it must do, as in "be positive".
    holds : callable, optional
        Whether a number is allowed. With this, text is refused.

    Examples
    --------
    >>> import howsure as hs
    >>> power = hs.Parameter(2, "be positive", lambda power: power > 0)
    >>> @hs.Statistic("raw_moment", parameters={"power": power})
    ... def raw_moment(x, power):
    ...     return hs.Sums(lambda x: [x**power], lambda totals, size: totals[0] / size.weight)
    >>> hs.bootstrap([1, 2, 3], "raw_moment(x, power=3)").estimate
    12.0
    """

    default: Any = REQUIRED
    must: str = "meet its condition"
    holds: Callable[[Any], bool] | None = None


@dataclass(frozen=True, eq=False)
class Statistic:
    """A decorator that defines a statistic, whose name then works in any verb and expression.

    It goes on a function `(*columns, **parameters)` that returns `Sums`, or on a subclass of
    `Direct`. A function whose first argument is named `domain` may return either. It is called
    once for each group, with that group's columns, and returned unchanged.

    Parameters
    ----------
    name : str
        In lower case. Defining it again replaces it, unless it is built in.
    columns : tuple of str, default ("x",)
        What messages call its columns.
    kind : str, default "smooth"
        What `method="auto"` and the notes treat it as: a smooth function of totals, "mean",
        "variance", "correlation", "quantile" and so on. A rule that takes a domain and names no
        kind is treated as a Python function is.
    limits : tuple of float, default (-inf, inf)
        The range of its values, which intervals keep within.
    parameters : mapping of str to Parameter, optional
        The constants that may follow its columns, in order.
    location : bool, default False
        Whether adding a constant to the column adds it to the statistic.
    needs : {"totals", "quantiles", "rows"}, optional
        What determines it, and so whether it can be found from data in pieces. By default
        "rows" if the rule takes a domain, and otherwise "totals".
    encode : callable, optional
        Turns its columns into floats. The default takes finite numbers; metrics take labels.
    more_columns : bool, default False
        Whether the last column may be several, one for each class.
    trials : callable, optional
        For a proportion: from each row's count and the columns, to the number of trials and
        whether they are binomial. Wilson's interval needs it.
    product : callable, optional
        For two columns: gives `u, v, offset` such that the statistic is `offset + sum(u * v)`,
        which makes a permutation test quicker.
    pooled : callable, optional
        For a `Direct` statistic whose groups share something, such as a cap: from a list of the
        groups' rules, to a function from a list of their draws to a row of values for each.
    lower_is_better : bool, default False
        Whether it measures error, so that `rank` puts the lowest first.
    twins : mapping of callable to str, optional
        Python functions of the same meaning, each with the arguments that match it.
    rule : callable, optional
        What was decorated. The decorator sets it.

    Examples
    --------
    >>> import numpy as np
    >>> import howsure as hs
    >>> @hs.Statistic("rms", limits=(0, np.inf))
    ... def root_mean_square(x):
    ...     return hs.Sums(lambda x: [x * x], lambda totals, size: np.sqrt(totals[0] / size.weight))
    >>> hs.bootstrap([1, -1, 7, -7], "rms").estimate
    5.0
    >>> hs.bootstrap([1, -1, 7, -7], "rms(x) / mean(abs(x))").estimate
    1.25
    """

    name: str
    columns: tuple[str, ...] = ("x",)
    _: KW_ONLY
    kind: Kind = "smooth"
    limits: tuple[float, float] = (-math.inf, math.inf)
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    location: bool = False
    needs: Literal["totals", "quantiles", "rows"] | None = None
    encode: Callable[..., encoding.Encoded] = encoding.numbers
    more_columns: bool = False
    trials: Trials | None = None
    product: Callable[..., Product] | None = None
    pooled: Pooling | None = None
    lower_is_better: bool = False
    twins: Mapping[Callable[..., Any], str] = field(default_factory=dict)
    rule: Callable[..., Sums | Direct] | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.isidentifier() and self.name.islower()):
            raise HowsureError(
                f"A statistic's name is one word in lower case, not {self.name!r}. "
                'Write @hs.Statistic("my_name") above its rule.'
            )
        if self.kind not in get_args(Kind):
            raise unknown("kind", self.kind, get_args(Kind))
        if isinstance(self.columns, str) or not self.columns:
            raise HowsureError(f'Give the columns of {self.name} as a tuple, such as ("x", "y").')
        if not all(isinstance(each, Parameter) for each in self.parameters.values()):
            raise HowsureError(f"Give each parameter of {self.name} as hs.Parameter(default).")

    def __call__(self, rule: Rule) -> Rule:
        earlier = STATISTICS.get(self.name)
        if self.name in (*ROW_FUNCTIONS, "count") or (earlier and earlier.is_built_in):
            raise HowsureError(f"{self.name} is built in. Give your statistic another name.")
        if inspect.isabstract(rule):
            raise HowsureError(f"The statistic {self.name} needs a method values(self, draw).")
        defined = replace(self, rule=rule)
        if defined._takes_domain:
            kind: Kind = "opaque" if self.kind == "smooth" else self.kind
            defined = replace(defined, kind=kind, needs=self.needs or "rows")
        STATISTICS[self.name] = replace(defined, needs=defined.needs or "totals")
        return rule

    @lazy
    def is_built_in(self) -> bool:
        """Whether howsure defines it."""
        return getattr(self.rule, "__module__", "").startswith("howsure.")

    @lazy
    def _takes_domain(self) -> bool:
        assert self.rule
        is_class = isinstance(self.rule, type)
        return is_class or next(iter(inspect.signature(self.rule).parameters), "") == "domain"

    def build(self, domain: Domain, *columns: Floats, **parameters: Any) -> Sums | Direct:
        """The rule for one group's rows."""
        assert self.rule
        built = self.rule(*[domain] * self._takes_domain, *columns, **parameters)
        if isinstance(built, Sums):  # Values are remembered by rule, so each group needs its own.
            features = built.features if self.is_built_in else self._checked(built, columns)
            return Sums(features, built.finish, built.reach)
        if not isinstance(built, Direct):
            raise HowsureError(
                f"The rule of {self.name} must return hs.Sums, not {built!r:.60}. A function "
                "that returns a number needs no hs.Statistic: give it to the verb as it is."
            )
        return built

    def _checked(self, rule: Sums, columns: Sequence[Floats]) -> Callable[..., list[Floats]]:
        """A user's features, as floats. Rows come in pieces, so none may depend on the rest."""

        @wraps(rule.features)
        def features(*columns: Floats) -> list[Floats]:
            found = [np.asarray(each, np.float64) for each in rule.features(*columns)]
            if not found or any(each.shape != columns[0].shape for each in found):
                raise HowsureError(
                    f"The features of {self.name} must be a list of arrays, each with a number "
                    "for each row, as lambda x: [x, x * x] gives."
                )
            return found

        rows = min(len(columns[0]), 1000)
        many, few = (features(*(c[:n] for c in columns)) for n in (rows, rows // 2 + rule.reach))
        common = slice(rows // 2)
        if not np.allclose(np.array(many)[:, common], np.array(few)[:, common], 1e-9, 0, True):
            raise HowsureError(
                f"The features of {self.name} depend on other rows, as x - x.mean() does. Work "
                "such terms out from the totals, in finish, or subclass hs.Direct."
            )
        return features

    @property
    def usage(self) -> str:
        """How it is written, as in `var(x, ddof=1)`."""
        defaults = {name: each.default for name, each in self.parameters.items()}
        named = [k if v is REQUIRED else f"{k}={v}" for k, v in defaults.items() if v is not None]
        return f"{self.name}({', '.join([*self.columns, *named])})"


STATISTICS: dict[str, Statistic] = {}

"""Fresh samples from a fitted distribution."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from howsure.arrays import Floats, largest, spans
from howsure.design.draws import Draw
from howsure.design.units import Units
from howsure.errors import HowsureError, unknown
from howsure.schemes.base import Needs, Sampler, Scheme
from howsure.schemes.keys import generator


@dataclass(frozen=True)
class Parametric(Scheme):
    """The parametric bootstrap: new samples from a distribution fitted to one column.

    Parameters
    ----------
    family : str or SciPy distribution
        It is fitted by maximum likelihood. A frozen distribution is used as it is.
    fixed : dict, optional
        Parameters to hold, as SciPy's `fit` takes them: `{"floc": 0}`. A family on the positive
        numbers starts at 0 unless this sets `floc`.

    Examples
    --------
    >>> import howsure as hs
    >>> hours = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]
    >>> round(hs.bootstrap(hours, scheme=hs.Parametric("expon"), seed=1).standard_error)
    31
    """

    family: Any
    fixed: dict[str, float] = field(default_factory=dict)

    draws = "values"
    assumption = "it draws independent values from one distribution. Use the default scheme"
    models_tail = True

    def __repr__(self) -> str:
        return f"Parametric({self.settings[0]}{f', fixed={self.fixed}' if self.fixed else ''})"

    @property
    def settings(self) -> list[str]:
        family = repr(getattr(self.family, "name", self.family))
        if hasattr(self.family, "dist"):
            family = f"scipy.stats.{spelled(self.family)}"
        return [family, *(f"{name}={value}" for name, value in self.fixed.items())]

    @classmethod
    def from_settings(cls, *arguments: object, **settings: Any) -> "Parametric":
        families = [*arguments, *([settings.pop("family")] if "family" in settings else [])]
        if len(families) != 1 or not all(isinstance(v, int | float) for v in settings.values()):
            raise HowsureError('Name one SciPy distribution, as in "parametric(gamma, floc=0)".')
        return cls(families[0], settings)

    def fit(
        self, n: int, columns: Callable[[], Iterable[Floats]], shortest: int | None = None
    ) -> "Parametric":
        [values] = columns()
        return Parametric(_fitted(self, values))

    def population(self, n: int) -> Floats:
        return np.asarray(self.family.ppf(np.linspace(0, 1, n)).clip(*self.family.support()))

    def sampler(self, units: Units, key: int, needs: Needs) -> Sampler:
        return partial(_Simulated, self.family, units, key)


def spelled(frozen: Any) -> str:
    """A frozen SciPy distribution as it would be typed, such as gamma(2, scale=3)."""
    given = [*map(str, frozen.args), *(f"{name}={value}" for name, value in frozen.kwds.items())]
    return f"{frozen.dist.name}({', '.join(given)})"


def distribution(family: Any) -> Any:
    """A SciPy distribution, given itself or its name."""
    if not isinstance(family, str):
        return family
    from scipy import stats

    kinds = stats.rv_continuous | stats.rv_discrete
    name = {"normal": "norm", "exponential": "expon", "lognormal": "lognorm"}.get(family, family)
    if not isinstance(vars(stats).get(name), kinds):
        names = [name for name, value in vars(stats).items() if isinstance(value, kinds)]
        raise unknown("distribution", family, names, "scipy.stats")
    return getattr(stats, name)


def _fitted(scheme: Parametric, values: Floats) -> Any:
    """The frozen distribution to draw from, by maximum likelihood."""
    family = distribution(scheme.family)
    if hasattr(family, "dist"):
        return family
    name = getattr(family, "name", None)
    if name in ("poisson", "bernoulli"):
        fitted = family(values.mean())
    elif hasattr(family, "fit"):
        try:
            with np.errstate(all="ignore"):
                fitted = family(*family.fit(values, **_anchored(family, scheme.fixed, values)))
        except (ValueError, TypeError, RuntimeError) as error:
            raise HowsureError(f"Cannot fit {name} to the data: {error}") from error
    else:
        raise HowsureError(
            "Parametric takes a continuous SciPy distribution, poisson or bernoulli to fit, or a "
            "frozen one such as scipy.stats.binom(10, 0.3) to use as it is."
        )
    low, high = fitted.support()
    slack = 1e-9 * largest(values)
    counted = hasattr(family, "pmf") and bool((values % 1).any())
    if counted or not (low - slack <= values.min() and values.max() <= high + slack):
        raise HowsureError(f"{name} cannot produce this data. Choose another family.")
    return fitted


def _anchored(family: Any, fixed: dict[str, float], values: Floats) -> dict[str, float]:
    """A family on the positive numbers starts at 0: a free start makes its fit unstable."""
    positive = family.a == 0 and family.b == np.inf and values.min() > 0
    return {"floc": 0.0} | fixed if positive else fixed


class _Simulated(Draw):
    """Batches depend only on the data and the statistics, so they may key the stream."""

    def __init__(self, frozen: Any, units: Units, key: int, first: int, count: int) -> None:
        self.units, self.length, self.sizes = units, count, units.sizes[None]
        rng = generator(key, first)
        values = np.empty(count * len(units))
        for span in spans(len(values)):  # SciPy makes several arrays of the size asked for.
            values[span] = frozen.rvs(span.stop - span.start, random_state=rng)
        self.values = values.reshape(count, len(units))

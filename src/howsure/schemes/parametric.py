"""Fresh samples from a fitted distribution."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Floats, largest, spans
from howsure.errors import HowsureError, unknown
from howsure.schemes.keys import generator
from howsure.schemes.values import Parametric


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


def fit(scheme: Parametric, values: Floats) -> Any:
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


@dataclass(frozen=True)
class FreshSampler:
    fitted: Any
    length: int
    key: int

    def __call__(self, first: int, count: int) -> Floats:
        """One sample in each row. Batches are set by the problem, so they may key the stream."""
        rng, drawn = generator(self.key, first), np.empty(count * self.length)
        for span in spans(len(drawn)):  # SciPy makes several arrays of the size asked for.
            drawn[span] = self.fitted.rvs(span.stop - span.start, random_state=rng)
        return drawn.reshape(count, self.length)

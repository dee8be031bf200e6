"""The schemes that a user can name. They are plain values: samplers do the drawing."""

import numbers
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from howsure.errors import HowsureError, unknown


def _choose(option: str, value: object, *choices: str) -> None:
    if value not in choices:
        raise unknown(option, value, choices)


@dataclass(frozen=True)
class Blocks:
    """Runs of consecutive rows, for a time series. The length is chosen from the data if None."""

    kind: Literal["circular", "moving", "stationary"] = "circular"
    length: float | None = None

    def __post_init__(self) -> None:
        _choose("kind of block", self.kind, "circular", "moving", "stationary")
        length = self.length
        if length is None:
            return
        valid = isinstance(length, numbers.Real) and 1 <= length < 1e18
        if not valid or (self.kind != "stationary" and length % 1):
            raise HowsureError(f"A block's length must be a whole number from 1, not {length!r}.")


@dataclass(frozen=True)
class Bayesian:
    """Dirichlet weights on the units, in place of counts."""


@dataclass(frozen=True)
class Poisson:
    """An independent Poisson(1) count for each unit."""


@dataclass(frozen=True)
class Subsample:
    """`size` units without replacement (default n ** (2/3)), rescaled to the full sample.

    The estimate's error is taken to shrink as n ** -rate: by default 1/2, or 1 for an extreme.
    """

    size: int | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        size, rate = self.size, self.rate
        if size is not None and not (isinstance(size, numbers.Integral) and size >= 2):
            raise HowsureError(f"A subsample's size must be a whole number from 2, not {size!r}.")
        if rate is not None and not (isinstance(rate, numbers.Real) and 0 < rate <= 2):
            raise HowsureError(f"A subsample's rate must lie between 0 and 2, not {rate!r}.")


@dataclass(frozen=True)
class Parametric:
    """Fresh samples from a SciPy distribution, or its name, fitted to one column.

    `fixed` goes to its `fit`, as in `{"floc": 0}`. A frozen distribution is used as it is.
    """

    family: Any
    fixed: dict[str, float] = field(default_factory=dict)

    def __repr__(self) -> str:
        frozen = getattr(self.family, "dist", None)
        family = repr(getattr(self.family, "name", self.family))
        if frozen is not None:
            given = [
                *map(str, self.family.args),
                *(f"{k}={v}" for k, v in self.family.kwds.items()),
            ]
            family = f"scipy.stats.{frozen.name}({', '.join(given)})"
        return f"Parametric({family}{f', fixed={self.fixed}' if self.fixed else ''})"


@dataclass(frozen=True)
class Wild:
    """For regression: keep the regressors, and multiply each unit's residuals by a random weight.

    "auto" weights are Webb's six points up to 11 units, and signs (Rademacher) beyond.
    `restricted` imposes each null hypothesis, and finds intervals by inverting that test.
    """

    weights: Literal["auto", "rademacher", "webb"] = "auto"
    restricted: bool = True

    def __post_init__(self) -> None:
        _choose("kind of wild weight", self.weights, "auto", "rademacher", "webb")


@dataclass(frozen=True)
class Residual:
    """For regression: keep the regressors, and draw the residuals with replacement."""


Scheme: TypeAlias = Blocks | Bayesian | Poisson | Subsample | Parametric | Wild | Residual

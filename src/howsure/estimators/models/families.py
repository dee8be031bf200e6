"""Families of regression. Each solves sum(x * (y - mean(x'b))) = 0, for its canonical link."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from howsure.arrays import Floats
from howsure.errors import HowsureError, unknown
from howsure.expressions.arithmetic import Formula, Tree


@dataclass(frozen=True)
class Family:
    """The mean is the derivative of `cumulant`, and `variance` is the derivative of the mean.

    Intervals rest on the mean alone, so the response need not have that variance.
    """

    name: str
    link: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]  # Of the linear predictor, which it may overwrite.
    mean_of: Callable[[Tree], Tree]  # The same, as an expression.
    variance: Callable[[Floats], Floats]  # Of the mean.
    cumulant: Callable[[Floats], Floats]
    limits: tuple[float, float] = (-math.inf, math.inf)  # Of the response.
    takes: str = "any number"

    @property
    def is_linear(self) -> bool:
        return self.name == "gaussian"

    def loss(self, response: Floats, predictor: Floats) -> Floats:
        """Each row's negative log likelihood, but for a constant."""
        return self.cumulant(predictor) - response * predictor

    def check(self, name: str, response: Floats) -> None:
        low, high = self.limits
        if self.is_linear or not (outside := (response < low) | (response > high)).any():
            return
        raise HowsureError(
            f"{name} holds {response[outside.argmax()]:g}, but family={self.name!r} needs "
            f"{self.takes}. Correct those rows ({outside.sum():,}), write a condition such as "
            f"I({name} > 0), or choose another family."
        )

    def __reduce__(self) -> tuple[Callable[[str], "Family"], tuple[str]]:
        return family_named, (self.name,)


def _logistic(predictor: Floats) -> Floats:
    """NumPy's exp is vectorised, which makes this several times quicker than SciPy's expit."""
    values = np.exp(np.negative(predictor, out=predictor), out=predictor)
    values += 1
    return np.reciprocal(values, out=values)


GAUSSIAN = Family(
    "gaussian",
    link=np.asarray,
    mean=np.asarray,
    mean_of=lambda x: x,
    variance=np.ones_like,
    cumulant=lambda x: x * x / 2,
)
BINOMIAL = Family(
    "binomial",
    link=logit,
    mean=_logistic,
    mean_of=lambda x: Formula(
        "/", (1.0, Formula("+", (1.0, Formula("exp", (Formula("negative", (x,)),)))))
    ),
    variance=lambda mean: mean * (1 - mean),
    cumulant=lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))),
    limits=(0.0, 1.0),
    takes="0 or 1, true or false, or a share between",
)
POISSON = Family(
    "poisson",
    link=np.log,
    mean=lambda x: np.exp(x, out=x),
    mean_of=lambda x: Formula("exp", (x,)),
    variance=np.asarray,
    cumulant=np.exp,
    limits=(0.0, math.inf),
    takes="counts, or other amounts that are not negative",
)
FAMILIES = {family.name: family for family in (GAUSSIAN, BINOMIAL, POISSON)}
_OTHER_NAMES = {"logistic": "binomial", "logit": "binomial", "linear": "gaussian"}


def family_named(name: object) -> Family:
    key = str(name).lower()
    if (family := FAMILIES.get(_OTHER_NAMES.get(key, key))) is None:
        raise unknown("family", name, FAMILIES)
    return family

"""Rising and falling functions of one statistic, and how to find one at the top of a formula."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from howsure.arrays import Floats
from howsure.expressions.arithmetic import Formula, Tree, leaves_of, value_of


class Monotone(ABC):
    """y = f(s). Beyond its domain it keeps the value at the domain's end."""

    @abstractmethod
    def __call__(self, s: Floats) -> Floats: ...

    @abstractmethod
    def inverse(self, y: Floats) -> Floats: ...

    @abstractmethod
    def inverse_slope(self, y: Floats) -> Floats | float:
        """ds / dy."""

    @property
    def rises(self) -> bool:
        return True

    @property
    def pole(self) -> float | None:
        """Where it jumps from one infinity to the other, if anywhere."""
        return None

    def is_invertible_from(self, least: float) -> bool:
        """Whether y shows what s was, if s is at least this."""
        return True


@dataclass(frozen=True)
class Linear(Monotone):
    offset: float = 0.0
    factor: float = 1.0

    def __call__(self, s: Floats) -> Floats:
        return self.offset + self.factor * s

    def inverse(self, y: Floats) -> Floats:
        return (y - self.offset) / self.factor

    def inverse_slope(self, y: Floats) -> float:
        return 1 / self.factor

    @property
    def rises(self) -> bool:
        return self.factor > 0


@dataclass(frozen=True)
class Reciprocal(Monotone):
    """offset + factor / (s - centre), such as a number needed to treat, or odds."""

    factor: float
    centre: float = 0.0
    offset: float = 0.0

    def __call__(self, s: Floats) -> Floats:
        return self.offset + self.factor / (s - self.centre)

    def inverse(self, y: Floats) -> Floats:
        return self.centre + self.factor / (y - self.offset)

    def inverse_slope(self, y: Floats) -> Floats:
        return -self.factor / np.square(y - self.offset)

    @property
    def rises(self) -> bool:
        return self.factor < 0

    @property
    def pole(self) -> float:
        return self.centre


@dataclass(frozen=True)
class Power(Monotone):
    """Of a statistic that is not negative."""

    exponent: float

    def __call__(self, s: Floats) -> Floats:
        return np.asarray(np.maximum(s, 0) ** self.exponent)

    def inverse(self, y: Floats) -> Floats:
        return np.asarray(y ** (1 / self.exponent))

    def inverse_slope(self, y: Floats) -> Floats:
        return np.asarray(y ** (1 / self.exponent - 1) / self.exponent)

    @property
    def rises(self) -> bool:
        return self.exponent > 0

    def is_invertible_from(self, least: float) -> bool:
        return least >= 0 or not self.exponent.is_integer()  # A root has no value below 0.


@dataclass(frozen=True)
class Logarithm(Monotone):
    def __call__(self, s: Floats) -> Floats:
        return np.asarray(np.log(np.maximum(s, 0)))

    def inverse(self, y: Floats) -> Floats:
        return np.exp(y)

    def inverse_slope(self, y: Floats) -> Floats:
        return np.exp(y)


@dataclass(frozen=True)
class Exponential(Monotone):
    rate: float = 1.0

    def __call__(self, s: Floats) -> Floats:
        return np.exp(self.rate * s)

    def inverse(self, y: Floats) -> Floats:
        return np.log(y) / self.rate

    def inverse_slope(self, y: Floats) -> Floats:
        return 1 / (self.rate * y)

    @property
    def rises(self) -> bool:
        return self.rate > 0


_NAMED: dict[object, Monotone] = {
    "log": Logarithm(),
    "exp": Exponential(),
    "sqrt": Power(0.5),
    "positive": Linear(),
    "negative": Linear(factor=-1.0),
}


def outermost(tree: Tree) -> tuple[Monotone, Tree] | None:
    """The last step of a formula, if it is such a function, and what it is a function of."""
    if not (isinstance(tree, Formula) and tree.leaves) or callable(tree.operation):
        return None
    if tree.operation in _NAMED:
        return _NAMED[tree.operation], tree.arguments[0]
    if len(tree.arguments) != 2:
        return None
    with np.errstate(all="ignore"):
        if all(map(leaves_of, tree.arguments)):
            return _of_quotient(tree) if tree.operation == "/" else None
        is_first = not leaves_of(tree.arguments[0])
        constant, inner = tree.arguments if is_first else tree.arguments[::-1]
        function = _with_constant(tree.operation, float(value_of(constant, float)), is_first)
    return (function, inner) if function else None


def _with_constant(operation: str, constant: float, is_first: bool) -> Monotone | None:
    if not math.isfinite(constant) or (constant == 0 and operation not in ("+", "-")):
        return None
    match operation:
        case "+":
            return Linear(constant)
        case "-":
            return Linear(constant, -1.0) if is_first else Linear(-constant)
        case "*":
            return Linear(factor=constant)
        case "/":
            return Reciprocal(constant) if is_first else Linear(factor=1 / constant)
        case "**" if not is_first:
            return Reciprocal(1.0) if constant == -1 else Power(constant)
        case "**" if constant > 0 and constant != 1:
            return Exponential(math.log(constant))
    return None


def _of_quotient(tree: Formula) -> tuple[Monotone, Tree] | None:
    """Of `p / (1 - p)`; of `100 * a / b`, whose 100 is parsed into its top; or of `(a - b) / b`."""
    (above, top), (below, bottom) = map(_linear_in, tree.arguments)
    if top == bottom:
        centre, offset = -below.offset / below.factor, above.factor / below.factor
        factor = (above.offset + above.factor * centre) / below.factor
        return (Reciprocal(factor, centre, offset), top) if factor else None
    if above.offset or below.offset:
        return None
    if (top, bottom) != tree.arguments:
        return Linear(factor=above.factor / below.factor), Formula("/", (top, bottom))
    match top:
        case Formula("-", (other, baseline)) if baseline == bottom:
            return Linear(-1.0), Formula("/", (other, bottom))
        case Formula("-", (baseline, other)) if baseline == bottom:
            return Linear(1.0, -1.0), Formula("/", (other, bottom))
    return None


def _linear_in(tree: Tree) -> tuple[Linear, Tree]:
    """The least part of a formula in which it is linear, and how."""
    match outermost(tree):
        case Linear(offset, factor), inner:
            within, least = _linear_in(inner)
            return Linear(offset + factor * within.offset, factor * within.factor), least
    return Linear(), tree

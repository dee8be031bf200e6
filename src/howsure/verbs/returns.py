"""The types that verbs return, for editors and type checkers.

Whether groups give one result or several depends on the data. So a checker is told that the answer
is both at once: it takes `.verdict` and `["treated"]`, and rejects a name that neither has.
"""

from collections.abc import Callable, Mapping, Sized
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from howsure.results.values import Comparison, Results, Test

OneTerm: TypeAlias = str | Callable[..., float | np.number[Any]]
SeveralTerms: TypeAlias = list[Any] | tuple[Any, ...] | Mapping[Any, Any] | Callable[..., Sized]

if TYPE_CHECKING:

    class Comparisons(Comparison, Results[Comparison]):  # type: ignore[misc]
        """A `Comparison`, or `Results` of them."""

    class Tests(Test, Results[Test]):  # type: ignore[misc]
        """A `Test`, or `Results` of them."""

else:
    Comparisons = Comparison | Results[Comparison]
    Tests = Test | Results[Test]

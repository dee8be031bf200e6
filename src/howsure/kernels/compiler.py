"""The one place that sets Numba's options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: Any) -> Function:
    # Inlined helpers lose the reference counting that outweighs the work on a small sample.
    options |= {"nogil": True, "error_model": "numpy", "forceinline": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # Nowhere to write the cache: compile in each process instead.
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile a loop with strict floating-point order."""
    return _compile(function, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """Compile a loop whose sums may be reordered, so that it vectorises."""
    return _compile(function, fastmath={"reassoc", "contract"})

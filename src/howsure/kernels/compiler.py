# mypy: allow-untyped-calls
"""The one place that sets Numba's options, and its cache of compiled code."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, serialize

Function = TypeVar("Function", bound=Callable[..., Any])


class _Checksummed(caching.CompileResultCacheImpl):
    """Damaged machine code would abort the process, so it is checked before it is loaded."""

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}.crc"

    def reduce(self, cres: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(cres))
        return zlib.crc32(content), content

    def rebuild(self, target_context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, content = payload
        if zlib.crc32(content) != checksum:
            raise ValueError("The cached kernel is damaged.")
        return super().rebuild(target_context, pickle.loads(content))


class _OptionalCache(caching.FunctionCache):
    """A kernel that cannot be read is compiled again, and one that cannot be saved is not."""

    _impl_class = _Checksummed

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # A damaged pickle can raise anything.
            with suppress(OSError):
                self.flush()  # An empty index, so that the next save mends the cache.
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def _compile(function: Function, **options: Any) -> Function:
    # Inlined helpers lose the reference counting that outweighs the work on a small sample.
    options |= {"nogil": True, "error_model": "numpy", "forceinline": True}
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError, OSError):  # With nowhere to write, each process compiles.
        compiled._cache = _OptionalCache(function)  # As `cache=True` does, which takes no class.
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a loop with strict floating-point order."""
    return _compile(function, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """Compile a loop whose sums may be reordered, so that it vectorises."""
    return _compile(function, fastmath={"reassoc", "contract"})

"""Copy a function so that it can reach only constants, stand-ins and other such copies.

The copy has the same code, but its own globals, closure and defaults. So `len(x)` and
`roc_auc_score(y, p)` can be recorded with no change to anything that other code sees. And whatever
is not known to be pure, such as `print`, a random generator or `isinstance`, is refused before it
can run.
"""

import dis
import functools
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from howsure.tracing.libraries import replacement_for
from howsure.tracing.stand_ins import MOST_PARTS, Untraceable, refusing, require, vector

MOST_FUNCTIONS = 20  # Its own helpers, and theirs.

_STATE = "it changes something outside itself"
_REFUSED = {
    # A handler is a branch on the data that no stand-in sees.
    "PUSH_EXC_INFO": "it has a try or a with",
    "IMPORT_NAME": "it has an import",
    **dict.fromkeys(("STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR"), _STATE),
    **dict.fromkeys(("MATCH_CLASS", "MATCH_MAPPING", "MATCH_SEQUENCE"), "it tests a type"),
    "LOAD_BUILD_CLASS": "it defines a class",
}


class _Reading(NamedTuple):
    globals: tuple[str, ...]
    tests_identity: bool


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


@functools.lru_cache(maxsize=256)
def _read(code: CodeType) -> _Reading:
    steps = list(_instructions(code))
    for step in steps:
        if step.opname in _REFUSED:
            raise Untraceable(_REFUSED[step.opname])
        if step.opname in ("STORE_DEREF", "DELETE_DEREF"):
            require(step.argval not in code.co_freevars, _STATE)
        if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            require(not step.argval.startswith("_"), f"it uses .{step.argval}")
    return _Reading(
        tuple(dict.fromkeys(step.argval for step in steps if step.opname == "LOAD_GLOBAL")),
        any(step.opname == "IS_OP" or step.opname.endswith("_NONE") for step in steps),
    )


class _FixedList(list[Any]):
    append = extend = insert = pop = remove = clear = sort = reverse = refusing(_STATE)
    __setitem__ = __delitem__ = __iadd__ = __imul__ = refusing(_STATE)


class _FixedDict(dict[Any, Any]):
    update = setdefault = pop = popitem = clear = refusing(_STATE)
    __setitem__ = __delitem__ = __ior__ = refusing(_STATE)


class _Module:
    def __init__(self, module: ModuleType, isolation: "Isolation") -> None:
        self._module, self._isolation = module, isolation

    def __getattr__(self, name: str) -> Any:
        full, own = f"{self._module.__name__}.{name}", vars(self._module)
        require(name in own, f"it uses {full}")
        return self._isolation.copy(own[name], full)


class Isolation:
    """The copies for one trace. `tests_identity` says whether any has an `is`."""

    def __init__(self) -> None:
        self.tests_identity = False
        self._functions = 0

    def copy(self, value: Any, name: str) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str, range):
            return value
        if kind in (np.float64, np.int64, np.bool_, np.str_):
            return value.item()
        if kind is ModuleType:
            return _Module(value, self)
        if (replacement := replacement_for(value)) is not None:
            return replacement
        if kind is FunctionType:
            return self._function(value, name)
        if kind is functools.partial:
            function = self.copy(value.func, getattr(value.func, "__name__", name))
            given, named = self.copy(value.args, name), self.copy(value.keywords, name)
            return functools.partial(function, *given, **named)
        return self._container(value, name)

    def _container(self, value: Any, name: str) -> Any:
        kind, reason = type(value), f"it uses {name}"
        is_vector = kind is np.ndarray and value.ndim == 1 and value.dtype in (float, int)
        require(is_vector or kind in (tuple, list, dict, set, frozenset), reason)
        require(len(value) <= MOST_PARTS, reason)
        if is_vector:
            return vector(value.tolist())
        if kind is dict:
            return _FixedDict({self.copy(k, name): self.copy(v, name) for k, v in value.items()})
        fixed: Any = _FixedList if kind is list else tuple if kind is tuple else frozenset
        return fixed(self.copy(each, name) for each in value)

    def _function(self, function: Any, name: str) -> Any:
        self._functions += 1
        package = str(function.__module__).partition(".")[0]
        of_library = package in ("numpy", "scipy", "sklearn", "pandas", "polars", "statsmodels")
        require(self._functions <= MOST_FUNCTIONS and not of_library, f"it uses {name}")
        code = function.__code__
        reading = _read(code)
        self.tests_identity |= reading.tests_identity
        names: dict[str, Any] = {"__builtins__": {}}
        for each in reading.globals:
            scope = function.__globals__ if each in function.__globals__ else function.__builtins__
            names[each] = self.copy(scope[each], each)
        cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
        closure = tuple(CellType(self.copy(cell.cell_contents, each)) for each, cell in cells)
        defaults = self.copy(function.__defaults__, "a default argument")
        copy = FunctionType(code, names, function.__name__, defaults, closure)
        if function.__kwdefaults__:
            copy.__kwdefaults__ = dict(self.copy(function.__kwdefaults__, "a default argument"))
        return copy

"""Numbers that float64 would misstate: long integers, Decimals, and decimals held in Float32.

An exact array holds NumPy integers, or else Python integers and Decimals as objects.
"""

import decimal
import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats, spans

FLOAT_LIMIT = 2**53  # Float64 holds every whole number up to here.
INTEGER_LIMIT = 2**63
_LARGEST = 10**200  # Exact arithmetic stops here, so that a power cannot run away.
_CONTEXT = decimal.Context(prec=400, traps=[])


def is_exact(values: Array) -> bool:
    return values.dtype.kind in "biuO"


def magnitude(values: Array) -> Any:
    """The greatest absolute value of an exact array, as a Python number."""
    if not len(values):
        return 0
    return max(map(abs, values[[values.argmin(), values.argmax()]].tolist()))


def exact_number(cell: Any) -> int | Decimal:
    """A float counts as the decimal that it prints as, so 0.1 equals Decimal('0.1')."""
    if isinstance(cell, int | np.integer | np.bool_):
        return int(cell)
    if isinstance(cell, Decimal):
        whole = cell.is_finite() and cell.adjusted() < 200 and cell == int(cell)
        return int(cell) if whole else cell
    if not math.isfinite(cell):  # A missing cell's NaN would make Decimals refuse to compare.
        return Decimal(float(cell)) if math.isinf(cell) else 0
    return int(cell) if float(cell).is_integer() else Decimal(repr(float(cell)))


def plain_number(cell: int | Decimal) -> int | float | str:
    """An int or a float if one is the same number, and otherwise its digits."""
    if isinstance(exact := exact_number(cell), int):
        return exact
    return float(exact) if exact_number(float(exact)) == exact else str(exact.normalize(_CONTEXT))


def exact_array(cells: Sequence[Any]) -> Array:
    """In int64 if that holds them."""
    exact = [exact_number(cell) for cell in cells]
    fits = all(isinstance(cell, int) and abs(cell) < INTEGER_LIMIT for cell in exact)
    return np.array(exact, np.int64 if fits else object)


def in_one_type(arrays: Sequence[Array]) -> list[Array]:
    """The same numbers in one dtype that holds them all, where NumPy might round them."""
    if len({array.dtype for array in arrays}) == 1:
        return list(arrays)
    common = np.result_type(*{array.dtype for array in arrays})
    rounds = common.kind == "f" and any(is_exact(a) and magnitude(a) > FLOAT_LIMIT for a in arrays)
    if common.kind == "O" or rounds:
        arrays = [a if is_exact(a) else exact_array(a.tolist()) for a in arrays]
        common = np.result_type(*{array.dtype for array in arrays})
        common = np.dtype(object) if common.kind == "f" else common  # Signed beside unsigned.
    return [array.astype(common, copy=False) for array in arrays]


def calculate_exactly(function: np.ufunc, operands: Sequence[Array]) -> Array | None:
    """A function of exact arrays, or None if its result would not be exact. No divisor is 0."""
    bound = _bound(function, operands)
    if bound is None or bound > _LARGEST:
        return None
    if bound < INTEGER_LIMIT and all(operand.dtype != object for operand in operands):
        return np.asarray(function(*operands, dtype=np.int64, casting="unsafe"))
    cells = [(a.astype(np.int64) if a.dtype == bool else a).astype(object) for a in operands]
    with decimal.localcontext(_CONTEXT):
        if function in (np.mod, np.floor_divide):
            top, bottom = cells
            rest = (top % bottom + bottom) % bottom  # Decimal rounds towards 0, and NumPy down.
            return np.asarray(rest if function is np.mod else (top - rest) // bottom)
        return np.asarray(function(*cells))


def _bound(function: np.ufunc, operands: Sequence[Array]) -> Any:
    """A size that no operand or result passes."""
    if function in (np.add, np.subtract, np.mod, np.floor_divide, np.negative, np.positive, np.abs):
        return sum(map(magnitude, operands))
    if function not in (np.multiply, np.power):
        return None
    left, right = (max(magnitude(operand), 1) for operand in operands)
    if function is np.multiply:
        return left * right
    whole = operands[1].dtype != object and operands[1].min(initial=0) >= 0
    return left**right if whole and right <= 700 and operands[0].dtype != object else None


def widened(values: Array) -> Floats:
    """Float32 or Float16 as float64. Short decimals become those decimals, and so keep their ties.

    In Float32, 36.2 - 36.1 and 36.9 - 36.8 differ in the fifth digit. A column counts as decimals
    if each value has no more digits than its type is sure to keep; any other is left as it is.
    """
    wide = values.astype(np.float64)
    digits = np.finfo(values.dtype).precision
    for rows in spans(len(values)):
        with np.errstate(all="ignore"):
            places = digits - 1 - np.floor(np.log10(np.abs(wide[rows])))
            places = np.where(np.isfinite(places), places, 0)
            up = 10.0 ** np.maximum(places, 0)
            down = 10.0 ** np.maximum(-places, 0)
            wide[rows] = np.rint(wide[rows] * up / down) * down / up
            if not np.array_equal(wide[rows].astype(values.dtype), values[rows], equal_nan=True):
                wide[:] = values
                break
    return wide


def rounded_to(precision: np.dtype[Any], values: Array) -> Array:
    """The nearest Float32 or Float16. A value beyond that type's range stays as it is."""
    if values.dtype == precision:
        return values
    values = values.astype(np.float64, copy=False)
    with np.errstate(over="ignore"):
        narrow = values.astype(precision)
    return np.where(np.isinf(narrow), values, narrow) if np.isinf(narrow).any() else narrow

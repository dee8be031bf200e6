"""Arithmetic on columns: exact for whole numbers, Decimals and times, and otherwise in float64."""

import re
from collections.abc import Sequence

import numpy as np

from howsure.arrays import Array, Bools
from howsure.data import times
from howsure.data.column_types import CONSTANT, DURATIONS, Column, Dates, Numbers, Times, TimesOfDay
from howsure.data.numbers import calculate_exactly, exact_array, is_exact
from howsure.errors import HowsureError

_DIVISIONS = (np.mod, np.floor_divide)
_HAS_UNIT = re.compile(r"[^\W\dTZ]")  # Any letter that an ISO date cannot have.
_ALL_DEFINED = np.zeros(1, bool)


def calculate(function: np.ufunc, operands: Sequence[Column]) -> tuple[Column, Bools]:
    """The result, and the rows in which it has no finite value."""
    if any(operand.is_blank for operand in operands):
        return Column("", np.zeros(np.broadcast(*(o.values for o in operands)).size)), _ALL_DEFINED
    if any(isinstance(operand.type, Times) for operand in operands):
        return _of_times(function, operands)
    if all(operand.is_number for operand in operands):
        arrays = _exact_operands(function, operands)
        if arrays and (found := _exactly(function, arrays)):
            return Column("", found[0], declared=Numbers.combining(operands)), found[1]
    return _in_floats(function, operands)


def _in_floats(function: np.ufunc, operands: Sequence[Column]) -> tuple[Column, Bools]:
    with np.errstate(all="ignore"):
        values = function(*(operand.floats() for operand in operands))
    return Column("", values, declared=Numbers.combining(operands)), ~np.isfinite(values)


def _exact_operands(function: np.ufunc, operands: Sequence[Column]) -> list[Array] | None:
    """A constant such as 0.1 is exact beside Decimals, and one such as 1.7e18 as an offset."""
    long = any(operand.values.dtype == object for operand in operands)
    offset = function in (np.add, np.subtract, *_DIVISIONS)
    arrays = []
    for operand in operands:
        values = operand.values
        if operand.type == CONSTANT and values.dtype.kind == "f" and len(values) == 1:
            exact = exact_array(values.tolist())
            values = exact if long or (offset and exact.dtype != object) else values
        arrays.append(values)
    return arrays if all(map(is_exact, arrays)) else None


def _exactly(function: np.ufunc, arrays: list[Array]) -> tuple[Array, Bools] | None:
    undefined = _ALL_DEFINED
    if function in _DIVISIONS:
        undefined = arrays[1] == 0
        arrays = [arrays[0], np.where(undefined, 1, arrays[1])]
    values = calculate_exactly(function, arrays)
    return None if values is None else (values, np.broadcast_to(undefined, len(values)))


def _of_times(function: np.ufunc, operands: Sequence[Column]) -> tuple[Column, Bools]:
    """Sums and differences are times, a ratio is a number, and the rest is done in seconds."""
    moment = next((o.type for o in operands if isinstance(o.type, Dates | TimesOfDay)), None)
    operands = [_read(operand, moment) for operand in operands]
    durations = [operand.type == DURATIONS for operand in operands]
    if moment is not None:
        return _of_moments(function, operands, moment), _ALL_DEFINED
    if all(durations):
        ticks = times.in_one_tick([DURATIONS.ticks(operand) for operand in operands])
        counts = [part.counts for part in ticks]
        if function is not np.multiply and (found := _exactly(function, counts)):
            if function is np.floor_divide:
                return Column("", found[0]), found[1]
            return _times(times.Ticks(found[0], ticks[0].size), DURATIONS), found[1]
    elif function in (np.add, np.subtract, *_DIVISIONS):
        raise HowsureError(
            f"Of {operands[0].name!r} and {operands[1].name!r}, only one is a duration. Give the "
            "other a unit, as in '5min', or make the duration a number, as in wait / '1s'."
        )
    result, undefined = _in_floats(function, operands)
    scaled = function is np.multiply or (function is np.divide and durations[0])
    if scaled and not all(durations):
        result = _from_seconds(np.where(undefined, 0, result.values))
    return result, undefined


def _read(operand: Column, moment: Times | None) -> Column:
    """Text as a date or time of day, if it meets one and has no unit; otherwise as a duration."""
    if operand.labels is None:
        return operand
    if moment is None or all(map(_HAS_UNIT.search, operand.labels)):
        return DURATIONS.unify([operand])[0]
    return moment.unify([operand])[0]


def _of_moments(function: np.ufunc, operands: Sequence[Column], moment: Times) -> Column:
    """A date less a date, a date plus or less a duration, or the gap between two times of day."""
    holds = [operand.type.holds for operand in operands]
    gap = function is np.subtract and holds == [moment.holds] * 2
    shift = (function in (np.add, np.subtract) and holds == [Dates.holds, DURATIONS.holds]) or (
        function is np.add and holds == [DURATIONS.holds, Dates.holds]
    )
    if not (gap or shift):
        name = next(operand.name for operand in operands if operand.type == moment)
        raise HowsureError(
            f"{name!r} is not numeric: it holds {moment.holds}. Subtract another to get a "
            "duration, or move a date by one, as in day + '7 days'."
        )
    ticks = times.in_one_tick([moment.ticks(operand) for operand in operands])
    counts = calculate_exactly(function, [part.counts for part in ticks])
    assert counts is not None
    return _times(times.Ticks(counts, ticks[0].size), DURATIONS if gap else moment)


def _times(ticks: times.Ticks, kind: Times) -> Column:
    return Column("", times.as_arrays([ticks], kind.kind)[0], declared=kind)


def _from_seconds(seconds: Array) -> Column:
    """Durations, rounded to the finest unit that holds them, down to nanoseconds."""
    longest = np.abs(seconds).max()
    for unit, per_second in (("ns", 1e9), ("us", 1e6), ("ms", 1e3), ("s", 1.0)):
        if longest * per_second < 2.0**62:
            return Column("", np.rint(seconds * per_second).astype(np.int64).view(f"m8[{unit}]"))
    raise HowsureError("That duration is too long to hold. Make it a number, as in wait / '1s'.")

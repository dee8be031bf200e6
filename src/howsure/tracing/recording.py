"""Run a function on stand-ins, and read what it returns as the text of expressions."""

from collections.abc import Callable
from typing import Any, NamedTuple

from howsure.data.table import Table
from howsure.data.user_data import UserData
from howsure.statistics.answers import Answer, read_answer
from howsure.tracing.isolation import Isolation
from howsure.tracing.stand_ins import MOST_PARTS, Number, Untraceable, Vector, require
from howsure.tracing.tables import arguments_for
from howsure.tracing.writing import written


class Recording(NamedTuple):
    """An expression for each number in the answer. `layout` has the answer's labels and shape."""

    expressions: list[str]
    layout: Answer


def record(function: Callable[..., Any], table: Table, form: UserData) -> Recording:
    """Raises `Untraceable`, and never runs anything of the user's that has a side effect."""
    isolation = Isolation()
    expressions: list[str] = []

    def placed(part: Any) -> Any:
        """With each statistic replaced by its position among the expressions."""
        if isinstance(part, Vector):
            labels, parts = part.labels, part.parts
            part = parts if labels is None else dict(zip(labels, parts, strict=True))
        if isinstance(part, dict):
            return {key: placed(each) for key, each in part.items()}
        if isinstance(part, list | tuple):
            return list(map(placed, part))
        require(isinstance(part, Number), "it returns something other than statistics")
        require(len(expressions) < MOST_PARTS, f"it returns over {MOST_PARTS} numbers")
        expressions.append(written(part.node))
        return len(expressions) - 1.0

    try:
        copy = isolation.copy(function, getattr(function, "__name__", type(function).__name__))
        layout = read_answer(placed(copy(*arguments_for(table, form))))
    except Untraceable:
        raise
    except Exception:  # If the fault is the function's own, the real call will report it.
        raise Untraceable("it does something that expressions cannot") from None
    # Polars gives None for the mean of no rows, and no stand-in sees a test for that.
    is_polars = form.frame is not None and form.frame.implementation.is_polars()
    is_polars = is_polars or any(type(c).__module__.startswith("polars") for c in form.columns)
    require(not (is_polars and isolation.tests_identity), "it may test a statistic for None")
    require(layout.values.ndim == 0 or len(expressions) > 1, "it returns one number in a list")
    return Recording([expressions[int(place)] for place in layout.values.flat], layout)

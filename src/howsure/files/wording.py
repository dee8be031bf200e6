"""Phrases that the reader's messages share."""

from collections.abc import Sequence

from howsure.errors import listing


def setting(name: str, value: object = None) -> str:
    """Name a setting for both Python and the shell.

    >>> setting("date_order", "dmy")
    "date_order='dmy' (--date-order dmy)"
    """
    flag = "--" + name.replace("_", "-")
    if value is None:
        return f"{name}= ({flag})"
    if value is True:
        return f"{name}=True ({flag})"
    if isinstance(value, list):
        return f"{name}={value!r} ({flag}={value[0]})"
    return f"{name}={value!r} ({flag} {value})"


def quoted(cell: object, limit: int = 40) -> str:
    """Show a cell briefly, with control characters escaped."""
    text = str(cell)
    return repr(text if len(text) <= limit else text[: limit - 3] + "...")


def row_list(numbers: Sequence[int]) -> str:
    """Say 'row 4' or 'rows 4, 9 and 12 more'."""
    more = f" and {len(numbers) - 5} more" if len(numbers) > 5 else ""
    return f"row{'' if len(numbers) == 1 else 's'} {listing(numbers[:5])}{more}"


class RiskyAssumption(str):
    """An assumption that could change an answer, so `read`, which prints nothing, warns of it."""

    __slots__ = ()

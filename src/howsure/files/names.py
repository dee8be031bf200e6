"""The names of columns: making them usable, and finding one as it was typed."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from howsure.errors import HowsureError, listing, unknown

MAX_COLUMNS = 20_000
_PATTERN = re.compile(r"\*|\^.*\$")  # Polars takes such a name for a choice among columns.


def check_width(width: int, name: str) -> None:
    """Refuse a table too wide to have its cases in rows."""
    if width > MAX_COLUMNS:
        raise HowsureError(
            f"{name} has {width:,} columns; the limit is {MAX_COLUMNS:,}. "
            "Put each case in a row of its own."
        )


def unique_names(cells: Sequence[str]) -> tuple[list[str], list[str]]:
    """Name the unnamed columns and number the repeated ones. Also returns what was renamed."""
    given = [" ".join(cell.split()) for cell in cells]
    names = ["" if _PATTERN.fullmatch(name) else name for name in given]
    taken, seen, notes = set(names), Counter[str](), []
    for position, name in enumerate(names):
        if name and not seen[name]:
            seen[name] = 1
            continue
        number = seen[name] + 1 if name else position + 1
        while (fresh := f"{name or 'column'}_{number}") in taken:
            number += 1
        names[position], seen[name] = fresh, number
        taken.add(fresh)
        if old := given[position]:
            fault = "is repeated" if name else "cannot be used"
            notes.append(f"The name {old!r} {fault}; column {position + 1} is {fresh!r}.")
    return names, notes


def find_name(typed: str, names: Sequence[str], file: str) -> str:
    """The name that was meant, whatever its case, spaces and underscores."""
    if typed in names:
        return typed
    matches = [name for name in names if _fold(name) == _fold(typed)]
    if not matches:
        raise unknown("column", typed, names, file)
    if len(matches) > 1:
        raise HowsureError(
            f"{typed!r} could be {listing(map(repr, matches))} in {file}. Type the name exactly."
        )
    return matches[0]


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())

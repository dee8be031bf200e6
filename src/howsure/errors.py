"""Refusals and warnings, and the wording that they share."""

import difflib
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any


class HowsureError(ValueError):
    """A refusal. Its message names the cause and the remedy.

    Examples
    --------
    >>> import howsure as hs
    >>> try:
    ...     hs.bootstrap([1, 2, 4], level=95)
    ... except hs.HowsureError as error:
    ...     print(error)
    level must lie between 0 and 1, not 95. For 95%, give 0.95.
    """


class HowsureWarning(UserWarning):
    """A note that casts doubt on an answer. The result keeps it in `notes`.

    Examples
    --------
    >>> import warnings
    >>> import howsure as hs
    >>> with warnings.catch_warnings(action="ignore", category=hs.HowsureWarning):
    ...     result = hs.bootstrap([1, 2, 4, 8], "max")
    >>> any(note.doubt for note in result.notes)
    True
    """


@contextmanager
def silenced(message: str = "") -> Iterator[None]:
    """Ignore warnings that start with `message`, by adding one filter and taking it out again.

    Two threads in `catch_warnings` can leave a filter in place for good, and a lock round it
    would hang a user's function that waits for threads of its own.
    """
    filters: Any = warnings.filters
    filters.insert(0, own := ("ignore", re.compile(message), Warning, None, 0))
    try:
        yield
    finally:
        with suppress(ValueError):  # The user's code may have reset the filters.
            filters.remove(own)


def listing(names: Iterable[object], limit: int = 12) -> str:
    """Join names with commas, cutting a long list short."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - limit} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + rest


def counted(count: int, noun: str) -> str:
    """Say '1 row' or '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unknown(kind: str, name: object, known: Collection[object], place: str = "") -> HowsureError:
    """Refuse a name that is not among the known ones, suggesting the nearest."""
    folded = {str(candidate).casefold(): str(candidate) for candidate in known}
    near = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    hint = f" Did you mean {folded[near[0]]!r}?" if near else ""
    where = f" in {place}" if place else ""
    return HowsureError(f"No {kind} {name!r}{where}.{hint} Choose from: {listing(known, 30)}.")


def missing_extra(feature: str, extra: str) -> str:
    """Say how to install the optional libraries that a feature needs."""
    return (
        f"{feature} needs the '{extra}' extra. "
        f'In a clone of howsure, run: pip install ".[{extra}]"'
    )

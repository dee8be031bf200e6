"""Refusals and warnings, and the wording that they share."""

import difflib
import threading
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

_FILTERING = threading.RLock()


class HowsureError(ValueError):
    """A refusal. Its message names the cause and the remedy."""


class HowsureWarning(UserWarning):
    """A note that casts doubt on an answer."""


@contextmanager
def silenced(message: str = "") -> Iterator[None]:
    """Ignore warnings, one thread at a time: two at once can leave the filter in place for good."""
    with _FILTERING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", message)
        yield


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

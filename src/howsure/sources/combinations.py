"""Refuse designs, schemes and verbs that do not go together. docs/designs.md has the table."""

from collections.abc import Callable

from howsure.errors import HowsureError
from howsure.options import Settings
from howsure.schemes.base import DESIGNS, Scheme
from howsure.sources.designs import scheme_of


def _conflict(first: str, second: str, reason: str) -> HowsureError:
    return HowsureError(f"{first} cannot be combined with {second}: {reason}.")


def check_combination(settings: Settings) -> None:
    """The scheme must honour every design option that is set."""
    scheme = scheme_of(settings)
    for option in DESIGNS:
        if getattr(settings, option) is not None and option not in scheme.designs:
            raise _conflict(scheme.name if settings.scheme else "time", option, scheme.assumption)
    if settings.pair is not None and settings.counts is not None:
        raise _conflict("pair", "counts", "a pair is one row of each group. Write the rows out")


def refuse_scheme(settings: Settings, unsuited: Callable[[Scheme], bool], reason: str) -> None:
    """For a verb that cannot use some schemes."""
    if unsuited(scheme := scheme_of(settings)):
        raise _conflict(settings.call.verb, scheme.name if settings.scheme else "time", reason)


def refuse_residuals(settings: Settings) -> None:
    reason = "that scheme needs a model's residuals. Use it with regression"
    refuse_scheme(settings, lambda s: s.draws in ("residuals", "multipliers"), reason)


def refuse_buckets(settings: Settings, reason: str) -> None:
    if settings.bucketing.is_required:
        raise settings.bucketing.refusal(reason)

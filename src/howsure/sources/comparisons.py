"""Open the groups of a comparison, with terms that carry all that its effect reads."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from howsure.errors import HowsureError
from howsure.expressions.arithmetic import replace_leaves
from howsure.options import Settings
from howsure.sources.combinations import refuse_scheme
from howsure.sources.designs import scheme_of
from howsure.sources.groups import Grouping, open_groups
from howsure.statistics.auxiliary import for_effect
from howsure.statistics.effects import Effect
from howsure.statistics.terms import Term


def settings_for(effect: Effect, settings: Settings) -> Settings:
    """Refuse a design that the effect cannot use. A user's function is called by one thread."""
    if effect.reads == "rows":
        reason = f"the {effect.noun} needs whole resamples of the rows. Use the default scheme"
        refuse_scheme(settings, lambda scheme: scheme.models_tail, reason)
    if not effect.calls_user:
        return settings
    if settings.weights is not None or scheme_of(settings).draws == "weights":
        raise HowsureError(
            "A function of two samples gets their values, and no weights. Use a built-in effect, "
            "or leave out weights and the Bayesian scheme."
        )
    return replace(settings, workers=1)


def open_comparison(
    data: Any,
    statistic: Any,
    settings: Settings,
    baseline: Any,
    effect: Effect,
    needs_rows: bool = False,
) -> Grouping:
    """Terms that need more are read once as given, which traces functions, and then again."""
    data = list(data) if isinstance(data, Iterator) else data
    grouping = open_groups(data, statistic, settings, baseline, needs_rows)
    if effect.reads == "estimates":
        return grouping
    terms = [for_effect(term, effect) for term in unbound_terms(grouping)]
    return open_groups(data, terms, settings, baseline, needs_rows)


def unbound_terms(grouping: Grouping) -> list[Term]:
    """Its terms, as another source can take them."""
    return [
        replace(term, tree=replace_leaves(term.tree, lambda call: replace(call, complete_rows=0)))
        for term in grouping.model.terms
    ]

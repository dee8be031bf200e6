"""What `compare` puts beside an effect: checks of the groups, and other views of it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from scipy.special import stdtr

from howsure.design.units import UNIT_NAMES
from howsure.diagnostics.notes import Note, note
from howsure.errors import HowsureError, listing
from howsure.estimators.plug_in.quantities import Quantity
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.heterogeneity import heterogeneity_p
from howsure.results.values import Comparison, filled
from howsure.sources.assignment import split_of, standardized
from howsure.sources.groups import Grouping
from howsure.verbs.intervals import units_of
from howsure.verbs.pipeline import Finding, is_usable, noted

ALARM = 0.001  # A check runs on every experiment, so its false alarms must be rare.


def with_adjustment(
    row: Comparison, quantity: Quantity, distribution: BootstrapDistribution
) -> Comparison:
    """Say what the covariates did, and whether the groups differ in them."""
    if not quantity.unadjusted:
        return row
    plain, *gaps = distribution.besides
    names = [each.name for each in quantity.imbalances]
    if (units := units_of(distribution.estimand)) < (needed := 2 * len(gaps) + 4):
        raise HowsureError(
            f"Adjusting {row.statistic} for these covariates takes at least {needed} "
            f"{UNIT_NAMES[distribution.estimand.dependence]}s, and there are {units}. Use fewer."
        )
    row = filled(
        row,
        covariates=", ".join(dict.fromkeys(names)),
        unadjusted_estimate=plain.estimate if math.isfinite(plain.estimate) else None,
        narrowing=1 - distribution.standard_error / plain.error if plain.error else None,
    )
    return noted(row, *_of_balance(names, distribution))


def _of_balance(names: Sequence[str], distribution: BootstrapDistribution) -> Iterator[Note]:
    """A gap's error is at least that of independent rows, as a design may hold it fixed."""
    least = math.sqrt(sum(1 / group.units for group in distribution.estimand.groups))
    degrees, factor = distribution.freedom
    gaps = distribution.besides[1:]
    for name, gap in sorted(zip(names, gaps, strict=True), key=lambda x: -abs(x[1].estimate)):
        t = abs(gap.estimate) / max(gap.error * factor, least)
        if 2 * stdtr(degrees, -t) * len(gaps) < ALARM:
            yield note("unbalanced-covariate", name=name, gap=abs(gap.estimate))
            return


def split_check(grouping: Grouping, plan: Any) -> Callable[[Comparison], Comparison]:
    """Test for a sample ratio mismatch now, and give the way to record it in a row."""
    found = split_of(grouping, plan)
    shares = zip(grouping.labels, found.units, found.planned, strict=True)
    total, unit = (
        found.units.sum(),
        "cluster" if "cluster" in grouping.source.selection.named else "row",
    )
    groups = (f"{name} has {n:,.0f} ({n / total:.1%}, not {x:.1%})" for name, n, x in shares)
    notes = [note("uneven-split", unit=unit, groups=listing(groups))] * (found.p_value < ALARM)
    return lambda row: noted(filled(row, p_split=found.p_value), *notes)


def _key(row: Comparison) -> tuple[Any, ...]:
    """The same for one comparison in every segment."""
    return row.statistic, row.baseline, row.group


def with_heterogeneity(findings: Sequence[Finding[Comparison]]) -> list[Finding[Comparison]]:
    alike: dict[tuple[Any, ...], list[Any]] = {}
    for each in findings:
        if each.bounds and each.test:
            alike.setdefault(_key(each.row), []).append(each.bounds)
    p_values = {key: heterogeneity_p(own) for key, own in alike.items() if len(own) > 1}
    return [replace(x, row=filled(x.row, p_segments=p_values.get(_key(x.row)))) for x in findings]


def with_overall(rows: Sequence[Comparison], overall: Sequence[Comparison]) -> list[Comparison]:
    found = {_key(row): row for row in overall if is_usable(row)}
    return [filled(row, overall=found.get(_key(row))) for row in rows]


def with_like_for_like(
    rows: list[Comparison], grouping: Grouping, answer: Callable[[Grouping], list[Comparison]]
) -> list[Comparison]:
    """Where the groups' mixes of strata differ. Effects that disagree give no verdict."""
    uneven = {row.term for row in rows if any(n.code == "uneven-strata" for n in row.notes)}
    found: dict[str, Comparison] = {}
    if uneven and (weighted := standardized(grouping)):
        with suppress(HowsureError):  # A function may take no weights. Its note stands alone.
            found = {r.term: r for r in answer(weighted) if r.term in uneven and is_usable(r)}
    return [_beside(row, found[row.term]) if row.term in found else row for row in rows]


def _beside(row: Comparison, alike: Comparison) -> Comparison:
    assert row.estimate is not None and alike.estimate is not None
    opposed = (row.estimate - row.null) * (alike.estimate - row.null) < 0
    remedy = "The like-for-like effect gives every group the same mix. For each stratum, use by."
    notes = (replace(n, remedy=remedy) if n.code == "uneven-strata" else n for n in row.notes)
    return filled(
        row,
        like_for_like=filled(
            alike, notes=tuple(n for n in alike.notes if n.code != "uneven-strata")
        ),
        verdict=None if opposed or alike.verdict != row.verdict else row.verdict,
        notes=tuple(notes),
    )

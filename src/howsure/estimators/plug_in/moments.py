"""Find the quantities that rest on one high moment, such as a covariance or a skewness."""

from collections.abc import Sequence

import numpy as np

from howsure.arrays import Floats, at
from howsure.estimators.plug_in.quantities import Quantity
from howsure.estimators.plug_in.samples import Sample
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import Estimand
from howsure.inference.jackknife import MOST_DELETIONS
from howsure.inference.moments import HighestMoment, highest_moment
from howsure.statistics.base import Sums
from howsure.statistics.kinds import FORMULAS

_MOST_ROWS = 50_000  # In clusters. So many have seen the tail, and are slow to search.


def may_have_moment(quantity: Quantity, estimand: Estimand, samples: Sequence[Sample]) -> bool:
    """Whether it is a formula of one group's rows, or a function of plain, independent ones.

    A function's influence values are the jackknife's, so they are of rows only if the units are.
    """
    if estimand.kind not in (*FORMULAS, "opaque") or estimand.fewest > MOST_DELETIONS:
        return False
    bound, index = quantity.operands[0]
    is_alone = all(each.bound.domain is bound.domain for each in quantity.operands)
    if quantity.sides or not (is_alone and samples[index].holds_rows):
        return False
    if quantity.smooth:
        return samples[index].row_count <= _MOST_ROWS
    is_simple = estimand.dependence == "rows" and estimand.groups[0].strata == 1
    return is_simple and bound.domain.rows.plain


def moment_of(
    quantity: Quantity, samples: Sequence[Sample], found: BootstrapDistribution
) -> HighestMoment | None:
    """The highest moment in a quantity that `may_have_moment`."""
    bound, index = quantity.operands[0]
    columns, domain = samples[index].columns_read(bound), bound.domain
    if len(columns) not in (1, 2):
        return None
    if quantity.smooth:
        weight = bound.weight.of(samples[index].original)
        influence = _slopes_of_rows(quantity, samples, index) * weight
    elif len(found.jackknife[0].influence) == len(bound.sample_units):
        influence = at(found.jackknife[0].influence, bound.positions)
    else:  # The jackknife left out groups.
        return None
    return highest_moment(columns, influence, domain.shares, domain.copies, quantity.smooth)


def _slopes_of_rows(quantity: Quantity, samples: Sequence[Sample], index: int) -> Floats:
    """Its derivative by each row's weight, but for a constant. NaN if rows read each other."""
    slopes = dict(zip(quantity.features[index], quantity.slopes(samples, index), strict=True))
    found = np.zeros(len(quantity.operands[0].bound.columns[0]))
    for bound in dict.fromkeys(bound for bound, _ in quantity.operands):
        assert isinstance(bound.rule, Sums)
        if bound.rule.reach:
            return found * np.nan
        for feature, values in zip(bound.span, bound.rule.features(*bound.columns), strict=True):
            found += slopes[feature] * values
    return found

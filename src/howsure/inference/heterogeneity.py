"""Test whether independent estimates differ by more than their errors."""

from collections.abc import Sequence

import numpy as np
from scipy.special import fdtrc, stdtrit

from howsure.arrays import Floats
from howsure.inference.intervals import ConfidenceBounds


def welch_p(estimates: Floats, errors: Floats, degrees: Floats) -> float:
    """Welch's (1951) F test, which is Cochran's Q once each error has many degrees of freedom."""
    k, weights = len(estimates), np.square(errors.min() / errors)
    q = np.square((estimates - np.average(estimates, weights=weights)) / errors).sum()
    doubt = (np.square(1 - weights / weights.sum()) / degrees).sum() / (k * k - 1)
    return float(fdtrc(k - 1, 1 / (3 * doubt), q / (k - 1) / (1 + 2 * (k - 2) * doubt)))


def heterogeneity_p(segments: Sequence[ConfidenceBounds]) -> float | None:
    """Each error is read from a 95% interval, which holds for rare events where a formula fails.

    Ratios and lifts are compared as logarithms. An unbounded segment says nothing, and is left out.
    """
    found = [each.distribution for each in segments]
    tails = np.array([0.025, 0.975])
    values = np.array([[b.distribution.estimate, *b.at(tails)] for b in segments])
    floor = found[0].estimand.floor
    if floor is not None and (values[np.isfinite(values).all(axis=1)] > floor).all():
        values = np.log(values - floor)
    degrees = np.array([each.freedom.degrees for each in found])
    errors = (values[:, 2] - values[:, 1]) / (2 * stdtrit(degrees, 0.975))
    known = np.isfinite(errors) & (errors > 0)
    return welch_p(values[known, 0], errors[known], degrees[known]) if known.sum() > 1 else None

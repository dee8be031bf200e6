"""Rank intervals, as functions of arrays."""

import itertools

import numpy as np
import pytest
from scipy import stats

from howsure.inference.ranks import joint_tail, rank_intervals
from howsure.kernels.differences import largest_differences


def test_intervals_hold_exactly_the_ranks_of_the_orders_that_fit():
    above = np.zeros((5, 5), bool)
    above[[0, 0, 0, 1, 2], [2, 3, 4, 4, 4]] = True
    orders = [
        ranks
        for ranks in itertools.permutations(range(1, 6))
        if all(ranks[i] < ranks[j] for i, j in zip(*np.nonzero(above), strict=True))
    ]
    low, high = rank_intervals(above)
    assert low.tolist() == np.min(orders, axis=0).tolist()
    assert high.tolist() == np.max(orders, axis=0).tolist()


def test_the_largest_difference_is_that_of_broadcasting(rng):
    values, weights, found = rng.normal(size=(6, 700)), rng.random((6, 6)), np.zeros(700)
    largest_differences(values, weights, found)
    expected = (weights[..., None] * (values[:, None] - values)).max(axis=(0, 1))
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("groups", [3, 10])
def test_equal_independent_groups_get_tukeys_critical_value(groups, rng):
    weights = np.full((groups, groups), 0.5**0.5)
    tail = joint_tail(rng.normal(size=(groups, 100_000)), weights, 0.05, groups * (groups - 1))
    tukey = stats.studentized_range.ppf(0.95, groups, np.inf) / 2**0.5
    assert stats.norm.isf(tail) == pytest.approx(tukey, abs=0.02)

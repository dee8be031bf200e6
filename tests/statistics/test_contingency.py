"""`chi2`, against SciPy and enumeration."""

import itertools

import numpy as np
import pytest
from scipy import stats

import howsure as hs

TERM = "chi2(a, b)"


def pearson(a, b):
    table = stats.contingency.crosstab(a, b).count
    return stats.chi2_contingency(table, correction=False).statistic


def labels(n, height, width, seed=1):
    rng = np.random.default_rng(seed)
    return {"a": rng.integers(height, size=n).astype(str), "b": rng.integers(width, size=n) / 2}


@pytest.mark.parametrize("shape", [(2, 2), (3, 5), (150, 90)])
def test_it_is_pearsons(shape):
    data = labels(300, *shape)
    found = hs.permutation_test(data, TERM, seed=1, resamples=199)
    assert (found.estimate, found.observed) == pytest.approx([pearson(**data)] * 2)
    assert found.tails == "greater"


def test_counts_stand_for_rows_and_the_scale_of_weights_is_nothing():
    data = {"a": [0, 0, 1, 1], "b": ["u", "v", "u", "v"], "n": [30, 10, 15, 45]}
    expected = stats.chi2_contingency([[30, 10], [15, 45]], correction=False).statistic
    assert hs.bootstrap(data, TERM, counts="n", seed=1).estimate == pytest.approx(expected)
    rows = labels(100, 3, 2)
    found = hs.bootstrap(rows, TERM, weights=np.full(100, 7.0), seed=1)
    assert found.estimate == pytest.approx(pearson(**rows))


def test_exact_p_value_counts_ties():
    a, b = np.array([0, 0, 0, 1, 1, 2, 2]), np.array([0, 0, 1, 1, 1, 2, 0])
    every = np.array([pearson(order, b) for order in set(itertools.permutations(a))])
    found = hs.permutation_test({"a": a, "b": b}, TERM, exact=True)
    assert found.p_value == pytest.approx(np.mean(every >= pearson(a, b) - 1e-9))


@pytest.mark.parametrize("shape", [(2, 2), (6, 8), (200, 2), (200, 200)])
@pytest.mark.parametrize("term", [TERM, "sqrt(chi2(a, b) / count())"])
def test_no_interval_shows_an_association_that_is_not_there(shape, term):
    for seed in range(5):
        found = hs.bootstrap(labels(300, *shape, seed), term, seed=1, resamples=399)
        assert found.low == 0
        assert "near-zero" in [note.code for note in found.notes]


def test_a_plain_association_has_an_interval():
    data = labels(400, 2, 2)
    data["b"][:200] = data["a"][:200].astype(int) / 2
    found = hs.bootstrap(data, TERM, seed=1)
    assert 40 < found.low < pearson(**data) < found.high
    assert "near-zero" not in [note.code for note in found.notes]


def test_a_bootstrap_test_of_none_is_refused():
    with pytest.raises(hs.HowsureError, match="permutation_test"):
        hs.bootstrap_test(labels(100, 3, 3), TERM, resamples=199)

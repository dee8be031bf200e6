"""Every fast path gives what NumPy or SciPy gives for the same rows."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import howsure as hs

ORACLES = {
    "mean(x)": lambda x, y: x.mean(),
    "sum(x)": lambda x, y: x.sum(),
    "var(x)": lambda x, y: x.var(ddof=1),
    "std(x, ddof=0)": lambda x, y: x.std(),
    "skew(x)": lambda x, y: stats.skew(x),
    "kurtosis(x)": lambda x, y: stats.kurtosis(x),
    "cov(x, y)": lambda x, y: np.cov(x, y)[0, 1],
    "corr(x, y)": lambda x, y: np.corrcoef(x, y)[0, 1],
    "slope(y, x)": lambda x, y: np.polyfit(x, y, 1)[0],
    "median(x)": lambda x, y: np.median(x),
    "quantile(x, 0.83)": lambda x, y: np.quantile(x, 0.83),
    "iqr(x)": lambda x, y: stats.iqr(x),
    "mad(x)": lambda x, y: stats.median_abs_deviation(x),
    "trimmed_mean(x, 0.2)": lambda x, y: stats.trim_mean(x, 0.2),
    "min(x)": lambda x, y: x.min(),
    "max(y)": lambda x, y: y.max(),
    "spearman(x, y)": lambda x, y: np.corrcoef(stats.rankdata(x), stats.rankdata(y))[0, 1],
    "sum(x * (y > 1)) / sum(y > 1) - median(log(x + 1)) ** 2": lambda x, y: (
        x[y > 1].mean() - np.median(np.log(x + 1)) ** 2
    ),
}


def everything(x, y):
    return [oracle(x, y) for oracle in ORACLES.values()]


@pytest.fixture(params=["continuous", "tied"])
def columns(request, rng):
    x, y = rng.lognormal(size=(2, 41))
    return (x, x + y) if request.param == "continuous" else (x.round(), (x + y).round())


@pytest.mark.parametrize(
    "design",
    [
        {},
        {"strata": np.arange(41) % 3},
        {"cluster": np.arange(41) // 3},
        {"counts": np.arange(41) % 4},
        {"scheme": hs.Blocks("stationary", 4)},
    ],
    ids=str,
)
def test_replicates_equal_a_naive_loop_over_the_same_resamples(columns, design):
    found = hs.bootstrap(columns, [*ORACLES, everything], resamples=59, seed=1, **design)
    for fast, naive in zip(found[: len(ORACLES)], found[len(ORACLES) :], strict=True):
        assert fast.estimate == pytest.approx(naive.estimate, rel=1e-9), fast.term
        np.testing.assert_allclose(
            fast.replicates, naive.replicates, 1e-8, 1e-10, err_msg=fast.term
        )


@pytest.mark.parametrize("counts", [None, np.arange(41) % 3 + 1])
def test_leave_one_out_values_equal_a_naive_loop(columns, counts):
    origin = np.repeat(np.arange(41), 1 if counts is None else counts)
    kept = [np.delete(origin, np.argmax(origin == i)) for i in range(41)]
    naive = np.array([everything(*(column[rows] for column in columns)) for rows in kept])
    naive[:, 1] *= len(origin) / (len(origin) - 1)  # A sum is scaled up to the full sample.
    for fast, values in zip(
        hs.jackknife(columns, list(ORACLES), counts=counts), naive.T, strict=True
    ):
        np.testing.assert_allclose(fast.leave_one_out, values, 1e-8, 1e-10, err_msg=fast.term)


def test_merged_rows_keep_their_own_leave_one_out_values(rng):
    x = np.where(rng.random(3000) < 0.9, 0, rng.lognormal(size=3000))
    np.testing.assert_allclose(hs.jackknife(x).leave_one_out, (x.sum() - x) / 2999)
    assert hs.bootstrap(x, seed=1).standard_error == pytest.approx(stats.sem(x), rel=0.03)


@pytest.mark.parametrize("statistic", ["median", "quantile(0.3)", "iqr", "max", "mean", "mad"])
def test_replicates_follow_the_enumerated_distribution(statistic):
    x = np.array([1.0, 2, 4, 8, 16])
    oracle = {"quantile(0.3)": lambda x, y: np.quantile(x, 0.3), "max": lambda x, y: x.max()}
    oracle = oracle.get(statistic) or ORACLES[f"{statistic}(x)"]
    multisets = Counter(tuple(sorted(each)) for each in itertools.product(x, repeat=5))
    exact = Counter()
    for rows, ways in multisets.items():
        exact[round(oracle(np.array(rows), None), 9)] += ways / 5**5
    seen = Counter(hs.bootstrap(x, statistic, resamples=200_000, seed=1).replicates.round(9))
    assert seen.keys() <= exact.keys()
    expected = np.array(list(exact.values())) * 200_000
    assert stats.chisquare([seen[value] for value in exact], expected).pvalue > 1e-4


@given(st.lists(st.integers(-5, 5), min_size=3, max_size=30), st.floats(0, 1))
def test_quantiles_follow_numpy(values, q):
    found = hs.jackknife(values, f"quantile({q})")
    assert found.estimate == pytest.approx(np.quantile(values, q), abs=1e-7)
    naive = [np.quantile(np.delete(values, i), q) for i in range(len(values))]
    np.testing.assert_allclose(found.leave_one_out, naive, atol=1e-7)


def test_weights_give_the_weighted_statistic(rng):
    x, weights = rng.normal(size=50), rng.random(50)
    fast, naive = hs.bootstrap(
        x, ["mean", lambda x, weights: x @ weights / weights.sum()], weights=weights, resamples=99
    )
    assert fast.estimate == pytest.approx(np.average(x, weights=weights))
    np.testing.assert_allclose(fast.replicates, naive.replicates)
    for name in ("median", "var", "mad", "trimmed_mean"):
        same = hs.bootstrap(x, name, weights=np.full(50, 0.3), resamples=99).estimate
        assert same == pytest.approx(hs.bootstrap(x, name, resamples=99).estimate)


def test_autocorrelation_is_the_usual_estimate(rng):
    x = rng.normal(size=200).cumsum()
    centred = x - x.mean()
    expected = centred[:-3] @ centred[3:] / (centred @ centred)
    assert hs.bootstrap(x, "autocorr(3)", resamples=99).estimate == pytest.approx(expected)


def test_a_large_offset_costs_no_precision(rng):
    x = 1e9 + rng.normal(size=500)
    near, far = (hs.bootstrap(values, "var", seed=1) for values in (x - 1e9, x))
    assert far.estimate == pytest.approx(np.var(x - 1e9, ddof=1), rel=1e-12)
    assert far.interval() == pytest.approx(near.interval(), rel=1e-9)


def test_an_outlier_does_not_spoil_its_own_deletion(rng):
    x = np.append(rng.normal(size=30), 1e9)
    assert hs.jackknife(x, "var").leave_one_out[-1] == pytest.approx(x[:-1].var(ddof=1), rel=1e-12)


def test_numpy_functions_keep_their_meaning(rng):
    x = rng.normal(size=20)
    functions = [np.mean, np.var, np.std, np.median, np.sum, np.max]
    found = hs.bootstrap(x, functions, resamples=99)
    assert [row.estimate for row in found] == pytest.approx([f(x) for f in functions])
    assert found["median"].method != "influence"

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import howsure as hs
from howsure.schemes.replacement import Efron

BOOT = json.loads((Path(__file__).parent / "boot_values.json").read_text("utf-8"))
METHODS = ["percentile", "basic", "normal", "bca", "studentized", "symmetric", "expanded"]


def codes(result):
    return {note.code for note in result.notes}


@pytest.mark.parametrize("case", BOOT.values(), ids=BOOT)
def test_agrees_with_r_boot(case):
    design = (
        {"strata": case["strata"], "scheme": Efron()} if case["strata"] else {}
    )  # As boot draws.
    result = hs.bootstrap(case["data"], case["statistic"], resamples=200_000, seed=1, **design)
    assert result.estimate == pytest.approx(case["estimate"], rel=1e-9)
    assert result.standard_error == pytest.approx(case["standard_error"], rel=0.01)
    for method, ends in case["intervals"].items():
        assert result.interval(method) == pytest.approx(ends, abs=0.07 * result.standard_error)


@pytest.mark.parametrize("method", ["auto", *METHODS, "expanded_bca", "influence", "z", "t"])
@pytest.mark.parametrize("value", [10000, 0.1])
def test_constant_data_gives_a_point_and_a_note(method, value):
    with pytest.warns(hs.HowsureWarning, match="same value"):
        result = hs.bootstrap([value] * 35, method=method)
    assert (result.low, result.estimate, result.high, result.standard_error) == (value,) * 3 + (0,)


def test_bca_of_a_tied_median():
    ratings = np.repeat([1, 2, 3, 4, 5], [4, 6, 5, 6, 4])
    assert hs.bootstrap(ratings, "median", method="bca", seed=1).interval() == (2, 4)


def test_the_ends_are_the_stated_functions_of_the_replicates(rng):
    x = rng.exponential(size=25)
    result = hs.bootstrap(x, method="percentile", resamples=999)
    ordered, estimate = np.sort(result.replicates), result.estimate
    assert (result.low, result.high) == (ordered[24], ordered[974])
    assert result.interval("basic") == pytest.approx(2 * estimate - ordered[[974, 24]])
    centre = estimate - result.bias
    assert result.interval("normal") == pytest.approx(
        stats.norm.interval(0.95, centre, ordered.std(ddof=1))
    )
    tail = stats.norm.cdf(np.sqrt(25 / 24) * stats.t.ppf(0.025, 24))
    assert result.interval("expanded") == pytest.approx(
        np.quantile(ordered, [tail, 1 - tail], method="weibull")
    )
    assert result.interval("t") == pytest.approx(stats.t.interval(0.95, 24, estimate, stats.sem(x)))
    assert result.interval("z") == pytest.approx(stats.norm.interval(0.95, estimate, stats.sem(x)))
    assert result.probability(ordered[100], ordered[599]) == 500 / 999


@pytest.mark.parametrize("n", [6, 600])
def test_studentized_ends_equal_a_naive_loop(n, rng):
    """The jackknife's standard error for a few rows, and the delta method's for many."""

    def ratio_and_error(x, y):
        ratio, rest = x.sum() / y.sum(), (x.sum() - x) / (y.sum() - y)
        delta = stats.sem(x - ratio * y) / x.mean()
        error = delta if n > 6 else np.sqrt(n - 1) * np.log(rest).std()
        return np.log(ratio), error

    data = tuple(rng.lognormal(size=(2, n)))
    asked = ["log(sum(x)) - log(sum(y))", ratio_and_error]
    fast, ratio, error = hs.bootstrap(data, asked, resamples=999, seed=2)
    t = (ratio.replicates - ratio.estimate) / error.replicates
    ends = ratio.estimate - error.estimate * np.sort(t)[[974, 24]]
    assert fast.interval("studentized") == pytest.approx(ends)
    reach = error.estimate * np.sort(abs(t))[949]
    assert fast.interval("symmetric") == pytest.approx(
        [ratio.estimate - reach, ratio.estimate + reach]
    )


def test_influence_is_the_symmetric_interval_for_a_mean(rng):
    built_in, function = hs.bootstrap(
        rng.exponential(size=40) + 5, ["mean", lambda x: x.mean()], trace=False
    )
    assert function.interval("influence") == pytest.approx(built_in.interval("symmetric"))


@pytest.mark.parametrize("statistic", ["mean", "median", "corr(x, y)", "iqr", lambda x: x.std()])
@pytest.mark.parametrize("method", METHODS)
def test_another_method_afterwards_equals_asking_for_it(statistic, method, rng):
    x, y = rng.normal(size=(2, 15))
    ask = {"data": (x, y) if statistic == "corr(x, y)" else x, "statistic": statistic}
    ask |= {"resamples": 99, "seed": 3, "trace": False}
    direct = hs.bootstrap(**ask, method=method, level=0.9)
    assert hs.bootstrap(**ask).interval(method, 0.9) == pytest.approx((direct.low, direct.high))


def test_one_sided_bounds_are_ends_of_a_wider_level(rng):
    data = tuple(rng.normal(size=(2, 30)))
    less, greater = (hs.bootstrap(data, "corr", alternative=a, seed=1) for a in ("less", "greater"))
    assert (less.low, greater.high) == (-np.inf, np.inf)
    both = hs.bootstrap(data, "corr", level=0.9, seed=1)
    assert (greater.low, less.high) == pytest.approx((both.low, both.high))


def test_one_sided_symmetric_bounds_are_ends_of_the_studentized_interval(rng):
    ask = {"data": tuple(rng.normal(size=(2, 30))), "statistic": "corr", "method": "symmetric"}
    less, greater = (hs.bootstrap(**ask, alternative=a, seed=1) for a in ("less", "greater"))
    assert (less.low, greater.high, less.method) == (-np.inf, np.inf, "studentized")
    assert (greater.low, less.high) == pytest.approx(
        hs.bootstrap(**ask, seed=1).interval("studentized", 0.9)
    )


@given(
    st.lists(
        st.integers(0, 3) | st.floats(-50, 50).map(lambda v: round(v, 3)), min_size=2, max_size=14
    ),
    st.sampled_from(["mean", "var", "std", "median", "iqr", "mad", "max", "mean(x > 0)", np.ptp]),
)
def test_the_default_is_never_nan_or_out_of_range(values, statistic):
    result = hs.bootstrap(values, statistic, resamples=199, seed=1, trace=False)
    assert result.low <= result.high and np.isfinite(result.standard_error)
    if statistic in ("var", "std", "iqr", "mad", "mean(x > 0)", np.ptp):
        assert result.low >= 0 and (statistic != "mean(x > 0)" or result.high <= 1)


@given(st.integers(0, 1000), st.sampled_from([1e-30, 3, 1e30]), st.sampled_from(METHODS))
def test_units_do_not_matter(seed, factor, method):
    x = np.random.default_rng(seed).exponential(size=12)
    plain, scaled = (
        hs.bootstrap(v, "std", method=method, resamples=199, seed=1) for v in (x, x * factor)
    )
    assert np.divide(scaled.interval(), factor) == pytest.approx(
        plain.interval(), rel=1e-6, abs=1e-7
    )


def test_terms_share_their_resamples(rng):
    data = tuple(rng.normal(size=(2, 3000)))
    x, y, both = hs.bootstrap(data, ["mean(x)", "median(y)", "mean(x) - median(y)"], resamples=99)
    assert (x.replicates - y.replicates == both.replicates).all()


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, dict])
def test_a_function_gets_the_same_kind_of_table_in_random_order(kind):
    seen = []

    def first(frame):
        seen.append(type(frame))
        return {"first": np.asarray(frame["x"])[0], "rows": len(frame["s"])}

    found = hs.bootstrap(
        kind({"x": range(10), "s": list("aaaaabbbbb")}), first, strata="s", resamples=199
    )
    assert set(seen) == {kind} and found.terms == ["first", "rows"]
    assert set(found["first"].replicates) == set(range(10)) and found["rows"].high == 10


def test_a_vectorized_function_gives_the_same_replicates(rng):
    def ends(x, axis=None):
        return np.quantile(x, [0.2, 0.8], axis=axis)

    x = rng.normal(size=50)
    batched, looped = (
        hs.bootstrap(x, ends, vectorized=v, seed=1, resamples=599, trace=False)
        for v in (True, False)
    )
    assert batched.terms == ["ends[0]", "ends[1]"] and batched.interval() == looped.interval()


def test_bca_of_a_function_leaves_out_groups_at_large_n(rng):
    calls, x = [], rng.exponential(size=20_000)

    def mean(values):
        calls.append(1)
        return values.mean()

    fast, slow = hs.bootstrap(x, ["mean", mean], method="bca", resamples=999, seed=1)
    assert len(calls) < 1300 and "grouped-jackknife" in codes(slow) - codes(fast)
    assert slow.interval() == pytest.approx(fast.interval(), abs=0.1 * fast.standard_error)


def test_segments_stand_alone(penguins):
    ask = {"statistic": "median(body_mass_g)", "by": ["species", "sex"], "seed": 1}
    everyone, some = (
        hs.bootstrap(penguins, **ask),
        hs.bootstrap(penguins, **ask, where="species != 'Adelie'"),
    )
    assert len(everyone) == 6 and len(everyone["Gentoo"]) == 2
    assert (everyone["Gentoo", "male"].replicates == some["Gentoo", "male"].replicates).all()
    lone = hs.bootstrap({"x": [1, 2, 3, 4], "g": list("aaab")}, "mean", by="g")
    assert (lone["a"].estimate, lone["b"].estimate, codes(lone["b"])) == (2, None, {"unusable"})


def test_the_seed_is_recorded_and_results_pickle(rng):
    x = rng.normal(size=30)
    result = hs.bootstrap(x, lambda v: v.mean(), resamples=199, trace=False)
    again = hs.bootstrap(x.copy(), lambda v: v.mean(), resamples=199, seed=result.seed, trace=False)
    x[:] = 0  # Later edits to the data reach no result.
    assert pickle.loads(pickle.dumps(result)).interval("bca") == again.interval("bca")
    with pytest.raises(ValueError, match="read-only"):
        result.replicates[0] = 0


@pytest.mark.parametrize("method", ["percentile", "bca", "studentized", "symmetric", "normal"])
def test_the_monte_carlo_error_is_the_spread_over_seeds(method, rng):
    x = rng.exponential(size=40)
    runs = [hs.bootstrap(x, method=method, resamples=1999, seed=seed) for seed in range(150)]
    stated = np.mean([(run.low_error, run.high_error) for run in runs], axis=0)
    assert stated == pytest.approx(np.std([(run.low, run.high) for run in runs], axis=0), rel=0.3)


def test_auto_resamples_reach_the_precision(rng):
    x = rng.exponential(size=40)
    rough, fine = (hs.bootstrap(x, resamples="auto", precision=p, seed=1) for p in (0.02, 0.004))
    assert rough.resamples < fine.resamples and fine.high_error <= 0.004 * (fine.high - fine.low)
    capped = hs.bootstrap(x, resamples="auto", precision=1e-5, seed=1)
    assert capped.resamples == 999_999 and "unsteady" in codes(capped)

"""Questions of one sample where the plain bootstrap or jackknife gives a wrong answer."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import howsure as hs


def codes(result):
    return {note.code for note in result.notes}


def test_a_function_may_not_ignore_the_weights(rng):
    frame = pd.DataFrame({"x": rng.random(30), "w": rng.random(30)})
    with pytest.raises(hs.HowsureError, match="ignores the weights"):
        hs.bootstrap(frame, lambda f: f.x.mean(), weights="w")
    own = hs.bootstrap(frame, lambda f: np.average(f.x, weights=f.w), weights="w", resamples=99)
    assert own.estimate == pytest.approx(hs.bootstrap(frame, "mean(x)", weights="w").estimate)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_a_cluster_drawn_twice_is_two_clusters(make, rng):
    ids, x = np.repeat(list("abcdefghijkl"), 3), rng.random(36)
    options = {"cluster": "id", "resamples": 99, "seed": 1}
    functions = [lambda f: np.sum(np.asarray(f["x"])) / len(set(f["id"])), "3 * mean(x)"]
    grouped, plain = hs.bootstrap(make({"id": ids, "x": x}), functions, **options)
    np.testing.assert_allclose(grouped.replicates, plain.replicates)


def test_a_function_that_looks_ids_up_gets_the_real_ones(rng):
    frame, price = pd.DataFrame({"id": np.repeat(range(10, 22), 3)}), pd.Series(rng.random(22))
    functions = [lambda f: f.id.map(price).mean(), "mean(x)"]
    found = hs.bootstrap(frame.assign(x=frame.id.map(price)), functions, cluster="id", resamples=99)
    np.testing.assert_allclose(found[0].replicates, found[1].replicates)


@pytest.mark.parametrize(
    ("statistic", "options", "ends"),
    [
        ("quantile(x, 0.99)", {"cluster": np.arange(100) // 4}, (False, True)),
        ("log(quantile(x, 0.99))", {}, (False, True)),
        ("median(x) - quantile(x, 0.99)", {}, (True, False)),
        ("median(x)", {"cluster": np.arange(100) // 25}, (False, False)),
        (lambda x: x.max(), {}, (False, True)),
        (np.ptp, {}, (False, True)),
        ("mean(x) * (mean(x) - 1.6) ** -1", {}, (True, True)),
    ],
)
def test_ends_that_the_data_cannot_bound_are_open(statistic, options, ends, rng):
    x = rng.permutation(stats.lognorm(1).ppf((np.arange(100) + 0.5) / 100))
    result = hs.bootstrap(x, statistic, seed=1, resamples=999, trace=False, **options)
    assert (math.isinf(result.low), math.isinf(result.high)) == ends


def test_a_fitted_extreme_is_measured_from_the_models_own_end(rng):
    x = 5 + rng.exponential(size=50)
    result = hs.bootstrap(x, "min", scheme=hs.Parametric("expon"), seed=1)
    errors = stats.expon(scale=x.mean() / 50).ppf([0.975, 0.025])
    assert result.interval() == pytest.approx(x.min() - errors, abs=0.02)
    assert hs.bootstrap(x, "max", scheme=hs.Parametric("norm"), seed=1).high == math.inf


def test_resamples_that_miss_the_estimate_are_doubted(rng):
    x = 3 + rng.random(60)
    assert "off-centre" in codes(hs.bootstrap(x, scheme=hs.Parametric(stats.norm())))
    assert "off-centre" in codes(hs.bootstrap(x, lambda v: v.sum(), scheme=hs.Subsample()))
    assert "off-centre" in codes(hs.jackknife(x, lambda v: v.sum()))
    assert "long-blocks" in codes(hs.bootstrap(x, scheme=hs.Blocks(length=40)))


def test_the_jackknifes_bias_looks_within_strata(rng):
    x = rng.normal(size=(2, 20)) + np.array([[0], [100]])
    options = {"strata": np.repeat([0, 1], 20)}
    variance_of_mean = (x.var(axis=1, ddof=1) / 20).sum() / 4
    assert hs.jackknife(x.ravel(), "mean(x) ** 2", **options).bias == pytest.approx(
        variance_of_mean
    )
    other = hs.jackknife(x.ravel(), "trimmed_mean", **options)
    assert (other.bias, other.corrected, "no-bias" in str(other) + str(codes(other))) == (
        None,
        None,
        True,
    )


def test_rounding_is_no_bias(rng):
    assert hs.jackknife(1e9 + rng.normal(size=100_000)).bias == 0


@pytest.mark.parametrize("events", [0, 1, 39])
def test_a_count_of_events_gets_wilsons_interval(events):
    result = hs.bootstrap(np.arange(40) < events, "sum")
    expected = 40 * np.array(stats.binomtest(events, 40).proportion_ci(method="wilson"))
    assert result.interval() == pytest.approx(expected)


@pytest.mark.parametrize("events", [1, 39])
def test_a_rate_stays_between_0_and_1(events):
    result = hs.bootstrap(
        {"k": np.arange(40) < events, "v": np.ones(40)}, "sum(k) / sum(v)", seed=1
    )
    assert 0 <= result.low < result.high <= 1


def test_a_square_near_zero_covers():
    run = hs.coverage(
        stats.norm(0.3), "mean(x) ** 2", n=40, methods="auto", experiments=400, seed=1
    )
    assert run["auto"].coverage > 0.93


def test_the_truth_follows_where():
    options = {"n": 50, "where": "x > 0", "experiments": 2}
    assert hs.coverage("norm", **options).truth == pytest.approx(math.sqrt(2 / math.pi), 1e-3)
    assert hs.coverage("norm", "sum", **options).truth == pytest.approx(
        25 * math.sqrt(2 / math.pi), 1e-3
    )


def test_a_method_that_refuses_a_sample_fails_no_other():
    options = {"n": 10, "experiments": 150, "seed": 1}
    runs = (
        hs.coverage(stats.poisson(0.1), methods=m, **options) for m in ("auto", ["wilson", "auto"])
    )
    assert len({run["auto"].coverage for run in runs}) == 1


@pytest.mark.parametrize("make", [pd.DataFrame, lambda d: pl.from_pandas(pd.DataFrame(d))])
def test_a_quoted_date_is_in_the_columns_zone(make):
    days = pd.date_range("2024-01-01", periods=10, tz="Europe/Berlin")
    data = make({"t": days, "x": np.arange(10)})
    assert hs.bootstrap(data, "mean(x)", where="t >= '2024-01-05'").estimate == 6.5


def test_a_series_in_another_order_is_refused(rng):
    frame = pd.DataFrame({"x": rng.random(20), "w": rng.random(20)})
    with pytest.raises(hs.HowsureError, match="another order"):
        hs.bootstrap(frame, "mean(x)", weights=frame.w.sort_values())
    with pytest.raises(hs.HowsureError, match="another order"):
        hs.bootstrap((frame.x, frame.w.sort_values()), "corr")


@pytest.mark.parametrize("where", ["a > 0 and b > 0", "a > 0 or b > 0", "not (a > 0 and b > 0)"])
def test_where_has_three_values_as_in_sql(where, rng):
    cells = {name: rng.choice([0, 1, np.nan], 90) for name in "ab"}
    frame = pl.DataFrame(cells | {"x": rng.random(90)}, nan_to_null=True)
    verdict = frame.select(pl.sql_expr(where)).to_series()
    result = hs.bootstrap(frame, "mean(x)", where=where, resamples=99)
    assert (result.n, result.dropped) == (verdict.sum(), verdict.null_count())


def test_a_misspelt_label_is_not_blamed_on_missing_values():
    with pytest.raises(hs.HowsureError, match="Did you mean"):
        hs.bootstrap({"x": [1, 2, 3], "g": ["a", "a", None]}, "mean(x)", where="g == 'A'")


def test_resample_keeps_large_integers():
    ids = 2**60 + np.arange(5)
    assert set(next(hs.resample(ids, seed=1))) <= set(ids)


@pytest.mark.parametrize("first", [0, 2000])
def test_a_function_that_reads_ids_as_numbers_gets_the_real_ones(first, rng):
    data = {"year": np.repeat(first + np.arange(20), 5), "y": rng.normal(size=100)}
    functions = [lambda d: np.polyfit(d["year"], d["y"], 1)[0], "slope(y, year)"]
    own, built_in = hs.bootstrap(data, functions, cluster="year", resamples=99)
    np.testing.assert_allclose(own.replicates, built_in.replicates, atol=1e-9)


@pytest.mark.parametrize("date", ["2024-01-02", "2024-01-02 00:00-05:00", "2024-01-02T00:00:00Z"])
def test_quoted_dates_keep_the_rows_that_pandas_keeps(date, rng):
    hours = pd.date_range("2024-01-01", periods=48, freq="h", tz="America/New_York")
    frame = pd.DataFrame({"t": hours, "x": rng.random(48)})
    assert hs.bootstrap(frame, "mean(x)", where=f"t >= '{date}'").n == (frame.t >= date).sum()
    days = hs.bootstrap(frame.assign(t=hours.normalize()), "mean(x)", by="t")
    assert [row.segment["t"] for row in days] == ["2024-01-01", "2024-01-02"]


def test_an_unrelated_index_is_matched_by_position(rng):
    frame = pd.DataFrame({"x": rng.random(20), "a": 1, "b": range(20)})
    for data in (frame.set_index(["a", "b"]), pd.concat([frame[:10], frame[:10]])):
        found = hs.bootstrap(data, "mean(x)", weights=pd.Series(np.ones(20)))
        assert found.estimate == pytest.approx(data.x.mean())


def test_a_tied_median_is_no_extreme():
    tied = [5] * 21 + [4] * 19
    assert hs.bootstrap(tied, lambda x: np.median(x), seed=1, trace=False).interval() == (4, 5)


def test_a_variance_stays_unbiased_under_idle_strata(rng):
    options = {"strata": np.arange(10) % 2}
    biases = [hs.jackknife(rng.normal(size=10), "var", **options).bias for _ in range(200)]
    assert abs(np.mean(biases)) < 0.01


@pytest.mark.parametrize("n", [50, 5000])
def test_a_rate_with_no_events_has_wilsons_upper_end(n, rng):
    views = 1 + rng.poisson(3, n)
    result = hs.bootstrap({"k": [0] * n, "v": views}, "sum(k) / sum(v)")
    assert result.interval() == pytest.approx((0, hs.bootstrap([0] * n).high / views.mean()))


def test_a_ratio_of_scores_may_pass_1():
    data = {"a": [9, 8, 7, 10, 6, 9, 5, 8, 7, 9], "b": [9, 9, 7, 10, 9, 9, 5, 8, 7, 9]}
    assert hs.bootstrap(data, "mean(a) / mean(b)", seed=1).high > 1

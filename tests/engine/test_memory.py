"""The ways that large data spares memory change no answer."""

import gc
import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

import howsure as hs
from howsure.design import features

N = 70_000  # More than two spans.


@pytest.fixture
def data(rng):
    x, rows = rng.lognormal(size=N), np.arange(N)
    return {"x": x, "y": x + rng.normal(size=N), "z": x * (x > 2), "g": rows % 3, "w": 1 + rows % 4}


@pytest.fixture
def streaming(monkeypatch):
    return lambda: monkeypatch.setattr(features, "MOST_HELD", 0)


@pytest.mark.parametrize(
    ("verb", "statistic", "options"),
    [
        (hs.bootstrap, ["kurtosis(x)", "corr(x, y)"], {}),
        (hs.bootstrap, ["var(z)", "median(z)"], {"strata": "g"}),
        (hs.bootstrap, "slope(y, x)", {"weights": "w", "method": "studentized"}),
        (hs.bootstrap, "skew(x)", {"counts": "w"}),
        (hs.bootstrap, "var(x)", {"scheme": hs.Bayesian()}),
        (hs.bootstrap, "autocorr(x, 3)", {}),
        (hs.compare, "std(x)", {"group": "g"}),
        (hs.permutation_test, "var(x)", {"group": "g"}),
        (hs.jackknife, ["corr(x, y)", "median(x)"], {"strata": "g"}),
    ],
)
def test_features_worked_out_as_needed_give_the_same(data, streaming, verb, statistic, options):
    options = options | (
        {} if verb is hs.jackknife else {"resamples": 99, "seed": 1, "buckets": None}
    )
    held = verb(data, statistic, **options)
    streaming()
    streamed = verb(data, statistic, **options)
    pairs = zip(held, streamed, strict=True) if isinstance(held, hs.Results) else [(held, streamed)]
    for one, other in pairs:
        np.testing.assert_allclose(other.replicates, one.replicates, rtol=1e-8, atol=1e-12)
        assert (other.estimate, other.low) == pytest.approx((one.estimate, one.low), abs=1e-9)


def test_a_lag_reaches_across_spans(data):
    x = data["x"] - data["x"].mean()
    found = hs.bootstrap(data, "autocorr(x, 3)", resamples=39, seed=1).estimate
    assert found == pytest.approx(x[3:] @ x[:-3] / (x @ x), rel=1e-9)


@pytest.mark.parametrize("buckets", [None, "auto"])
def test_a_result_outlives_edits_to_streamed_data(data, streaming, buckets):
    streaming()
    options = {"resamples": 199, "seed": 1, "buckets": buckets}
    expected = hs.bootstrap(data, "skew(x)", method="bca", **options)
    result = hs.bootstrap(data, "skew(x)", method="percentile", **options)
    data["x"][:] = 0
    assert pickle.loads(pickle.dumps(result)).interval("bca") == (expected.low, expected.high)


def test_condensed_deletions_give_the_mean_its_textbook_bca(data):
    x = data["x"][:5000]
    result = hs.bootstrap(x, method="bca", resamples=1999, seed=1)
    centred, drawn = x - x.mean(), result.replicates
    pull, bias = (
        (centred**3).sum() / (centred**2).sum() ** 1.5 / 6,
        ndtri(np.mean(drawn < x.mean())),
    )
    z = bias + ndtri([0.025, 0.975])
    ends = np.quantile(drawn, ndtr(bias + z / (1 - pull * z)), method="weibull")
    assert (result.low, result.high) == pytest.approx(ends, rel=1e-9)
    assert result.interval("z")[1] == pytest.approx(x.mean() + 1.959964 * x.std(ddof=1) / 5000**0.5)


@pytest.mark.parametrize(
    "statistic",
    [["var", "skew", "kurtosis", "skew(x) / std(x)"], ["median", "iqr", "min", "quantile(x, 0.9)"]],
)
@pytest.mark.parametrize("buckets", [None, "auto"])
def test_many_statistics_of_a_column_hold_no_more_than_three_like_it(
    rng, streaming, statistic, buckets
):
    streaming()
    x = rng.normal(size=3_000_000)
    hs.bootstrap(x[:30_000], statistic, resamples=39)
    tracemalloc.start()
    hs.bootstrap(x, statistic, resamples=39, workers=1, buckets=buckets)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * x.nbytes + 20e6


@pytest.mark.parametrize("verb", [hs.compare, hs.permutation_test])
def test_memory_is_freed_without_waiting_for_the_collector(data, verb):
    def call():
        verb(data, ["mad(x)", "var(x)"], group="g", baseline=0, resamples=39)

    call()
    gc.disable()
    tracemalloc.start()
    try:
        call()
        assert tracemalloc.get_traced_memory()[0] < data["x"].nbytes / 4
    finally:
        tracemalloc.stop()
        gc.enable()

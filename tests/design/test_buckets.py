import numpy as np
import pytest
from scipy import stats

import howsure as hs
from howsure.design import buckets
from howsure.inference.distribution import BootstrapDistribution
from howsure.inference.estimand import Estimand
from howsure.inference.intervals import ConfidenceBounds
from howsure.inference.sample_size import SampleSize


def test_the_number_of_buckets_follows_the_resamples():
    counts = [buckets.bucketing("auto", each, 0.01).count for each in (99, 9999, 99_999, "auto")]
    assert counts == [2000, 20_000, 200_000, 20_000]


def test_auto_waits_for_a_gain_and_a_number_does_not():
    assert not buckets.bucketing("auto", 9999, 0.01).pays(50_000)
    assert buckets.bucketing("auto", 9999, 0.01).pays(200_000)
    assert buckets.bucketing(500, 9999, 0.01).pays(501)
    assert not buckets.bucketing(None, 9999, 0.01).pays(10**12)


def test_the_stated_errors_are_the_scatter_from_hash_to_hash():
    rng = np.random.default_rng(1)
    x = stats.zscore(rng.normal(size=10_000))
    errors = np.array(
        [np.linalg.norm(np.bincount(rng.integers(200, size=len(x)), x)) / 100 for _ in range(1000)]
    )
    assert buckets.end_error(0, 1.96, 200) == pytest.approx((1.96 * errors).std(), rel=0.1)
    p_values = 2 * stats.norm.sf(1.96 / errors)
    assert buckets.p_error(0, 0.05, True, 200) == pytest.approx(p_values.std(), rel=0.1)


@pytest.mark.parametrize("bad", [3, 2.5, "many", True])
def test_a_bad_number_of_buckets_is_refused(bad):
    with pytest.raises(hs.HowsureError, match="buckets must"):
        hs.bootstrap(range(50), buckets=bad)


def test_none_is_recorded_so_that_the_call_can_be_repeated():
    result = hs.bootstrap(range(50), buckets=None, seed=1)
    assert result.call.options["buckets"] is None
    assert result.buckets is None


def test_an_interval_from_buckets_has_their_error_too():
    def interval(count):
        estimand = Estimand("mean", (SampleSize(10**6, 10**6, buckets=count),))
        drawn = stats.norm.ppf(np.arange(1, 1000) / 1000)
        found = BootstrapDistribution(estimand, 0.0, drawn, None, None)
        return ConfidenceBounds(found, "percentile", "two-sided").interval(0.95)

    plain, hashed = interval(None), interval(200)
    assert (hashed.low, hashed.high) == (plain.low, plain.high)
    assert hashed.high_error == pytest.approx(np.hypot(plain.high_error, 1.96 / 20), rel=1e-3)

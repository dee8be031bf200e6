import numpy as np
import pytest
from scipy import stats

import howsure as hs


@pytest.mark.parametrize(("heads", "n"), [(0, 10), (1, 29), (16, 20), (81, 263), (30, 30)])
def test_a_share_gets_wilsons_interval(heads, n):
    result = hs.bootstrap(np.arange(n) < heads)
    expected = stats.binomtest(heads, n).proportion_ci(method="wilson")
    assert (result.method, result.interval()) == ("wilson", pytest.approx(expected))
    assert hs.bootstrap(np.arange(n) < heads, "100 * mean").interval() == pytest.approx(
        np.multiply(expected, 100)
    )


@pytest.mark.parametrize(("n", "q"), [(20, 0.5), (57, 0.25), (400, 0.9)])
def test_a_quantile_lies_just_inside_the_binomial_interval(n, q, rng):
    x = rng.permutation(n) * 1.0
    low, high = stats.quantile_test(x, p=q).confidence_interval()
    found = hs.bootstrap(x, f"quantile({q})")
    assert low <= found.low < low + 1 and high - 1 < found.high <= high
    tied = x // 3
    assert hs.bootstrap(tied, f"quantile({q})").interval() == tuple(
        stats.quantile_test(tied, p=q).confidence_interval()
    )


def test_the_median_gets_hettmansperger_and_sheathers_interpolation():
    n, k = 20, 6
    wide, narrow = (1 - 2 * stats.binom.cdf(r - 1, n, 0.5) for r in (k, k + 1))
    share = (wide - 0.95) / (wide - narrow)
    part = (n - k) * share / (k + (n - 2 * k) * share)
    assert hs.bootstrap(range(1, 21), "median").interval() == pytest.approx((k + part, 15 - part))


def test_a_side_that_the_data_cannot_bound_is_infinite(rng):
    x = rng.normal(size=36)
    short = hs.bootstrap(x[:35], "quantile(0.9)")
    assert short.high == np.inf and "36 rows" in short.notes[0].remedy
    assert np.isfinite(hs.bootstrap(x, "quantile(0.9)").high)


@pytest.mark.parametrize(
    "metric", ["accuracy", "precision", "f1", "mcc", "auc", "average_precision"]
)
@pytest.mark.parametrize("design", [{}, {"strata": "x"}, {"cluster": np.arange(24) // 2}], ids=len)
def test_a_perfect_score_has_a_width(metric, design):
    y = np.arange(24) % 3 == 0
    result = hs.bootstrap((y, y), f"{metric}(x, y)", resamples=199, **design)
    assert 0 < result.low < 0.9 and result.high == 1


def test_a_far_quantile_of_a_small_group_leaves_a_comparison_open(rng):
    data = {"a": rng.normal(size=2000), "b": rng.normal(size=50)}
    far, middle = hs.compare(data, ["quantile(0.99)", "median"])
    assert np.isfinite([far.low, middle.low, middle.high]).all() and far.high == np.inf
    assert hs.compare(data, "quantile(0.99)", baseline="b").low == -np.inf
    assert "unbounded" in [note.code for note in far.notes]


@pytest.mark.parametrize("side", [0, 1])
def test_events_on_light_rows_do_not_hide_what_heavy_rows_could_hold(side):
    """No event in 40 rows that have 95% of the weight leaves about Wilson's bound for 0 of 40."""
    weights, events = np.repeat([76.0, 1.0], [40, 160]), np.arange(200) >= 190
    result = hs.bootstrap(events != side, weights=weights, seed=1)
    expected = 0.95 * stats.binomtest(0, 40).proportion_ci(method="wilson").high
    assert abs(result.interval()[1 - side] - side) == pytest.approx(expected, rel=0.1)


def test_a_rare_weighted_share_is_covered():
    rng = np.random.default_rng(0)
    results = [
        hs.bootstrap(rng.random(200) < 0.03, weights=rng.lognormal(size=200), resamples=199, seed=i)
        for i in range(500)
    ]
    assert np.mean([each.low <= 0.03 <= each.high for each in results]) > 0.94


def test_a_sample_weighted_by_its_outcome_keeps_its_precision():
    """The odds are a multiple of the sample's, whose logarithm has the variance 1 / a + 1 / b."""
    events = np.arange(1000) < 400
    result = hs.bootstrap(events, weights=np.where(events, 1, 50), seed=1)
    margin = 1.96 * np.sqrt(1 / 400 + 1 / 600)
    expected = result.estimate * np.exp([-margin, margin])
    assert result.interval() == pytest.approx(expected, rel=0.01)

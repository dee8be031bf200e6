import numpy as np
import polars as pl
import pytest
from scipy import stats

import howsure as hs


def test_the_mean_gives_the_classical_answer(rng):
    x = rng.exponential(size=30)
    result = hs.jackknife(x)
    assert (result.bias, result.standard_error) == pytest.approx((0, stats.sem(x)), abs=1e-12)
    assert result.influence == pytest.approx(x - x.mean())
    assert (result.low, result.high) == pytest.approx(stats.ttest_1samp(x, 0).confidence_interval())


def test_correction_makes_the_variance_unbiased(rng):
    x = rng.normal(size=12)
    assert hs.jackknife(x, "var(ddof=0)").corrected == pytest.approx(x.var(ddof=1))
    assert hs.jackknife(x, lambda v: v.var(), trace=False).corrected == pytest.approx(x.var(ddof=1))


def test_the_median_is_flagged():
    with pytest.warns(hs.HowsureWarning) as said:
        result = hs.jackknife([1, 2, 4, 8, 16, 32], "median")
    assert result.leave_one_out.tolist() == [8, 8, 8, 4, 4, 4]
    assert any("fail for quantiles" in str(each.message) for each in said)


@pytest.mark.parametrize(("name", "function"), [("mean", np.mean), ("median", np.median)])
def test_clusters_are_left_out_whole(name, function, rng):
    x, cluster = rng.normal(size=60), rng.integers(8, size=60)
    result = hs.jackknife(x, name, cluster=cluster, strata=cluster % 2)
    assert result.leave_one_out == pytest.approx([function(x[cluster != c]) for c in range(8)])


def test_strata_give_the_stratified_standard_error(rng):
    strata = np.repeat([0, 1, 2], [6, 14, 20])
    x = rng.normal(10 * strata)
    parts = [(strata == h).mean() * stats.sem(x[strata == h]) for h in range(3)]
    assert hs.jackknife(x, strata=strata).standard_error == pytest.approx(np.linalg.norm(parts))


def test_a_series_loses_a_block_at_a_time(rng):
    x = rng.normal(size=60)
    result = hs.jackknife(x, scheme=hs.Blocks(length=10))
    assert result.standard_error == pytest.approx(stats.sem(x.reshape(6, 10).mean(axis=1)))


def test_resample_gives_what_a_function_sees(rng):
    x, seen = rng.normal(size=30), []
    hs.bootstrap(x, lambda v: seen.append(v) or 0.0, resamples=50, seed=4, method="percentile")
    assert np.array_equal(list(hs.resample(x, resamples=50, seed=4)), seen[-50:])


def test_resample_keeps_the_form_and_the_design(penguins):
    frame = next(hs.resample(penguins, strata="species", seed=1))
    assert isinstance(frame, pl.DataFrame)
    assert frame["species"].sort().equals(penguins["species"].sort())
    cluster = np.arange(90) // 3
    for rows, out_of_bag in hs.resample(range(90), cluster=cluster, indices=True, resamples=20):
        assert not set(cluster[rows]) & set(cluster[out_of_bag])
        assert {*rows, *out_of_bag} == set(range(90))


def test_about_a_third_is_out_of_bag():
    splits = hs.resample(np.zeros(1000), indices=True, resamples=200, seed=1)
    assert np.mean([len(s.out_of_bag) for s in splits]) == pytest.approx(1000 / np.e, abs=3)


def test_leave_one_out_values_are_right_across_spans(rng):
    x = rng.normal(size=70_000)
    x[40_000] = 1e12  # Taking it from a total would lose the rest.
    found = hs.jackknife(x, "var").leave_one_out
    for row in (0, 32_768, 40_000, 69_999):
        assert found[row] == pytest.approx(np.delete(x, row).var(ddof=1))

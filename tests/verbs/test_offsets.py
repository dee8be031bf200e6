"""An offset or a scale that float64 holds exactly changes no test and no standard error."""

import numpy as np
import pytest

import howsure as hs

QUICK = {"seed": 1, "resamples": 499}
ROWS = np.arange(120)
X = np.round(np.random.default_rng(0).gamma(3, 20, 120)) + 8 * (ROWS % 2)
Y = np.round(np.random.default_rng(1).normal(X / 10, 30))
OFFSET = 1.7e15


def table(offset=0.0, scale=1.0):
    labels = {"two": ROWS % 2, "three": ROWS % 3, "pair": ROWS // 2}
    return {"x": X * scale + offset, "y": Y * scale + offset, **labels}


@pytest.mark.parametrize(
    "design", [{"group": "two"}, {"group": "three"}, {"group": "two", "pair": "pair"}]
)
@pytest.mark.parametrize("change", [{"offset": OFFSET}, {"scale": 2.0**186}, {"scale": 2.0**-200}])
def test_permutation_tests(design, change):
    terms = ["mean(x)", "median(x)", "trimmed_mean(x)", "std(x)", "kurtosis(x)", "corr(x, y)"]
    plain, moved = (
        hs.permutation_test(d, terms, **design, **QUICK) for d in (table(), table(**change))
    )
    assert [each.p_value for each in moved] == [each.p_value for each in plain]


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_one_sample_is_reported_with_its_offset(statistic):
    plain, moved = (
        hs.permutation_test(X + far, statistic, null=60 + far, **QUICK) for far in (0, OFFSET)
    )
    assert moved.p_value == plain.p_value
    assert moved.estimate == plain.estimate + OFFSET


def test_decimals_keep_their_ties_beside_an_offset():
    groups = {"a": np.array([1, 2, 2, 3, 4, 7]), "b": np.array([2, 3, 5, 6, 6, 8])}
    for statistic in ("mean", "median", "iqr", lambda x: x.mean()):
        expected = hs.permutation_test(groups, statistic).p_value
        for far in (1e3, 1e6, 1e9, 1e12):
            moved = {name: far + x / 10 for name, x in groups.items()}
            assert hs.permutation_test(moved, statistic).p_value == expected


def test_the_jackknife():
    plain, moved = hs.jackknife(X), hs.jackknife(X + OFFSET)
    assert moved.standard_error == pytest.approx(X.std(ddof=1) / np.sqrt(120), rel=1e-12)
    assert np.allclose(moved.leave_one_out - OFFSET, plain.leave_one_out, rtol=0, atol=0.5)


@pytest.mark.parametrize("scale", [1e55, 1e-55])
def test_intervals_of_shape(scale):
    for statistic in ("skew", "kurtosis"):
        plain, scaled = (hs.bootstrap(x, statistic, **QUICK) for x in (X, X * scale))
        assert (scaled.low, scaled.high) == pytest.approx((plain.low, plain.high))

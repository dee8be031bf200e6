"""Two groups' variances, against Zou and Donner's formulas and simulated coverage."""

import numpy as np
import pytest
from scipy import stats

import howsure as hs

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
RNG = np.random.default_rng(2)
LARGE, SMALL = RNG.gamma(3, size=200), 1.5 * RNG.gamma(3, size=40)
UNEVEN, RUN = {"a": LARGE, "b": SMALL}, {"resamples": 40_000, "seed": 1}


def alone(values, statistic, method):
    found = hs.bootstrap(values, statistic, method=method, **RUN)
    return found.estimate, found.estimate - found.low, found.high - found.estimate


@pytest.mark.parametrize("statistic", ["std", "var"])
def test_a_difference_recovers_each_groups_margins(statistic):
    (a, a_down, a_up), (b, b_down, b_up) = (
        alone(x, statistic, "stretched") for x in (LARGE, SMALL)
    )
    result = hs.compare(UNEVEN, statistic, **RUN)
    margins = b - a - result.low, result.high - (b - a)
    assert margins == pytest.approx((np.hypot(b_down, a_up), np.hypot(b_up, a_down)), rel=0.05)


def test_pairs_allow_for_the_correlation_of_their_variances():
    before = LARGE[:120]
    after = 1.3 * before + np.random.default_rng(0).normal(0, 0.8, 120)
    squares = [(x - x.mean()) ** 2 for x in (before, after)]
    r = np.corrcoef(*squares)[0, 1]
    (_, a_down, _), (_, _, b_up) = (alone(x, "var", "stretched_bca") for x in (before, after))
    result = hs.compare({"a": before, "b": after}, "var", pair=True, **RUN)
    expected = np.sqrt(a_down**2 + b_up**2 - 2 * r * a_down * b_up)
    assert result.high - result.estimate == pytest.approx(expected, rel=0.07)
    assert expected < 0.8 * np.hypot(a_down, b_up)


def test_the_effects_share_one_p_value_and_either_group_may_be_the_baseline():
    ratio, *others = (
        hs.compare(UNEVEN, "std", effect=e, **RUN) for e in ("ratio", "lift", "difference")
    )
    assert [each.p_value for each in others] == pytest.approx([ratio.p_value] * 2, rel=1e-3)
    turned = hs.compare(UNEVEN, "std", effect="ratio", baseline="b", **RUN)
    assert (1 / turned.high, 1 / turned.low) == pytest.approx(ratio.interval(), rel=0.02)


def test_each_of_several_terms_and_groups_gets_the_interval_that_it_has_alone():
    data = UNEVEN | {"c": SMALL[:20] ** 2}
    terms = ["std", "mean", "var"]
    together = hs.compare(data, terms, seed=1)
    apart = [hs.compare({g: data[g] for g in ("a", o)}, t, seed=1) for t in terms for o in "bc"]
    found, expected = (sorted(each.interval() for each in rows) for rows in (together, apart))
    assert np.array(found) == pytest.approx(np.array(expected))


def test_a_small_skewed_group_beside_a_large_one_is_covered():
    rng, held = np.random.default_rng(4), {"auto": 0, "studentized": 0}
    for seed in range(500):
        data = {"a": rng.exponential(size=300), "b": 1.5 * rng.exponential(size=15)}
        result = hs.compare(data, "var", resamples=299, seed=seed, workers=1)
        for method in held:
            low, high = result.interval(method)
            held[method] += low <= 1.25 <= high
    assert held["auto"] >= max(450, held["studentized"] + 25)


@pytest.mark.parametrize(
    ("statistic", "options", "cause"),
    [("mean", {}, "variances"), ("var", {"pair": True, "effect": "ratio"}, "share their units")],
)
def test_it_is_refused_where_it_does_not_apply(statistic, options, cause):
    with pytest.raises(hs.HowsureError, match=cause):
        hs.compare({"a": LARGE[:40], "b": SMALL}, statistic, method="mover", **options)


def test_like_groups_of_unequal_clusters_have_half_as_many_degrees_again_as_kish_gives():
    sizes = np.array([40, 3, 5, 4, 6, 3, 4, 5])
    cluster, x = np.repeat(np.arange(8), sizes), LARGE[: sizes.sum()]
    data = {"x": np.r_[x, x + 1], "id": np.r_[cluster, cluster + 8], "arm": np.repeat([0, 1], 70)}
    result = hs.compare(data, "mean(x)", group="arm", cluster="id", method="t", **RUN)
    without = np.array([x[cluster != each].mean() for each in range(8)])
    error = np.sqrt(2 * 7 * without.var())
    degrees = 2 * 1.5 * (sizes.sum() ** 2 / (sizes @ sizes) - 1)
    assert result.high - 1 == pytest.approx(stats.t.ppf(0.975, degrees) * error, rel=0.01)

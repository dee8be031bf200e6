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


def test_close_pairs_keep_their_power():
    before = RNG.normal(size=60)
    pairs = {"a": before, "b": 1.02 * before + RNG.normal(0, 0.01, 60)}
    assert hs.compare(pairs, "var", pair=True, seed=1).p_value < 0.01


@pytest.mark.parametrize(
    ("scale", "statistic"), [(1e-45, "var(x)"), (1e39, "var(x)"), (1, "100 * std(x)")]
)
def test_a_ratio_does_not_depend_on_the_units(scale, statistic):
    data = {"x": np.r_[LARGE, SMALL], "arm": np.repeat([0, 1], [200, 40])}
    run = {"group": "arm", "effect": "ratio", "seed": 1}
    scaled = hs.compare(data | {"x": scale * data["x"]}, statistic, **run)
    plain = hs.compare(data, statistic.removeprefix("100 * "), **run)
    assert scaled.interval() == pytest.approx(plain.interval())


@pytest.mark.parametrize("share", [0.5, 0.4])
def test_the_variance_of_a_nearly_fair_coin_is_covered(share):
    rng, held = np.random.default_rng(6), []
    for seed in range(150):
        a, b = (1.0 * (rng.random(n) < share) for n in (100, 20))
        run = {"resamples": 299, "seed": seed, "workers": 1}
        own, ratio = (
            hs.bootstrap(b, "var", **run),
            hs.compare({"a": a, "b": b}, "std", effect="ratio", **run),
        )
        held.append([own.low <= share * (1 - share) <= own.high, ratio.low <= 1 <= ratio.high])
    assert np.mean(held, axis=0).min() > 0.92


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
    [("mean", {}, "variances"), ("var", {"pair": True}, "separate")],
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


def test_a_ratio_of_unequal_domains_still_allows_for_the_small_ones_tail():
    rows = np.arange(240)
    data = {"x": np.r_[LARGE, SMALL], "arm": rows // 200, "s": rows % 3, "w": 1 + rows % 2}
    design = {"group": "arm", "strata": "s", "weights": "w"}
    assert hs.compare(data, "std(x)", effect="ratio", seed=1, **design).method == "stretched_bca"

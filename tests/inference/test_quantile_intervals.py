"""Woodruff's interval, against the textbook formula and simulated coverage."""

import numpy as np
import pytest
from scipy import stats

import howsure as hs

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
RNG = np.random.default_rng(4)
ID = np.arange(3000) // 50
DATA = {
    "x": np.exp(0.5 * RNG.normal(size=60)[ID] + RNG.normal(size=3000)),
    "w": RNG.lognormal(0, 0.5, 3000),
    "id": ID,
}
RUN = {"cluster": "id", "weights": "w", "resamples": 4999, "seed": 1}


@pytest.mark.parametrize("q", [0.25, 0.5, 0.8])
def test_its_ends_are_at_the_levels_that_the_shares_standard_error_gives(q):
    result = hs.bootstrap(DATA, f"quantile(x, {q})", **RUN)
    x, w = DATA["x"], DATA["w"] / DATA["w"].sum()
    scores = np.bincount(ID, w * ((x <= result.estimate) - q))
    margin = stats.t.ppf(0.975, 59) * np.sqrt(60 / 59 * scores @ scores)
    levels = [w[x <= end].sum() for end in (result.low, result.high)]
    assert result.method == "woodruff"
    assert levels == pytest.approx([q - margin, q + margin], abs=0.1 * margin)


@pytest.mark.parametrize(("offset", "factor"), [(5, 100), (0, -1), (-3, -0.1)])
@pytest.mark.parametrize("decimals", [1, 9])
def test_it_follows_a_change_of_units(offset, factor, decimals):
    data = DATA | {"x": DATA["x"].round(decimals)}
    plain = hs.bootstrap(data, "quantile(x, 0.8)", **RUN)
    moved = hs.bootstrap(data, f"{offset} + {factor} * quantile(x, 0.8)", **RUN)
    assert moved.interval() == pytest.approx(sorted(offset + factor * np.array(plain.interval())))


def test_a_test_agrees_with_it():
    result = hs.bootstrap(DATA, "median(x)", **RUN)
    step = 0.1 * (result.high - result.low)
    nulls = result.low - step, result.low + step, result.high - step, result.high + step
    p = [hs.bootstrap_test(DATA, "median(x)", null=null, **RUN).p_value for null in nulls]
    assert [each < 0.05 for each in p] == [True, False, False, True]


def test_a_weighted_upper_quantile_is_covered_on_both_sides():
    rng, truth = np.random.default_rng(1), stats.expon.ppf(0.9)
    ends = np.array(
        [
            hs.bootstrap(
                rng.exponential(size=200),
                "quantile(0.9)",
                weights=rng.lognormal(size=200),
                resamples=399,
                seed=seed,
            ).interval()
            for seed in range(600)
        ]
    )
    assert 0.005 < np.mean(ends[:, 1] < truth) < 0.05
    assert 0.005 < np.mean(ends[:, 0] > truth) < 0.05


@pytest.mark.parametrize("statistic", ["mean(x)", "iqr(x)", "median(x) / mean(x)"])
def test_it_is_refused_for_anything_else(statistic):
    with pytest.raises(hs.HowsureError, match="one quantile"):
        hs.bootstrap(DATA, statistic, method="woodruff", **RUN)


@pytest.mark.parametrize(
    ("x", "q"),
    [
        (np.where(np.arange(20_000) % 2, RNG.lognormal(3, 1, 20_000), 0), 0.5),
        (np.where(np.arange(20_000) % 10, 0, RNG.lognormal(3, 1, 20_000)), 0.9),
        (np.tile([1.0, 2, 2, 2, 2, 3, 3, 4, 4, 5], 2000), 0.5),
    ],
    ids=["half are 0", "most are 0", "ratings"],
)
def test_beside_a_block_of_ties_it_is_near_the_binomial_interval(x, q):
    weights = np.random.default_rng(0).uniform(0.99, 1.01, len(x))
    result = hs.bootstrap(x, f"quantile({q})", weights=weights, resamples=1999, seed=1)
    exact = stats.quantile_test(x, p=q).confidence_interval()
    assert result.interval() == pytest.approx(tuple(exact), rel=0.1)


def test_two_clusters_get_ends_beyond_their_rows():
    x, cluster = np.r_[RNG.normal(0, 0.1, 20), RNG.normal(3, 0.1, 20)], np.arange(40) // 20
    result = hs.bootstrap(x, "median", cluster=cluster, seed=1)
    assert result.interval() == result.interval("t")
    assert result.low < x.min() - 3

"""Replicates that are given another variance, as those of crossed clusters are."""

import numpy as np
import pytest
from scipy import stats

import howsure as hs
from howsure.inference.estimand import Estimand
from howsure.inference.rescaling import Rescaling
from howsure.inference.sample_size import SampleSize

ANY = Estimand("smooth", (SampleSize(99, 99),))
SCORES = stats.norm.ppf((np.arange(999) + 0.5) / 999)


def test_a_strongly_skewed_statistic_is_rescaled_as_its_logarithm_is():
    rescaling = Rescaling([3 + SCORES, np.exp(3 + SCORES)], np.array([3, np.exp(3)]), [ANY] * 2)
    logged, raw = rescaling.to(rescaling.variances([3 + SCORES / 2, np.exp(3 + SCORES / 2)]))
    assert logged == pytest.approx(3 + SCORES / 2)
    assert raw == pytest.approx(np.exp(logged))


def test_a_symmetric_statistic_that_stays_positive_keeps_its_own_scale():
    [found] = Rescaling([3.5 + SCORES], np.array([3.5]), [ANY]).to(
        np.array([SCORES.var(ddof=1) / 4])
    )
    assert found == pytest.approx(3.5 + SCORES / 2)


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
def test_an_odds_ratio_of_crossed_clusters_seldom_lies_too_high():
    odds = "sum(a * b) * sum((1 - a) * (1 - b)) / (sum(a * (1 - b)) * sum((1 - a) * b))"
    rng, (firm, year), too_high = np.random.default_rng(2), np.divmod(np.arange(144), 12), []
    for seed in range(150):
        a, b = rng.random((2, 144)) < [[0.5], [0.25]]
        data = {"a": a, "b": b, "firm": firm, "year": year}
        result = hs.bootstrap(data, odds, cluster=["firm", "year"], resamples=499, seed=seed)
        too_high.append(result.low > 1)
    assert np.mean(too_high) < 0.04


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
def test_a_skewed_mean_of_crossed_clusters_has_the_mirror_interval_of_its_negative():
    firm, year = np.divmod(np.arange(48), 6)
    y = np.random.default_rng(0).lognormal(0, 3, 48)
    data = {"firm": firm, "year": year, "y": y, "minus": -y}
    one, other = hs.bootstrap(data, ["mean(y)", "mean(minus)"], cluster=["firm", "year"], seed=1)
    assert one.low == pytest.approx(-other.high)


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
def test_a_skewed_ratio_of_crossed_clusters_has_one_spread_however_it_is_shifted():
    rng, (firm, year) = np.random.default_rng(3), np.divmod(np.arange(225), 15)
    k, g = rng.random((2, 225)) < [[0.12], [0.5]]
    data, options = (
        {"k": k, "g": g, "firm": firm, "year": year},
        {"cluster": ["firm", "year"], "seed": 1},
    )
    ratio, lift = (
        hs.compare(data, "mean(k)", group="g", effect=each, **options) for each in ("ratio", "lift")
    )
    assert np.add(lift.interval(), 1) == pytest.approx(ratio.interval())
    text = "mean(k, where=g) / mean(k, where=not g)"
    plain, less, efficacy = hs.bootstrap(data, [text, f"{text} - 1", f"1 - {text}"], **options)
    assert less.standard_error == pytest.approx(plain.standard_error)
    assert efficacy.standard_error == pytest.approx(plain.standard_error)

"""The degrees of freedom of crossed clusters."""

import numpy as np
import pytest
from scipy import stats

import howsure as hs
from howsure.inference.jackknife import acceleration

FIRM, YEAR = np.divmod(np.arange(300), 5)
CROSSED = {"cluster": ["firm", "year"], "workers": 1}


def panel(rng, of_firms, of_years):
    effects = of_firms * rng.normal(size=60)[FIRM] + of_years * rng.normal(size=5)[YEAR]
    return {"x": effects + rng.normal(size=300), "firm": FIRM, "year": YEAR}


def degrees(data, **options):
    result = hs.bootstrap(data, "mean(x)", seed=1, **CROSSED, **options)
    return result.intervals.distribution.freedom.degrees, {note.code for note in result.notes}


def test_the_factor_that_carries_the_variance_sets_the_degrees_of_freedom():
    rng = np.random.default_rng(0)
    found, notes = degrees(panel(rng, 30, 0))
    assert found == pytest.approx(59, rel=0.15)
    assert "tiny-sample" not in notes
    found, notes = degrees(panel(rng, 0, 30))
    assert found == pytest.approx(4, rel=0.05)
    assert "tiny-sample" in notes


def test_a_domain_has_only_its_own_firms():
    found, _ = degrees(panel(np.random.default_rng(1), 30, 0), where="firm < 12")
    assert found == pytest.approx(11, rel=0.15)


@pytest.mark.parametrize("of_years", [0, 0.3])
def test_many_firms_over_a_few_years_cover_near_the_level(of_years):
    rng = np.random.default_rng(2)
    results = [
        hs.bootstrap(panel(rng, 1.5, of_years), "mean(x)", resamples=399, seed=seed, **CROSSED)
        for seed in range(400)
    ]
    assert 0.92 < np.mean([each.low < 0 < each.high for each in results]) < 0.975


def test_the_acceleration_is_that_of_the_firms_totals():
    effects = np.random.default_rng(4).lognormal(size=60)
    data = {"x": effects[FIRM], "firm": FIRM, "year": YEAR}
    found = hs.bootstrap(data, "mean(x)", seed=1, **CROSSED).intervals.distribution
    assert acceleration(found.jackknife) == pytest.approx(stats.skew(effects) / (6 * 60**0.5))


def test_a_coefficient_with_few_events_allows_for_the_clusters():
    """Only firms vary, so each is one trial however many years it has."""
    data = {"y": np.isin(FIRM, [0, 2, 4, 6, 1]), "g": FIRM % 2, "firm": FIRM, "year": YEAR}
    result = hs.regression(data, "y ~ g", seed=1, **CROSSED)["g"]
    assert result.method == "padded"
    assert result.high - result.low > 2 * 1.96 * np.sqrt((4 * 26 + 29) / 30**3)


def test_a_function_has_the_interval_of_its_named_statistic():
    data = panel(np.random.default_rng(5), 1, 0.2)
    function = hs.bootstrap(data, lambda t: t["x"].mean(), trace=False, seed=1, **CROSSED)
    named = hs.bootstrap(data, "mean(x)", seed=1, **CROSSED)
    assert function.interval() == pytest.approx(named.interval())

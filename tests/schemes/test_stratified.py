"""Small strata against the textbook's variance of a stratified total."""

import numpy as np
import pytest
from scipy import stats

import howsure as hs
from howsure.design.units import Units
from howsure.ml import BootstrapSplit
from howsure.schemes.base import Needs
from howsure.schemes.replacement import Ordinary

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")


def survey_error(scores, strata, units):
    """Of the total of the scores, for units drawn with replacement within strata."""
    variance = 0.0
    for stratum in set(strata):
        totals = [scores[units == unit].sum() for unit in set(units[strata == stratum])]
        variance += len(totals) * np.var(totals, ddof=1)
    return np.sqrt(variance)


@pytest.fixture
def survey(rng):
    """Twelve strata of two clusters."""
    psu = np.repeat(np.arange(24), 15)
    y = rng.normal(size=24)[psu] + rng.normal(size=360)
    return {"h": psu // 2, "psu": psu, "w": rng.uniform(1, 2, 360), "y": y, "x": rng.random(360)}


DESIGN = {"strata": "h", "cluster": "psu", "weights": "w", "seed": 1}


@pytest.mark.parametrize("scheme", [hs.Bayesian(), hs.Subsample(12)])
def test_other_schemes_have_the_variance_of_small_strata(survey, scheme):
    result = hs.bootstrap(survey, "sum(y)", scheme=scheme, **DESIGN)
    expected = survey_error(survey["w"] * survey["y"], survey["h"], survey["psu"])
    assert result.standard_error == pytest.approx(expected, rel=0.04)
    assert result.intervals.distribution.freedom == (12, 1)


def test_a_subsample_that_cannot_take_a_share_of_each_stratum_is_refused(rng):
    strata = np.minimum(np.arange(200) // 2, 20)
    with pytest.raises(hs.HowsureError, match="strata are too small"):
        hs.bootstrap(rng.normal(size=200), strata=strata, scheme=hs.Subsample())


@pytest.mark.parametrize("form", ["totals", "counts", "picks"])
@pytest.mark.parametrize("copies", [None, np.array([1, 1, 1, 2, 4, 1, 1, 1, 3, 1, 1, 1])])
def test_each_draw_has_the_variance_of_every_stratum(form, copies, rng):
    units, values = Units(np.array([0, 2, 5, 11, 12]), copies), rng.normal(size=12)
    sampler = Ordinary().sampler(units, 7, Needs(form))
    counts = sampler(0, 40_000).counts
    assert np.array_equal(sampler(5, 3).counts, counts[5:8])
    for stratum, size in enumerate(units.sizes):
        own = units.stratum == stratum
        rows = np.repeat(values[own], units.repeats()[own].astype(int))
        totals = counts[:, own] @ values[own]
        assert counts[:, own].sum(axis=1) == pytest.approx(size)
        assert totals.var() == pytest.approx(size * rows.var(ddof=min(size - 1, 1)), rel=0.03)


@pytest.mark.parametrize("form", ["totals", "counts"])
def test_the_variance_within_a_resample_is_unbiased(form, rng):
    units, values = Units(np.array([0, 2, 5, 11])), rng.normal(size=11)
    draw = Ordinary().sampler(units, 7, Needs(form))(0, 40_000)
    scatter = draw.moments(values[None], np.empty((0, 2), np.int64)).scatter
    right = survey_error(values, units.stratum, np.arange(11)) ** 2
    assert scatter.mean() == pytest.approx(right, rel=0.02)


def weighted_mean(data):
    return np.average(data["y"], weights=data["w"])


@pytest.mark.parametrize("statistic", ["mean(y)", weighted_mean])
@pytest.mark.parametrize("method", ["auto", "t", "expanded", "expanded_bca", "studentized"])
def test_two_clusters_in_a_stratum_get_the_textbook_interval(survey, statistic, method):
    found = hs.bootstrap(survey, statistic, method=method, resamples=3999, **DESIGN)
    scores = survey["w"] * (survey["y"] - found.estimate) / survey["w"].sum()
    error = survey_error(scores, survey["h"], survey["psu"])
    assert found.standard_error == pytest.approx(error, rel=0.04)
    assert found.high - found.low == pytest.approx(2 * stats.t.ppf(0.975, 12) * error, rel=0.1)


def test_wilson_gives_a_clustered_share_its_effective_trials(survey):
    found = hs.bootstrap(survey, "mean(x > 0.5)", method="wilson", **DESIGN)
    half = stats.t.ppf(0.975, 12) * found.standard_error
    assert (found.high - found.low) / 2 == pytest.approx(half, rel=0.03)


@pytest.mark.parametrize("where", [None, "psu % 8 > 0"])
@pytest.mark.parametrize("cluster", ["psu", None])
def test_regression_has_the_linearised_error(survey, where, cluster):
    found = hs.regression(survey, "y ~ 1", where=where, **DESIGN | {"cluster": cluster})[0]
    w = survey["w"] * (survey["psu"] % 8 > 0 if where else 1)
    scores = w * (survey["y"] - found.estimate) / w.sum()
    units = survey["psu"] if cluster else np.arange(360)
    assert found.n == np.count_nonzero(w)
    assert found.standard_error == pytest.approx(survey_error(scores, survey["h"], units), rel=0.05)


def test_resample_corrects_pairs_and_model_fitting_does_not():
    strata = np.arange(40) // 2
    rows = next(hs.resample(range(40), strata=strata, indices=True, seed=1)).rows
    assert sorted(np.bincount(rows, minlength=40)) == [0] * 20 + [2] * 20
    train, _ = next(BootstrapSplit(1, strata=strata, random_state=1).split(np.zeros((40, 1))))
    assert (np.bincount(strata[train]) == 2).all()
    assert 1 in np.bincount(train)


HEAVY = np.repeat(np.arange(10), [2] * 5 + [60] * 5)  # Ten equal parts of a population.
BY_STRATUM = {"strata": HEAVY, "weights": 1 / np.bincount(HEAVY)[HEAVY], "resamples": 499}


def test_heavy_strata_have_the_degrees_of_freedom_of_cochrans_formula(rng):
    sizes = np.bincount(HEAVY)
    expected = (1 / sizes).sum() ** 2 / (1 / sizes**2 / (sizes - 1)).sum()
    data = dict(zip("xy", rng.normal(size=(2, len(HEAVY))), strict=True))
    mean, model = hs.bootstrap(data["y"], **BY_STRATUM), hs.regression(data, "y ~ x", **BY_STRATUM)
    for result in (mean, model["x"]):
        assert result.intervals.distribution.freedom.degrees == pytest.approx(expected)
        assert "heavy-strata" in [note.code for note in result.notes if note.doubt]


def test_a_mean_covers_where_strata_of_two_have_half_the_weight():
    rng = np.random.default_rng(5)
    results = [hs.bootstrap(rng.normal(size=len(HEAVY)), seed=i, **BY_STRATUM) for i in range(400)]
    assert 0.93 < np.mean([each.low < 0 < each.high for each in results]) < 0.985


def test_a_precision_covers_with_strata_of_two_beside_a_large_one():
    rng, strata, held = np.random.default_rng(6), np.minimum(np.arange(200) // 2, 20), []
    design = {"strata": strata, "weights": 1 / np.bincount(strata)[strata], "resamples": 499}
    for seed in range(300):
        data = tuple(rng.random((2, 200)) < [[0.5], [0.3]])
        result = hs.bootstrap(data, "sum(x * y) / sum(x)", seed=seed, **design)
        held.append(result.low < 0.3 < result.high)
    assert np.mean(held) > 0.925


def test_a_heavy_stratum_of_one_row_costs_no_degrees_of_freedom(rng):
    design = {"strata": np.r_[0, np.repeat([1, 2], 200)], "weights": np.r_[60, np.ones(400)]}
    result = hs.bootstrap(rng.normal(10, 1, 401), "sum", seed=1, **design)
    assert result.high - result.low < 4.2 * result.standard_error
    assert [note.code for note in result.notes if "strat" in note.code] == ["lone-stratum"]


def test_equal_weights_are_not_called_heavy(rng):
    result = hs.bootstrap(rng.normal(size=12), strata=np.arange(12) // 2, weights=np.ones(12))
    assert "heavy-strata" not in [note.code for note in result.notes]


def test_a_weighted_domain_has_the_degrees_of_freedom_of_its_own_heavy_strata(rng):
    data = {"y": rng.normal(size=len(HEAVY)), "kept": np.arange(len(HEAVY)) % 2}
    result = hs.bootstrap(data, "mean(y, where=kept == 1)", **BY_STRATUM)
    shares = np.bincount(HEAVY, data["kept"] * BY_STRATUM["weights"] ** 2)
    expected = shares.sum() ** 2 / (shares**2 / (np.bincount(HEAVY) - 1)).sum()
    assert result.intervals.distribution.freedom.degrees == pytest.approx(expected)

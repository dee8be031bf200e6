"""The stretched intervals against their formulas, and the coverage that they were made for."""

import numpy as np
import pytest
from scipy import stats

import howsure as hs

RUN = {"resamples": 499, "workers": 1}


def covered(ask, truth, times=200):
    rng = np.random.default_rng(5)
    results = [ask(rng, seed=seed, **RUN) for seed in range(times)]
    return np.mean([each.low <= truth <= each.high for each in results])


def test_the_stretched_percentile_interval_has_twice_satterthwaites_degrees():
    x, y = np.random.default_rng(1).standard_t(4, (2, 80))
    without = np.array([np.polyfit(np.delete(x, i), np.delete(y, i), 1)[0] for i in range(80)])
    degrees = 4 * 80 / (stats.kurtosis(without, fisher=False) - 1)
    assert degrees < 79
    result = hs.bootstrap((y, x), "slope", level=0.9, seed=1)
    tails = stats.norm.cdf(np.sqrt(80 / 79) * stats.t.ppf([0.05, 0.95], degrees))
    assert result.interval() == pytest.approx(
        np.quantile(result.replicates, tails, method="weibull")
    )


def test_a_slope_has_one_interval_as_a_statistic_and_as_a_coefficient():
    data = dict(zip("xy", np.random.default_rng(2).lognormal(size=(2, 40)), strict=True))
    alone = hs.bootstrap(data, "slope(y, x)", resamples=49_999, seed=1)
    fitted = hs.regression(data, "y ~ x", resamples=49_999, seed=1)["x"]
    assert fitted.interval() == pytest.approx(alone.interval(), abs=0.03 * (alone.high - alone.low))


@pytest.mark.parametrize("statistic", ["kurtosis", lambda x: stats.kurtosis(x)])
def test_a_small_sample_that_missed_the_tail_still_reaches_its_kurtosis(statistic):
    def ask(rng, **options):
        options["resamples"] = 99
        return hs.bootstrap(rng.exponential(size=30), statistic, **options)

    assert covered(ask, 6, 40 if callable(statistic) else 200) > 0.9


def test_the_superiority_of_groups_that_barely_overlap_is_covered():
    def ask(rng, **options):
        groups = {"a": rng.normal(size=15), "b": rng.normal(3.5, size=15)}
        return hs.compare(groups, effect="superiority", **options)

    assert covered(ask, stats.norm.cdf(3.5 / np.sqrt(2))) > 0.92


def test_superiority_has_nearly_the_interval_of_the_same_auc():
    rng = np.random.default_rng(3)
    data = {"arm": np.arange(60) % 2, "x": rng.normal(size=60) + np.arange(60) % 2}
    found = hs.compare(data, "mean(x)", group="arm", effect="superiority", seed=1)
    auc = hs.bootstrap(data, "auc(arm, x)", seed=1)
    assert found.interval() == pytest.approx(auc.interval(), abs=0.01)


def test_clusters_of_independent_rows_barely_widen_an_auc():
    rng = np.random.default_rng(4)
    truth = rng.random(600) < 0.4
    data = truth, rng.normal(size=600) + truth
    rows = hs.bootstrap(data, "auc", seed=1)
    clusters = hs.bootstrap(data, "auc", cluster=np.arange(600) // 30, seed=1)
    assert 0.75 < (clusters.high - clusters.low) / (rows.high - rows.low) < 1.4


@pytest.mark.parametrize("as_effect", [False, True])
def test_a_poisson_model_with_two_treated_clusters_is_covered(as_effect):
    cluster = np.arange(120) // 10

    def ask(rng, **options):
        counts = rng.poisson(4 * rng.gamma(6, 1 / 6, 12)[cluster])
        data = {"y": counts, "d": cluster < 2, "id": cluster}
        fit = hs.regression(data, "y ~ d", family="poisson", cluster="id", **options)
        return fit.effects("d") if as_effect else list(fit)[1]

    assert covered(ask, 0) > 0.915


def test_a_clustered_variance_of_long_tailed_rows_is_doubted():
    x, cluster = np.random.default_rng(6).lognormal(size=300), np.arange(300) // 20
    doubts = [
        {
            note.code
            for note in hs.bootstrap(each, "std", cluster=cluster, seed=1).notes
            if note.doubt
        }
        for each in (x, np.log(x))
    ]
    assert "heavy-tail" in doubts[0] and not doubts[1]


def test_satterthwaites_degrees_are_kept_for_many_rows():
    rng = np.random.default_rng(7)
    data = {"x": rng.normal(size=3000), "y": np.arange(3000) % 200 == 0}
    found = hs.regression(data, "y ~ x", family="binomial", resamples=99, seed=1)["x"]
    # The influence values are nearly the events' own x, and 0 elsewhere.
    kurtosis = stats.kurtosis(data["y"] * (data["x"] - data["x"][data["y"]].mean()), fisher=False)
    ratio = stats.t.ppf(0.975, 4 * 3000 / (kurtosis - 1)) / stats.t.ppf(0.975, 2998)
    low, high = found.interval("t")
    assert (found.high - found.low) / (high - low) == pytest.approx(ratio, rel=0.01)
    assert ratio > 1.02


@pytest.mark.parametrize(("outlier", "doubt"), [(6.0, False), (60.0, True)])
def test_a_row_that_leads_a_variance_is_a_doubt_only_if_it_carries_nearly_all(outlier, doubt):
    x = np.append(np.random.default_rng(8).normal(size=199), outlier)
    notes = {note.code: note for note in hs.bootstrap(x, "var", seed=1).notes}
    assert "position 199" in notes["dominant-row"].message
    assert notes["dominant-row"].doubt is doubt


@pytest.mark.parametrize("seed", range(5))
def test_a_ratio_of_variances_has_one_interval_from_either_baseline(seed):
    data = {"y": np.random.default_rng(seed).lognormal(size=24), "g": np.arange(24) % 2}
    one, other = (
        hs.compare(data, "var(y)", group="g", effect="ratio", baseline=each, seed=1)
        for each in (0, 1)
    )
    assert one.low > 0
    assert one.interval() == pytest.approx((1 / other.high, 1 / other.low), rel=0.2)


@pytest.mark.parametrize("scale", [0.1, 0.7, 1e-5])
def test_the_scale_of_weights_does_not_change_a_perfect_score(scale):
    data = {"y": np.arange(40.0), "g": np.arange(40) // 20, "w": np.tile([1.0, 3], 20)}
    ask = {"group": "g", "effect": "superiority", "weights": "w", "seed": 1}
    scaled = hs.compare(data | {"w": scale * data["w"]}, "mean(y)", **ask)
    assert scaled.low == pytest.approx(hs.compare(data, "mean(y)", **ask).low)


def test_the_tails_of_clustered_rows_are_weighted():
    x, ask = np.random.default_rng(9).normal(size=100), {"cluster": np.arange(100) // 5, "seed": 1}
    x[0] = 999
    unweighted = hs.bootstrap(x, "var", **ask)
    weighted = hs.bootstrap(x, "var", weights=np.arange(100) > 0, **ask)
    assert "heavy-tail" in {note.code for note in unweighted.notes}
    assert "heavy-tail" not in {note.code for note in weighted.notes}


@pytest.mark.parametrize("statistic", ["cov(x, y)", lambda x, y: np.cov(x, y)[0, 1]])
def test_a_covariance_is_known_by_its_influence_values(statistic):
    x, noise = np.random.default_rng(10).exponential(size=(2, 40))
    y = 5 * x + noise
    found = hs.bootstrap((x, y), statistic, seed=1, trace=False).intervals.distribution
    expected = np.abs((x - x.mean()) * (y - y.mean())).mean()
    assert found.highest_moment.size == pytest.approx(expected, rel=0.06)
    assert hs.bootstrap((x, y), "r2", seed=1).intervals.distribution.highest_moment is None


def test_a_covariance_of_long_tailed_columns_is_doubted():
    logs = np.random.default_rng(11).normal(size=(2, 60))
    assert not hs.bootstrap(tuple(logs), "cov", seed=1).notes
    notes = hs.bootstrap(tuple(np.exp(logs)), "cov", seed=1).notes
    assert any(note.doubt and "spearman" in note.remedy for note in notes)


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
def test_a_small_groups_deviation_over_a_large_ones_covers():
    rng, held = np.random.default_rng(8), []
    for seed in range(300):
        data = {"large": rng.gamma(3, size=400), "small": rng.gamma(3, size=20)}
        result = hs.compare(data, "std", effect="ratio", resamples=499, seed=seed)
        held.append(result.low < 1 < result.high)
    assert np.mean(held) > 0.91


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
def test_a_test_of_a_long_tailed_variance_is_doubted_as_its_interval_is():
    values = np.random.default_rng(0).permutation(stats.lognorm(1.5).ppf(np.arange(1, 101) / 101))
    for verb, options in ((hs.bootstrap, {}), (hs.bootstrap_test, {"null": 2})):
        result = verb(values, "std", seed=1, **options)
        assert "heavy-tail" in [note.code for note in result.notes if note.doubt]


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
def test_a_slope_whose_far_rows_stray_is_doubted_until_logarithms_are_taken():
    rng = np.random.default_rng(1)
    x = rng.lognormal(0, 1, 100)
    y = x * rng.lognormal(0, 0.6, 100)
    residuals = y - np.polyval(np.polyfit(x, y, 1), x)
    ratio = np.sqrt(np.mean((x - x.mean()) ** 2 * residuals**2) / x.var() / residuals.var())

    def found(x, y):
        data = {"x": x, "y": y}
        results = [
            hs.regression(data, "y ~ x")["x"],
            *hs.bootstrap(data, ["slope(y, x)", "corr(x, y)"]),
        ]
        return [[n.message for n in each.notes if n.code == "leverage"] for each in results]

    [of_model], [of_slope], [_] = found(x, y)
    assert of_model == of_slope
    assert f"{ratio:.1f} times" in of_slope
    assert found(np.log(x), np.log(y)) == [[], [], []]
    assert found(1.0 * (x > 6), y)[:2] == [[], []]

    def of_function(function):
        notes = hs.bootstrap((x, y), function, trace=False, resamples=199).notes
        return [note.message for note in notes if note.code == "leverage"]

    assert of_function(lambda a, b: np.polyfit(a, b, 1)[0]) == [of_slope]
    assert of_function(lambda a, b: np.corrcoef(a, b)[0, 1]) == found(x, y)[2]
    assert of_function(lambda a, b: np.mean(a > b)) == []


def _covariance(x, y, axis=-1):
    return (x * y).mean(axis) - x.mean(axis) * y.mean(axis)


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
@pytest.mark.parametrize("statistic", ["cov(x, y)", _covariance], ids=["expression", "function"])
def test_like_groups_difference_of_covariances_is_covered(statistic):
    """BCa undercovers, as one long product moves the estimate and the skew together."""
    rng, arm, held = np.random.default_rng(0), np.arange(50) % 2, []
    options = {} if isinstance(statistic, str) else {"trace": False, "vectorized": True}
    for seed in range(400):
        x = rng.exponential(size=50)
        data = x, x + rng.exponential(size=50)
        found = hs.compare(data, statistic, group=arm, resamples=399, seed=seed, **options)
        held.append(
            [low <= 0 <= high for low, high in map(found.interval, ("auto", "stretched_bca"))]
        )
    default, bca = np.mean(held, axis=0)
    assert default > max(0.91, bca + 0.02)


@pytest.mark.parametrize("statistic", ["cov(x, y)", "skew(x)", "3 * kurtosis(x)"])
def test_the_highest_moment_is_the_rows_own_under_any_design(statistic):
    data = dict(zip("xy", np.random.default_rng(3).lognormal(size=(2, 120)), strict=True))

    def moment(**design):
        return hs.bootstrap(data, statistic, resamples=99, seed=1, **design).intervals.distribution

    plain, rows = moment().highest_moment, np.arange(120)
    designs = (
        {"cluster": rows // 6},
        {"time": rows},
        {"strata": rows // 2},
        {"weights": 0 * rows + 7},
    )
    for design in designs:
        assert moment(**design).highest_moment == pytest.approx(plain)


def test_a_weighted_covariances_moment_has_the_weighted_size():
    x, y, w = np.random.default_rng(4).lognormal(size=(3, 200))
    product = (x - np.average(x, weights=w)) * (y - np.average(y, weights=w))
    found = hs.bootstrap((x, y), "cov(x, y, ddof=0)", weights=w, seed=1).intervals.distribution
    assert found.highest_moment.size == pytest.approx(np.average(abs(product), weights=w))
    assert found.highest_moment.acceleration == pytest.approx(
        stats.skew(w * (product - found.estimate)) / (6 * np.sqrt(200))
    )


def test_the_skew_of_weighted_rows_is_covered():
    def ask(rng, **options):
        return hs.bootstrap(
            rng.gamma(2, size=200), "skew", weights=rng.lognormal(size=200), **options
        )

    assert covered(ask, np.sqrt(2)) > 0.91

"""`coverage` itself, and a small seeded slice of the studies in benchmarks/."""

import numpy as np
import pytest
from scipy import signal, stats

import howsure as hs


def test_normal_theory_is_reproduced():
    run = hs.coverage(
        stats.norm(3, 2), n=5, methods=["t", "z"], experiments=2000, resamples=39, seed=1
    )
    assert run.truth == 3 and run["t"].coverage == pytest.approx(0.95, abs=3 * run["t"].error)
    assert run["z"].coverage == pytest.approx(2 * stats.t.cdf(1.96, 4) - 1, abs=3 * run["z"].error)
    assert run["t"].coverage + run["t"].too_low + run["t"].too_high == pytest.approx(1)
    assert run["t"].width == pytest.approx(
        2 * stats.t.ppf(0.975, 4) * 2 * np.sqrt(stats.chi2.median(4) / 20), rel=0.03
    )


@pytest.mark.parametrize(
    ("population", "statistic", "truth"),
    [
        ([1, 2, 6], "var", 14 / 3),
        ([1, 2, 6], "sum", 30),
        (stats.expon(), "mean(x > 1)", np.exp(-1)),
        (stats.lognorm(1), "std / mean", np.sqrt(np.e - 1)),
        (lambda rng, n: rng.uniform(0, 4, n), "quantile(0.25)", 1),
    ],
)
def test_the_truth_is_worked_out(population, statistic, truth):
    assert hs.coverage(population, statistic, n=10, experiments=2).truth == pytest.approx(
        truth, rel=5e-3
    )


@pytest.mark.parametrize(
    ("population", "options", "message"),
    [
        ("cauchy", {"n": 10}, "no finite mean"),
        ("gamma", {"n": 10}, "parameters"),
        ("norm", {}, "Give n"),
        ("norm", {"n": 10, "methods": "wilson"}, "share"),
    ],
)
def test_refusals(population, options, message):
    with pytest.raises(hs.HowsureError, match=message):
        hs.coverage(population, **options)


def _series(rng, n):
    return {"x": signal.lfilter([1], [1, -0.6], rng.normal(size=n + 50))[50:], "t": np.arange(n)}


def _clusters(rng, n):
    cluster = np.repeat(np.arange(n), rng.integers(2, 30, n))
    return {"x": rng.normal(size=n)[cluster] + rng.normal(size=len(cluster)), "id": cluster}


@pytest.mark.parametrize(
    ("population", "statistic", "n", "options"),
    [
        (stats.expon(), "mean", 15, {}),
        (stats.gamma(4), "var", 25, {}),
        (stats.lognorm(1), "quantile(0.9)", 40, {}),
        (stats.gamma(4), lambda x, axis: x.std(axis), 20, {"vectorized": True}),
        (_series, "mean(x)", 100, {"time": "t", "truth": 0}),
        (_clusters, "mean(x)", 8, {"cluster": "id", "truth": 0}),
    ],
)
def test_the_default_covers_where_the_percentile_interval_does_not(
    population, statistic, n, options
):
    run = hs.coverage(
        population,
        statistic,
        n=n,
        methods=["auto", "percentile"],
        experiments=800,
        resamples=399,
        seed=1,
        **options,
    )
    assert 0.915 <= run["auto"].coverage <= 0.975
    assert run["percentile"].coverage < run["auto"].coverage - 0.025


def test_the_default_test_holds_its_size_under_unequal_spread(rng):
    samples = [{"a": rng.normal(0, 3, 10), "b": rng.normal(size=30)} for _ in range(800)]
    for studentize, least, most in [(True, 0.03, 0.08), (False, 0.14, 0.26)]:
        p = [
            hs.permutation_test(s, studentize=studentize, resamples=199, seed=rng).p_value
            for s in samples
        ]
        assert least < np.mean(np.less_equal(p, 0.05)) < most


def test_a_population_function_may_have_a_size_of_its_own(rng):
    def population(rng, n, size=3):
        return rng.binomial(size, 0.5, n)

    assert hs.coverage(population, n=20, experiments=2).truth == pytest.approx(1.5, abs=0.01)
    with pytest.raises(hs.HowsureError, match="takes"):
        hs.coverage(rng.normal, n=20)


def test_a_function_that_is_quadratic_in_rows_needs_the_truth():
    def mean_distance(x):
        assert len(x) <= 10_000
        return np.abs(x[:, None] - x).mean()

    quick = {"n": 10, "experiments": 2, "resamples": 99, "methods": "percentile", "seed": 1}
    for population in ("norm", np.arange(50.0), lambda rng, n: rng.normal(size=n)):
        with pytest.raises(hs.HowsureError, match="as truth"):
            hs.coverage(population, mean_distance, **quick)
    assert hs.coverage("norm", mean_distance, truth=1.1, **quick).truth == 1.1

"""Logistic and Poisson fits, and their refits, against statsmodels and theory."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import linprog
from scipy.special import digamma, expit, polygamma

import howsure as hs
from howsure.design.draws import CountDraw
from howsure.design.units import Design
from howsure.estimators.equations.estimator import EstimatingEquations
from howsure.estimators.equations.fit import SeparationError
from howsure.estimators.models.families import BINOMIAL
from howsure.estimators.models.matrix import Matrix

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
FAMILIES = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}


def simulated(family, n=300, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=n), "z": rng.lognormal(size=n) + 2000})
    data = data.assign(t=rng.uniform(0.5, 2, n), w=rng.uniform(0, 3, n), k=rng.integers(1, 4, n))
    predictor = 0.7 * data.x - 0.3 * (data.z - 2000) + np.log(data.t)
    y = rng.poisson(np.exp(predictor)) if family == "poisson" else rng.random(n) < expit(predictor)
    return data.assign(y=y * 1, firm=rng.integers(0, 30, n), year=rng.integers(0, 25, n))


def oracle(data, family, weights=None, **fitting):
    regressors = sm.add_constant(data[["x", "z"]].to_numpy())
    model = sm.GLM(data.y, regressors, FAMILIES[family], np.log(data.t), var_weights=weights)
    return model.fit(tol=1e-12, **fitting)


def fitted(data, family, resamples=999, **options):
    formula = "y ~ x + z + offset(log(t))"
    return hs.regression(data, formula, family=family, resamples=resamples, seed=1, **options)


class Given(hs.Scheme):
    designs = ("cluster", "weights", "counts")

    def __init__(self, counts):
        object.__setattr__(self, "counts", counts)

    def sampler(self, units, key, needs):
        return lambda first, count: CountDraw(units, self.counts[first : first + count])


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("n", "cluster"), [(60, None), (300, "firm"), (4000, None)])
def test_replicates_are_full_refits(family, n, cluster):
    data = simulated(family, n)
    units = n if cluster is None else 30
    counts = np.random.default_rng(1).multinomial(units, np.ones(units) / units, 40)
    fit = fitted(data, family, 40, scheme=Given(counts), cluster=cluster, weights="w")
    whole = oracle(data, family, data.w, cov_type="HC0")
    np.testing.assert_allclose(fit.estimates, whole.params, rtol=1e-7)
    for place, own in enumerate(counts if cluster is None else counts[:, data.firm]):
        refit = oracle(data[own > 0], family, (data.w * own)[own > 0]).params
        found = [row.replicates[place] for row in fit]
        assert (abs(found - refit) < 1e-3 * whole.bse).all()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scheme": hs.Poisson()},
        {"scheme": hs.Wild()},
        {"strata": "firm"},
        {"strata": "k"},
        {"time": "order"},
        {"cluster": "pair"},
        {"cluster": "pair", "scheme": hs.Wild()},
        {"cluster": ["pair", "triple"]},
    ],
)
def test_every_design_has_the_sandwich_error_of_independent_rows(family, options):
    data = simulated(family, 450).assign(order=range(450))
    data = data.assign(pair=data.order // 2, triple=data.order % 150)
    slope, expected = fitted(data, family, **options)["x"], oracle(data, family, cov_type="HC0")
    error = expected.bse.iloc[1]
    assert slope.estimate == pytest.approx(expected.params.iloc[1])
    assert slope.standard_error == pytest.approx(error, rel=0.2)
    assert slope.high - slope.low == pytest.approx(3.92 * error, rel=0.25)


@pytest.mark.parametrize("family", FAMILIES)
def test_counts_are_repeated_rows_and_weightless_rows_do_nothing(family):
    data = simulated(family)
    data.loc[:20, "w"] = 0
    counted = fitted(data, family, counts="k", weights="w")
    written = fitted(data.loc[data.index.repeat(data.k)], family, weights="w")
    np.testing.assert_allclose(counted.estimates, written.estimates, rtol=1e-7)
    assert counted["x"].standard_error == pytest.approx(written["x"].standard_error, rel=0.1)


def test_a_linear_model_subtracts_its_offset():
    data = simulated("poisson")
    found = hs.regression(data, "y ~ x + offset(t) + offset(2 * w)", resamples=99, seed=1)
    expected = hs.regression(data, "I(y - t - 2 * w) ~ x", resamples=99, seed=1)
    np.testing.assert_allclose([found.lows, found.highs], [expected.lows, expected.highs])


@pytest.mark.parametrize("formula", ["y ~ x:offset(t)", "y ~ x - offset(t)", "y ~ 0 + offset(t)"])
def test_an_offset_is_only_added(formula):
    with pytest.raises(hs.HowsureError, match="Cannot read the formula"):
        hs.regression(simulated("poisson"), formula)


def test_a_table_with_a_cell_of_one_has_the_dirichlet_distribution():
    """Each cell's weight is a gamma, so the log odds ratio is a sum of their logarithms."""
    table = {"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [30, 1, 20, 6]}
    slope = hs.regression(table, "y ~ x", family="binomial", counts="n", seed=1)["x"]
    assert len(slope.replicates) == 9999
    assert slope.replicates.mean() == pytest.approx(digamma(table["n"]) @ [1, -1, -1, 1], abs=0.05)
    assert slope.standard_error == pytest.approx(polygamma(1, table["n"]).sum() ** 0.5, rel=0.04)


def test_separated_resamples_are_kept_finite_and_counted():
    table = {"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [30, 2, 20, 10]}
    options = {"family": "binomial", "counts": "n", "scheme": hs.Poisson(), "seed": 1}
    slope = hs.regression(table, "y ~ x", **options)["x"]
    [found] = [note for note in slope.notes if note.code == "separated-resamples"]
    count = int(found.message.split()[0].replace(",", ""))
    assert count == pytest.approx(9999 * np.exp(-2), rel=0.08)
    assert len(slope.replicates) == 9999
    assert slope.high < 7


def is_separated(regressors, y):
    signed = regressors * (2 * y - 1)[:, None]
    return -linprog(-signed.sum(axis=0), -signed, np.zeros(len(y)), bounds=(-1, 1)).fun > 1e-7


def test_separation_is_found_exactly_when_a_linear_program_finds_it():
    verdicts = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        data = {"x": rng.normal(size=16), "z": rng.integers(0, 3, 16), "d": np.arange(16) < 4}
        y = (rng.random(16) < expit(1.5 * data["x"])) * 1.0
        try:
            hs.regression(data | {"y": y}, "y ~ x + z + d", family="binomial", resamples=39)
            verdicts.append(False)
        except SeparationError:
            verdicts.append(True)
        assert verdicts[-1] == is_separated(np.column_stack([np.ones(16), *data.values()]), y)
    assert 10 < sum(verdicts) < 50


@pytest.mark.parametrize(
    ("family", "response", "words"),
    [
        ("binomial", "x > 0.3", "separation: x predicts"),
        ("binomial", "x + w > 1", "separation: x, .*w.* together"),
        ("binomial", "y * (k != 2)", r"separation: C\(k\)\[T.2\] predicts"),
        ("poisson", "y * (k != 2)", r"separation: C\(k\)\[T.2\] predicts"),
        ("poisson", "y * (k != 1)", r"separation: C\(k\)\[T.2\], C\(k\)\[T.3\] together"),
        ("poisson", "0 * y", "is 0 in every row"),
        ("binomial", "2 * y", "holds 2, but"),
        ("poisson", "y - 1", "holds -1, but"),
    ],
)
def test_refusals_name_the_columns_or_the_value(family, response, words):
    with pytest.raises(hs.HowsureError, match=words):
        hs.regression(simulated(family), f"I({response}) ~ x + w + C(k)", family=family)


def test_an_extreme_regressor_is_not_taken_for_separation():
    data = simulated("binomial")
    data.loc[0, ["x", "y"]] = 1e5, 1
    without = oracle(data[1:], "binomial").params
    fit = fitted(data, "binomial")
    np.testing.assert_allclose(fit.estimates, without, rtol=1e-6)
    assert len(fit["x"].replicates) == 999


def test_means_that_span_many_powers_of_ten():
    x = np.linspace(0, 20, 200)
    y = np.random.default_rng(0).poisson(np.exp(x - 2))
    slope = hs.regression({"x": x, "y": y}, "y ~ x", family="poisson", resamples=199)["x"]
    assert slope.low < slope.estimate < slope.high
    assert slope.estimate == pytest.approx(1, abs=1e-3)


def test_a_plain_matrix_takes_ties_as_halves():
    """Bradley and Terry's model for two players: 6 wins, 2 ties and 2 losses are odds of 7 to 3."""
    matrix = Matrix.plain(["a"], [np.ones(3)], np.array([1, 0.5, 0]), BINOMIAL)
    design = Design(3, counts=np.array([6, 2, 2]))
    estimator = EstimatingEquations(matrix, design, 1, hs.Bayesian(), "rows")
    [found] = estimator.bootstrap(99, lambda _: False)
    assert found.estimate == pytest.approx(np.log(7 / 3))
    assert len(found.replicates) == 99

"""Absorbed effects, against the same model with a column for each level."""

import numpy as np
import pandas as pd
import pytest

import howsure as hs
from howsure.estimators.models import projection

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")


def panel(firms=24, years=6, seed=0):
    """Unbalanced. Firms lie within states; years and buyers cross them."""
    rng = np.random.default_rng(seed)
    firm, year = np.divmod(np.flatnonzero(rng.random(firms * years) < 0.9), years)
    n, level = len(firm), rng.normal(size=firms)[firm]
    data = pd.DataFrame({"firm": firm, "year": year, "state": firm // 2, "level": level})
    data = data.assign(x=level + year / 3 + rng.normal(size=n), z=rng.lognormal(size=n))
    data = data.assign(buyer=rng.integers(0, 30, n), w=rng.uniform(0.2, 2, n))
    data = data.assign(k=rng.integers(1, 4, n), g=rng.choice(list("abc"), n))
    return data.assign(y=0.2 * data.x + 3 * level + year + rng.normal(size=n))


def both(data, absorbed, terms="x + z", **options):
    dummies = " + ".join(f"C({name})" for name in absorbed.split(" + "))
    found = hs.regression(data, f"y ~ {terms} | {absorbed}", seed=1, **options)
    return found, hs.regression(data, f"y ~ {terms} + {dummies}", seed=1, **options)


@pytest.fixture(params=["direct", "iterative"])
def solver(request, monkeypatch):
    if request.param == "iterative":
        monkeypatch.setattr(projection, "_MOST_DIRECT", 0)


@pytest.mark.usefixtures("solver")
@pytest.mark.parametrize("absorbed", ["firm", "year", "firm + year", "firm + year + buyer"])
@pytest.mark.parametrize("weights", [None, "w"])
def test_the_default_cluster_test_is_that_of_the_dummies(absorbed, weights):
    found, expected = both(panel(), absorbed, cluster="state", weights=weights, resamples=199)
    for row in found:
        other = expected[row.term]
        assert (row.estimate, row.p_value) == pytest.approx((other.estimate, other.p_value))
        assert (row.low, row.high) == pytest.approx((other.low, other.high), rel=1e-6)
        assert row.interval("t") == pytest.approx(other.interval("t"))


@pytest.mark.parametrize("cluster", ["firm", "buyer", None])
def test_the_wild_test_fits_the_effects_again(cluster):
    options = {"cluster": cluster, "scheme": hs.Wild(), "resamples": 199}
    found, expected = both(panel(), "firm + year", "x * g", **options)
    assert found.terms == ["x", "g[T.b]", "g[T.c]", "x:g[T.b]", "x:g[T.c]"]
    for row in found:
        other = expected[row.term]
        assert (row.low, row.high) == pytest.approx((other.low, other.high), rel=1e-6)


@pytest.mark.parametrize(
    "options", [{}, {"scheme": hs.Wild()}, {"scheme": hs.Residual()}, {"cluster": "pair"}]
)
def test_effects_of_two_rows_each_do_not_halve_the_variance(options):
    """Differences within firms are independent, so their regression has the right error."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 3000, 2))
    data = {"x": x.ravel(), "y": y.ravel(), "firm": np.arange(6000) // 2}
    data["pair"] = rng.permutation(6000) // 2
    found = hs.regression(data, "y ~ x | firm", resamples=1999, seed=1, **options)["x"]
    dx, dy = np.diff(x)[:, 0], np.diff(y)[:, 0]
    error = np.linalg.norm(dx * dy) / (dx @ dx)
    assert found.estimate == pytest.approx(dx @ dy / (dx @ dx))
    assert found.standard_error == pytest.approx(error, rel=0.06)
    assert found.high - found.low == pytest.approx(3.92 * error, rel=0.07)


def test_counts_are_repeated_rows_and_weightless_rows_do_nothing():
    data = panel().assign(w=lambda d: d.w * (d.firm != 3))
    counted = hs.regression(data, "y ~ x | firm + year", counts="k", weights="w", seed=1)["x"]
    rows = data.loc[data.index.repeat(data.k)].query("w > 0")
    written = hs.regression(rows, "y ~ x | firm + year", weights="w", seed=1)["x"]
    assert counted.estimate == pytest.approx(written.estimate)
    assert counted.standard_error == pytest.approx(written.standard_error, rel=0.04)


@pytest.mark.parametrize("sign", ":^")
def test_combinations_and_segments(sign):
    data = panel(60).assign(half=lambda d: d.firm % 2, cell=lambda d: d.g + d.year.astype(str))
    found = hs.regression(data, f"y ~ 0 + x | g{sign}year + firm", by="half", resamples=99)
    expected = hs.regression(data, "y ~ x + cell + C(firm)", by="half", resamples=99)
    np.testing.assert_allclose(found.estimates, expected["x"].estimates)


def test_one_treated_cluster_has_no_interval():
    data = panel(40).assign(treated=lambda d: (d.firm == 0) & (d.year > 2))
    found = hs.regression(data, "y ~ treated | firm + year", cluster="firm", seed=1)["treated"]
    assert "lone-unit" in [note.code for note in found.notes]
    assert (found.low, found.high) == (-np.inf, np.inf)


def test_effects_need_no_absorbed_effect_but_predictions_do():
    found, expected = both(panel(), "firm", "x * g", cluster="state", resamples=99)
    np.testing.assert_allclose(found.effects().estimates, expected.effects(["x", "g"]).estimates)
    with pytest.raises(hs.HowsureError, match="depends on the absorbed effects"):
        found.predict({"x": 1, "g": "a"})


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ x + level | firm", {}, "level does not vary once"),
        ("y ~ x + I(x + year) | firm + year", {}, "collinear"),
        ("y ~ x | firm:year", {}, "x does not vary once"),
        ("y ~ 1 | firm", {}, "no coefficient"),
        ("y ~ x | firm * year", {}, "list the categories"),
        ("y ~ x | firm | year", {}, "list the categories"),
        ("y ~ x |", {}, "list the categories"),
        ("k ~ x | firm", {"family": "poisson"}, "Only least squares"),
    ],
)
def test_refusals(formula, options, words):
    with pytest.raises(hs.HowsureError, match=words):
        hs.regression(panel(), formula, **options)

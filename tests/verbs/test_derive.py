"""Expressions of terms, against the same quantity asked for directly."""

import pickle

import numpy as np
import pandas as pd
import pytest

import howsure as hs
from howsure.reporting.repeat import python_call

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame({"a": RANDOM.gamma(4, size=240), "x": RANDOM.normal(size=240)})
DATA = DATA.assign(b=DATA.a + RANDOM.gamma(2, size=240), g=RANDOM.choice(list("pqr"), 240))
DATA = DATA.assign(y=DATA.a - DATA.b / 2 + RANDOM.normal(size=240), order=range(240))
DATA = DATA.assign(firm=RANDOM.integers(0, 30, 240), year=RANDOM.integers(0, 20, 240))
DESIGNS = [{}, {"cluster": "firm"}, {"strata": "firm"}, {"cluster": ["firm", "year"]}]


def assert_alike(found, expected, share=0.08):
    assert found.estimate == pytest.approx(expected.estimate)
    ends = pytest.approx((expected.low, expected.high), abs=share * (expected.high - expected.low))
    assert (found.low, found.high) == ends


@pytest.mark.parametrize("design", [*DESIGNS, {"time": "order"}])
def test_a_ratio_of_means_is_the_ratio_of_their_replicates(design):
    terms = hs.bootstrap(DATA, ["mean(a)", "mean(b)"], seed=1, **design)
    found = terms.derive("mean(a) / `mean(b)`")
    assert_alike(found, hs.bootstrap(DATA, "mean(a) / mean(b)", seed=1, **design), 0.15)
    assert found.p_value is None
    if design != DESIGNS[-1]:  # There each quantity is scaled to its own variance.
        np.testing.assert_allclose(found.replicates, terms[0].replicates / terms[1].replicates)


@pytest.mark.parametrize("design", [*DESIGNS, {"scheme": hs.Residual()}])
def test_a_gap_between_coefficients_is_a_coefficient_of_another_model(design):
    found = hs.regression(DATA, "y ~ a + b", seed=1, **design).derive("a - b")
    assert_alike(found, hs.regression(DATA, "y ~ a + I(a + b)", seed=1, **design)["a"])


def test_groups_can_be_set_against_each_other():
    found = hs.compare(DATA, "mean(a)", group="g", seed=1).derive("r - q")
    expected = hs.compare(DATA[DATA.g != "p"], "mean(a)", group="g", seed=1)
    assert_alike(found, expected)
    assert found.p_value == pytest.approx(expected.p_value, abs=0.03)


@pytest.mark.parametrize("design", DESIGNS[:2])
def test_a_monotone_function_keeps_the_interval_and_p_value(design):
    fit = hs.regression(DATA, "y ~ x + g", seed=1, **design)
    own, found = fit["g[T.q]"], fit.derive("exp(-`g[T.q]`)")
    assert (found.low, found.high) == pytest.approx(np.exp([-own.high, -own.low]))
    assert (found.null, found.p_value) == (1, pytest.approx(own.p_value))
    assert found.interval(level=0.8) == pytest.approx(
        np.exp(-np.array(own.interval(level=0.8)))[::-1]
    )


def test_a_falling_function_keeps_the_side_that_was_asked_for():
    found = hs.regression(DATA, "y ~ a", alternative="greater", seed=1).derive("-a")
    other = hs.regression(DATA, "y ~ a", alternative="less", seed=1)["a"]
    assert (found.low, found.high) == (pytest.approx(-other.high), np.inf)


def test_a_function_that_turns_or_has_a_pole_is_not_mapped_end_to_end():
    fit = hs.regression(DATA, "y ~ x", seed=1)
    assert fit["x"].low < 0 < fit["x"].high
    assert fit.derive("x ** 2").low < 1e-4
    assert (fit.derive("1 / x").low, fit.derive("1 / x").high) == (-np.inf, np.inf)


def test_each_segment_has_its_own_answer_and_segments_do_not_mix():
    terms = hs.bootstrap(DATA, {"A": "mean(a)", "B": "mean(b)"}, by="g", resamples=199, seed=1)
    means = DATA.groupby("g")[["a", "b"]].mean()
    np.testing.assert_allclose(terms.derive("A - B").estimates, means.a - means.b)
    with pytest.raises(hs.HowsureError, match="do not share resamples"):
        terms["A"].derive("p - q")


def test_derived_terms_can_be_pickled_derived_from_and_repeated():
    fit = pickle.loads(pickle.dumps(hs.regression(DATA, "y ~ a + b", resamples=199, seed=1)))
    twice = pickle.loads(pickle.dumps(fit.derive({"u": "exp(a)", "v": "exp(b)"}))).derive("u / v")
    assert twice.estimate == pytest.approx(np.exp(fit["a"].estimate - fit["b"].estimate))
    assert eval(python_call(twice.call), {"hs": hs, "data": DATA}).low == twice.low


def test_a_coefficient_that_rests_on_one_row_leaves_no_bound():
    found = hs.regression(DATA, "y ~ a + I(order == 3)", seed=1).derive("a + `I(order == 3)`")
    assert (found.low, found.high) == (-np.inf, np.inf)


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("a - nothing", "nothing"),
        ("2 + 2", "no term in it"),
        ("mean(a)", "cannot use 'mean'"),
        ("log(b - 100)", "no finite value"),
        ("log(a)", "could be that term"),
        (len, "as text"),
    ],
)
def test_refusals(expression, words):
    with pytest.raises(hs.HowsureError, match=words):
        hs.regression(DATA, "y ~ a + b + log(a)", resamples=99, seed=1).derive(expression)


def test_tests_and_jackknives_have_no_shared_resamples():
    with pytest.raises(hs.HowsureError, match="no shared resamples"):
        hs.jackknife(DATA, ["mean(a)", "mean(b)"]).derive("mean(a) - mean(b)")

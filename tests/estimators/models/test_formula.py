"""Formulas give Formulaic's own matrix, and never run as Python."""

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import howsure as hs
from howsure.data.table import to_table
from howsure.estimators.models.coding import build_matrix
from howsure.estimators.models.formula import read_formula
from howsure.verbs.regression import columns_of

RANDOM = np.random.default_rng(0)
DATA = {
    "y": RANDOM.normal(size=90),
    "x": RANDOM.lognormal(size=90),
    "unit price": RANDOM.lognormal(size=90),
    "a": RANDOM.choice(["p", "q", "r"], 90),
    "b": RANDOM.choice(["u", "v"], 90),
    "k": RANDOM.integers(8, 12, 90),
}


def matrix_of(text, data=DATA):
    table = to_table(data)
    return build_matrix(read_formula(text, table.resolve), table.__getitem__)


@pytest.mark.parametrize(
    "right",
    [
        "1", "x - 1", "-1 + x", "0 + a", "0 + a + b", "a * b", "a:b", "a:b - 1", "a / x",
        "x * C(k)", "(x + a + b) ** 2", "x:a + b", "a * b - a", "np.log(x) + I(x ** 2)",
        "`unit price` + log(`unit price`):b", "{x + 1}",
    ],
)  # fmt: skip
def test_matrix_is_formulaics(right):
    expected, found = formulaic.model_matrix(right, pd.DataFrame(DATA)), matrix_of(f"y ~ {right}")
    assert found.names == list(expected.columns)
    np.testing.assert_allclose(found.columns()[:-1].T, expected.to_numpy(float))


def test_case_does_not_make_a_new_factor():
    assert matrix_of("Y ~ A * x - a:X").names == ["Intercept", "A[T.q]", "A[T.r]", "x"]


def test_baseline_can_be_chosen():
    found = matrix_of("y ~ C(a, baseline='q')")
    assert found.names == ["Intercept", "C(a)[T.p]", "C(a)[T.r]"]
    np.testing.assert_array_equal(found.columns()[1:-1], [DATA["a"] == "p", DATA["a"] == "r"])


def test_columns_of():
    assert columns_of("log(y) ~ C(`a b`) * I(x > z) + x - 1") == ["y", "a b", "x", "z"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("y", "one response"), ("~ x", "one response"), ("y + k ~ x", "one response"),
        ("y ~ .", "name each"), ("y ~ 0", "no coefficient"), ("y ~ x & a", "not allowed"),
        ("y ~ x ** 2", "inside I"), ("y ~ 2 * x", "inside I"), ("y ~ x + y", "both sides"),
        ("y ~ (x", "out of place"), ("y ~ log(x", "never closed"), ("y ~ I(3)", "no column"),
        ("y ~ (x + a + k) ** 40", "too many terms"), ("y ~ " + "x + " * 400 + "x", "over 500"),
        ("y ~ xx", "Did you mean 'x'"), ("a ~ x", "not numeric"), ("C(k) ~ x", "of numbers"),
        ("y ~ poly(x, 2)", "No function"), ("y ~ C(a, baseline='z')", "No baseline 'z'"),
        ("y ~ C(a, b)", "baseline="), ("y ~ log(y)", "no finite value"), (None, "is text"),
        ("y ~ C(x) * a", "limit is 200"), ("y ~ C(x > 0)", "in every row"),
    ],
)  # fmt: skip
def test_refusals(text, cause):
    with pytest.raises(hs.HowsureError, match=cause):
        hs.regression(DATA, text)


@pytest.mark.parametrize(
    "factor",
    ["I(x + open({0!r}, 'w').tell())", "{{x.tofile({0!r})}}", "C(np.save({0!r}, x))",
     "I([open({0!r}, 'w') for _ in x])", "I(x + (lambda: open({0!r}, 'w'))())"],
)  # fmt: skip
def test_factors_are_not_run(factor, tmp_path):
    with pytest.raises(hs.HowsureError):
        hs.regression(DATA, "y ~ " + factor.format(str(tmp_path / "made")))
    assert not list(tmp_path.iterdir())


def test_the_callers_names_are_out_of_reach():
    with pytest.raises(hs.HowsureError, match="No column 'RANDOM'"):
        hs.regression(DATA, "y ~ RANDOM")


PIECES = ["x", "a", "b", "C(k)", "log(x)", "0", "1", "2", "`", "'", "{", "~", ".", "%in%", "["]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PIECES, *"+-*/:^() ", " + ", "**"]), max_size=7))
def test_any_text_is_read_or_refused(pieces):
    try:
        found = matrix_of("y ~ " + "".join(pieces))
    except hs.HowsureError as error:
        assert str(error).endswith(".")
    else:
        assert found.columns()[:-1].shape == (len(set(found.names)), 90)


def test_a_misspelt_label_is_refused_and_an_absent_one_noted():
    with pytest.raises(hs.HowsureError, match="'P'"):
        hs.regression(DATA, "y ~ I(a == 'P')")
    fit = hs.regression(DATA, "y ~ I(a in ['p', 'elsewhere'])", resamples=99, seed=1)
    assert "absent-label" in [note.code for note in fit.notes]


@pytest.mark.parametrize("hole", ["x", "a"])
def test_rows_that_fill_handles_are_kept(hole):
    data = pd.DataFrame(DATA)
    data.loc[:19, hole] = None
    data.loc[18:21, "y"] = None
    value = {"x": 0, "a": "p"}[hole]
    fit = hs.regression(data, f"y ~ fill({hole}, {value!r}) + missing({hole})", resamples=99)
    by_hand = data.assign(filled=data[hole].fillna(value), gone=data[hole].isna())
    expected = hs.regression(by_hand, "y ~ filled + gone", resamples=99)
    assert (fit[0].n, fit[0].dropped) == (86, 4)
    np.testing.assert_allclose(fit.estimates, expected.estimates)

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import howsure as hs

QUICK = {"seed": 1, "resamples": 199}
TABLES = [dict, pd.DataFrame, pl.DataFrame, pa.table]
SMALL = {
    "age": np.array([3.0, 1, 4, 1.5, 9, 2]),
    "treated": np.array([True, False, True, False, False, True]),
    "y": np.array([2.0, 7, 1, 8, 2.5, 3]),
}


def effect(table):
    age, treated, y = (np.asarray(table[name]) for name in SMALL)
    assert treated.dtype == bool or isinstance(table, dict)
    return np.linalg.lstsq(np.c_[np.ones(len(y)), treated, age], y)[0][1]


@pytest.mark.parametrize("table", TABLES)
def test_a_function_of_a_table_needs_the_column_named(table):
    with pytest.raises(hs.HowsureError, match="shuffle='age'"):
        hs.permutation_test(table(SMALL), effect)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("names", [["treated"], ["treated", "age"]])
def test_only_the_named_columns_move(table, names):
    orders = map(list, itertools.permutations(range(6)))
    expected = [effect(SMALL | {name: SMALL[name][order] for name in names}) for order in orders]
    found = hs.permutation_test(table(SMALL), effect, shuffle=names)
    assert np.sort(found.null_distribution) == pytest.approx(np.sort(expected))
    assert found.shuffled == ", ".join(names)


def test_a_function_keeps_the_strata_and_the_types():
    table = pd.DataFrame({"site": list("aaabbb"), "arm": pd.Categorical(list("xyxyxy"))})
    table["y"] = [1, 2, 3, 4, 5, 7]

    def total(d):
        assert d.dtypes.equals(table.dtypes)
        assert (d.arm[d.site == "a"] == "x").sum() == 2
        return d.y[d.arm == "x"].sum()

    found = hs.permutation_test(table, total, shuffle="arm", strata="site", alternative="less")
    assert (found.resamples, found.p_value) == (36, 5 / 9)


def test_a_tuple_and_a_matrix_name_columns_by_position():
    columns = tuple(np.asarray(column, float) for column in SMALL.values())
    assert hs.permutation_test(columns, lambda a, t, y: a @ y).shuffled == "x"
    matrix, product = np.column_stack(columns), lambda m: m[:, 1] @ m[:, 2]
    assert hs.permutation_test(matrix, product, shuffle=1).shuffled == "y"
    with pytest.raises(hs.HowsureError, match="shuffle=0"):
        hs.permutation_test(matrix, product)


def test_terms_share_the_shuffles_of_the_named_column(rng):
    table = dict(zip("xy", rng.normal(size=(2, 30)), strict=True))
    for name in ("corr", "mae"):
        one, two = hs.permutation_test(table, [f"{name}(x, y)", f"{name}(y, x)"], shuffle="y")
        assert one.null_distribution == pytest.approx(two.null_distribution)
        assert (one.shuffled, two.shuffled) == ("y", "y")


@pytest.mark.parametrize(
    ("statistic", "options", "words"),
    [
        (effect, {"shuffle": "treatd"}, "Did you mean 'treated'"),
        (effect, {"shuffle": list(SMALL)}, "some but not all"),
        (effect, {"shuffle": SMALL["treated"]}, "column's name"),
        (effect, {"shuffle": "treated", "strata": "treated"}, "cannot move"),
        ("mean(y)", {"shuffle": "age", "group": "treated"}, "Leave out shuffle"),
        ("mean(y * age)", {"shuffle": "age"}, "two columns"),
        ("corr(y, age)", {"shuffle": "treated"}, "No column 'treated'"),
        ("corr(y * treated, age)", {"shuffle": "treated"}, "first argument"),
    ],
)
def test_a_shuffle_that_means_nothing_is_refused(statistic, options, words):
    with pytest.raises(hs.HowsureError, match=words):
        hs.permutation_test(SMALL, statistic, **options)


def gap(g, y):
    return y[g == 1].mean() - y[g == 0].mean()


def variance_ratio(g, y):
    return y[g == 1].var() / y[g == 0].var()


def kolmogorov(g, y):
    g = g[np.argsort(y)]
    return np.abs(np.cumsum(g / g.sum() - (1 - g) / (1 - g).sum())).max()


@pytest.mark.parametrize("treated", [12, 30])
@pytest.mark.parametrize(
    ("statistic", "tails"),
    [
        (kolmogorov, "greater"),
        (lambda g, y: abs(gap(g, y)), "greater"),
        (lambda g, y: abs(np.log(variance_ratio(g, y))), "greater"),
        ("corr(x, y) ** 2", "greater"),
        (lambda g, y: np.exp(-(gap(g, y) ** 2)), "less"),
        (gap, "doubled"),
        (variance_ratio, "doubled"),
        (lambda g, y: np.exp(gap(g, y)), "doubled"),
        ("2 * corr(x, y)", "doubled"),
    ],
)
def test_a_distance_has_one_tail_and_a_signed_statistic_two(statistic, tails, treated, rng):
    data = (np.arange(60) < treated) * 1.0, rng.normal(size=60)
    assert hs.permutation_test(data, statistic, **QUICK).tails == tails


def test_chi_square_of_text_agrees_with_its_theory():
    counts = np.array([[30, 20, 25], [22, 31, 24], [25, 26, 33]])
    row, column = np.divmod(np.repeat(range(9), counts.ravel()), 3)
    table = pl.DataFrame({"a": np.array(list("pqr"))[row], "b": column})

    def chi_square(d):
        cells = stats.contingency.crosstab(d["a"].to_numpy(), d["b"].to_numpy()).count
        return stats.chi2_contingency(cells).statistic

    found = hs.permutation_test(table, chi_square, shuffle="a", seed=1, resamples=499)
    assert found.p_value == pytest.approx(stats.chi2_contingency(counts).pvalue, abs=0.06)


def test_each_part_of_an_answer_has_its_own_tails(rng):
    data = np.arange(40) % 2, rng.normal(size=40)
    found = hs.permutation_test(data, lambda *d: {"gap": gap(*d), "ks": kolmogorov(*d)}, **QUICK)
    assert [row.tails for row in found] == ["doubled", "greater"]


def test_an_absolute_difference_is_scipys_exact_two_sided_test(rng):
    g, y = np.array([0, 0, 0, 1, 1, 1, 1]), rng.normal(size=7)
    expected = stats.permutation_test(
        (y[:3], y[3:]), lambda a, b: abs(a.mean() - b.mean()), alternative="greater"
    )
    found = hs.permutation_test((g, y), lambda *d: abs(gap(*d)))
    assert found.p_value == pytest.approx(expected.pvalue)

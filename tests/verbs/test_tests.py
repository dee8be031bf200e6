import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import howsure as hs


def welch(a, b, axis=-1):
    return stats.ttest_ind(b, a, axis=axis, equal_var=False).statistic


def splits(values, size):
    for chosen in itertools.combinations(range(len(values)), size):
        yield [values[i] for i in chosen], [v for i, v in enumerate(values) if i not in chosen]


def test_ties_are_counted_where_rounding_would_hide_them():
    data = {"a": [0.1, 0.2, 0.3, 0.4], "b": [0.4, 0.3, 0.2, 0.1]}
    assert hs.permutation_test(data, studentize=False, alternative="less").p_value == 44 / 70
    assert hs.permutation_test(data, studentize=False).p_value == 1


@given(
    st.lists(st.integers(0, 12), min_size=6, max_size=9),
    st.sampled_from([0, 1, 1000, 10**6, -(10**9)]),
    st.sampled_from(["mean", "welch", "median", "var"]),
)
def test_one_decimal_data_agrees_with_rational_arithmetic(tenths, offset, name):
    def mean(x):
        return sum(x) / len(x)

    def var(x):
        return sum((v - mean(x)) ** 2 for v in x) / (len(x) - 1)

    def median(x):
        return (sorted(x)[len(x) // 2] + sorted(x)[(len(x) - 1) // 2]) / 2

    def score(a, b):
        if name != "welch":
            return abs((of := {"mean": mean, "median": median, "var": var}[name])(b) - of(a))
        top, bottom = (mean(b) - mean(a)) ** 2, var(a) / len(a) + var(b) / len(b)
        return top / bottom if bottom else float("inf") if top else 0

    exact = [offset + Fraction(each, 10) for each in tenths]
    scores = [score(*split) for split in splits(exact, 3)]
    data = {"a": list(map(float, exact[:3])), "b": list(map(float, exact[3:]))}
    result = hs.permutation_test(data, name.replace("welch", "mean"), studentize=name == "welch")
    assert result.exact and result.p_value == np.mean([each >= scores[0] for each in scores])


def test_random_shuffles_approach_the_exact_test(rng):
    data = {"a": rng.exponential(size=7), "b": rng.exponential(2, size=8)}
    exact = hs.permutation_test(data)
    drawn = hs.permutation_test(data, exact=False, resamples=99_999, seed=1)
    naive = [welch(*split) for split in splits([*data["a"], *data["b"]], 7)]
    assert np.sort(exact.null_distribution) == pytest.approx(np.sort(naive))
    assert (exact.observed, exact.p_error) == (pytest.approx(naive[0]), 0)
    assert drawn.p_value == pytest.approx(exact.p_value, abs=4 * drawn.p_error)


@pytest.mark.parametrize("counted", [False, True])
def test_large_zero_one_data_gives_fishers_test(counted):
    data = {"y": np.array([1, 0, 1, 0]), "arm": np.array([0, 0, 1, 1])}
    counts = np.array([40, 960, 90, 1410])
    if not counted:
        data, counts = {name: column.repeat(counts) for name, column in data.items()}, None
    result = hs.permutation_test(
        data, "mean(y)", group="arm", counts=counts, alternative="greater", resamples=99_999, seed=1
    )
    fisher = stats.fisher_exact([[90, 1410], [40, 960]], "greater").pvalue
    assert result.p_value == pytest.approx(fisher, abs=4 * result.p_error)


def test_pairs_and_one_sample_flip_signs(rng):
    a, b = rng.normal(size=(2, 10))
    flips = np.array(list(itertools.product([1, -1], repeat=10)))
    t = stats.ttest_1samp(flips * (b - a - 0.2), 0, axis=1).statistic
    expected = np.mean(abs(t) >= abs(t[0]) - 1e-12)
    paired = hs.permutation_test({"a": a, "b": b}, pair=True, null=0.2)
    alone = hs.permutation_test(b - a, null=0.2)
    assert paired.p_value == alone.p_value == expected
    assert paired.estimate == pytest.approx(alone.estimate) == np.mean(b - a)


@pytest.mark.parametrize("statistic", ["corr", "slope", "cov", lambda x, y: x @ y])
def test_association_tries_every_order(statistic, rng):
    x, y = rng.normal(size=(2, 6))
    expected = np.mean([np.dot(order, y) >= x @ y - 1e-12 for order in itertools.permutations(x)])
    result = hs.permutation_test((x, y), statistic, studentize=False, alternative="greater")
    assert (result.design, result.resamples, result.p_value) == ("association", 720, expected)


def test_the_overall_test_is_the_permuted_f(rng):
    groups = [rng.normal(k / 2, size=n) for k, n in enumerate([2, 3, 3])]
    expected = stats.permutation_test(
        groups, lambda *g, axis: stats.f_oneway(*g, axis=axis).statistic, alternative="greater"
    )
    result = hs.permutation_test(dict(zip("abc", groups, strict=True)), studentize=False)
    assert (result.design, result.p_value) == ("overall", pytest.approx(expected.pvalue))
    assert len(hs.permutation_test(dict(zip("abc", groups, strict=True)), baseline="a")) == 2


def test_whole_clusters_are_shuffled(rng):
    means = rng.normal(size=8)
    data = {"x": means.repeat(5), "id": np.arange(40) // 5, "arm": np.arange(40) // 20}
    result = hs.permutation_test(data, "mean(x)", group="arm", cluster="id")
    assert (result.resamples, result.p_value) == (
        70,
        hs.permutation_test({"a": means[:4], "b": means[4:]}).p_value,
    )


def test_labels_stay_within_strata():
    """The arms differ only in their mix of strata."""
    site, arm = np.repeat([0, 1], 8), np.array([0] * 6 + [1] * 2 + [0] * 2 + [1] * 6)
    data = {"x": 10.0 * site + np.tile([0, 1], 8), "arm": arm, "site": site}
    result = hs.permutation_test(data, "mean(x)", group="arm", strata="site")
    assert (result.resamples, result.p_value) == (28 * 28, 1)


def test_a_missing_cell_is_reported_and_changes_nothing_else(penguins):
    result = hs.permutation_test(
        penguins, "mean(body_mass_g)", group="species", where="species != 'Gentoo'", seed=1
    )
    assert (result.dropped, result.n) == (1, 219) and 0.5 < result.p_value < 0.7


@pytest.mark.parametrize("verb", [hs.permutation_test, hs.bootstrap_test, hs.compare])
def test_p_is_one_for_constant_data_and_never_zero(verb):
    assert verb({"a": [0.1] * 20, "b": [0.1] * 30}).p_value == 1
    assert 0 < verb({"a": range(30), "b": range(1000, 1030)}, resamples=999).p_value <= 0.002


def test_a_small_skewed_group_doubles_the_smaller_tail(rng):
    sizes = {"absolute": 80, "doubled": 100}
    for tails, n in sizes.items():
        assert (
            hs.permutation_test({"a": rng.random(n), "b": rng.random(20)}, resamples=99).tails
            == tails
        )


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("studentize", [False, True])
def test_the_bootstrap_test_agrees_with_a_naive_loop(pooled, studentize, rng):
    a, b = rng.normal(size=18), rng.normal(0.9, 2, size=23)
    sources = [np.concatenate([a, b])] * 2 if pooled else [a - a.mean(), b - b.mean()]
    score = welch if studentize else lambda a, b: b.mean(-1) - a.mean(-1)
    naive = score(rng.choice(sources[0], (50_000, 18)), rng.choice(sources[1], (50_000, 23)))
    result = hs.bootstrap_test(
        {"a": a, "b": b}, pooled=pooled, studentize=studentize, resamples=50_000, seed=1
    )
    assert result.observed == pytest.approx(score(a, b))
    assert result.p_value == pytest.approx(
        np.mean(abs(naive) >= abs(score(a, b))), abs=6 * result.p_error
    )


def test_a_share_is_tested_against_a_coin():
    result = hs.bootstrap_test([0] * 10, null=0.05, alternative="less", seed=1)
    assert result.p_value == pytest.approx(0.95**10, abs=4 * result.p_error)


def test_too_few_arrangements_are_mentioned():
    result = hs.permutation_test({"a": [1, 2, 3], "b": [7, 8, 9]})
    assert result.p_value == 0.1 and [note.code for note in result.notes] == ["few-resamples"]


@pytest.mark.parametrize(
    ("data", "statistic", "options", "message"),
    [
        (range(30), "var", {}, "flips values"),
        (range(30), "mean", {"exact": True}, "at most 10,000,000"),
        ((range(9), range(9)), "corr(x, y) - spearman(x, y)", {}, "one statistic at a time"),
        ((range(9), range(9)), "corr", {"null": 0.5}, "bootstrap_test"),
        ({"a": range(9), "b": range(9)}, "var", {"null": 1}, "moves one group"),
    ],
)
def test_what_cannot_be_permuted_is_refused(data, statistic, options, message):
    with pytest.raises(hs.HowsureError, match=message):
        hs.permutation_test(data, statistic, **options)


def test_an_outlier_in_one_group_costs_the_other_no_digits(rng):
    x, group = rng.normal(size=30), np.arange(30) % 2
    x[1] = 1e5
    both = ["kurtosis", lambda values: stats.kurtosis(values)]
    own, plain = hs.permutation_test(x, both, group=group, studentize=False, resamples=199, seed=1)
    np.testing.assert_allclose(own.replicates, plain.replicates, atol=1e-8)

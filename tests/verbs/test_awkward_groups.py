"""Groups with no spread, rare events, uneven strata and missing partners."""

import math

import numpy as np
import pytest
from scipy import stats

import howsure as hs

RARE = {"a": [0] * 20, "b": [0] * 1900 + [25] * 100}


def codes(result):
    return {note.code for note in result.notes}


@pytest.mark.parametrize("verb", [hs.compare, hs.bootstrap_test])
def test_a_group_with_no_events_borrows_the_others_spread(verb):
    spread = np.std(RARE["b"], ddof=1)
    expected = 2 * stats.t.sf(1.25 / spread / math.sqrt(1 / 20 + 1 / 2000), 1999)
    assert verb(RARE, seed=1).p_value == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("verb", [hs.compare, hs.bootstrap_test])
@pytest.mark.parametrize("amounts", [True, False])
def test_rare_events_in_a_small_group_are_not_called_different(verb, amounts, rng):
    def p_value():
        x = (rng.random(1050) < 0.02) * (rng.lognormal(3, 0.5, 1050) if amounts else 1)
        return verb({"a": x[:50], "b": x[50:]}, seed=rng, resamples=499).p_value

    assert np.mean([p_value() < 0.05 for _ in range(150)]) < 0.1


@pytest.mark.parametrize("sign", [1, -1])
def test_a_lift_to_nothing_is_as_uncertain_as_the_difference(sign):
    groups = {"a": sign * np.array([0] * 97 + [3, 5, 9]), "b": [0] * 100}
    lift, difference = (hs.compare(groups, effect=e, seed=1) for e in ("lift", "difference"))
    assert lift.p_value == pytest.approx(difference.p_value, rel=1e-4)
    assert (lift.verdict, "flat-group" in codes(lift)) == ("cannot tell", True)


@pytest.mark.parametrize(
    ("n", "pair", "p"), [(2, None, 1 / 3), (4, None, 2 / 70), (4, True, 1 / 8)]
)
def test_two_constant_groups_get_the_exact_permutation_p_value(n, pair, p):
    result = hs.compare({"a": [3] * n, "b": [4] * n}, pair=pair, seed=1)
    assert result.p_value == pytest.approx(p, rel=1e-4)


def test_no_variation_is_never_too_small_to_matter():
    for values in ([0, 1] * 10, [2, 7] * 10):
        result = hs.compare({"a": values, "b": values}, pair=True, matters=0.01, seed=1)
        assert result.verdict == "cannot tell"


def test_two_models_that_always_agree_get_tangos_interval():
    y, z = np.arange(40) % 2, stats.norm.ppf(0.975)
    result = hs.bootstrap({"y": y, "p": y, "q": y}, "100 * (accuracy(y, p) - accuracy(y, q))")
    assert (-result.low, result.high) == pytest.approx([100 * z * z / (40 + z * z)] * 2)


def test_a_perfect_balanced_accuracy_has_a_width():
    y = np.arange(40) % 2
    result = hs.bootstrap({"y": y, "p": y}, "(recall(y, p) + recall(y, p, positive=0)) / 2")
    assert 0.8 < result.low < 0.95 < result.high == 1


@pytest.mark.parametrize(
    "statistic", ["f1(y, p)", "mcc(y, p)", "auc(y, x)", "median(x)", "quantile(x, 0.7)", "iqr(x)"]
)
def test_a_bootstrap_test_agrees_with_the_default_interval(statistic, rng):
    y = np.arange(30) % 2
    data = {"y": y, "p": y, "x": y + rng.normal(size=30)}
    low = hs.bootstrap(data, statistic, seed=1).low
    inside, outside = (
        hs.bootstrap_test(data, statistic, null=low + d, seed=1) for d in (0.01, -0.01)
    )
    assert outside.p_value < 0.05 < inside.p_value


def test_a_bootstrap_test_cannot_reject_values_beyond_the_data(rng):
    x = rng.random(50)
    for statistic in ("max", "quantile(0.99)"):
        assert hs.bootstrap_test(x, statistic, null=2, seed=1).p_value > 0.5


@pytest.mark.parametrize("sign", [1, -1])
def test_an_overall_test_of_two_groups_is_two_sided(sign):
    data = {"x": sign * np.array([1, 2, 3, 4, 5, 6, 7, 9, 1, 2, 3, 4]), "g": list("aaaabbbbaacc")}
    rows = hs.permutation_test(data | {"s": [0] * 8 + [1] * 4}, "mean(x)", group="g", by="s")
    assert (rows[0].p_value, rows[0].estimate) == (pytest.approx(2 / 70), 4.25)


@pytest.mark.parametrize("statistic", ["mean(y)", "median(y)"])
def test_an_overall_test_looks_within_uneven_strata(statistic, rng):
    g = np.concatenate([np.repeat(np.roll([0, 1, 2], k), [40, 10, 10]) for k in range(3)])
    s = np.repeat([0, 1, 2], 60)
    data = {"g": g, "s": s, "y": 4 * s - 3 * (g == 2) + rng.normal(size=180)}
    result = hs.permutation_test(data, statistic, group="g", strata="s", seed=1, resamples=999)
    assert result.p_value < 0.01
    assert "uneven-strata" in codes(result)


def test_strata_that_are_evenly_shared_get_no_note(rng):
    data = {"g": rng.integers(2, size=200), "s": rng.integers(5, size=200), "y": rng.random(200)}
    assert "uneven-strata" not in codes(hs.compare(data, "mean(y)", group="g", strata="s"))


def test_a_smaller_loss_is_higher_under_every_effect():
    groups = {"a": [-10, -11, -9, -10, -12], "b": [-5, -4, -6, -5, -4]}
    effects = ("difference", "ratio", "lift")
    assert {hs.compare(groups, effect=e, seed=1).verdict for e in effects} == {"higher"}


@pytest.mark.parametrize(
    ("data", "statistic", "null"),
    [
        ([0] * 99 + [1], "mean", 0.03),
        ({"a": [0] * 50, "b": [0] * 50}, "mean", 0.01),
        ({"a": [1, 2, 4], "b": [1, 5, 9]}, lambda x: x.std(), 2),
        ([-1, 0.5, 2, 4], "quantile(0.9)", 0),
        ([-1, 0.5, 2, 4], "max", 0),
    ],
)
def test_values_are_moved_only_where_the_statistic_follows(data, statistic, null):
    with pytest.raises(hs.HowsureError, match="Use bootstrap_test"):
        hs.permutation_test(data, statistic, null=null)


def test_a_fair_coin_gets_the_sign_test():
    result = hs.permutation_test([1] * 9 + [0] * 3, null=0.5)
    assert result.p_value == pytest.approx(stats.binomtest(9, 12).pvalue)


@pytest.mark.parametrize("offset", [0, 70, 70_000])
def test_ties_survive_a_subtraction_in_the_expression(offset):
    a, b = np.array([[3, 1, 3, 5, 2, 1, 3, 1], [2, 7, 7, 2, 2, 5, 7, 3]])
    data = {"a": (offset + a / 10).round(1), "b": (offset + b / 10).round(1)}
    assert hs.permutation_test(data, "mean(b - a)").p_value == hs.permutation_test(b - a).p_value


@pytest.mark.parametrize("verb", [hs.compare, hs.permutation_test, hs.bootstrap_test])
def test_a_group_with_no_usable_rows_keeps_its_row(verb):
    data = {"g": list("aaabbcccd"), "x": [1, 2, 4, math.nan, math.nan, 3, 5, 8, 1]}
    rows = verb(data, "mean(x)", group="g", baseline="a", seed=1)
    assert [(row.group, "unusable" in codes(row)) for row in rows] == [
        ("b", True),
        ("c", False),
        ("d", True),
    ]


@pytest.mark.parametrize("verb", [hs.compare, hs.permutation_test, hs.bootstrap_test])
def test_pairs_are_matched_for_each_group(verb, rng):
    x, ids = rng.normal(size=64), [*range(30), *range(30), *range(4)]
    data = {"x": x, "id": ids, "g": ["a"] * 30 + ["b"] * 30 + ["c"] * 4}
    b, c = verb(data, "mean(x)", group="g", pair="id", baseline="a", seed=1)
    assert (b.n, b.dropped, c.n, c.dropped) == (60, 0, 8, 26)
    assert b.estimate == pytest.approx((x[30:60] - x[:30]).mean())
    assert c.estimate == pytest.approx((x[60:] - x[:4]).mean())
    assert b.standard_error == pytest.approx(stats.sem(x[30:60] - x[:30]), rel=0.1)


def test_a_simultaneous_result_gives_its_own_interval_again(rng):
    data = {"x": rng.random(60), "y": rng.random(60), "g": np.arange(60) % 2}
    row, _ = hs.compare(data, ["mean(x)", "mean(y)"], group="g", simultaneous=True, seed=1)
    assert row.interval() == (row.low, row.high)


def test_a_cut_against_other_labels_is_refused():
    with pytest.raises(hs.HowsureError, match="`y` == 1"):
        hs.bootstrap({"y": [-1, 1] * 10, "s": [0.1, 0.9] * 10}, "f1(y, s > 0.5)")


def test_a_function_of_both_groups_is_refused():
    with pytest.raises(hs.HowsureError, match="one group's data"):
        hs.permutation_test({"a": [1, 2], "b": [3, 4]}, lambda a, b: b.mean() - a.mean())


def test_a_total_borrows_in_proportion_to_its_rows():
    error = np.std(RARE["b"], ddof=1) * math.sqrt(2020)
    assert hs.compare(RARE, "sum", seed=1).high == pytest.approx(2500 + 1.96 * error, rel=0.02)


def test_a_group_that_is_constant_by_design_borrows_nothing(rng):
    other = rng.normal(50, 20, 100)
    result = hs.compare({"a": [5.0] * 10, "b": other}, effect="ratio", seed=1)
    assert result.high == pytest.approx(hs.bootstrap(other, seed=1).high / 5, rel=0.02)


def test_pairs_that_all_agree_get_tangos_interval():
    y, z = np.arange(1000) % 2, stats.norm.ppf(0.975)
    assert hs.compare({"a": y, "b": y}, pair=True).high == pytest.approx(z * z / (1000 + z * z))


def test_a_bootstrap_test_keeps_the_intervals_guards(rng):
    assert hs.bootstrap_test([1, 2], seed=1).p_value == pytest.approx(
        stats.ttest_1samp([1, 2], 0).pvalue, abs=0.002
    )
    data = {"x": rng.normal(5, 1, 30), "y": stats.zscore(rng.normal(size=30)) + 0.1}
    result = hs.bootstrap_test(data, "mean(x) / mean(y)", null=-500, seed=1)
    assert result.p_value > 0.05 and "denominator" in codes(result)

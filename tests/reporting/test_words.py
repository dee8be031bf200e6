import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

import howsure as hs
from howsure.reporting.presenters import present
from howsure.results.call import Call
from howsure.results.values import Comparison, Results

BASE = np.random.default_rng(1).normal(10, 1, 400)


def sentence(result):
    return present(result).sentence()


def flat(shown):
    return " ".join(str(shown).split())


def test_every_result_fits_and_says_nothing_false(any_result):
    shown = f"{any_result!r}\n{any_result.explain()!r}"
    assert max(map(cell_len, shown.splitlines())) <= 80
    assert not re.search(r"no difference|% chance|\bsafe\b|\bnan\b|None\b(?!\))", flat(shown))
    assert "No interval or test repairs a biased sample" in any_result.explain()


def test_the_absence_of_notes_is_not_called_safety(result):
    assert not result("one").notes
    assert "not proof that the answer is right" in result("one").explain()
    assert "No check raised a doubt" not in result("constant").explain()
    assert result("constant").notes[0].remedy in result("constant").explain()


@pytest.mark.parametrize(
    ("shift", "options", "words"),
    [
        (1, {}, "evidence that mean is higher in new than in old"),
        (-1, {}, "evidence that mean is lower in new than in old"),
        (0.01, {}, "cannot tell whether mean is higher or lower in new than in old"),
        (-1, {"alternative": "greater"}, "cannot tell whether mean is higher in new"),
        (0.01, {"matters": 0.5}, "between new and old is too small to matter"),
    ],
)
def test_verdicts(shift, options, words):
    groups = {"old": BASE, "new": BASE + shift}
    assert words in sentence(hs.compare(groups, seed=1, resamples=999, **options))


def test_a_test_is_judged_at_its_level():
    groups = {"a": [1, 2, 3, 4], "b": [5, 6, 7, 9]}  # p = 2/70
    assert sentence(hs.permutation_test(groups)).startswith("There is evidence")
    assert sentence(hs.permutation_test(groups, level=0.99)).startswith("We cannot tell")


def test_how_the_answer_was_found_is_shown(result):
    assert "block length 7 " in flat(result("series"))
    assert re.search(r"Monte Carlo error [\d.]+ at the low end", flat(result("one")))
    assert re.search(r"Monte Carlo error [\d.]+ in p", flat(result("test")))
    assert "400 used, 1 dropped" in flat(hs.bootstrap([*BASE, None], resamples=99))
    assert "interval at least" in flat(result("unbounded"))
    assert "lone=one: There is only one row" in flat(result("unusable"))


def test_labels_stay_text(result, labels):
    assert all(label in repr(result("labels")) for label in labels)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=120), min_size=5, max_size=5), st.integers(-40, 40))
def test_any_labels_and_magnitudes_fit_with_no_number_lost(names, power):
    size = 10.0**power
    rows = [
        Comparison(
            term=str(i), statistic=names[i], segment={names[2]: names[3]}, call=Call("", "", {}),
            group=names[4] + str(i), baseline=names[3], effect="difference", method="t", level=0.95,
            estimate=size, low=-size, high=3 * size, p_value=0.123, p_adjusted=0.456,
            verdict="cannot tell", baseline_n=1234, group_n=5678 + i, seed=1,
        )
        for i in range(2)
    ]  # fmt: skip
    presenter = present(Results(tuple(rows)))
    fitted, full = presenter.summary(), presenter.in_full()
    assert max(map(cell_len, f"{fitted}\n{full}".split("\n"))) <= 80
    assert "\x1b" not in fitted + full
    assert "0.46" in fitted
    assert "5,679" in fitted or "not shown" in fitted
    assert all(figure in full for figure in ("0.12", "0.46", "1,234", "5,679"))


def test_a_long_repr_says_what_it_left_out(result):
    many = Results(result("unusable").rows * 50)
    assert "and 40 more terms" in repr(many)


def test_an_estimate_is_printed_as_it_is():
    values = [3, 8, 14, 25, 40, 120, 2500]
    assert " is 25 " in sentence(hs.bootstrap(values, "median", resamples=999, seed=1))
    assert " is 387 " in sentence(hs.jackknife(values, "mean"))
    gap = hs.compare({"a": values, "b": [v + 1.2345 for v in values]}, resamples=999, seed=1)
    assert all(part in flat(gap) for part in (" is 1.23 ", "in a 387 ", "in b 388 "))


def test_wild_replicates_change_no_digit(result):
    row = result("one")
    wild = replace(row, standard_error=1e15, high=1e16, replicates=np.append(row.replicates, 1e17))
    assert f"is {row.estimate:.2f} (95% interval {row.low:.2f} to 1" in sentence(wild)


def test_one_huge_group_does_not_round_the_other_away():
    groups = {"a": [1.5, 2, 3, 4, 2.2], "b": [2, 3.5, 4, 5, 1e13]}
    assert "in a 2.54 " in flat(hs.permutation_test(groups))


FAR = {"old": BASE[:60], "new": BASE[60:120] + 5}
LINE = {"x": BASE[:60], "y": 9 * BASE[:60] + BASE[60:120], "firm": np.arange(60) % 20}


@pytest.mark.parametrize(
    "ask",
    [
        lambda **quick: hs.permutation_test(FAR, **quick),
        lambda **quick: hs.bootstrap_test(FAR, **quick),
        lambda **quick: hs.compare(FAR, method="percentile", **quick),
        lambda **quick: hs.compare(FAR, method="t", **quick),
        lambda **quick: hs.compare(FAR | {"next": BASE[:60] + 9}, adjust="holm", **quick)[0],
        lambda **quick: hs.regression(LINE, "y ~ x", **quick)["x"],
        lambda **quick: hs.regression(LINE, "y ~ x", cluster="firm", **quick)["x"],
    ],
)
def test_a_p_value_at_its_floor_is_a_bound(ask):
    row = ask(resamples=299, seed=1)
    bound = re.search(r"p (< [\d.e-]+)\)", sentence(row))[1]
    assert 1 - 1e-4 <= float(bound[2:]) / (row.p_adjusted or row.p_value) <= 1.1
    assert bound in present(hs.Results((row, row))).summary()


def test_other_p_values_are_no_bounds():
    exact = hs.permutation_test({"a": [1, 2, 3, 4], "b": [5, 6, 7, 9]})
    assert "p = 0.029" in sentence(exact)
    formula = hs.compare({"old": BASE[:60], "new": BASE[:60] + 1}, method="t", resamples=99)
    assert formula.p_value < 1e-6
    assert "p = " in sentence(formula)


@pytest.mark.parametrize("verb", [hs.permutation_test, hs.bootstrap_test, hs.compare])
def test_groups_that_share_clusters_are_said_to_be_matched(verb):
    data = {"x": BASE[:80], "arm": np.repeat(["a", "b"], 40), "apart": np.arange(80) // 4}
    data["recurring"] = data["apart"] % 10
    options = {"group": "arm", "resamples": 199, "seed": 1}
    for statistic in ("mean(x)", ["mean(x)", "median(x)"]):
        assert "treated as matched" in sentence(
            verb(data, statistic, cluster="recurring", **options)
        )
        assert "matched" not in sentence(verb(data, statistic, cluster="apart", **options))


@pytest.mark.parametrize("name", ["one", "comparison"])
def test_terms_with_their_own_rows_each_show_them(result, name):
    row = result(name)
    shown = repr(Results((row, replace(row, statistic="other", dropped=4321))))
    assert "for each term" not in shown
    assert all(part in shown for part in ("dropped", "4,321"))

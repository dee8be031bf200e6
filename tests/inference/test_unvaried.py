"""A share of 0 or 1 inside a function or formula, which no resample can vary."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import howsure as hs

CALLED = {"trace": False, "resamples": 399, "seed": 1}
ROWS = np.random.default_rng(0).permutation(200)
Y, GUESS = ROWS < 10, ROWS < 30  # No positive is missed.


def wilson(hits, trials):
    return stats.binomtest(hits, trials).proportion_ci(method="wilson")


def codes(result):
    return [note.code for note in result.notes]


def recall(y, guess):
    return guess[y].mean()


def balanced_accuracy(y, guess):
    return (guess[y].mean() + 1 - guess[~y].mean()) / 2


def test_a_recall_of_ten_in_ten_has_wilsons_bound():
    result = hs.bootstrap((Y, GUESS), recall, **CALLED)
    assert result.low == pytest.approx(wilson(10, 10).low)
    assert result.high == 1
    assert "unvaried-share" in codes(result)


def test_a_perfect_accuracy_has_about_wilsons_bound_for_all_the_rows():
    result = hs.bootstrap((Y, Y.copy()), lambda y, guess: (y == guess).mean(), **CALLED)
    assert result.low == pytest.approx(wilson(200, 200).low, abs=1e-3)


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame])
def test_labels_may_be_text_and_guesses_may_be_scores(form):
    data = form({"kind": np.where(Y, "spam", "ham"), "score": 1 - ROWS / 200, "id": ROWS})

    def caught(d):
        return np.mean(np.asarray(d["score"])[np.asarray(d["kind"] == "spam")] > 0.8)

    assert hs.bootstrap(data, caught, **CALLED).low == pytest.approx(wilson(10, 10).low)


def test_each_answer_of_a_function_is_judged_alone():
    def both(y, guess):
        return {"recall": recall(y, guess), "flagged": guess.mean()}

    found = hs.bootstrap((Y, GUESS), both, **CALLED)
    assert found["recall"].low == pytest.approx(wilson(10, 10).low)
    assert "unvaried-share" not in codes(found["flagged"])


def test_a_class_with_a_miss_needs_no_allowance():
    result = hs.bootstrap((Y, GUESS & (ROWS > 1)), balanced_accuracy, **CALLED)
    assert "unvaried-share" not in codes(result)


def test_an_amount_that_a_class_sets_to_zero_needs_no_allowance():
    bought = ROWS < 40
    spent = bought * np.random.default_rng(1).gamma(3, size=200)
    result = hs.bootstrap((bought, spent), lambda b, s: s.sum() / b.sum(), **CALLED)
    assert "unvaried-share" not in codes(result)


def test_a_named_method_keeps_its_textbook_ends():
    result = hs.bootstrap((Y, GUESS), recall, method="percentile", **CALLED)
    assert result.interval() == (1, 1)
    result = hs.bootstrap((Y, GUESS), balanced_accuracy, method="bca", **CALLED)
    assert "unseen-events" in [note.code for note in result.notes if note.doubt]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("summary", [np.mean, np.median])
def test_an_amount_of_few_values_is_not_taken_for_labels(summary, seed):
    rng = np.random.default_rng(seed)
    business = rng.random(200) < 0.3
    price = np.where(business, rng.choice([20, 500], 200), rng.choice([5, 10, 20], 200))
    for amount in price, rng.poisson(2, 200), np.where(business, 0, rng.choice([10, 12], 200)):
        result = hs.bootstrap((business, amount), lambda b, x: summary(x[~b]), **CALLED)
        assert result.low == result.high or "unvaried-share" not in codes(result)


def test_one_perfect_class_of_three_has_a_third_of_wilsons_margin():
    y = np.digitize(ROWS, [10, 100])
    guess = np.where((ROWS == 50) | (ROWS == 150), 0, y)

    def macro_recall(y, guess):
        return np.mean([np.mean(guess[y == k] == k) for k in range(3)])

    result = hs.bootstrap((y, guess), macro_recall, **CALLED)
    assert result.estimate - result.low == pytest.approx((1 - wilson(10, 10).low) / 3, rel=0.1)


def test_a_functions_trials_are_no_more_than_the_clusters():
    y, cluster = np.repeat(np.arange(40) < 15, 20), np.repeat(np.arange(40), 20)
    result = hs.bootstrap((y, y | (cluster > 35)), recall, cluster=cluster, **CALLED)
    assert wilson(15, 15).low < result.low < wilson(41, 41).low


def test_balanced_accuracy_of_ten_positives_covers():
    rng = np.random.default_rng(2)
    samples = [(Y, rng.random(200) < np.where(Y, 0.9, 0.05)) for _ in range(60)]
    results = [hs.bootstrap(each, balanced_accuracy, **CALLED) for each in samples]
    assert np.mean([each.low <= 0.925 <= each.high for each in results]) > 0.92


@pytest.mark.parametrize(
    "statistic",
    [
        "(recall(y, guess) + specificity(y, guess)) / 2",
        lambda d: balanced_accuracy(d["y"], d["guess"]),
    ],
)
def test_a_comparison_allows_for_a_group_with_no_miss(statistic):
    """Against a known 0.5, the bound is about half of Wilson's margin below the estimate."""
    rng, y = np.random.default_rng(3), np.tile(Y, 50)
    data = {"y": np.r_[y, Y], "guess": np.r_[rng.random(10_000) < 0.5, GUESS]}
    result = hs.compare(data, statistic, group=np.arange(10_200) >= 10_000, **CALLED)
    assert result.estimate - result.low == pytest.approx((1 - wilson(10, 10).low) / 2, rel=0.1)


@pytest.mark.parametrize(("score", "weight"), [(recall, 1), (balanced_accuracy, 0.5)])
def test_many_rejections_in_few_clusters_do_not_widen_a_recall(score, weight):
    rows = np.arange(1000)
    result = hs.bootstrap((rows < 10, rows < 20), score, cluster=rows % 30, **CALLED)
    assert result.estimate - result.low == pytest.approx(weight * (1 - wilson(10, 10).low), rel=0.1)


def test_a_perfect_accuracy_of_clusters_has_wilsons_bound_for_the_clusters():
    options = CALLED | {"cluster": ROWS % 20}
    result = hs.bootstrap((Y, Y.copy()), lambda y, guess: (y == guess).mean(), **options)
    assert result.low == pytest.approx(wilson(20, 20).low)


@pytest.mark.parametrize("seed", range(8))
def test_the_allowance_does_not_depend_on_the_order_of_the_rows(seed):
    rows = np.random.default_rng(seed).permutation(100)
    result = hs.bootstrap((rows < 10, rows >= 97), recall, **CALLED)
    assert result.interval() == pytest.approx((0, wilson(0, 10).high))

"""The default intervals of model scores and their differences, by simulated coverage and theory."""

import numpy as np
import pytest
from scipy import signal, stats

import howsure as hs

RUN = {"resamples": 499, "workers": 1}


def coverage(samples, statistic, truth, **design):
    options = RUN | design
    results = [hs.bootstrap(each, statistic, seed=i, **options) for i, each in enumerate(samples)]
    return np.mean([each.low <= truth <= each.high for each in results])


def test_matthews_correlation_of_a_rare_class_is_as_sure_as_a_correlation():
    """Of independent columns, its standard error is one over the root of n."""
    rng = np.random.default_rng(0)
    truth, guess = rng.random(2000) < 0.01, rng.random(2000) < 0.4
    result = hs.bootstrap((truth, guess), "mcc", seed=1)
    assert result.high - result.low == pytest.approx(2 * 1.96 / np.sqrt(2000), rel=0.5)


def test_a_perfect_matthews_correlation_rests_on_the_rare_class():
    truth = np.arange(500) < 10
    assert hs.bootstrap((truth, truth), "mcc", seed=1).low == pytest.approx(
        2 * stats.binomtest(10, 10).proportion_ci(method="wilson").low - 1
    )


@pytest.mark.parametrize("precision", [0.6, 0.8])
def test_recall_at_a_precision_is_covered(precision):
    """Positives score 1 higher. Precision falls slowly with the threshold, so recall jumps."""
    cuts = np.linspace(-3, 4, 7001)
    recall, alarms = stats.norm.sf(cuts - 1), stats.norm.sf(cuts)
    truth = recall[0.2 * recall >= precision * (0.2 * recall + 0.8 * alarms)].max()
    rng = np.random.default_rng(1)
    labels = 1.0 * (rng.random((200, 200)) < 0.2)
    samples = [{"y": y, "s": y + rng.normal(size=200)} for y in labels]
    assert coverage(samples, f"recall(y, s, precision={precision})", truth) > 0.93


def test_a_few_clean_predictions_do_not_show_a_high_precision():
    """All 12 of the top rows are positive, as they would often be at a precision of 85%."""
    data = {"y": np.r_[np.ones(12), np.tile([0, 0, 0, 1], 40)], "s": -np.arange(172.0)}
    strict, lax = (hs.bootstrap(data, f"recall(y, s, precision={p})", seed=1) for p in (0.9, 0.5))
    assert strict.estimate == 12 / 52
    assert strict.low == 0 < lax.low
    assert [(each.code, each.doubt) for each in strict.notes][-1] == ("unconfirmed", False)
    missed = hs.bootstrap(data, "100 - 100 * recall(y, s, precision=0.9)", seed=1)
    assert missed.interval() == pytest.approx(100 - 100 * np.array(strict.interval())[::-1])


@pytest.mark.parametrize("statistic", ["mean(a) - mean(b)", "accuracy(y, a) - accuracy(y, b)"])
def test_shares_that_seldom_differ_are_covered(statistic):
    kinds = np.random.default_rng(2).choice(4, (600, 100), p=[0.03, 0.03, 0.8, 0.14])
    samples = [{"y": 1 + 0 * k, "a": 1 * (k % 2 == 0), "b": 1 * (abs(k - 1.5) < 1)} for k in kinds]
    assert 0.935 < coverage(samples, statistic, 0) < 0.975


def test_shares_that_differ_one_way_in_a_few_pairs_are_covered():
    samples = [(u > 0.28, u > 0.3) for u in np.random.default_rng(4).random((400, 200))]
    assert coverage(samples, "mean(x) - mean(y)", 0.02) > 0.94


def test_a_perfect_recall_at_a_precision_has_wilsons_lower_end():
    y = np.arange(200) >= 180
    score = np.random.default_rng(0).normal(size=200) + 3.5 * y
    result = hs.bootstrap((y, score), "recall(x, y, precision=0.5)", seed=1)
    assert result.estimate == 1 > result.replicates.min()
    assert result.low == pytest.approx(stats.binomtest(20, 20).proportion_ci(method="wilson").low)
    assert not any(note.doubt for note in result.notes)


def test_paired_shares_have_one_interval_as_columns_and_as_groups():
    a, b = np.random.default_rng(3).random((2, 80)) < [[0.9], [0.96]]
    long = {"x": np.r_[a, b], "model": np.repeat([0, 1], 80), "item": np.tile(np.arange(80), 2)}
    options = {"resamples": 49_999, "seed": 1}
    groups = hs.compare(long, "mean(x)", group="model", pair="item", **options)
    columns = hs.bootstrap({"a": a, "b": b}, "mean(b) - mean(a)", **options)
    assert groups.interval() == pytest.approx(columns.interval(), abs=1e-3)


def weighted_pairs(rng, count, n, gained, lost):
    for u, weights in zip(rng.random((count, n)), rng.lognormal(0, 1, (count, n)), strict=True):
        yield {"a": u > lost, "b": u < 1 - gained, "y": np.ones(n), "w": weights}


def test_weighted_accuracies_that_seldom_differ_are_covered():
    samples = weighted_pairs(np.random.default_rng(5), 300, 200, 0.02, 0.02)
    assert coverage(samples, "accuracy(y, a) - accuracy(y, b)", 0, weights="w") > 0.94


def test_a_difference_of_weighted_f1_is_covered():
    """The two models err alike, so they truly do not differ."""
    rng = np.random.default_rng(6)

    def sample():
        y, shared = rng.random(300) < 0.2, rng.normal(size=300)
        a, b = 2 * y + shared + 0.4 * rng.normal(size=(2, 300)) > 1.3
        return {"y": y, "a": a, "b": b, "w": rng.lognormal(0, 1, 300)}

    samples = [sample() for _ in range(400)]
    assert 0.93 < coverage(samples, "f1(y, a) - f1(y, b)", 0, weights="w") < 0.99


@pytest.mark.parametrize(
    ("statistic", "sign", "effect"),
    [
        ("recall(y, a{})", "-", "difference"),
        ("recall(y, a{})", "/", "ratio"),
        ("mean(a{})", "-", "difference"),
        ("auc(y, s{})", "-", "difference"),
        ("mean(exp(s){})", "-", "difference"),
        ("median(s{})", "-", "difference"),
    ],
)
def test_two_domains_get_one_interval_as_an_expression_and_as_groups(statistic, sign, effect):
    rng = np.random.default_rng(7)
    y, g = rng.random((2, 240)) < [[0.4], [0.3]]
    score = 2 * y + rng.normal(size=240)
    data, options = (
        {"y": y, "g": 1 * g, "s": score, "a": score > 1},
        {"resamples": 39_999, "seed": 1},
    )
    groups = hs.compare(data, statistic.format(""), group="g", effect=effect, **options)
    text = sign.join(statistic.format(f", where=g == {value}") for value in (1, 0))
    written = hs.bootstrap(data, text, **options)
    assert written.method == groups.method
    assert written.interval() == pytest.approx(groups.interval(), abs=0.2 * groups.standard_error)
    assert written.interval(written.method) == pytest.approx(written.interval())


def test_a_ratio_of_domains_and_its_logarithm_agree():
    rng = np.random.default_rng(8)
    data = dict(zip("yag", rng.random((3, 200)) < [[0.4], [0.8], [0.3]], strict=True))
    text = "recall(y, a, where=g) / recall(y, a, where=not g)"
    ratio, log = (hs.bootstrap(data, each, seed=1) for each in (text, f"log({text})"))
    assert ratio.method == "newcombe"
    assert np.exp(log.interval()) == pytest.approx(ratio.interval())


def test_light_discordant_pairs_keep_their_own_variance_in_a_large_sample():
    """Cases weigh a nineteenth of controls, and the models differ only on cases."""
    row = np.arange(40_000)
    y = row % 2
    data = {"y": y, "a": y * (row % 40 < 34), "b": y * (row % 40 < 30), "w": np.where(y, 1, 19)}
    result = hs.bootstrap(data, "accuracy(y, a) - accuracy(y, b)", weights="w", strata="y", seed=1)
    wald = 2 * 1.96 * 0.05 * (0.1 * 0.9 / 20_000) ** 0.5
    assert wald < result.high - result.low < 1.6 * wald


def covered(samples, statistic, truth, **options):
    """The share of intervals that hold the truth, and their median width over the ideal one."""
    results = [hs.bootstrap(each, statistic, resamples=399, seed=1, **options) for each in samples]
    estimates, low, high = np.array([(each.estimate, each.low, each.high) for each in results]).T
    return np.mean((low <= truth) & (truth <= high)), np.median(high - low) / (
        3.92 * estimates.std()
    )


def confused(rng, classes, n):
    """Equally common classes. A fifth of the guesses are random, so each F1 is 0.8 + 0.2 / K."""
    y = rng.integers(classes, size=n)
    return {"y": y, "guess": np.where(rng.random(n) < 0.8, y, rng.integers(classes, size=n))}


@pytest.mark.parametrize("statistic", ["f1", "precision", "recall"])
def test_a_macro_average_of_many_classes_covers_and_is_no_wider_than_it_must_be(statistic):
    rng = np.random.default_rng(1)
    samples = [confused(rng, 40, 600) for _ in range(150)]
    coverage, width = covered(samples, f"{statistic}(y, guess)", 0.805)
    assert coverage > 0.9
    assert width < 1.35


def test_a_macro_f1_of_tiny_classes_allows_for_its_bias():
    rng = np.random.default_rng(2)
    samples = [confused(rng, 100, 300) for _ in range(100)]
    assert covered(samples, "f1(y, guess)", 0.802)[0] > 0.9


def test_one_rare_class_does_not_widen_a_matthews_correlation():
    data = confused(np.random.default_rng(3), 5, 500)
    data["y"][0] = 5
    result = hs.bootstrap(data, "mcc(y, guess)", seed=1)
    assert result.high - result.low == pytest.approx(3.92 * result.standard_error, rel=0.05)


def test_a_perfect_macro_recall_is_as_sure_as_all_its_rows():
    y = np.arange(400) % 20
    result = hs.bootstrap({"y": y}, "recall(y, y)", seed=1)
    assert result.low == pytest.approx(400 / (400 + 1.96**2), abs=1e-4)


def test_a_near_perfect_auc_covers_when_a_few_positives_are_hard():
    """With exponential scores of means 49 and 1, the AUC is 49 / 50."""
    rng, y = np.random.default_rng(4), np.arange(660) < 60
    samples = [{"y": y, "s": rng.exponential(np.where(y, 49, 1))} for _ in range(300)]
    assert covered(samples, "auc(y, s)", 0.98)[0] > 0.93


def test_a_gap_between_near_perfect_aucs_is_longer_away_from_zero():
    rng, y = np.random.default_rng(5), np.arange(600) < 30
    noise = rng.standard_normal((2, 600))
    data = {"y": y, "s": 4 * y + noise[0], "t": 2.5 * y + 0.8 * noise[0] + 0.6 * noise[1]}
    result = hs.bootstrap(data, "auc(y, s) - auc(y, t)", seed=1)
    shortfall = 1 - hs.bootstrap(data, "auc(y, t)", seed=1).estimate
    margin = result.interval("t")[1] - result.estimate
    assert result.high == pytest.approx(result.estimate + shortfall * np.expm1(margin / shortfall))
    assert result.low == min(result.interval("t")[0], result.interval("expanded")[0])


@pytest.mark.parametrize("statistic", ["f1", "precision", "recall"])
def test_a_large_class_that_is_never_predicted_adds_no_doubt(statistic):
    data = confused(np.random.default_rng(8), 3, 6000)
    data["guess"] = np.minimum(data["guess"], 1)
    result = hs.bootstrap(data, f"{statistic}(y, guess)", resamples=399, seed=1)
    assert result.high - result.low < 1.2 * 3.92 * result.standard_error


def test_two_groups_of_clusters_share_their_degrees_of_freedom():
    rng, cluster = np.random.default_rng(6), np.arange(480) // 40
    y = rng.random(480) < 0.5
    data = {"y": y, "s": y * rng.uniform(0, 1, 12)[cluster] + rng.standard_normal(480)}
    result = hs.compare(data, "auc(y, s)", group=cluster % 2, cluster=cluster, seed=1)
    assert result.method == "newcombe"
    assert np.ptp(result.interval()) == pytest.approx(np.ptp(result.interval("t")), rel=0.1)


def test_a_strong_autocorrelation_covers_despite_its_bias():
    rng = np.random.default_rng(7)
    series = signal.lfilter([1], [1, -0.9], rng.standard_normal((250, 400)))[:, 100:]
    samples = [{"x": each, "t": np.arange(300)} for each in series]
    assert covered(samples, "autocorr(x)", 0.9, time="t")[0] > 0.91


def test_balanced_accuracy_allows_for_a_miss_that_ten_positives_did_not_show():
    rng, y = np.random.default_rng(9), np.arange(200) < 10
    samples = [{"y": y, "guess": rng.random(200) < np.where(y, 0.9, 0.05)} for _ in range(150)]
    assert covered(samples, "(recall(y, guess) + specificity(y, guess)) / 2", 0.925)[0] > 0.93


def test_a_predictive_value_of_one_has_about_wilsons_bound():
    data = {"y": 1 * (np.arange(200) < 10), "guess": 1 * (np.arange(200) < 20)}
    result = hs.bootstrap(data, "sum((1 - y) * (1 - guess)) / sum(1 - guess)", seed=1)
    wilson = stats.binomtest(180, 180).proportion_ci(method="wilson")
    assert result.interval() == pytest.approx(wilson, abs=1e-4)


def test_clusters_of_one_row_leave_a_near_perfect_auc_as_it_was():
    y = np.arange(600) < 60
    data = {"y": y, "s": np.random.default_rng(0).normal(3.2 * y)}
    rows = hs.bootstrap(data, "auc(y, s)", seed=1)
    clusters = hs.bootstrap(data, "auc(y, s)", cluster=np.arange(600), seed=1)
    assert 1 - clusters.low == pytest.approx(1 - rows.low, rel=0.03)

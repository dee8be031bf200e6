"""Each rule behind `method="auto"`, and each end that it limits or leaves open."""

import numpy as np
import pytest
from scipy import stats

import howsure as hs

RUN = {"buckets": None, "seed": 3, "resamples": 499, "trace": False}
_rng = np.random.default_rng(11)
X, Y = _rng.normal(10, size=(2, 60))
LONG = _rng.normal(size=(2, 20_000))
COIN, SIXES, TIME = X > 10, np.arange(60) // 6, np.arange(60)
TWO = {"a": X[:30], "b": X[30:]}
RARE = {"a": np.zeros(20), "b": np.r_[np.zeros(17), 3.0, 5.0, 9.0]}
PAIRED = {"y": COIN, "arm": np.arange(60) % 2, "id": np.arange(60) // 2}
FEW_PAIRS, PANEL = np.minimum(TIME // 2, 5), {"x": X, "firm": SIXES, "year": TIME % 6}
MODEL = {"x": X, "y": Y}


def mean(values):
    return values.mean()


def one(data, statistic="mean", **options):
    return lambda: hs.bootstrap(data, statistic, **RUN | options)


def two(data, statistic="mean", **options):
    return lambda: hs.compare(data, statistic, **RUN | options)


def slope(data=MODEL, **options):
    return lambda: hs.regression(data, "y ~ x", **RUN | options)["x"]


def codes(result):
    return {note.code for note in result.notes}


CASES = {
    "Bayesian": ("expanded", one(X, scheme=hs.Bayesian())),
    "subsamples": ("expanded", one(X, scheme=hs.Subsample(20))),
    "parametric": ("expanded", one(X, scheme=hs.Parametric("norm"))),
    "an extreme of subsamples": ("basic", one(X, "max", scheme=hs.Subsample(20))),
    "an extreme of a bounded model": ("basic", one(X, "max", scheme=hs.Parametric("uniform"))),
    "an extreme of an endless model": ("expanded", one(X, "max", scheme=hs.Parametric("norm"))),
    "a Bayesian extreme": ("expanded", one(X, "max", scheme=hs.Bayesian())),
    "a quantile": ("order", one(X, "median")),
    "an extreme": ("order", one(X, "min")),
    "a clustered extreme": ("order", one(X, "min", cluster=SIXES)),
    "a series' mean": ("studentized", one(X, time=TIME)),
    "a series' share": ("studentized", one(COIN, time=TIME)),
    "a series' ratio": ("log_studentized", one((X, Y), "sum(x) / sum(y)", time=TIME)),
    "a series' variance": ("envelope", one(X, "var", time=TIME)),
    "a series' variation": ("studentized", one(X, "std(x) / mean(x)", time=TIME)),
    "a long series' variation": (
        "envelope",
        one(LONG[0] + 9, "std(x) / mean(x)", time=np.arange(20_000)),
    ),
    "a formula of quantiles": ("percentile", one(X, "iqr(x) / median(x)")),
    "Cohen's d": ("studentized", two(TWO, effect="cohens_d")),
    "two groups of clusters": (
        "expanded",
        two({"y": X, "arm": TIME // 30}, "mean(y)", group="arm", cluster=TIME // 3),
    ),
    "a series' function": ("envelope", one(X, mean, time=TIME)),
    "a series' skewed function": (
        "expanded_bca",
        one(X, lambda x: np.exp(9 * x.mean()), time=TIME),
    ),
    "a series' ratio of counts": (
        "expanded_bca",
        one((COIN, Y > 10), "sum(x) / sum(y)", time=TIME),
    ),
    "a function in strata of two": ("envelope", one(X, mean, strata=TIME // 2)),
    "strata of two with much weight": (
        "satterthwaite",
        one(X, strata=FEW_PAIRS, weights=1 + 9 * (TIME < 10)),
    ),
    "strata of two with little": (
        "studentized",
        one(X, strata=FEW_PAIRS, weights=9 - 8 * (TIME < 10)),
    ),
    "a crossed mean": ("stretched_bca", one(PANEL, "mean(x)", cluster=["firm", "year"])),
    "a crossed variance": ("stretched_bca", one(PANEL, "var(x)", cluster=["firm", "year"])),
    "unequal groups' variances": (
        "mover",
        two({"a": X[:45], "b": X[45:]}, "var", effect="ratio"),
    ),
    "their deviations' difference": ("mover", two({"a": X[:45], "b": X[45:]}, "std")),
    "a crossed skew": ("stretched_bca", one(PANEL, "skew(x)", cluster=["firm", "year"])),
    "a series' median": ("woodruff", one(X, "median", time=TIME)),
    "a share": ("wilson", one(COIN)),
    "a clustered AUC": ("wilson", one((COIN, Y), "auc", cluster=SIXES)),
    "a clustered share": ("satterthwaite", one(COIN, cluster=SIXES)),
    "a clustered share of 0": ("wilson", one(X > 99, cluster=SIXES)),
    "two shares": ("newcombe", two({"a": COIN[:30], "b": COIN[30:]})),
    "two clustered shares, one 0": (
        "newcombe",
        two({"y": COIN & (TIME >= 30), "g": TIME >= 30}, "mean(y)", group="g", cluster=SIXES),
    ),
    "paired shares": ("padded", two(PAIRED, "mean(y)", group="arm", pair="id")),
    "paired AUCs": ("envelope", two(PAIRED | {"x": Y}, "auc(y, x)", group="arm", pair="id")),
    "shares that always agree": ("padded", one((COIN, COIN), "mean(x) - mean(y)")),
    "a rate with no events": ("padded", one((0 * X, Y), "sum(x) / sum(y)")),
    "a group without the other's rare values": ("pooled", two(RARE)),
    "a constant group unlike the other": ("symmetric", two({"a": np.zeros(30), "b": X[:30]})),
    "a constant group's quantile": ("percentile", two(RARE, "quantile(0.8)")),
    "three rows": ("t", one(X[:3])),
    "four rows": ("studentized", one(X[:4])),
    "a function": ("stretched_bca", one(X, mean)),
    "a function of 1,000 rows": ("stretched_bca", one(LONG[0, :1000], mean)),
    "a function of more": ("expanded_bca", one(LONG[0, :1001], mean)),
    "a function with ties": ("expanded", one(np.round(X), lambda x: np.sort(x)[30])),
    "a function with few resamples": ("expanded", one(X, mean, resamples=49)),
    "a function under a scheme": ("expanded", one(X, mean, scheme=hs.Poisson())),
    "two medians": ("percentile", two(TWO, "median")),
    "two quartiles": ("percentile", two(TWO, "quantile(0.25)")),
    "two clustered medians": (
        "expanded",
        two({"x": X, "g": TIME >= 30}, "median(x)", group="g", cluster=SIXES),
    ),
    "paired medians": ("percentile", two(PAIRED | {"x": X}, "median(x)", group="arm", pair="id")),
    "a range of quantiles": ("percentile", one(X, "iqr")),
    "a rank correlation": ("percentile", one((X, Y), "spearman")),
    "a statistic not of sums": ("expanded", one(X, "trimmed_mean")),
    "superiority": ("wilson", two(TWO, effect="superiority")),
    "paired superiority": (
        "wilson",
        two(PAIRED | {"x": X}, "mean(x)", group="arm", pair="id", effect="superiority"),
    ),
    "a variance": ("stretched", one(X, "var")),
    "a clustered deviation": ("stretched_bca", one(X, "std", cluster=SIXES)),
    "a deviation in strata of two": ("satterthwaite", one(X, "std", strata=TIME // 2)),
    "a ratio of two variances": ("stretched_percentile", two(TWO, "var", effect="ratio")),
    "two variances": ("mover", two(TWO, "var")),
    "two deviations": ("symmetric", two(TWO, "std")),
    "a square near 0": ("expanded", one(X - X.mean() + 0.05, "mean(x) ** 2")),
    "a square far from 0": ("studentized", one(X, "mean(x) ** 2")),
    "clusters": ("stretched_bca", one(X, cluster=SIXES)),
    "five clusters' mean": ("t", one(X, cluster=TIME // 12)),
    "clusters in strata, for a mean": ("satterthwaite", one(X, cluster=SIXES, strata=TIME // 12)),
    "rows in strata of two": ("satterthwaite", one(X, strata=TIME // 2)),
    "rows in strata of six": ("studentized", one(X, strata=SIXES)),
    "a clustered upper quantile": ("woodruff", one(X, "quantile(0.8)", cluster=SIXES)),
    "a median of small strata": ("woodruff", one(X, "median", strata=SIXES)),
    "a median of large strata": ("woodruff", one(LONG[0], "median", strata=LONG[1] > 0)),
    "a weighted median": ("woodruff", one(X, "median", weights=Y)),
    "a crossed median": ("woodruff", one(PANEL, "median(x)", cluster=["firm", "year"])),
    "a Bayesian median": ("expanded", one(X, "median", scheme=hs.Bayesian())),
    "two shares, by Wilson's name": (
        "newcombe",
        two({"a": COIN[:30], "b": COIN[30:]}, method="wilson"),
    ),
    "two variations": ("symmetric", two(TWO, "std(x) / mean(x)")),
    "their ratio": ("stretched_bca", two(TWO, "std(x) / mean(x)", effect="ratio")),
    "two functions": ("influence", two(TWO, mean)),
    "one that varies far more": ("stretched_bca", two({"a": X[:30], "b": 9 * X[30:]}, mean)),
    "unlike groups' functions": ("stretched_bca", two({"a": X[:50], "b": X[50:]}, mean)),
    "a slope": ("stretched_percentile", one((X, Y), "slope")),
    "a long slope": ("expanded_bca", one(tuple(LONG[:, :1001]), "slope")),
    "a slope on a dummy": ("symmetric", one((X, TIME < 5), "slope")),
    "a dummy's slope": ("stretched_percentile", one((TIME < 25, X), "slope")),
    "a correlation with a dummy": ("symmetric", one((TIME < 5, X), "corr")),
    "a column that counts make a dummy": (
        "symmetric",
        one((X, Y), "corr", counts=1 + 99 * (TIME == 0)),
    ),
    "a short correlation": ("stretched_percentile", one((X[:10], Y[:10]), "corr")),
    "a shorter correlation": ("symmetric", one((X[:9], Y[:9]), "corr")),
    "a function of a table of counts": ("expanded_bca", one(COIN, mean)),
    "a product of shares": ("expanded_bca", one((COIN, Y > 10), "mean(x) * mean(y) ** 0.5")),
    "the logarithm of a median": ("order", one(X, "log(median(x))")),
    "two groups": ("symmetric", two({"a": X[:49], "b": X[50:]})),
    "two unequal groups": ("studentized", two({"a": X[:50], "b": X[50:]})),
    "a mean": ("studentized", one(X)),
    "a sum": ("studentized", one(X, "sum")),
    "a loss": ("studentized", one((X, Y), "mae")),
    "a ratio": ("log_studentized", one((X, Y), "mean(x) / mean(y)")),
    "a correlation": ("symmetric", one(tuple(LONG[:, 1:]), "corr")),
    "a long correlation": ("expanded_bca", one(tuple(LONG), "corr")),
    "a one-sided correlation": ("stretched_percentile", one((X, Y), "corr", alternative="less")),
    "a one-sided function": ("stretched_bca", one(X, mean, alternative="greater")),
    "one-sided by name": ("studentized", one(X, method="symmetric", alternative="less")),
    "a coefficient": ("stretched_percentile", slope()),
    "a dummy's coefficient": ("symmetric", slope({"x": TIME % 2, "y": Y})),
    "a regressor that is mostly 0": ("symmetric", slope({"x": X * (TIME < 20), "y": Y})),
    "a one-sided dummy": ("studentized", slope({"x": COIN, "y": Y}, alternative="less")),
    "a logistic coefficient": ("satterthwaite", slope({"x": Y, "y": COIN}, family="binomial")),
    "the same, of a series": (
        "envelope",
        slope({"x": Y, "y": COIN}, family="binomial", time=TIME),
    ),
    "a coefficient of three rows": ("t", slope({"x": [1, 2, 4], "y": Y[:3]})),
    "a coefficient of many rows": ("expanded", slope({"x": LONG[0], "y": LONG[1]})),
    "many rows, few with leverage": ("symmetric", slope({"x": LONG[0] ** 5, "y": LONG[1]})),
    "a long series' coefficient": (
        "envelope",
        slope({"x": LONG[0], "y": LONG[1]}, time=np.arange(20_000)),
    ),
    "a Bayesian coefficient": ("expanded", slope(scheme=hs.Bayesian())),
    "residuals": ("symmetric", slope(scheme=hs.Residual())),
    "five clusters": ("inverted", slope(cluster=TIME // 12)),
    "four clusters": ("t", slope(cluster=TIME // 15)),
    "four clusters, wild by name": ("inverted", slope(cluster=TIME // 15, scheme=hs.Wild())),
    "unrestricted wild": ("symmetric", slope(scheme=hs.Wild(restricted=False))),
    "unrestricted wild, three clusters": (
        "t",
        slope(cluster=TIME // 20, scheme=hs.Wild(restricted=False)),
    ),
    "clusters in strata": ("envelope", slope(cluster=SIXES, strata=TIME // 30)),
    "few events": ("padded", slope({"x": X, "y": TIME % 15 == 0})),
    "few events, clustered": ("inverted", slope({"x": X, "y": TIME % 15 == 0}, cluster=SIXES)),
    "few events, residuals": (
        "symmetric",
        slope({"x": X, "y": TIME % 15 == 0}, scheme=hs.Residual()),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_default_method(case):
    method, run = CASES[case]
    assert run().method == method


@pytest.mark.parametrize("statistic", ["mean(x)", "std(x)", "median(x)", "mean(x > 10)"])
@pytest.mark.parametrize(
    ("name", "function"), [("log", np.log), ("exp", np.exp), ("sqrt", np.sqrt)]
)
def test_a_rising_function_of_a_statistic_has_that_function_of_its_interval(
    statistic, name, function
):
    plain, changed = one({"x": X}, [statistic, f"{name}({statistic})"])()
    assert changed.interval() == pytest.approx(function(plain.interval()))


def test_a_function_that_jumps_stays_within_its_replicates():
    def sensitivity(x, y):
        return np.mean(x > np.sort(y)[len(y) // 5])

    result = one((X, Y), sensitivity)()
    assert result.replicates.min() <= result.low < result.high <= result.replicates.max()


def test_a_small_samples_spread_may_lie_beyond_every_replicate():
    result = one(np.exp(X[:12] - 10), lambda x: np.abs(x - x.mean()).mean())()
    assert result.replicates.min() < result.low and result.replicates.max() < result.high


def test_four_equal_clusters_get_the_exact_t_interval():
    exact = stats.ttest_1samp(X.reshape(4, 15).mean(axis=1), 0).confidence_interval()
    assert one(X, cluster=TIME // 15)().interval() == pytest.approx(tuple(exact))


def test_a_coefficient_that_rests_on_one_cluster_gets_no_verdict():
    data = {"x": SIXES == 0, "y": Y + 50 * (SIXES == 0)}
    for scheme in (None, hs.Wild()):
        result = slope(data, cluster=SIXES, scheme=scheme)()
        assert (*result.interval(), result.p_value) == (-np.inf, np.inf, 1)


def test_a_small_skewed_group_gets_the_larger_of_two_p_values(rng):
    data = {"a": rng.lognormal(size=600), "b": rng.uniform(0.3, 1.8, size=20)}
    default, pooled = (hs.bootstrap_test(data, pooled=each, **RUN) for each in (False, True))
    assert default.p_value == pooled.p_value > hs.compare(data, **RUN).p_value


def test_an_extreme_is_open_on_its_far_side():
    assert one(X, "max")().interval() == (X.max(), np.inf)
    assert one(X, "min", method="order")().interval() == (-np.inf, X.min())
    assert one(X, "max(x) - mean(x)")().high == np.inf
    assert np.isfinite(one(X, "max", method="percentile")().high)
    assert X.max() < one(X, "max", scheme=hs.Parametric("uniform"))().high < np.inf


def test_a_function_that_behaves_as_an_extreme_is_open_too():
    result = one(X, lambda x: np.sort(x)[-1])()
    assert np.isfinite(result.low) and result.high == np.inf


def test_a_quantile_beyond_the_data_is_open_under_any_design():
    result = one(X, "quantile(0.99)", cluster=SIXES)()
    assert np.isfinite(result.low) and result.high == np.inf
    assert np.isfinite(result.interval("expanded")).all()


def test_a_denominator_that_may_change_sign_opens_both_ends():
    result = one((X, Y - Y.mean() + 0.1), "mean(x) / mean(y)")()
    assert result.interval() == (-np.inf, np.inf) and "denominator" in codes(result)
    assert np.isfinite(result.interval("percentile")).all()


def test_a_denominator_that_only_reaches_zero_opens_one_end():
    result = one((X, np.r_[np.zeros(58), 2, 3]), "mean(x) / mean(y)")()
    assert np.isfinite(result.low) and result.high == np.inf


def test_a_denominator_that_seldom_reaches_zero_opens_no_end():
    result = one((X, Y - Y.mean() + 2.6 * stats.sem(Y)), "mean(x) / mean(y)", resamples=1999)()
    assert result.replicates.min() < 0 and np.isfinite(result.interval()).all()


@pytest.mark.parametrize(("n", "ends"), [(3, (-np.inf, np.inf)), (4, (3, 3))])
def test_two_constant_groups_get_the_permutation_interval(n, ends):
    """Shuffling parts them with chance 1 / C(2n, n): 1 in 20, then 1 in 70."""
    assert two({"a": [2.0] * n, "b": [5.0] * n})().interval() == ends


def test_the_default_keeps_within_the_range_and_textbook_methods_do_not():
    amounts = one(np.r_[np.zeros(17), 1.0, 2.0, 40.0], cluster=np.arange(20) // 2)()
    assert amounts.low == 0 and amounts.interval("symmetric")[0] < 0
    variance = one([1.0, 2.0, 9.0], "var")()
    assert variance.low == variance.interval("envelope")[0] == 0
    share = one(np.arange(30) < 1)()
    assert all(share.interval(method)[0] < 0 for method in ("basic", "normal", "z", "t"))


def test_a_clustered_coefficient_is_never_narrower_than_the_jackknifes_t():
    leaning = {"x": np.r_[X[:54], X[54:] + 6], "y": Y}
    default = slope(leaning, cluster=SIXES)()
    wild = slope(leaning, cluster=SIXES, scheme=hs.Wild())()
    t = default.interval("t")
    assert t[0] < wild.low or t[1] > wild.high
    assert default.interval() == pytest.approx((min(t[0], wild.low), max(t[1], wild.high)))


@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_a_coefficient_that_rests_on_one_row_is_unbounded(alternative):
    result = slope({"x": TIME == 0, "y": Y}, alternative=alternative)()
    assert (*result.interval(), result.p_value, result.standard_error) == (-np.inf, np.inf, 1, None)


@pytest.mark.parametrize(
    ("data", "statistic", "null", "tails", "studentized"),
    [
        (X, "mean", 10, "doubled", True),
        (X, "var", 1, "doubled", False),
        (X, "median", 10, "doubled", False),
        (COIN, "mean", 0.5, "doubled", False),
        ((X, Y), "corr", 0, "doubled", False),
        (TWO, "mean", 0, "absolute", True),
        ({"a": X[:50], "b": X[50:]}, "mean", 0, "doubled", True),
    ],
)
def test_a_bootstrap_test_follows_the_default_interval(data, statistic, null, tails, studentized):
    result = hs.bootstrap_test(data, statistic, null=null, **RUN)
    assert (result.tails, result.studentized) == (tails, studentized)

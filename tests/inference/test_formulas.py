"""Each method's interval against its formula, written out naively."""

import numpy as np
import pytest
from scipy import optimize, stats

import howsure as hs

B = 999
RUN = {"seed": 7, "resamples": B, "trace": False}
TAILS = np.array([0.025, 0.975])
Z = stats.norm.ppf(TAILS)


def close(expected):
    return pytest.approx(tuple(expected), rel=1e-7)


def quantile(values, p):
    """The (B + 1) p-th order statistic, interpolated."""
    return np.quantile(values, p, method="weibull")


def expanded_z(n):
    return np.sqrt(n / (n - 1)) * stats.t.ppf(TAILS, n - 1)


def leave_one_out(x, statistic):
    return np.array([statistic(np.delete(x, i)) for i in range(len(x))])


def with_resamples(data, statistic, verb=hs.bootstrap, **options):
    """A result, and the rows of each of its resamples, as a function beside it is given them."""
    seen = []

    def record(table):
        rows = np.array(table["row"], dtype=int)
        if rows.min() >= 0 and (np.diff(rows) != 1).any():  # Not a trial call, or the sample.
            seen.append(rows)
        return 1.0

    data = {"row": np.arange(len(data["x"]))} | data
    result = verb(data, [statistic, record], method="percentile", workers=1, **RUN | options)[0]
    return result, np.array(seen[-B:])


def bootstrap_t(estimate, error, replicates, errors, symmetric=False):
    t = (replicates - estimate) / errors
    if symmetric:
        return estimate + np.array([-1, 1]) * quantile(np.abs(t), 0.95) * error
    return estimate - quantile(t, TAILS[::-1]) * error


def variance_and_error(x):
    squares = np.square(x - x.mean(axis=-1, keepdims=True))
    return x.var(axis=-1, ddof=1), squares.std(axis=-1)


def wilson(successes, trials):
    return np.array(stats.binomtest(successes, trials).proportion_ci(method="wilson"))


@pytest.fixture
def x(rng):
    return rng.lognormal(size=25)


def test_percentile_basic_normal_and_expanded(x):
    result = hs.bootstrap(x, **RUN)
    values = result.replicates
    assert result.interval("percentile") == close(quantile(values, TAILS))
    assert result.interval("basic") == close(2 * x.mean() - quantile(values, TAILS[::-1]))
    assert result.interval("normal") == close(2 * x.mean() - values.mean() + Z * values.std(ddof=1))
    assert result.interval("expanded") == close(quantile(values, stats.norm.cdf(expanded_z(25))))


@pytest.mark.parametrize(("method", "z"), [("bca", Z), ("expanded_bca", expanded_z(25))])
@pytest.mark.parametrize("statistic", [np.mean, stats.gmean])
def test_bca_corrects_for_bias_and_acceleration(x, method, z, statistic):
    result = hs.bootstrap(x, lambda values: statistic(values), method=method, **RUN)
    bias = stats.norm.ppf(np.mean(result.replicates < statistic(x)))
    deleted = leave_one_out(x, statistic)
    influence = deleted.mean() - deleted
    acceleration = (influence**3).sum() / (6 * (influence**2).sum() ** 1.5)
    levels = stats.norm.cdf(bias + (bias + z) / (1 - acceleration * (bias + z)))
    assert result.interval() == close(quantile(result.replicates, levels))


def test_bca_counts_ties_as_half():
    x = np.array([0, 1, 2] * 5)  # Symmetric, so there is no acceleration.
    result = hs.bootstrap(x + 0.0, method="bca", **RUN)
    values = result.replicates
    tied = np.isclose(values, 1)
    bias = stats.norm.ppf(np.mean((values < 1) & ~tied) + tied.mean() / 2)
    assert result.interval() == close(quantile(values, stats.norm.cdf(2 * bias + Z)))


@pytest.mark.parametrize("method", ["studentized", "symmetric"])
def test_bootstrap_t_of_a_mean(x, method):
    result, picks = with_resamples({"x": x}, "mean(x)")
    drawn = x[picks]
    expected = bootstrap_t(
        x.mean(), x.std(), drawn.mean(axis=1), drawn.std(axis=1), method == "symmetric"
    )
    assert result.interval(method) == close(expected)


def test_bootstrap_t_of_a_correlation_works_on_fishers_z(rng):
    def fisher_z_and_error(x, y):
        x, y = stats.zscore(x, axis=-1), stats.zscore(y, axis=-1)
        r = (x * y).mean(axis=-1)
        influence = x * y - r[..., None] * (x * x + y * y) / 2
        return np.arctanh(r), influence.std(axis=-1) / (1 - r * r)

    n = 520  # Above 500 units, the standard error is the plain delta method's.
    x = rng.lognormal(size=n)
    y = x + rng.normal(size=n)
    result, picks = with_resamples({"x": x, "y": y}, "corr(x, y)")
    pieces = (*fisher_z_and_error(x, y), *fisher_z_and_error(x[picks], y[picks]))
    assert result.interval("symmetric") == close(np.tanh(bootstrap_t(*pieces, symmetric=True)))
    assert result.interval("studentized") == close(np.tanh(bootstrap_t(*pieces)))


@pytest.mark.parametrize(("effect", "shift"), [("ratio", 0), ("lift", 1)])
def test_bootstrap_t_of_a_ratio_works_on_its_logarithm(rng, effect, shift):
    def log_ratio_and_error(a, b):
        influence = b / b.mean(axis=-1, keepdims=True) - a / a.mean(axis=-1, keepdims=True)
        return np.log(b.mean(axis=-1) / a.mean(axis=-1)), influence.std(axis=-1)

    n = 520
    a, b = rng.lognormal(size=(2, n))
    data = {"x": np.r_[a, b], "arm": np.repeat(["a", "b"], n), "row": np.r_[0:n, -n:0]}
    options = {"group": "arm", "pair": np.r_[0:n, 0:n], "effect": effect, "adjust": None}
    result, picks = with_resamples(data, "mean(x)", hs.compare, **options)
    expected = bootstrap_t(*log_ratio_and_error(a, b), *log_ratio_and_error(a[picks], b[picks]))
    assert result.interval("studentized") == close(np.exp(expected) - shift)


@pytest.mark.parametrize(("statistic", "power"), [("var", 1), ("std", 0.5)])
def test_stretched_moves_the_upper_end_of_a_variance(rng, statistic, power):
    x = rng.gamma(5, size=60)
    variance, error = variance_and_error(x)
    result, picks = with_resamples({"x": x}, f"{statistic}(x)")
    low, high = bootstrap_t(variance, error, *variance_and_error(x[picks]))
    assert result.interval("studentized") == close(np.power([low, high], power))
    stretched = (high + variance) ** 2 / (4 * variance)
    assert result.interval("stretched") == close(np.power([low, stretched], power))


def test_influence_takes_standard_errors_from_one_jackknife(x):
    x = 10 * x
    result, picks = with_resamples({"x": x}, lambda table: stats.gmean(table["x"]))
    influence = leave_one_out(x, stats.gmean)
    replicates, errors = stats.gmean(x[picks], axis=1), influence[picks].std(axis=1)
    expected = bootstrap_t(stats.gmean(x), influence.std(), replicates, errors, symmetric=True)
    assert result.interval("influence") == close(expected)


def test_influence_serves_a_statistic_of_order_statistics(x):
    result = hs.bootstrap(x, "iqr", method="influence", **RUN)
    assert result.low < result.estimate < result.high < np.inf


@pytest.mark.parametrize("sign", [1, -1])
def test_influence_stops_at_a_limit_that_no_replicate_passes(sign):
    x = sign * np.r_[np.linspace(0.001, 0.01, 18), 0.9, 1]
    ends = hs.bootstrap(x, lambda values: values.mean(), method="influence", **RUN).interval()
    assert ends[::sign][0] == 0 and abs(ends[::sign][1]) <= 1


def test_envelope_takes_the_farther_of_each_pair_of_ends(x):
    result = hs.bootstrap(x, **RUN)
    expanded = quantile(result.replicates, stats.norm.cdf(expanded_z(25)))
    t = stats.ttest_1samp(x, 0).confidence_interval()
    assert t.low < expanded[0] and t.high < expanded[1]  # So each gives one end.
    assert result.interval("envelope") == close([t.low, expanded[1]])


def test_z_and_t(x, rng):
    result = hs.bootstrap(x, **RUN)
    assert result.interval("z") == close(x.mean() + Z * stats.sem(x))
    assert result.interval("t") == close(stats.ttest_1samp(x, 0).confidence_interval())
    y = rng.normal(size=8)
    welch = stats.ttest_ind(y, x, equal_var=False).confidence_interval()
    # The degrees of freedom come from the replicates' variances.
    found = hs.compare({"a": x, "b": y}, method="t", seed=1, resamples=9999).interval()
    assert found == pytest.approx(tuple(welch), abs=0.005)


def test_t_of_a_statistic_without_a_formula_unbiases_the_replicates_spread(x):
    result = hs.bootstrap(x, "median", method="t", **RUN)
    assert result.interval() == close(np.median(x) + expanded_z(25) * result.replicates.std(ddof=1))


def test_wilson_solves_the_score_equation():
    def score(p, z):
        return (p - 7 / 40) / np.sqrt(p * (1 - p) / 40) - z

    expected = [optimize.brentq(score, 1e-6, 1 - 1e-6, args=(z,)) for z in Z]
    assert hs.bootstrap(np.arange(40) < 7, method="wilson").interval() == close(expected)


def test_wilson_of_f1_is_that_of_the_jaccard_index():
    truth, guess = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [20, 5, 7, 30], axis=1)
    jaccard = wilson(20, 32)
    assert hs.bootstrap((truth, guess), "f1").interval() == close(2 * jaccard / (1 + jaccard))


def test_newcombe_joins_two_wilson_intervals():
    data = {"a": np.arange(80) < 48, "b": np.arange(70) < 56}
    # Example (a) of Newcombe's 1998 paper on differences, by his method 10.
    assert hs.compare(data, method="newcombe").interval() == pytest.approx(
        (0.0524, 0.3339), abs=5e-5
    )
    (a, b), (a_low, a_high), (b_low, b_high) = (0.6, 0.8), wilson(48, 80), wilson(56, 70)

    def limit(ratio, b_end, a_end):
        """At a limit of the ratio, the interval of b - ratio * a ends at 0."""
        return abs(b - ratio * a) - np.hypot(b - b_end, ratio * (a - a_end))

    low = optimize.brentq(limit, 0.1, b / a, args=(b_low, a_high))
    high = optimize.brentq(limit, b / a, 10, args=(b_high, a_low))
    assert hs.compare(data, effect="ratio").interval() == close([low, high])
    assert hs.compare(data, effect="lift").interval() == close([low - 1, high - 1])


def test_padded_allows_for_rows_that_might_have_differed():
    x, y = np.arange(50) < 30, np.arange(50) < 33
    result = hs.bootstrap((x, y), "mean(y) + mean(x)", method="padded", **RUN)
    half = np.hypot(Z * result.replicates.std(ddof=1), wilson(0, 100)[1])
    assert result.interval() == close(1.26 + np.sign(Z) * half)


@pytest.mark.parametrize(("gained", "lost"), [(9, 2), (3, 0), (20, 31)])
def test_paired_shares_get_tangos_score_interval_but_for_a_constant(gained, lost, monkeypatch):
    """The ends are where the score statistic is t, with the likelihood maximised by search."""
    monkeypatch.setattr("howsure.inference.padded._CALMER", 1)
    n, rows = 400, np.arange(400)
    x, y = (rows >= gained) & (rows < gained + lost), rows < gained
    result = hs.bootstrap((x, y), "mean(y) - mean(x)", resamples=199_999, seed=1)

    def score(difference):
        against = np.linspace(max(0, -difference), (1 - difference) / 2, 200_001)[1:-1]
        likelihood = gained * np.log(against + difference) + lost * np.log(against)
        likelihood += (n - gained - lost) * np.log(1 - 2 * against - difference)
        variance = 2 * against[likelihood.argmax()] + difference * (1 - difference)
        return (difference - (gained - lost) / n) / np.sqrt(variance / n)

    assert list(map(score, result.interval())) == pytest.approx(Z, rel=0.012)


def test_pooled_lends_a_constant_group_the_others_variance():
    data = {"a": np.full(12, 5.0), "b": np.r_[np.full(14, 5.0), 6, 7, 9, 4, 8, 11]}
    result = hs.compare(data, method="pooled", **RUN)
    b, t = data["b"].mean(), stats.t.ppf(TAILS, 19)
    of_b = result.replicates.var(ddof=1) * 20 / 19
    of_a = of_b * 20 / 12
    assert result.interval() == close(b - 5 + t * np.sqrt(of_a + of_b))
    # Fieller: the ratios r at which (b - r a)² = t² (var b + r² var a).
    roots = np.roots([25 - t[1] ** 2 * of_a, -10 * b, b * b - t[1] ** 2 * of_b])
    assert hs.compare(data, effect="ratio", method="pooled", **RUN).interval() == close(
        np.sort(roots)
    )


@pytest.mark.parametrize(("n", "q"), [(30, 0.5), (57, 0.25)])
def test_order_interpolates_as_nyblom_does(rng, n, q):
    def lower(ordered, q):
        below = stats.binom.cdf(np.arange(n), n, q)  # That each order statistic is too high.
        r = int((below <= 0.025).sum())
        part = 1 / (1 + r * (1 - q) * (below[r] - 0.025) / ((n - r) * q * (0.025 - below[r - 1])))
        return (1 - part) * ordered[r - 1] + part * ordered[r]

    x = np.sort(rng.normal(size=n))
    expected = lower(x, q), -lower(-x[::-1], 1 - q)
    assert hs.bootstrap(x, f"quantile({q})", method="order").interval() == close(expected)


def test_degrees_of_freedom_allow_for_blocks_strata_and_weights(rng):
    def expanded(result, degrees, factor):
        return close(
            quantile(result.replicates, stats.norm.cdf(factor * stats.t.ppf(TAILS, degrees)))
        )

    x, weights = rng.normal(size=60), rng.uniform(0.2, 3, size=60)
    blocks = hs.bootstrap(x, scheme=hs.Blocks(length=5), method="expanded", **RUN)
    assert blocks.interval() == expanded(blocks, 1.5 * 11, np.sqrt(12 / 11))
    strata = hs.bootstrap(x, strata=np.arange(60) % 6, method="expanded", **RUN)
    assert strata.interval() == expanded(strata, 54, 1.0)  # The draws are unbiased already.
    kish = weights.sum() ** 2 / (weights**2).sum()
    weighted = hs.bootstrap(x, weights=weights, method="expanded", **RUN)
    assert weighted.interval() == expanded(weighted, kish - 1, np.sqrt(kish / (kish - 1)))


@pytest.mark.parametrize("method", ["percentile", "bca", "studentized", "symmetric", "t"])
def test_a_p_value_is_the_level_at_which_an_end_meets_the_null(rng, method):
    data = {"a": rng.normal(size=30), "b": rng.normal(0.4, size=30)}
    result = hs.compare(data, method=method, **RUN)
    assert 0.01 < result.p_value < 0.9
    assert min(np.abs(result.interval(level=1 - result.p_value))) < 1e-5


@pytest.mark.parametrize(
    ("statistic", "order", "sign"),
    [
        ("std(x) / mean(x)", 2, 1),
        ("mean(x) / std(x)", 2, -1),
        ("log(std(x) / mean(x))", 2, 1),
        (lambda x: x.std() / x.mean(), 2, 1),
        ("skew", 3, 1),
        ("kurtosis", 4, 1),
        (lambda x: stats.skew(x), 3, 1),
        (lambda x: -stats.skew(x, bias=False), 3, -1),
        (lambda x: stats.kurtosis(x), 4, 1),
    ],
)
def test_a_ratio_of_moments_takes_the_acceleration_of_its_highest(statistic, order, sign):
    x = np.random.default_rng(2).gamma(3, size=50)
    found = hs.bootstrap(x, statistic, resamples=199, seed=1, trace=False).intervals.distribution
    term = sign * stats.zscore(x) ** order
    expected = order, stats.skew(term) / (6 * np.sqrt(50)), 100 / (stats.kurtosis(term) + 2)
    assert found.highest_moment[:3] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("statistic", "order", "factor"),
    [("skew", 3, 1), ("10 * kurtosis(x)", 4, 10), (lambda x: 10 * stats.kurtosis(x), 4, 10)],
)
def test_a_highest_moment_has_the_statistics_units(statistic, order, factor):
    x = np.random.default_rng(2).gamma(3, size=50)
    found = hs.bootstrap(x, statistic, resamples=199, seed=1, trace=False).intervals.distribution
    expected = factor * np.mean(np.abs(stats.zscore(x)) ** order)
    assert found.highest_moment.size == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("n", [30, 100, 500])
def test_gini_is_not_taken_for_a_shape(n):
    def gini(x):
        return np.sort(x) @ np.linspace(-1, 1, len(x)) / x.sum()

    for seed in range(3):
        x = np.random.default_rng(seed).lognormal(0, 0.6, n)
        moment = hs.bootstrap(x, gini, resamples=39, seed=1).intervals.distribution.highest_moment
        assert moment is None or moment.order == 2


@pytest.mark.parametrize(
    "statistic",
    [
        "mean(x) ** 2",
        "mean(x) + skew(x) / 100",
        "exp(mean(log(x)))",
        "mean(x - 3) / std(x)",
        lambda x: abs(x - 3).mean(),
    ],
)
def test_other_statistics_have_no_highest_moment(statistic):
    x = np.random.default_rng(2).gamma(3, size=50)
    result = hs.bootstrap(x, statistic, resamples=199, seed=1, trace=False)
    assert result.intervals.distribution.highest_moment is None


@pytest.mark.parametrize("scale", ["plain", "log", "logit"])
def test_satterthwaites_interval_for_strata_of_two(scale):
    x = np.random.default_rng(4).lognormal(size=24)
    x, forward, slope = {
        "plain": (x - 1, lambda m: m, lambda m: 1),
        "log": (x, np.log, lambda m: 1 / m),
        "logit": (1.0 * (x > 1), lambda m: np.log(m / (1 - m)), lambda m: 1 / (m * (1 - m))),
    }[scale]
    result = hs.bootstrap(x, strata=np.arange(24) // 2, method="satterthwaite", seed=1)
    parts = np.square((x[::2] - x[1::2]) / 24)  # Each stratum's part of the variance.
    degrees = min(12, 2 * parts.sum() ** 2 / (12 * parts.var()))
    margin = stats.t.ppf([0.025, 0.975], degrees) * np.sqrt(parts.sum()) * slope(x.mean())
    assert forward(np.array(result.interval())) == pytest.approx(forward(x.mean()) + margin)


def test_stretched_bca_follows_its_formula():
    x = np.random.default_rng(2).lognormal(size=25)
    result = hs.bootstrap(x, method="stretched_bca", resamples=1999, seed=1)
    values, n = result.replicates, len(x)
    degrees = min(n - 1, 2 * n / (stats.kurtosis(x, fisher=False) - 1))
    z0 = stats.norm.ppf(np.mean(values < x.mean()))
    z = z0 + np.sqrt(n / (n - 1)) * stats.t.ppf([0.025, 0.975], degrees)
    a = stats.skew(x) / (6 * np.sqrt(n)) * np.array([1, 1 + 15 / n])
    low, high = z0 + z / (1 - a * z)
    end, median, knee = np.quantile(values, stats.norm.cdf([low, 0, 2.3]), method="weibull")
    assert low > -2.3 and 3.5 < high < 8
    assert result.interval() == pytest.approx((end, median + (knee - median) * high / 2.3))

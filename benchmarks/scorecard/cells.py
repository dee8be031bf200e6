"""What is measured. To add a cell, add one line to `CELLS`.

A population has the numbers x and y, and the 0/1 columns a and b. For models it has u, r and c.
A design may add `arm`.
"""

from collections.abc import Callable
from typing import NamedTuple

import designs as d
import numpy as np
from scipy.special import ndtri

import howsure as hs


class Cell(NamedTuple):
    """`ask(data, **options)` gives one result. Its estimate on the population is the truth."""

    name: str
    ask: Callable
    design: d.Design
    sizes: tuple[int, ...]  # Of units: rows, pairs or clusters.
    textbook: Callable | None = None  # From the data to a rival 95% interval.
    log: Callable | None = None  # Asks for the statistic's logarithm.
    is_test: bool = False  # `ask` takes `null`, and is judged by its p-value.
    variant: str = ""  # Tells apart cells that are run on the same samples.


def one(statistic, **fixed):
    return lambda data, **options: hs.bootstrap(data, statistic, **fixed, **options)


def function(statistic, columns="x", then=np.asarray, verb=hs.bootstrap):
    """It is not traced, so that howsure can only call it and never see inside."""

    def opaque(x, y=None, axis=-1):
        return then(statistic(*(np.asarray(each, float) for each in (x, y)[: len(columns)])))

    def ask(data, **options):
        for key in options.keys() & {"cluster", "strata", "time", "pair"}:
            options[key] = data[options[key]]
        arrays = tuple(data[c] for c in columns)
        options |= {"group": data["arm"]} if "arm" in data else {}
        return verb(arrays, opaque, vectorized=True, trace=False, **options)

    return ask


def two(statistic, verb=hs.compare, **fixed):
    return lambda data, **options: verb(data, statistic, group="arm", **fixed, **options)


def tested(statistic):
    return lambda data, **options: hs.bootstrap_test(data, statistic, **options)


def coefficient(formula, term, **fixed):
    return lambda data, **options: hs.regression(data, formula, **fixed, **options)[term]


def effect(formula, column, scale="difference"):
    def ask(data, **options):
        return hs.regression(data, formula, family="binomial", **options).effects(column, scale)

    return ask


def mean_deviation(x):
    return np.abs(x - x.mean(-1, keepdims=True)).mean(-1)


def variation(x):
    return x.std(-1, ddof=1) / x.mean(-1)


def gini(x):
    n = x.shape[-1]
    return np.sort(x) @ (2 * np.arange(n) - n + 1.0) / ((n - 1) * x.sum(-1))


def correlation(x, y):
    return ((x * y).mean(-1) - x.mean(-1) * y.mean(-1)) / (x.std(-1) * y.std(-1))


def upper_quartile(x):
    return np.quantile(x, 0.75, axis=-1)


def sensitivity(b, x):
    """At 80% specificity. It jumps as rows cross the threshold."""
    negatives = np.sort(np.where(b == 0, x, np.inf))
    rank = (0.8 * (b == 0).sum(-1, keepdims=True)).astype(int)
    return (b * (x > np.take_along_axis(negatives, rank, -1))).sum(-1) / b.sum(-1)


def _counts(a, b):
    return [(u * v).sum(-1) for u in (a, 1 - a) for v in (b, 1 - b)]


def odds_ratio(a, b):
    n11, n10, n01, n00 = _counts(a, b)
    return n11 * n00 / (n10 * n01)


def risk_ratio(a, b):
    n11, n10, n01, n00 = _counts(a, b)
    return n11 / (n11 + n10) / (n01 / (n01 + n00))


def _on_log_scale(estimate, variance):
    return estimate * np.exp(ndtri([0.025, 0.975]) * np.sqrt(variance))


def woolf(data):
    counts = np.array(_counts(data["a"], data["b"]))
    return _on_log_scale(odds_ratio(data["a"], data["b"]), (1 / counts).sum())


def katz(data):
    n11, n10, n01, n00 = _counts(data["a"], data["b"])
    variance = 1 / n11 - 1 / (n11 + n10) + 1 / n01 - 1 / (n01 + n00)
    return _on_log_scale(risk_ratio(data["a"], data["b"]), variance)


def expression(name, text, design, sizes, textbook=None):
    """A cell that also asks for the logarithm."""
    return Cell(name, one(text), design, sizes, textbook, one(f"log({text})"))


def opaque(name, statistic, columns, design, sizes, textbook=None):
    """The same, for a function."""
    asks = function(statistic, columns), function(statistic, columns, np.log)
    return Cell(f"{name}, a function", asks[0], design, sizes, textbook, asks[1])


def in_buckets(name, asking, arguments, design, size=6000):
    """With far fewer buckets than the default has, and with every unit, on the same samples."""
    ways = {"300 buckets": 300, "every unit": None}
    return [
        Cell(name, asking(*arguments, buckets=count), design, (size,), variant=way)
        for way, count in ways.items()
    ]


ODDS = "sum(a * b) * sum((1 - a) * (1 - b)) / (sum(a * (1 - b)) * sum((1 - a) * b))"
RISKS = "(sum(a * b) / sum(a)) / (sum((1 - a) * b) / sum(1 - a))"
DOMAINS = "mean(b, where=a == 1) / mean(b, where=a == 0)"
ACCURACIES = "accuracy(b, a) - accuracy(b, a * (1 - r))"  # Of models that seldom differ.
HIGH_AUCS = "auc(a, u + c / 10) - auc(a, u + c / 5)"
MACRO_F1 = "f1(clip(c, 0, 7), clip(c + a * (1 - b), 0, 7))"  # Eight classes, of unequal size.
SHUFFLED, SHIFTED = two("mean(x)", hs.permutation_test), two("mean(x)", hs.bootstrap_test)
LOGISTIC, COUNT = {"family": "binomial"}, {"family": "poisson"}


def gap(statistic):
    """Between the rows with no count, about a third of them, and the rest."""
    return f"{statistic.format('c == 0')} - {statistic.format('c > 0')}"


CELLS = {
    "Means and shares": [
        expression("mean", "mean(x)", d.ROWS, (15, 60)),
        Cell("share", one("mean(b)"), d.ROWS, (30, 150)),
        Cell("trimmed mean", one("trimmed_mean(x)"), d.ROWS, (15, 60)),
        opaque("mean", lambda x: x.mean(-1), "x", d.ROWS, (15, 60)),
    ],
    "Quantiles": [
        Cell("median", one("median(x)"), d.ROWS, (15, 60)),
        Cell("0.9 quantile", one("quantile(x, 0.9)"), d.ROWS, (60, 200)),
        Cell("upper quartile, a function", function(upper_quartile), d.ROWS, (30, 100)),
        Cell("ratio of quantiles", one("quantile(x, 0.9) / median(x)"), d.ROWS, (100,)),
    ],
    "Spread": [
        expression("standard deviation", "std(x)", d.ROWS, (25, 100)),
        Cell("interquartile range", one("iqr(x)"), d.ROWS, (25, 100)),
        opaque("mean deviation", mean_deviation, "x", d.ROWS, (25, 100)),
        opaque("Gini", gini, "x", d.ROWS, (25, 100)),
    ],
    "Shape": [
        expression("variation", "std(x) / mean(x)", d.ROWS, (30, 100)),
        opaque("variation", variation, "x", d.ROWS, (30, 100)),
        Cell("skew", one("skew(x)"), d.ROWS, (30, 100)),
        Cell("kurtosis", one("kurtosis(x)"), d.ROWS, (30, 100)),
    ],
    "Ratios": [
        expression("ratio of sums", "sum(x) / sum(y)", d.ROWS, (20, 80)),
        expression("cost of an event", "sum(x) / sum(b)", d.ROWS, (60, 200)),
        expression("risk ratio of two domains", DOMAINS, d.ROWS, (150,), katz),
        expression("odds ratio", ODDS, d.ROWS, (100, 300), woolf),
        opaque("odds ratio", odds_ratio, "ab", d.ROWS, (100, 300), woolf),
        Cell("odds ratio", one(ODDS), d.CLUSTERS, (25,)),
        Cell("odds ratio", one(ODDS), d.SERIES, (300,)),
        expression("risk ratio", RISKS, d.ROWS, (100, 300), katz),
        opaque("risk ratio", risk_ratio, "ab", d.ROWS, (100, 300), katz),
    ],
    "Association and scores": [
        Cell("correlation", one("corr(x, y)"), d.ROWS, (20, 80)),
        Cell("correlation, a function", function(correlation, "xy"), d.ROWS, (20, 80)),
        Cell("rank correlation", one("spearman(x, y)"), d.ROWS, (12, 40)),
        Cell("covariance", one("cov(x, y)"), d.ROWS, (25, 100)),
        Cell("slope", one("slope(y, x)"), d.ROWS, (20, 80)),
        Cell("AUC", one("auc(b, x)"), d.ROWS, (60, 200)),
        Cell("AUC near 1", one("auc(a, u + c / 10)"), d.ROWS, (150,)),
        Cell("macro F1", one(MACRO_F1), d.ROWS, (300,)),
        Cell("F1", one("f1(b, a)"), d.ROWS, (60, 200)),
        Cell("Matthews correlation, a rare class", one("mcc(r, b)"), d.ROWS, (600,)),
        Cell("recall at a precision", one("recall(b, x, precision=0.6)"), d.ROWS, (200,)),
        Cell("difference of accuracies", one(ACCURACIES), d.ROWS, (200,)),
        Cell("difference of accuracies", one(ACCURACIES), d.WEIGHTS, (400,)),
        Cell("difference of F1", one("f1(b, a) - f1(b, u > 0.3)"), d.WEIGHTS, (400,)),
        Cell("difference of AUCs", one("auc(b, x) - auc(b, u + c)"), d.ROWS, (150,)),
        Cell("difference of high AUCs", one(HIGH_AUCS), d.ROWS, (150,)),
        Cell("gap in recall", one(gap("recall(a, b, where={})")), d.ROWS, (200,)),
        Cell("ROC point, a function", function(sensitivity, "bx"), d.ROWS, (100, 200)),
    ],
    "Two groups": [
        Cell("difference of means", two("mean(x)"), d.GROUPS, (10, 40)),
        Cell("difference of means", two("mean(x)"), d.LOPSIDED, (20,)),
        Cell("difference of means", two("mean(x)"), d.PAIRS, (12, 40)),
        Cell("difference of means, an expression", one(gap("mean(x, where={})")), d.ROWS, (100,)),
        Cell("ratio of means", two("mean(x)", effect="ratio"), d.GROUPS, (10, 40)),
        Cell("difference of medians", two("median(x)"), d.GROUPS, (15, 50)),
        Cell("ratio of deviations", two("std(x)", effect="ratio"), d.GROUPS, (20, 60)),
        Cell("ratio of deviations", two("std(x)", effect="ratio"), d.LOPSIDED, (30,)),
        Cell("difference of deviations", two("std(x)"), d.GROUPS, (60,)),
        Cell("difference of deviations", two("std(x)"), d.LOPSIDED, (30,)),
        Cell("difference of shares", two("mean(b)"), d.GROUPS, (30, 150)),
        Cell("difference of shares", two("mean(b)"), d.PAIRS, (40,)),
    ],
    "Covariates and effect sizes": [
        Cell("adjusted difference", two("mean(x)", covariates="y"), d.GROUPS, (15, 60)),
        Cell("adjusted difference", two("mean(x)", covariates="y"), d.LOPSIDED, (20,)),
        Cell("adjusted difference", two("mean(x)", covariates="y"), d.CLUSTER_TRIAL, (14,)),
        Cell(
            "adjusted lift", two("mean(x)", covariates=["y", "b"], effect="lift"), d.GROUPS, (60,)
        ),
        Cell("Cohen's d", two("mean(x)", effect="cohens_d"), d.GROUPS, (15, 50)),
        Cell("superiority", two("mean(x)", effect="superiority"), d.GROUPS, (15, 50)),
    ],
    "Clusters": [
        Cell("mean", one("mean(x)"), d.EQUAL_CLUSTERS, (4, 6)),
        Cell("mean", one("mean(x)"), d.CLUSTERS, (4, 10, 30)),
        Cell("share", one("mean(b)"), d.CLUSTERS, (8, 30)),
        Cell("median", one("median(x)"), d.CLUSTERS, (10, 30)),
        Cell("0.9 quantile", one("quantile(x, 0.9)"), d.CLUSTERS, (15, 40)),
        Cell("standard deviation", one("std(x)"), d.CLUSTERS, (15,)),
        Cell("ratio of sums", one("sum(x) / sum(y)"), d.CLUSTERS, (20,)),
        Cell("correlation", one("corr(x, y)"), d.CLUSTERS, (20,)),
        Cell("AUC", one("auc(b, x)"), d.CLUSTERS, (15,)),
        Cell("mean deviation, a function", function(mean_deviation), d.EQUAL_CLUSTERS, (15,)),
        Cell("difference of means", two("mean(x)"), d.CLUSTER_TRIAL, (8, 14, 30)),
        Cell("mean", one("mean(x)"), d.CROSSED, (10, 20)),
        Cell("mean", one("mean(x)"), d.PANEL, (50,)),
        Cell("standard deviation", one("std(x)"), d.CROSSED, (15,)),
    ],
    "Surveys": [
        Cell("mean", one("mean(x)"), d.STRATA, (100,)),
        Cell("total of a domain", one("sum(x)", where="b == 1"), d.STRATA, (100, 300)),
        Cell("ratio of sums", one("sum(x) / sum(y)"), d.STRATA, (100,)),
        Cell("share", one("mean(b)"), d.SMALL_STRATA, (200,)),
        Cell("median", one("median(x)"), d.SMALL_STRATA, (200,)),
        Cell("precision", one("sum(a * b) / sum(a)"), d.SMALL_STRATA, (200,)),
        Cell("Gini, a function", function(gini), d.STRATA_OF_TWO, (60,)),
        Cell("mean", one("mean(x)"), d.TWO_IN_A_STRATUM, (12, 30)),
        Cell("mean of a domain", one("mean(x)", where="b == 1"), d.TWO_IN_A_STRATUM, (30,)),
    ],
    "Series": [
        Cell("mean", one("mean(x)"), d.SERIES, (100, 400)),
        Cell("median", one("median(x)"), d.SERIES, (100, 400)),
        Cell("median of a domain", one("median(x, where=c == 0)"), d.SERIES, (400,)),
        Cell("total of a domain", one("sum(x)", where="b == 1"), d.SCALED_SERIES, (150, 400)),
        Cell("mean", one("mean(x)"), d.SEASONS, (364,)),
        Cell("variance", one("var(x)"), d.SERIES, (100, 400)),
        Cell("variation", one("std(x) / mean(x)"), d.SERIES, (200,)),
        Cell("correlation", one("corr(x, y)"), d.SERIES, (200,)),
        Cell("mean deviation, a function", function(mean_deviation), d.SERIES, (200,)),
        Cell("difference of means", two("mean(x)"), d.PERIODS, (200, 600)),
        Cell("difference of shares", two("mean(b)"), d.PERIODS, (600,)),
        Cell("ratio of deviations", two("std(x)", effect="ratio"), d.PERIODS, (600,)),
    ],
    "Regression": [
        Cell("slope", coefficient("y ~ x", "x"), d.ROWS, (20, 100)),
        Cell("slope", coefficient("y ~ x", "x"), d.CLUSTERS, (8, 25)),
        Cell("treatment", coefficient("x ~ arm", "arm"), d.CLUSTER_TRIAL, (8, 25)),
        Cell("slope", coefficient("y ~ x", "x"), d.ONE_GIANT, (12,)),
        Cell("treatment", coefficient("x ~ arm", "arm"), d.FEW_TREATED, (15,)),
        Cell("slope", coefficient("y ~ x", "x"), d.SERIES, (100,)),
        Cell("slope", coefficient("y ~ x", "x"), d.TWO_IN_A_STRATUM, (30,)),
        Cell("slope", coefficient("y ~ x", "x"), d.CROSSED, (15,)),
        Cell("slope", coefficient("y ~ x", "x"), d.PANEL, (50,)),
    ],
    "Buckets": [
        *in_buckets("mean", one, ["mean(x)"], d.ROWS),
        *in_buckets("mean", one, ["mean(x)"], d.STRATA),
        *in_buckets("difference of means", two, ["mean(x)"], d.GROUPS),
        *in_buckets("trimmed mean", one, ["trimmed_mean(x)"], d.ROWS),
        *in_buckets("AUC", one, ["auc(b, x)"], d.ROWS),
        *in_buckets("median", one, ["median(x)"], d.CLUSTERS, 1500),
        *in_buckets("slope", coefficient, ["y ~ x", "x"], d.ROWS),
        *in_buckets("slope", coefficient, ["y ~ x", "x"], d.CLUSTERS, 1500),
    ],
    "Models": [
        Cell("logistic slope", coefficient("b ~ u", "u", **LOGISTIC), d.ROWS, (40, 200)),
        Cell("log odds ratio, rare events", coefficient("r ~ a", "a", **LOGISTIC), d.ROWS, (500,)),
        Cell("logistic slope, rare events", coefficient("r ~ u", "u", **LOGISTIC), d.ROWS, (300,)),
        Cell("Poisson slope, overdispersed", coefficient("c ~ u", "u", **COUNT), d.ROWS, (30, 150)),
        Cell("logistic slope", coefficient("b ~ u", "u", **LOGISTIC), d.CLUSTERS, (8, 25)),
        Cell("Poisson treatment", coefficient("c ~ arm", "arm", **COUNT), d.CLUSTER_TRIAL, (8, 20)),
        Cell("Poisson treatment", coefficient("c ~ arm", "arm", **COUNT), d.FEW_TREATED, (15,)),
        Cell("average effect", effect("b ~ u", "u"), d.ROWS, (60,)),
        Cell("adjusted risk ratio", effect("b ~ a + c", "a", "ratio"), d.ROWS, (150,)),
    ],
    "Tests": [
        Cell("bootstrap test of a mean", tested("mean(x)"), d.ROWS, (20,), is_test=True),
        Cell("bootstrap test of a mean", tested("mean(x)"), d.SERIES, (200,), is_test=True),
        Cell("bootstrap test of a mean", tested("mean(x)"), d.SMALL_STRATA, (200,), is_test=True),
        Cell("bootstrap test of a median", tested("median(x)"), d.ROWS, (30,), is_test=True),
        Cell("bootstrap test of a correlation", tested("corr(x, y)"), d.ROWS, (30,), is_test=True),
        Cell("bootstrap test of an odds ratio", tested(ODDS), d.ROWS, (150,), is_test=True),
        Cell("bootstrap test of means", SHIFTED, d.CLUSTER_TRIAL, (14,), is_test=True),
        Cell("bootstrap test of means", SHIFTED, d.GROUPS, (15,), is_test=True),
        Cell("bootstrap test of means", SHIFTED, d.ALIKE_LOPSIDED, (10, 25), is_test=True),
        Cell("permutation test of means", SHUFFLED, d.ALIKE, (15,), is_test=True),
        Cell("permutation test of means", SHUFFLED, d.ALIKE_LOPSIDED, (20,), is_test=True),
    ],
}

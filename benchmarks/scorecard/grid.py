"""Every statistic under every design, at one size. `cells.py` has fewer, at several sizes."""

import designs as d
from cells import (
    LOGISTIC,
    ODDS,
    Cell,
    coefficient,
    correlation,
    function,
    gini,
    mean_deviation,
    one,
    tested,
    two,
    upper_quartile,
)

import howsure as hs

SHARED = (
    "mean(x)", "mean(b)", "median(x)", "quantile(x, 0.9)", "iqr(x)", "std(x)", "std(x) / mean(x)",
    "sum(x) / sum(y)", "corr(x, y)", "cov(x, y)", "auc(b, x)",
)  # fmt: skip
ALONE = (
    "mean(r)", "trimmed_mean(x)", "var(x)", "skew(x)", "spearman(x, y)", "f1(b, a)", "rmse(x, y)",
    "mean(x) + 2 * std(x)",
)  # fmt: skip
FUNCTIONS = {mean_deviation: "x", gini: "x", upper_quartile: "x", correlation: "xy"}

ONE_SAMPLE = (
    (d.ROWS, 100), (d.WEIGHTS, 200), (d.CLUSTERS, 25), (d.CROSSED, 12), (d.SERIES, 150),
    (d.DRIFT, 1000), (d.STRATA, 100), (d.SMALL_STRATA, 200), (d.TWO_IN_A_STRATUM, 30),
)  # fmt: skip
TWO_GROUPS = (d.GROUPS, 60), (d.LOPSIDED, 40), (d.PAIRS, 60), (d.CLUSTER_TRIAL, 24)
# A vectorized function takes no weights, and needs resamples of one length.
UNWEIGHTED = (d.ROWS, 100), (d.EQUAL_CLUSTERS, 20), (d.SERIES, 150), (d.STRATA_OF_TWO, 60)


def crossed(asks, designs, **fields):
    return [
        Cell(name, ask, design, (n,), **fields)
        for name, ask in asks.items()
        for design, n in designs
    ]


def functions(**fixed):
    return {f.__name__: function(f, columns, **fixed) for f, columns in FUNCTIONS.items()}


GRID = {
    "One sample": crossed(
        {text: one(text) for text in SHARED + ALONE} | {"odds ratio": one(ODDS)}, ONE_SAMPLE
    ),
    "Functions": crossed(functions(), UNWEIGHTED),
    "Differences": crossed({f"difference of {text}": two(text) for text in SHARED}, TWO_GROUPS),
    "Differences of functions": crossed(functions(verb=hs.compare), TWO_GROUPS[::2]),
    "Coefficients": crossed(
        {
            "slope": coefficient("y ~ x", "x"),
            "slope of a share": coefficient("b ~ u", "u"),
            "logistic slope": coefficient("b ~ u", "u", **LOGISTIC),
        },
        ONE_SAMPLE,
    ),
    "Tests": crossed(
        {f"test of {text}": tested(text) for text in ("mean(x)", "median(x)", "corr(x, y)")},
        ONE_SAMPLE,
        is_test=True,
    ),
}

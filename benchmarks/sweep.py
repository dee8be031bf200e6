"""Time every statistic, method, design and verb, with default options, beside plain NumPy.

    python benchmarks/sweep.py [--sizes 30 3000 1000000] [JOB...]

The baseline draws row numbers in batches, gathers, reduces along an axis and takes percentiles,
with no checks and no better interval. It is timed on enough resamples to fill about a fifth of a
second, and scaled to the full number: 9,999, or 199 from 100,000 rows up. All data is simulated.
"""

import argparse
import re
import time
import warnings
from functools import partial

import numpy as np
from scipy import stats

import howsure as hs

RNG = np.random.default_rng(0)
SHAPES = {
    "continuous": lambda n: RNG.lognormal(size=n),
    "tied": lambda n: RNG.integers(1, 6, n) * 1.0,
    "mostly zero": lambda n: RNG.permutation(np.arange(n) % 6 == 0) * RNG.lognormal(size=n),
}


def table(shape, n):
    x, rows = SHAPES[shape](n), np.arange(n)
    truth = (x > np.median(x)) ^ (rows % 7 == 0)
    chance = (x + 0.1) / (x + 1)
    data = {
        "x": x,
        "y": x + SHAPES[shape](n) + 1,
        "t": truth * 1.0,
        "p": (x > 1) * 1.0,
        "s": chance,
    }
    design = {"arm": rows % 2, "pair": rows // 2, "id": rows // 4 % max(6, n // 20), "day": rows}
    design |= {"stratum": rows * 3 // n, "w": 1.0 + rows % 3, "segment": rows // 2 % 1000}
    return data | design | {"three": rows % 3}


def _mean(x):
    return x.mean(-1)


def _cov(x, y):
    return _mean(x * y) - _mean(x) * _mean(y)


def _corr(x, y):
    return _cov(x, y) / (x.std(-1) * y.std(-1))


def _ranks(x):
    return stats.rankdata(x, axis=-1)


def _auc(t, s):
    positives = t.sum(-1)
    return ((_ranks(s) * t).sum(-1) / positives - (positives + 1) / 2) / (1 - t).sum(-1)


def _average_precision(t, s):
    t = np.take_along_axis(t, np.argsort(-s), -1)
    return (t * t.cumsum(-1) / np.arange(1, t.shape[-1] + 1)).sum(-1) / t.sum(-1)


STATISTICS = {
    "mean(x)": _mean,
    "sum(x)": lambda x: x.sum(-1),
    "var(x)": lambda x: x.var(-1),
    "std(x)": lambda x: x.std(-1),
    "skew(x)": partial(stats.skew, axis=-1),
    "kurtosis(x)": partial(stats.kurtosis, axis=-1),
    "cov(x, y)": _cov,
    "corr(x, y)": _corr,
    "slope(y, x)": lambda y, x: _cov(x, y) / x.var(-1),
    "sum(x) / sum(y)": lambda x, y: x.sum(-1) / y.sum(-1),
    "median(x)": partial(np.median, axis=-1),
    "quantile(x, 0.9)": partial(np.quantile, q=0.9, axis=-1),
    "iqr(x)": partial(stats.iqr, axis=-1),
    "mad(x)": partial(stats.median_abs_deviation, axis=-1),
    "trimmed_mean(x, 0.1)": partial(stats.trim_mean, proportiontocut=0.1, axis=-1),
    "min(x)": lambda x: x.min(-1),
    "max(x)": lambda x: x.max(-1),
    "spearman(x, y)": lambda x, y: _corr(_ranks(x), _ranks(y)),
    "autocorr(x, 1)": lambda x: _corr(x[:, 1:], x[:, :-1]),
    "accuracy(t, p)": lambda t, p: _mean(t == p),
    "precision(t, p)": lambda t, p: _mean(t * p) / _mean(p),
    "recall(t, p)": lambda t, p: _mean(t * p) / _mean(t),
    "f1(t, p)": lambda t, p: 2 * _mean(t * p) / _mean(t + p),
    "mcc(t, p)": _corr,
    "auc(t, s)": _auc,
    "average_precision(t, s)": _average_precision,
    "log_loss(t, s)": lambda t, s: -_mean(np.log(np.where(t, s, 1 - s))),
    "brier(t, s)": lambda t, s: _mean((t - s) ** 2),
    "mae(y, x)": lambda y, x: _mean(abs(y - x)),
    "rmse(y, x)": lambda y, x: np.sqrt(_mean((y - x) ** 2)),
    "r2(y, x)": lambda y, x: 1 - _mean((y - x) ** 2) / y.var(-1),
}


def gathered(function, names="x"):
    """A baseline: of the table and a number of resamples, it gives their values."""

    def baseline(data, count):
        picks = RNG.integers(len(data["x"]), size=(count, len(data["x"])))
        return function(*(data[name][picks] for name in names))

    return baseline


def by_cluster(data, count):
    sums, sizes = np.bincount(data["id"], data["x"]), np.bincount(data["id"])
    picks = RNG.integers(len(sums), size=(count, len(sums)))
    return sums[picks].sum(-1) / sizes[picks].sum(-1)


def by_blocks(data, count):
    n = len(data["x"])
    length = round(n ** (1 / 3))
    picks = RNG.integers(n, size=(count, n // length, 1)) + np.arange(length)
    return _mean(data["x"].take(picks.reshape(count, -1), mode="wrap"))


def weighted(draw):
    def baseline(data, count):
        weights = draw((count, len(data["x"])))
        return weights @ data["x"] / weights.sum(-1)

    return baseline


def shuffled(function):
    return lambda data, count: function(RNG.permuted(np.tile(data["x"], (count, 1)), axis=1), data)


def two_halves(reduce):
    return lambda x, *_: reduce(x[:, ::2]) - reduce(x[:, 1::2])


def looped(data, count):
    x = data["x"]
    return np.array([x[RNG.integers(len(x), size=len(x))].std() for _ in range(count)])


def _studentized(x):
    return _mean(x) / x.std(-1)


def call(verb, statistic="mean(x)", **options):
    return lambda data, resamples: verb(data, statistic, resamples=resamples, **options)


_median, _plain = STATISTICS["median(x)"], gathered(_mean)
JOBS = {
    text: (
        call(hs.bootstrap, text),
        gathered(function, re.findall(r"\b[tpsyx]\b", text)),
    )
    for text, function in STATISTICS.items()
}
JOBS |= {
    f"method={method}": (call(hs.bootstrap, method=method), baseline)
    for baseline, names in [
        (_plain, ["percentile", "basic", "normal", "bca", "expanded", "expanded_bca", "t"]),
        (gathered(_studentized), ["studentized", "symmetric"]),
    ]
    for method in names
}
JOBS |= {
    "function": (lambda d, b: hs.bootstrap(d["x"], lambda x: x.std(), resamples=b), looped),
    "vectorized function": (
        lambda d, b: hs.bootstrap(
            d["x"], lambda x, axis: x.std(axis), resamples=b, vectorized=True
        ),
        gathered(STATISTICS["std(x)"]),
    ),
    "strata": (call(hs.bootstrap, strata="stratum"), _plain),
    "strata, median": (call(hs.bootstrap, "median(x)", strata="stratum"), gathered(_median)),
    "cluster": (call(hs.bootstrap, cluster="id"), by_cluster),
    "cluster, median": (call(hs.bootstrap, "median(x)", cluster="id"), gathered(_median)),
    "counts": (call(hs.bootstrap, counts="w"), lambda d, b: _plain({"x": d["x"].repeat(2)}, b)),
    "weights": (
        call(hs.bootstrap, weights="w"),
        gathered(lambda x, w: _mean(x * w) / _mean(w), "xw"),
    ),
    "time": (call(hs.bootstrap, time="day"), by_blocks),
    "time, median": (call(hs.bootstrap, "median(x)", time="day"), gathered(_median)),
    "Bayesian": (call(hs.bootstrap, scheme=hs.Bayesian()), weighted(RNG.standard_exponential)),
    "Poisson": (call(hs.bootstrap, scheme=hs.Poisson()), weighted(partial(RNG.poisson, 1))),
    "Subsample": (
        call(hs.bootstrap, scheme=hs.Subsample()),
        lambda d, b: np.array(
            [
                RNG.choice(d["x"], round(len(d["x"]) ** (2 / 3)), False, shuffle=False).mean()
                for _ in range(b)
            ]
        ),
    ),
    "Parametric": (
        call(hs.bootstrap, scheme=hs.Parametric("norm")),
        lambda d, b: _mean(RNG.normal(1, 2, (b, len(d["x"])))),
    ),
    "1,000 segments": (call(hs.bootstrap, by="segment"), _plain),
    "1,000 segments, median": (call(hs.bootstrap, "median(x)", by="segment"), gathered(_median)),
    "1,000 segments, compare": (call(hs.compare, group="arm", by="segment"), _plain),
    "compare": (call(hs.compare, group="arm"), gathered(two_halves(_mean))),
    "compare, median": (call(hs.compare, "median(x)", group="arm"), gathered(two_halves(_median))),
    "compare, pairs": (call(hs.compare, group="arm", pair="pair"), gathered(two_halves(_mean))),
    "bootstrap_test": (call(hs.bootstrap_test, group="arm"), gathered(two_halves(_studentized))),
    "permutation_test": (
        call(hs.permutation_test, group="arm"),
        shuffled(two_halves(_studentized)),
    ),
    "permutation_test, median": (
        call(hs.permutation_test, "median(x)", group="arm"),
        shuffled(two_halves(_median)),
    ),
    "permutation_test, 3 groups": (
        call(hs.permutation_test, group="three"),
        shuffled(two_halves(_studentized)),
    ),
    "permutation_test, signs": (
        call(hs.permutation_test),
        lambda d, b: _studentized(RNG.choice([-1.0, 1.0], (b, len(d["x"]))) * d["x"]),
    ),
    "permutation_test, corr": (
        call(hs.permutation_test, "corr(x, y)"),
        shuffled(lambda x, d: x @ d["y"]),
    ),
    "regression": (call(hs.regression, "y ~ x"), gathered(STATISTICS["slope(y, x)"], "yx")),
    "jackknife": (lambda d, b: hs.jackknife(d, ["mean(x)", "median(x)", "corr(x, y)"]), None),
}


def best_time(run):
    times = []
    while len(times) < 2 or (len(times) < 8 and sum(times[1:]) < 0.3):
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return min(times)


def baseline_time(baseline, data, resamples):
    n = len(data["x"])
    if baseline is None:  # The jackknife's is a loop of n deletions.
        baseline, resamples = gathered(lambda x, y: _mean(x) + _median(x) + _corr(x, y), "xy"), n
    batch = min(resamples, max(1, 200_000 // n) if baseline is not by_cluster else 200)
    percentiles = best_time(partial(np.quantile, RNG.random(resamples), [0.025, 0.975]))
    return best_time(lambda: baseline(data, batch)) * resamples / batch + percentiles


def cell(name, data):
    n, (ours, baseline) = len(data["x"]), JOBS[name]
    resamples = 9999 if n < 100_000 else 199
    if "segments" in name:  # Each of them has too few rows in a small table.
        if n < 100_000:
            return None
        resamples = 9999
    seconds = best_time(lambda: ours(data, resamples))
    return seconds, baseline_time(baseline, data, resamples) / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="parts of the names of the jobs to run")
    parser.add_argument("--sizes", type=int, nargs="+", default=[30, 3000, 1_000_000])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    tables = [[table(shape, n) for shape in SHAPES] for n in arguments.sizes]
    print(f"Time on {next(iter(SHAPES))} data (times faster than NumPy: {', '.join(SHAPES)})\n")
    print("| Job | " + " | ".join(f"n = {n:,}" for n in arguments.sizes) + " |")
    print("|---" * (len(tables) + 1) + "|")
    for name in (name for name in JOBS if any(part in name for part in arguments.jobs or [""])):
        rows = [[cell(name, data) for data in each] for each in tables]
        cells = [
            f"{1000 * row[0][0]:,.1f} ms ({', '.join(f'{ratio:,.1f}' for _, ratio in row)})"
            if row[0]
            else ""
            for row in rows
        ]
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()

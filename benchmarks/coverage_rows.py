"""Coverage of default intervals on independent rows, beside `scipy.stats.bootstrap`.

    python benchmarks/coverage_rows.py [--set chosen|fresh] [--experiments 1000]

The rules were chosen on the "chosen" populations. The "fresh" ones are only reported.
"""

import argparse
import itertools
import warnings
import zlib
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

import howsure as hs

LEVELS = (0.90, 0.95, 0.99)
RESAMPLES = 999


def _likert(chances):
    return stats.rv_discrete(values=(range(1, 6), chances))


def _mostly_zero(share, rest):
    return lambda u: np.where(u < 1 - share, 0, rest.ppf(np.maximum(u - 1 + share, 0) / share))


def _two_humps(u):
    return np.where(u < 0.7, 6 + stats.norm.ppf(u / 0.7), 10 + stats.norm.ppf((u - 0.7) / 0.3))


# Each population is its quantile function, and whether it has ties.
POPULATIONS = {
    "chosen": {
        "normal": (stats.norm(5).ppf, False),
        "exponential": (stats.expon().ppf, False),
        "lognormal": (stats.lognorm(1).ppf, False),
        "t(3)": (stats.t(3, 8).ppf, False),
        "Poisson(3)": (stats.poisson(3).ppf, True),
        "ratings": (_likert([0.05, 0.1, 0.2, 0.35, 0.3]).ppf, True),
    },
    "fresh": {
        "uniform": (stats.uniform(1).ppf, False),
        "two humps": (_two_humps, False),
        "gamma(2)": (stats.gamma(2).ppf, False),
        "Weibull(0.8)": (stats.weibull_min(0.8).ppf, False),
        "lognormal(0.7)": (stats.lognorm(0.7).ppf, False),
        "t(5)": (stats.t(5, 8).ppf, False),
        "negative binomial": (stats.nbinom(2, 0.35).ppf, True),
        "0/1, 15%": (stats.bernoulli(0.15).ppf, True),
        "80% zeros": (_mostly_zero(0.2, stats.lognorm(0.8)), True),
    },
}
SIZES = {"chosen": (10, 20, 50, 200), "fresh": (10, 25, 70, 200)}


def mean_deviation(x, axis=-1):
    return np.abs(x - x.mean(axis, keepdims=True)).mean(axis)


def _covariance(x, y, axis):
    return (x * y).mean(axis) - x.mean(axis) * y.mean(axis)


def _correlation(x, y, axis):
    return _covariance(x, y, axis) / np.sqrt(x.var(axis) * y.var(axis))


# What howsure is asked, and the same for SciPy.
STATISTICS = {
    "mean": ("mean", np.mean),
    "variance": ("var", lambda x, axis: x.var(axis, ddof=1)),
    "median": ("median", np.median),
    "0.9 quantile": ("quantile(0.9)", lambda x, axis: np.quantile(x, 0.9, axis)),
    "trimmed mean": ("trimmed_mean(0.1)", lambda x, axis: stats.trim_mean(x, 0.1, axis)),
    "callable": (mean_deviation, mean_deviation),
    "correlation": ("corr", _correlation),
    "ratio": ("sum(x) / sum(y)", lambda x, y, axis: x.sum(axis) / y.sum(axis)),
    "slope": ("slope(y, x)", lambda x, y, axis: _covariance(x, y, axis) / x.var(axis)),
}
PAIRED = ("correlation", "ratio", "slope")


def sample(quantile, columns, rng, shape):
    """Two columns are joined by a normal copula, and the second is kept above 0."""
    z = rng.standard_normal((2, *shape))
    normals = [z[0], 0.6 * z[0] + 0.8 * z[1]][:columns]
    return tuple(quantile(stats.norm.cdf(each)) + 1.0 * i for i, each in enumerate(normals))


def truth(quantile, statistic, rng):
    function = STATISTICS[statistic][1]
    if statistic in PAIRED:
        return function(*sample(quantile, 2, rng, (2_000_000,)), axis=-1)
    return function(quantile((np.arange(2_000_000) + 0.5) / 2_000_000) * 1.0, axis=-1)


def ours(data, statistic, rng):
    """Ends by experiment, level and side. A refusal counts as a miss."""
    ends = np.full((len(data[0]), len(LEVELS), 2), np.nan)
    for row, *columns in zip(ends, *data, strict=True):
        try:
            result = hs.bootstrap(
                tuple(columns), statistic, resamples=RESAMPLES, seed=rng, vectorized=True, workers=1
            )
        except hs.HowsureError:
            continue
        row[:] = [result.interval(level=level) for level in LEVELS]
    return ends


def theirs(data, function, rng):
    ends = []
    for start in range(0, len(data[0]), 10):
        part, result, found = [column[start : start + 10] for column in data], None, []
        for level in LEVELS:
            draws = {"n_resamples": 0 if result else RESAMPLES, "bootstrap_result": result}
            result = stats.bootstrap(
                part, function, axis=-1, paired=True, confidence_level=level, rng=rng, **draws
            )
            found.append(result.confidence_interval)
        ends.append(np.transpose(found, (2, 0, 1)))
    return np.concatenate(ends)


class Cell(NamedTuple):
    """Each array has a row for howsure and one for SciPy, and a column for each level."""

    statistic: str
    population: str
    n: int
    tied: bool
    coverage: np.ndarray
    too_low: np.ndarray
    width: np.ndarray
    unbounded: np.ndarray


def study(chosen_set, population, statistic, sizes, experiments):
    quantile, tied = POPULATIONS[chosen_set][population]
    rng = np.random.default_rng(zlib.crc32(f"{population} {statistic}".encode()))
    cells = []
    with warnings.catch_warnings(action="ignore"):
        true = truth(quantile, statistic, rng)
        for n in sizes:
            data = sample(quantile, 1 + (statistic in PAIRED), rng, (experiments, n))
            asked, function = STATISTICS[statistic]
            low, high = np.moveaxis([ours(data, asked, rng), theirs(data, function, rng)], -1, 0)
            held, width = (low <= true) & (true <= high), high - low
            shares = [100 * each.mean(axis=1) for each in (held, high < true)]
            figures = *shares, np.nanmedian(width, axis=1), np.isinf(width[0]).any(axis=0)
            cells.append(Cell(statistic, population, n, tied, *figures))
    return cells


def summary(name, cells, keep):
    """One row of the table, over the cells and levels that `keep` accepts."""
    found = [(c, i) for c in cells for i in range(len(LEVELS)) if keep(c, i)]
    if found:
        distance = np.mean([np.abs(c.coverage[:, i] - 100 * LEVELS[i]) for c, i in found], axis=0)
        with np.errstate(all="ignore"):
            width = np.nanmedian([c.width[0, i] / c.width[1, i] for c, i in found])
        figures = *distance, distance[0] / distance[1], width
        print(f"| {name} | {len(found)} | " + " | ".join(f"{x:.2f}" for x in figures) + " |")


def report(cells):
    def fair(cell, i):
        return not cell.tied and not cell.unbounded[i]

    print("| Cells | Count | howsure | SciPy | Ratio | Width |\n|---|---|---|---|---|---|")
    summary("**Continuous data, finite ends**", cells, fair)
    for place, level in enumerate(LEVELS):
        summary(f"at {level:.0%}", cells, lambda c, i, place=place: fair(c, i) and i == place)
    for name in STATISTICS:
        summary(name, cells, lambda c, i, name=name: fair(c, i) and c.statistic == name)
    summary("**Tied, 0/1 or mostly zero**", cells, lambda c, i: c.tied and not c.unbounded[i])
    summary("**An infinite end**", cells, lambda c, i: c.unbounded[i])
    for tied, name in ((False, "continuous"), (True, "tied")):
        print(f"\n| Worst at 95%, {name} | n | howsure | too low | SciPy |")
        print("|---|---|---|---|---|")
        for c in sorted((c for c in cells if c.tied == tied), key=lambda c: c.coverage[0, 1])[:8]:
            figures = f"{c.coverage[0, 1]:.1f} | {c.too_low[0, 1]:.1f} | {c.coverage[1, 1]:.1f}"
            print(f"| {c.statistic}, {c.population} | {c.n} | {figures} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", default="fresh", choices=POPULATIONS)
    parser.add_argument("--experiments", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    jobs = (
        delayed(study)(arguments.set, *names, SIZES[arguments.set], arguments.experiments)
        for names in itertools.product(POPULATIONS[arguments.set], STATISTICS)
    )
    report([cell for cells in Parallel(arguments.jobs)(jobs) for cell in cells])


if __name__ == "__main__":
    main()

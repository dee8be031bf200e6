"""Coverage, size and power of the defaults beyond one sample of independent rows.

    python benchmarks/coverage_designs.py [series clusters compare tests families metrics notes]

All data is simulated. Cases marked "fresh" played no part in choosing the rules.
"""

import argparse
import warnings
import zlib
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from scipy import signal, stats

import howsure as hs

QUICK = {"resamples": 999, "workers": 1}


def holds(ends, truth):
    return 100.0 * (ends[0] <= truth <= ends[1])


def width_over(result, other):
    return (result.high - result.low) / max(other[1] - other[0], 1e-300)


def arma(rng, n, ar=(), ma=(), noise=None):
    shocks = noise(rng, n + 200) if noise else rng.standard_normal(n + 200)
    return signal.lfilter([1, *ma], [1, *(-a for a in ar)], shocks)[200:]


def volatile(rng, n):
    return rng.standard_normal(n) * np.exp(arma(rng, n, [0.9]) / 5)


SERIES = {
    "AR(0.5)": partial(arma, ar=[0.5]),
    "AR(0.8)": partial(arma, ar=[0.8]),
    "independent": arma,
    "fresh: AR(-0.4)": partial(arma, ar=[-0.4]),
    "fresh: MA(3)": partial(arma, ma=[0.8, 0.6, 0.4]),
    "fresh: AR(0.5, 0.2)": partial(arma, ar=[0.5, 0.2]),
    "fresh: AR(0.6), volatile": partial(arma, ar=[0.6], noise=volatile),
    "fresh: AR(0.6), t(4)": partial(arma, ar=[0.6], noise=lambda r, n: r.standard_t(4, n)),
}


def series(rng, process, n):
    x, time = SERIES[process](rng, n), np.arange(n)
    mean, median = (hs.bootstrap(x, s, time=time, seed=rng, **QUICK) for s in ("mean", "median"))
    usual = hs.bootstrap(x, scheme=_usual_blocks(x), method="percentile", seed=rng, **QUICK)
    return {
        "mean": holds(mean.interval(), 0),
        "median": holds(median.interval(), 0),
        "stationary percentile": holds(usual.interval(), 0),
        "doubted": 100.0 * any(note.doubt for note in mean.notes),
    }


def _usual_blocks(x):
    from howsure.schemes.blocks import politis_white

    return hs.Blocks("stationary", max(1, politis_white(x, "stationary")))


CLUSTERS = {
    "sizes 2-30": lambda r, g: (r.integers(2, 31, g), r.standard_normal(g)),
    "lognormal sizes": lambda r, g: (1 + r.lognormal(2, 1, g).astype(int), r.standard_normal(g)),
    "fresh: geometric sizes, t(4)": lambda r, g: (r.geometric(0.1, g), r.standard_t(4, g)),
    "fresh: one large": lambda r, g: (np.r_[60, r.integers(4, 12, g - 1)], r.normal(0, 0.5, g)),
    "fresh: skewed effects": lambda r, g: (r.integers(1, 20, g), r.gamma(3, 0.5, g) - 1.5),
}


def _clustered(rng, shape, count):
    sizes, effects = CLUSTERS[shape](rng, count)
    cluster = np.repeat(np.arange(count), sizes)
    return {"x": effects[cluster] + rng.standard_normal(len(cluster)), "id": cluster}


def clusters(rng, shape, count):
    data, options = _clustered(rng, shape, count), {"cluster": "id", "seed": rng, **QUICK}
    mean = hs.bootstrap(data, "mean(x)", **options)
    two = hs.compare(data | {"arm": data["id"] % 2}, "mean(x)", group="arm", **options)
    return {
        "mean": holds(mean.interval(), 0),
        "percentile": holds(mean.interval("percentile"), 0),
        "difference": holds(two.interval(), 0),
        "its percentile": holds(two.interval("percentile"), 0),
    }


GROUPS = {
    "normal": stats.norm(5),
    "exponential": stats.expon(),
    "lognormal": stats.lognorm(1),
    "fresh: uniform": stats.uniform(1),
    "fresh: gamma(2)": stats.gamma(2),
    "fresh: Weibull(0.8)": stats.weibull_min(0.8),
    "fresh: t(5)": stats.t(5, 8),
}
EFFECTS = {
    "mean": ("mean", "difference", lambda a, b, axis: b.mean(axis) - a.mean(axis)),
    "ratio": ("mean", "ratio", lambda a, b, axis: b.mean(axis) / a.mean(axis)),
    "median": ("median", "difference", lambda a, b, axis: np.median(b, axis) - np.median(a, axis)),
    "var": ("var", "ratio", lambda a, b, axis: b.var(axis, ddof=1) / a.var(axis, ddof=1)),
}


def compare(rng, population, sizes):
    """The second group is the first's population times 1.5."""
    source, found = GROUPS[population], {}
    a, b = (k * source.rvs(n, random_state=rng) for k, n in zip((1, 1.5), sizes, strict=True))
    truths = {"mean": source.mean() / 2, "ratio": 1.5, "median": source.median() / 2, "var": 2.25}
    for name, (statistic, effect, function) in EFFECTS.items():
        ours = hs.compare({"a": a, "b": b}, statistic, effect=effect, seed=rng, **QUICK)
        theirs = stats.bootstrap((a, b), function, n_resamples=999, rng=rng).confidence_interval
        found[name] = holds((ours.low, ours.high), truths[name])
        found[f"SciPy {name}"] = holds(theirs, truths[name])
        found[f"width {name}"] = width_over(ours, theirs)
    return found


SAMPLES = {
    "normal 10 and 30, spreads 3 to 1": lambda r: (
        3 * r.standard_normal(10),
        r.standard_normal(30),
    ),
    "normal 20 and 20": lambda r: (r.standard_normal(20), r.standard_normal(20)),
    "lognormal 20 and 600": lambda r: (r.lognormal(size=20), r.lognormal(size=600)),
    "exponential 15 and 25": lambda r: (r.exponential(size=15), r.exponential(size=25)),
    "2% buy, 50 and 1,000": lambda r: np.split(
        (r.random(1050) < 0.02) * r.lognormal(size=1050), [50]
    ),
    "ratings 12 and 12": lambda r: tuple(r.integers(1, 6, (2, 12)) * 1.0),
}


def tests(rng, case):
    """Size at 5%, and power when the first group is moved up by 1."""
    (b, a), found = SAMPLES[case](rng), {}
    verbs = {
        "permutation": hs.permutation_test,
        "plain": partial(hs.permutation_test, studentize=False, tails="absolute"),
        "bootstrap": hs.bootstrap_test,
    }
    for name, verb in verbs.items():
        for what, shift in (("size", 0), ("power", 1)):
            p = verb({"a": a, "b": b + shift}, seed=rng, **QUICK).p_value
            found[f"{name} {what}"] = 100.0 * (p <= 0.05)
    return found


def families(rng, correlation):
    """How often any of 40 null metrics, on 100 rows a group, is called significant."""
    values = correlation**0.5 * rng.standard_normal(200)
    values = np.exp((values + (1 - correlation) ** 0.5 * rng.standard_normal((40, 200))) / 2)
    data = {f"m{i}": column for i, column in enumerate(values)} | {"arm": np.arange(200) % 2}
    ask = data, [f"mean(m{i})" for i in range(40)]
    options = {"group": "arm", "seed": rng, "resamples": 1999, "workers": 1}
    compared, tested = hs.compare(*ask, **options), hs.permutation_test(*ask, **options)
    return {
        "compare": 100.0 * any(row.p_adjusted < 0.05 for row in compared),
        "permutation": 100.0 * any(row.p_adjusted < 0.05 for row in tested),
        "unadjusted": 100.0 * any(row.p_value < 0.05 for row in compared),
    }


def metrics(rng, model, n):
    """Scores are normal in each class. The cut is halfway between the two means."""
    share, gap, spread = MODELS[model]
    y = np.zeros(n)
    while not 2 <= y.sum() <= n - 2:
        y = rng.random(n) < share
    score = np.where(y, rng.normal(gap, spread, n), rng.standard_normal(n))
    hit, alarm = share * stats.norm.cdf(gap / 2 / spread), (1 - share) * stats.norm.sf(gap / 2)
    truths = {
        "auc(y, s)": stats.norm.cdf(gap / np.hypot(1, spread)),
        "f1(y, p)": 2 * hit / (share + hit + alarm),
        "accuracy(y, p)": hit + 1 - share - alarm,
    }
    data, found = {"y": y, "s": score, "p": score > gap / 2}, {}
    for result in hs.bootstrap(data, list(truths), seed=rng, **QUICK):
        name, truth = result.term.split("(")[0], truths[result.term]
        found[name] = holds((result.low, result.high), truth)
        found[f"{name} BCa"] = holds(result.interval("bca"), truth)
        found[f"width {name}"] = width_over(result, result.interval("bca"))
    return found


MODELS = {  # The share of positives, and the mean and spread of their scores.
    "balanced, AUC 0.76": (0.5, 1, 1),
    "balanced, AUC 0.96": (0.5, 2.5, 1),
    "10% positive, AUC 0.86": (0.1, 1.5, 1),
    "fresh: 5% positive, AUC 0.91": (0.05, 3, 2),
    "fresh: 30% positive, AUC 0.99": (0.3, 2.6, 0.5),
}


def notes(rng, statistic, n):
    x, y = rng.standard_normal((2, n)) + 10
    if statistic == "compare":
        result = hs.compare({"a": x, "b": y}, seed=rng, **QUICK)
    else:
        data = {"x": x, "y": x + y}
        result = hs.bootstrap(data, statistic, seed=rng, **QUICK)
    return {"doubted": 100.0 * any(note.doubt for note in result.notes)}


_NOTED = "mean(x) var(x) median(x) corr(x,y) slope(y,x) sum(x)/sum(y) trimmed_mean(x) compare"
STUDIES = {
    series: [(process, n) for process in SERIES for n in (100, 500)],
    clusters: [(shape, count) for shape in CLUSTERS for count in (6, 10, 20, 30)],
    compare: [(p, sizes) for p in GROUPS for sizes in ((10, 10), (15, 40), (20, 200))],
    tests: [(case,) for case in SAMPLES],
    families: [(0.0,), (0.7,)],
    metrics: [(model, n) for model in MODELS for n in (50, 200, 1000)],
    notes: [(statistic, n) for statistic in _NOTED.split() for n in (30, 200)],
}


def run_case(study, case, experiments):
    rng = np.random.default_rng(zlib.crc32(repr(case).encode()))
    with warnings.catch_warnings(action="ignore"):
        found = [study(rng, *case) for _ in range(experiments)]
    typical = {True: np.nanmedian, False: np.mean}
    return {name: typical[name.startswith("width")]([f[name] for f in found]) for name in found[0]}


def print_table(study, cases, rows):
    names = list(rows[0])
    print(f"\n| {study.__name__} | " + " | ".join(names) + " |\n" + "|---" * (len(names) + 1) + "|")
    for case, row in zip(cases, rows, strict=True):
        cells = (f"{row[name]:.{2 if name.startswith('width') else 1}f}" for name in names)
        print(f"| {', '.join(map(str, case))} | " + " | ".join(cells) + " |")
    if study in (series, clusters, compare, metrics):
        for label, fresh in (("chosen", False), ("fresh", True)):
            kept = [
                r for c, r in zip(cases, rows, strict=True) if c[0].startswith("fresh") == fresh
            ]
            cells = (_overall(name, [row[name] for row in kept]) for name in names if kept)
            print(f"| **Mean distance from 95, {label}** | " + " | ".join(cells) + " |")


def _overall(name, values):
    if name.startswith("width") or name == "doubted":
        return f"{np.median(values):.2f}"
    return f"{np.abs(np.subtract(values, 95)).mean():.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*")
    parser.add_argument("--experiments", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--chosen", action="store_true", help="leave out the fresh cases")
    arguments = parser.parse_args()
    for study, cases in STUDIES.items():
        if study.__name__ in (arguments.studies or [study.__name__]):
            cases = [c for c in cases if not (arguments.chosen and str(c[0]).startswith("fresh"))]
            jobs = (delayed(run_case)(study, case, arguments.experiments) for case in cases)
            print_table(study, cases, Parallel(arguments.jobs)(jobs))


if __name__ == "__main__":
    main()

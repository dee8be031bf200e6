"""Jobs on 30 simulated rows for `speed.py`, where each side uses its defaults but for `B`.

They are those in which a bare NumPy loop comes closest to howsure, or beats it.
"""

import importlib

import numpy as np

B = 9999
load = importlib.import_module  # So that each side imports only its own library.

x, noise = np.random.default_rng(30).lognormal(size=(2, 30))
y, rows = x + noise, np.arange(30)
DATA = {"x": x, "y": y, "arm": rows % 2, "pair": rows // 2, "id": rows // 5, "w": 1 + rows % 3}


def ours(statistic="mean(x)", verb="bootstrap", data=DATA, **options):
    return lambda: getattr(load("howsure"), verb)(data, statistic, **options)


def scipy(function, *columns, **options):
    return lambda: load("scipy.stats").bootstrap(columns, function, **options)


def foostrap(*samples, **options):
    """On one core and on all, as either may be the quicker."""
    options["boot_samples"] = B
    return [
        lambda p=parallel: load("foostrap").foostrap(*samples, parallel=p, **options)
        for parallel in (False, True)
    ]


def slope(y, x, axis):
    return ((x * y).mean(axis) - x.mean(axis) * y.mean(axis)) / x.var(axis)


def correlation(x, y, axis):
    return slope(y, x, axis) * x.std(axis) / y.std(axis)


def spread(x, axis):
    return x.std(axis)


def stratified(*strata, axis):
    return sum(stratum.sum(axis) for stratum in strata) / 30


def blocks():
    return load("arch.bootstrap").CircularBlockBootstrap(3, x).conf_int(np.mean, B)


def parametric():
    return load("howsure").bootstrap(x, scheme=load("howsure").Parametric("norm"))


def fitted_normal():
    draw = load("scipy.stats").norm(*load("scipy.stats").norm.fit(x)).rvs
    null = load("scipy.stats").monte_carlo_test(x, draw, np.mean).null_distribution
    return np.quantile(null, [0.025, 0.975])


def jackknife():
    def statistics(pairs):
        return np.array([pairs[:, 0].mean(), np.median(pairs[:, 0]), np.corrcoef(pairs.T)[0, 1]])

    peer = load("resample.jackknife")
    return peer.bias(statistics, _PAIRED), peer.variance(statistics, _PAIRED)


_CLUSTERS = np.column_stack([np.bincount(DATA["id"], x), np.bincount(DATA["id"])])
_PAIRED = np.column_stack([x, y])

# For each job: our call, and then each peer's at each of its settings.
SMALL = {
    "mean": (ours(), {"SciPy": [scipy(np.mean, x)], "foostrap": foostrap(x)}),
    "correlation": (
        ours("corr(x, y)"),
        {
            "SciPy": [scipy(correlation, x, y, paired=True)],
            "foostrap": foostrap(_PAIRED, statistic="pearson"),
        },
    ),
    "ratio": (ours("sum(x) / sum(y)"), {"foostrap": foostrap(_PAIRED)}),
    "compare": (ours(verb="compare", group="arm"), {"foostrap": foostrap(x[::2], x[1::2])}),
    "pairs": (
        ours(verb="compare", group="arm", pair="pair"),
        {"foostrap": foostrap(x[::2] - x[1::2])},
    ),
    "strata": (ours(strata="w"), {"SciPy": [scipy(stratified, x[::3], x[1::3], x[2::3])]}),
    "cluster": (ours(cluster="id"), {"foostrap": foostrap(_CLUSTERS)}),
    "counts": (ours(counts="w"), {"foostrap": foostrap(x.repeat(DATA["w"]))}),
    "blocks": (ours(time=rows), {"arch": [blocks]}),
    "Parametric": (parametric, {"SciPy": [fitted_normal]}),
    "vectorized function": (ours(spread, data=x, vectorized=True), {"SciPy": [scipy(spread, x)]}),
    "regression": (ours("y ~ x", "regression"), {"SciPy": [scipy(slope, y, x, paired=True)]}),
    "jackknife": (
        ours(["mean(x)", "median(x)", "corr(x, y)"], "jackknife"),
        {"resample": [jackknife]},
    ),
}

"""One result of every shape, on simulated data."""

import functools

import numpy as np
import pytest

import howsure as hs

LABELS = ["<script>alert(1)</script>", "[red]x[/red]", "$x_{ and $y", "=1+1", "long label " * 12]
QUICK = {"resamples": 399, "seed": 1}
rng = np.random.default_rng(0)
DATA = {
    "x": rng.normal(50, 10, 200),
    "y": rng.normal(size=200),
    "arm": np.tile(["old", "new"], 100),
    "label": np.repeat(LABELS, 40),
    "lone": np.repeat(["many", "one"], [199, 1]),
}
MAKERS = {
    "one": lambda: hs.bootstrap(DATA, "mean(x)", **QUICK),
    "constant": lambda: hs.bootstrap([10000] * 35, **QUICK),
    "unbounded": lambda: hs.bootstrap(DATA["x"][:12], "quantile(x, 0.99)", **QUICK),
    "offset": lambda: hs.bootstrap(1e9 + DATA["y"], **QUICK),
    "series": lambda: hs.bootstrap(DATA, "mean(y)", scheme=hs.Blocks(length=7), **QUICK),
    "labels": lambda: hs.bootstrap(DATA, ["mean(x)", "max(y)"], by="label", **QUICK),
    "unusable": lambda: hs.bootstrap(DATA, "mean(x)", by="lone", **QUICK),
    "only unusable": lambda: made("unusable")["one"],
    "jackknife": lambda: hs.jackknife(DATA, "corr(x, y)"),
    "comparison": lambda: hs.compare(DATA, "mean(x)", group="arm", effect="lift", **QUICK),
    "readout": lambda: hs.compare(DATA, "mean(x)", group="label", by="arm", matters=6, **QUICK),
    "test": lambda: hs.permutation_test(DATA, "mean(x)", group="arm", **QUICK),
    "constant test": lambda: hs.permutation_test({"a": [1] * 5, "b": [1] * 5}),
    "infinite test": lambda: hs.permutation_test({"a": [1] * 4, "b": [2] * 4}),
    "tests": lambda: hs.bootstrap_test(DATA, "mean(x)", group="arm", by="lone", **QUICK),
    "regression": lambda: hs.regression(DATA, "x ~ y + label", **QUICK),
    "coverage": lambda: hs.coverage("expon", n=10, experiments=30, **QUICK),
}


@functools.cache
def made(name):
    return MAKERS[name]()


@pytest.fixture(params=MAKERS)
def any_result(request):
    return made(request.param)


@pytest.fixture
def result():
    return made


@pytest.fixture
def labels():
    return LABELS[:4]

"""Several cluster columns: crossed, nested or joined."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import howsure as hs
from howsure.ml import BootstrapSplit

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
BOTH = {"cluster": ["firm", "year"], "seed": 1}


def panel(rng, firms=1.0, years=1.0, shape=(40, 30)):
    firm, year = np.indices(shape).reshape(2, -1)

    def column():
        shared = firms * rng.normal(size=shape[0])[firm] + years * rng.normal(size=shape[1])[year]
        return shared + rng.normal(size=len(firm))

    return pd.DataFrame({"firm": firm, "year": year, "x": column(), "y": column()})


def two_way(table, formula):
    """Cameron, Gelbach and Miller's standard error of the last coefficient, or a larger one-way."""
    fits = (
        smf.ols(formula, table).fit(cov_type="cluster", cov_kwds={"groups": table[by].to_numpy()})
        for by in (["firm", "year"], "firm", "year")
    )
    return np.nanmax([fit.bse.iloc[-1] for fit in fits])


@pytest.mark.parametrize("effects", [(1, 1), (1, 0), (0, 0)])
def test_crossed_clusters_have_the_two_way_error(rng, effects):
    table = panel(rng, *effects)
    mean = hs.bootstrap(table, "mean(y)", resamples=3999, **BOTH)
    assert mean.standard_error == pytest.approx(two_way(table, "y ~ 1"), rel=0.07)
    assert (mean.units, [each.code for each in mean.notes]) == (30, ["multiway"])
    slope = hs.regression(table, "y ~ x", resamples=1999, **BOTH)["x"]
    assert slope.standard_error == pytest.approx(two_way(table, "y ~ x"), rel=0.1)


def test_functions_comparisons_and_tests_agree(rng):
    table = panel(rng).assign(late=lambda t: t.year > 12)
    run = BOTH | {"resamples": 999}
    columns = {name: table[name].to_numpy() for name in table}
    function = hs.bootstrap(columns, lambda d: d["y"].mean(), **run)
    named = hs.bootstrap(table, "mean(y)", **run)
    assert function.interval("expanded") == pytest.approx(named.interval("expanded"))
    for verb in (hs.compare, hs.bootstrap_test):
        found = verb(table, "mean(y)", group="late", **run)
        assert found.standard_error == pytest.approx(two_way(table, "y ~ late"), rel=0.1)


def test_a_total_counts_the_clusters_that_its_domain_misses(rng):
    table = panel(rng).assign(y=lambda t: t.y + 5)
    found = hs.bootstrap(table, "sum(y)", where="firm < 15", resamples=3999, **BOTH)
    right = len(table) * two_way(table.assign(y=table.y * (table.firm < 15)), "y ~ 1")
    assert found.standard_error == pytest.approx(right, rel=0.05)


def test_coverage_takes_crossed_clusters():
    def population(rng, n):
        return panel(rng, shape=(15, n // 15))

    found = hs.coverage(
        population,
        "mean(y)",
        n=180,
        truth=0,
        methods="auto",
        experiments=100,
        resamples=199,
        **BOTH,
    )
    [own] = found.methods
    assert own.coverage >= 0.9


def same(table, first, second, **options):
    a, b = (hs.bootstrap(table, "mean(y)", cluster=c, seed=1, **options) for c in (first, second))
    return a.units == b.units and np.array_equal(a.replicates, b.replicates)


def test_what_a_list_or_a_colon_reduces_to(rng):
    table = panel(rng, shape=(12, 4)).assign(cell=np.arange(48), region=lambda t: t.firm // 3)
    assert same(table, "firm:year", "cell")
    assert same(table, ["cell", "region", "firm"], "region")
    assert same(table, ["firm", "year"], "cell", strata="firm")
    assert same(table, ["firm:year", "firm"], "firm")
    assert same(table.assign(**{"firm:year": table.region}), "firm:year", "region")


def test_the_rest_refuse_and_name_the_colon(rng):
    table = panel(rng, shape=(12, 4)).assign(region=lambda t: t.firm // 3)
    for call in (
        lambda: hs.jackknife(table, "mean(y)", **BOTH),
        lambda: hs.permutation_test(table, "mean(y)", group="region", **BOTH),
        lambda: hs.resample(table, **BOTH),
        lambda: hs.regression(table, "y ~ x", scheme=hs.Wild(), **BOTH),
        lambda: next(BootstrapSplit(1, cluster=["firm", "year"]).split(table)),
    ):
        with pytest.raises(hs.HowsureError, match="'firm:year'"):
            call()
    with pytest.raises(hs.HowsureError, match="colon"):
        hs.bootstrap(table, "mean(y)", strata="region", **BOTH)
    train, _ = next(BootstrapSplit(1, cluster="firm:year").split(table))
    assert len(train) == 48


def test_the_shell_takes_a_colon(rng, tmp_path):
    panel(rng, shape=(12, 4)).to_csv(path := tmp_path / "panel.csv", index=False)
    words = ["ci", str(path), "mean(y)", "--cluster", "firm:year", "--json"]
    done = subprocess.run(
        [sys.executable, "-m", "howsure", *words], capture_output=True, check=True
    )
    assert json.loads(done.stdout)["results"][0]["units"] == 48

"""where, by and groups as domains, against the linearised variances of survey sampling."""

import numpy as np
import pandas as pd
import pytest

import howsure as hs

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
DESIGNS = [
    {},
    {"weights": "w"},
    {"counts": "n"},
    {"cluster": "psu"},
    {"strata": "h"},
    {"strata": "h", "counts": "n"},
    {"strata": "h", "cluster": "psu", "weights": "w"},
]


@pytest.fixture
def table(rng):
    """A domain is a third of the clusters, and so misses the others."""
    psu = np.repeat(np.arange(120), 4)
    return pd.DataFrame(
        {
            "psu": psu,
            "h": psu // 12,
            "part": rng.integers(0, 3, 120)[psu],
            "y": 5 + psu // 12 + rng.normal(size=480),
            "w": rng.uniform(1, 3, 480),
            "n": rng.integers(1, 4, 480),
        }
    )


def written_out(table, design):
    rows = table.loc[table.index.repeat(table.n)] if "counts" in design else table
    return rows.reset_index(drop=True).assign(w=lambda t: t.w if "weights" in design else 1.0)


def error_of(scores, rows, design):
    strata = rows.h if "strata" in design else 0 * rows.h
    totals = scores.groupby([strata, rows.psu if "cluster" in design else rows.index]).sum()
    return np.sqrt(totals.groupby(level=0).agg(lambda x: len(x) * x.var()).sum())


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_totals_and_counts(table, design):
    rows = written_out(table, design)
    found = hs.bootstrap(table, ["sum(y)", "count()"], by="part", seed=1, **design)
    for each in found:
        inside = rows.part == each.segment["part"]
        scores = rows.w * inside * (rows.y if each.statistic == "sum(y)" else 1)
        assert (each.estimate, each.n) == (pytest.approx(scores.sum()), inside.sum())
        assert each.standard_error == pytest.approx(error_of(scores, rows, design), rel=0.04)
        assert each.high - each.low == pytest.approx(4 * each.standard_error, rel=0.12)
    deleted = hs.jackknife(table, "sum(y)", where="part == 1", **design)
    right = error_of(rows.w * (rows.part == 1) * rows.y, rows, design)
    assert deleted.standard_error == pytest.approx(right)


@pytest.mark.parametrize("design", DESIGNS[4:], ids=str)
def test_a_mean_under_strata(table, design):
    rows = written_out(table, design)
    found = hs.bootstrap(table, "mean(y)", where="part == 1", seed=1, **design)
    w = rows.w * (rows.part == 1)
    right = error_of(w * (rows.y - found.estimate) / w.sum(), rows, design)
    assert found.standard_error == pytest.approx(right, rel=0.05)


@pytest.mark.parametrize("design", [{}, {"strata": "h", "cluster": "psu"}], ids=str)
@pytest.mark.parametrize("outer", [lambda total: total, np.log])
def test_a_function_that_is_a_total(table, design, outer):
    columns = {name: table[name].to_numpy() for name in table}
    found = hs.bootstrap(
        columns, lambda d: outer(d["y"].sum()), where="part == 1", resamples=1999, seed=1, **design
    )
    scores = table.y * (table.part == 1)
    right = error_of(scores, table, design) / (scores.sum() if outer is np.log else 1)
    assert found.standard_error == pytest.approx(right, rel=0.07)


def test_missing_rows_stay_in_the_design(table):
    holed, design = table.assign(y=table.y.where(table.part > 0)), DESIGNS[-1]
    right = error_of((holed.w * holed.y).fillna(0), holed, design)
    found = hs.bootstrap(holed, "sum(y)", seed=1, **design)
    assert found.standard_error == pytest.approx(right, rel=0.04)


def test_a_segment_that_is_one_stratum_of_two_clusters(table):
    table = table.assign(h=table.psu // 2).head(24)
    design = {"strata": "h", "cluster": "psu"}
    found = hs.bootstrap(table, "sum(y)", by="h", seed=1, **design)[0]
    right = error_of(table.y * (table.h == 0), table, design)
    assert found.standard_error == pytest.approx(right, rel=0.01)


@pytest.mark.parametrize(
    "statistic", ["mean(y)", "median(y)", "sum(y) / sum(w)", lambda d: d["y"].std()]
)
def test_other_statistics_of_independent_rows_use_only_their_own(table, statistic):
    whole = hs.bootstrap(table, statistic, where="part == 1", resamples=199, seed=1)
    alone = hs.bootstrap(table[table.part == 1], statistic, resamples=199, seed=1)
    assert np.array_equal(whole.replicates, alone.replicates)


@pytest.mark.parametrize("design", [DESIGNS[0], DESIGNS[3], DESIGNS[-1]], ids=str)
def test_groups_of_chance_sizes_are_domains(table, design):
    rows = written_out(table, design)
    found = hs.compare(table, "sum(y)", group="part", where="part < 2", seed=1, **design)
    scores = rows.w * rows.y * rows.part.map({0: -1, 1: 1, 2: 0})
    assert found.standard_error == pytest.approx(error_of(scores, rows, design), rel=0.04)


def test_groups_of_fixed_sizes_are_not(table):
    table = table.assign(arm=np.arange(480) % 2, uneven=np.arange(480) % 3 == 0)
    for group, options in (("arm", {}), ("uneven", {"strata": "uneven"})):
        right = error_of(table.y, table.assign(h=table[group]), {"strata": "h"})
        found = hs.compare(table, "sum(y)", group=group, seed=1, **options)
        assert found.standard_error == pytest.approx(right, rel=0.04)


def test_a_domain_spread_over_a_series_has_the_degrees_of_all_its_blocks(rng):
    """Its 43 points lie in all 15 blocks, though they would fill only two."""
    data = {"x": rng.normal(size=300), "day": np.arange(300) % 7}
    result = hs.bootstrap(data, "mean(x, where=day == 0)", scheme=hs.Blocks(length=20), seed=1)
    low, high = result.interval("t")
    assert (high - low) / 2 / result.standard_error == pytest.approx(2.08 * (15 / 14) ** 0.5, 0.01)
    assert not any(note.doubt for note in result.notes)


@pytest.mark.parametrize("statistic", ["std", "var", "skew", "median", "mean"])
def test_a_domain_of_a_series_may_have_fewer_points_than_a_block(rng, statistic):
    data = {"x": rng.normal(size=300), "day": np.arange(300) % 15}
    text = f"{statistic}(x, where=day == 0)"
    result = hs.bootstrap(data, text, scheme=hs.Blocks(length=30), seed=1)
    assert result.low < result.estimate < result.high < np.inf


@pytest.mark.parametrize("statistic", ["std(x)", "mean(x) + 2 * std(x)"])
def test_a_skewed_columns_spread_is_covered_in_strata_of_two(rng, statistic):
    """An exponential's mean and deviation are 1."""
    samples = [{"x": x, "h": np.arange(60) // 2} for x in rng.exponential(size=(600, 60))]
    truth, options = 1 + 2 * ("mean" in statistic), {"strata": "h", "resamples": 99, "seed": 1}
    results = [hs.bootstrap(each, statistic, **options) for each in samples]
    assert np.mean([each.high < truth for each in results]) < 0.055
    assert np.mean([each.low > truth for each in results]) < 0.03


def test_a_coefficient_of_two_treated_firms_has_few_degrees_under_crossed_clusters(rng):
    firm, year = np.divmod(np.arange(240), 12)
    y = 2 * rng.normal(size=20)[firm] + rng.normal(size=240)

    def critical_value(treated):
        data = {"y": y, "d": firm < treated, "firm": firm, "year": year}
        found = hs.regression(data, "y ~ d", cluster=["firm", "year"], method="t", seed=1)[1]
        return (found.high - found.estimate) / found.standard_error

    assert critical_value(2) > 3 > 2.3 > critical_value(10)


def test_a_thin_domain_of_a_persistent_series_gets_long_blocks(rng):
    walk = np.cumsum(rng.normal(size=700))
    lengths = [
        hs.bootstrap(
            {"x": x, "t": np.arange(700)}, "mean(x, where=t % 7 == 0)", time="t", seed=1
        ).block_length
        for x in (rng.normal(size=700), walk)
    ]
    assert lengths[0] < 80 < lengths[1]

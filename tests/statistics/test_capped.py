"""`capped_mean`, against NumPy on rows that are written out."""

import itertools

import numpy as np
import pytest

import howsure as hs
from howsure.design.draws import CountDraw
from howsure.design.units import Rows, Units
from howsure.statistics.base import Domain
from howsure.statistics.capped import CappedMean, CappedMeans

TERM = "capped_mean(x, 0.9)"


def naive(groups, q=0.9):
    cap = np.quantile(np.concatenate(groups), q)
    return np.array([np.minimum(each, cap).mean() for each in groups])


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    arm = np.repeat([0, 1, 2], [120, 180, 240])
    x = rng.lognormal(arm * 0.6, 1.2) * (rng.random(540) < 0.7)
    rows = np.arange(540)
    return {"x": x, "arm": arm, "part": rows % 2, "user": rows // 3, "w": rng.integers(1, 4, 540)}


def arms(table, kept=True):
    return [table["x"][(table["arm"] == arm) & kept] for arm in range(3)]


@pytest.mark.parametrize("q", [0.05, 0.5, 0.9, 0.999, 1])
@pytest.mark.parametrize("size", [1, 50])
def test_each_resample_has_its_own_cap(q, size):
    """With sorted clusters of 50, many resamples miss the whole tail."""
    rng = np.random.default_rng(2)
    columns = [np.sort(rng.lognormal(0, s, n).round(1)) for s, n in ((1, 200), (3, 300))]
    rules, draws = [], []
    for x in columns:
        n = len(x) // size
        rows = Rows(None, np.arange(len(x)) // size if size > 1 else None)
        rules.append(CappedMean(Domain(rows, units := Units(np.array([0, n]))), x, q=q))
        draws.append(CountDraw(units, rng.multinomial(n, np.ones(n) / n, 40).astype(np.uint16)))
    expected = [
        naive([x.repeat(d.counts[b].repeat(size)) for x, d in zip(columns, draws, strict=True)], q)
        for b in range(40)
    ]
    assert pytest.approx(np.array(expected), rel=1e-10) == CappedMeans(rules)(draws).T


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cluster": "user"},
        {"strata": "part"},
        {"method": "bca"},
        {"scheme": hs.Bayesian()},
        {"scheme": hs.Subsample()},
    ],
)
def test_groups_share_the_pooled_cap(table, options):
    means = naive(arms(table))
    found = hs.compare(table, TERM, group="arm", seed=1, resamples=399, **options)
    assert [row.estimate for row in found] == pytest.approx(means[1:] - means[0])
    assert all(row.low < row.estimate < row.high for row in found)


def test_the_standard_error_is_that_of_a_naive_loop(table):
    rng, groups = np.random.default_rng(3), arms(table)
    loop = np.array([naive([rng.choice(x, len(x)) for x in groups]) for _ in range(2000)])
    found = hs.compare(table, [TERM, "mean(x)"], group="arm", seed=1, resamples=3999)[1]
    assert found.standard_error == pytest.approx((loop[:, 2] - loop[:, 0]).std(), rel=0.06)


def test_rank_tests_segments_and_conditions(table):
    means, options = naive(arms(table)), {"group": "arm", "seed": 1, "resamples": 399}
    assert [r.estimate for r in hs.rank(table, TERM, **options)] == pytest.approx(means[::-1])
    assert hs.permutation_test(table, TERM, **options).estimate == pytest.approx(np.ptp(means))
    assert hs.bootstrap_test(table, TERM, **options)[0].group_estimate == pytest.approx(means[1])
    for row in hs.compare(table, TERM, by="part", **options):
        own = naive(arms(table, table["part"] == row.segment["part"]))
        assert row.group_estimate == pytest.approx(own[row.group])
    buyers = hs.compare(table, "capped_mean(x, 0.9, where=x > 0)", **options)
    assert buyers[1].group_estimate == pytest.approx(naive(arms(table, table["x"] > 0))[2])


def test_weights_and_counts(table):
    x, w, options = table["x"], table["w"], {"group": "arm", "seed": 1, "resamples": 199}
    written = naive([x[table["arm"] == a].repeat(w[table["arm"] == a]) for a in range(3)])
    counted = hs.compare(table, TERM, counts="w", **options)
    assert counted[1].group_estimate == pytest.approx(written[2])
    cap = hs.bootstrap(table, "quantile(x, 0.9)", weights="w", resamples=199).estimate
    last = table["arm"] == 2
    expected = np.average(np.minimum(x, cap)[last], weights=w[last])
    assert hs.compare(table, TERM, weights="w", **options)[1].group_estimate == pytest.approx(
        expected
    )


def test_exact_permutations_of_groups_and_of_pairs():
    x = np.array([0, 1.5, 2, 3, 7, 2.5, 4, 9, 30, 200])
    capped = np.minimum(x, np.quantile(x, 0.75))
    gaps = [2 * capped[list(c)].sum() - capped.sum() for c in itertools.combinations(range(10), 5)]
    groups, term = {"a": x[:5], "b": x[5:]}, "capped_mean(0.75)"
    found = hs.permutation_test(groups, term, alternative="greater")
    assert found.p_value == pytest.approx(np.mean(np.array(gaps) >= gaps[-1] - 1e-9))
    paired = hs.permutation_test(groups, term, alternative="greater", pair=True)
    assert paired.p_value == 1 / 32
    assert paired.estimate == pytest.approx(capped[5:].mean() - capped[:5].mean())


def test_one_sample_and_its_jackknife(table):
    x = table["x"][:60]
    found = hs.jackknife(x, "capped_mean(0.9)")
    assert found.estimate == pytest.approx(naive([x])[0])
    assert found.replicates == pytest.approx([naive([np.delete(x, i)])[0] for i in range(60)])


def test_large_groups_draw_every_unit():
    rng = np.random.default_rng(4)
    groups = {"a": rng.lognormal(0, 1, 12_000), "b": rng.lognormal(0, 2, 12_000)}
    found = hs.compare(groups, "capped_mean(0.9)", resamples=199, seed=1)
    assert found.buckets is None
    assert found.estimate == pytest.approx(np.diff(naive(list(groups.values())))[0])


def test_many_groups_share_one_cap():
    x = np.random.default_rng(5).lognormal(0, 1, (40, 20))
    groups, means = dict(enumerate(x)), naive(list(x))
    found = hs.compare(groups, "capped_mean(0.9)", seed=1, resamples=999)
    assert found.estimates == pytest.approx(means[1:] - means[0])
    overall = hs.permutation_test(groups, "capped_mean(0.9)", seed=1, resamples=199)
    assert overall.estimate == pytest.approx(np.ptp(means))


def test_it_is_in_its_columns_units_but_one_group_cannot_be_shifted(table):
    assert hs.bootstrap(table, TERM, resamples=199).measured_in == "units of x"
    with pytest.raises(hs.HowsureError, match="bootstrap_test"):
        hs.permutation_test(table, TERM, group="part", null=1)

"""A Dask frame gives the answers of the same rows in memory."""

import math
import multiprocessing
import pickle
import re
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import partd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import howsure as hs
from howsure.inference.jackknife import acceleration
from howsure.sources.dask import bands, clusters, survey, sweep

OPTIONS = {"missing": "drop", "seed": 1, "resamples": 1999}


def cut(frame, *edges):
    parts = [frame.iloc[a:b] for a, b in zip((0, *edges), (*edges, len(frame)), strict=True)]
    return dd.from_map(lambda part: part, parts, meta=frame.iloc[:0], enforce_metadata=False)


def awkward(frame, column="spend"):
    """Sorted, with empty and very unequal partitions."""
    return cut(frame.sort_values(column), 0, 1, 8, 8, len(frame) // 10, len(frame) - 3)


def codes(result):
    return {note.code for note in result.notes} - {"serial"}  # Sorting changes neighbours.


def assert_agree(found, expected):
    for one, other in zip(found.rows, expected.rows, strict=True):
        same = ("term", "method", "n", "dropped", "unit", "units")
        assert [getattr(one, name) for name in same] == [getattr(other, name) for name in same]
        assert codes(one) == codes(other)
        if other.estimate is not None:
            assert one.estimate == pytest.approx(other.estimate, rel=1e-9, abs=1e-12)
            # Over four Monte Carlo errors of a difference.
            tails = stats.kurtosis(other.replicates) if np.ptp(other.replicates) else 0
            noise = math.sqrt((tails + 2) / 2 / other.resamples)
            assert one.standard_error == pytest.approx(other.standard_error, rel=4.5 * noise)
            slack = 4.5 * math.hypot(*(max(r.low_error, r.high_error) for r in (one, other)))
            slack += (
                0.2 * other.standard_error * (one.method == "wilson")
            )  # May rest on that error.
            assert (one.low, one.high) == pytest.approx((other.low, other.high), abs=slack)


SUMS = ["mean(spend)", "sum(spend)", "var(spend)", "std(visits)", "skew(spend)", "mean(bought)"]
SUMS += ["kurtosis(visits)", "cov(spend, visits)", "corr(spend, visits)", "slope(visits, spend)"]
SUMS += ["sum(spend) / sum(visits)", "r2(spend, visits)", "rmse(spend, visits)"]
SUMS += ["mae(spend, visits) - mae(spend, size)", "log_loss(bought, weight)"]
CASES = [
    (SUMS, {}),
    (["median(spend)", "mean(spend)", "iqr(visits)", "quantile(size, 0.2)"], {"by": "arm"}),
    (["100 * quantile(spend, 0.99)", "max(spend)"], {"where": "arm != 'b' and visits > 4"}),
    ("median(spend)", {"method": "bca"}),
    (["mean(spend)", "mean(bought)"], {"strata": ["arm", "size"], "counts": "repeats"}),
    (["mean(spend)", "var(spend)", "mean(bought)"], {"weights": "weight", "by": "size"}),
    (["mean(spend)", "sum(spend) / sum(visits)"], {"cluster": "user"}),
    ("mean(visits)", {"cluster": "shop", "strata": "shop_arm", "weights": "weight"}),
    ("mean(visits)", {"cluster": ["shop", "size"], "counts": "repeats"}),
    ("corr(spend, visits)", {"cluster": "region"}),
    ("mean(spend)", {"by": "shop", "where": "shop < 6", "alternative": "greater"}),
    (["sum(spend)", "median(spend)"], {"scheme": hs.Poisson()}),
    (["mean(bought)", "median(spend)", "mean(spend)"], {"group": "arm", "effect": "lift"}),
    ("mean(visits)", {"group": "arm", "baseline": "b", "by": "size", "simultaneous": True}),
    ("sum(spend) / sum(visits)", {"group": "arm", "baseline": "c", "cluster": "user"}),
    ("mean(visits)", {"group": "shop_arm", "cluster": "shop", "effect": "ratio"}),
    ("mean(visits)", {"group": "arm", "cluster": "region"}),
]


@pytest.mark.parametrize(("statistic", "options"), CASES, ids=lambda value: str(value)[:40])
def test_awkward_partitions_agree_with_memory(orders, statistic, options):
    verb = hs.compare if "group" in options else hs.bootstrap
    found, expected = (verb(d, statistic, **options, **OPTIONS) for d in (awkward(orders), orders))
    assert_agree(found, expected)


def test_classes_agree_though_a_partition_has_only_one(orders):
    metrics = [f"{name}(truth, guess)" for name in ("accuracy", "f1", "mcc", "precision")]
    metrics += ["recall(truth, guess, positive='dog')", "brier(truth, weight, positive='eel')"]
    frame = awkward(orders, "truth")
    assert_agree(hs.bootstrap(frame, metrics, **OPTIONS), hs.bootstrap(orders, metrics, **OPTIONS))


def test_replicates_follow_the_exact_distribution(monkeypatch):
    """A resample's count of ones is binomial, however the ones are spread over partitions."""
    monkeypatch.setattr(sweep, "EACH_ROUND", 14_000)
    frame = cut(pd.DataFrame({"x": [1.0] * 12 + [0.0] * 68}), 1, 1, 10, 30)
    drawn = hs.bootstrap(frame, "sum(x)", seed=2, resamples=20_000).replicates
    seen = np.bincount(np.clip(np.rint(drawn), 4, 21).astype(int))[4:]
    chances = np.diff([0, *stats.binom.cdf(np.arange(4, 21), 80, 0.15), 1])
    assert stats.chisquare(seen, 20_000 * chances).pvalue > 1e-3
    assert abs(np.corrcoef(drawn[:7000], drawn[7000:14000])[0, 1]) < 0.05  # Two rounds.


def test_strata_keep_their_sizes(orders):
    found = hs.bootstrap(awkward(orders), "sum(size)", strata="size", **OPTIONS)
    assert set(found.replicates) == {orders["size"].sum()}


def test_influence_matches_the_jackknife(orders):
    term, options = "sum(spend ** 3) / sum(visits)", {"method": "t", "strata": "arm", **OPTIONS}
    found, expected = (hs.bootstrap(d, term, **options) for d in (awkward(orders), orders))
    pulls = [acceleration(each.intervals.distribution.deletions) for each in (found, expected)]
    assert pulls[0] == pytest.approx(pulls[1], rel=0.01) and pulls[0] > 0.003
    assert found.high - found.low == pytest.approx(expected.high - expected.low, rel=1e-3)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.sampled_from([2, 40, 10**9]), st.floats(0, 1), st.integers(1, 5))
def test_quantiles_are_exact(seed, distinct, q, parts):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, distinct, 30_000) / 7
    x = np.sort(x) if seed % 2 else x
    frame = cut(pd.DataFrame({"x": x}), *np.sort(rng.integers(0, len(x), parts)))
    found, expected = (hs.bootstrap(d, f"quantile(x, {q:.5f})", **OPTIONS) for d in (frame, x))
    assert found.estimate == pytest.approx(np.quantile(x, round(q, 5)))
    assert (found.low, found.high) == (expected.low, expected.high)


def test_a_median_collects_only_a_band(monkeypatch):
    sent, look = [], bands.Bracket.look

    def spy(self, ordered):
        sent.append(len((seen := look(self, ordered)).values))
        return seen

    monkeypatch.setattr(bands.Bracket, "look", spy)
    x = pd.DataFrame({"x": np.random.default_rng(0).normal(size=1_000_000)})
    assert hs.bootstrap(dd.from_pandas(x, 5), "median", **OPTIONS).estimate == x.x.median()
    assert 0 < sum(sent) < 50_000


def test_a_large_offset_costs_no_precision(orders):
    found = hs.bootstrap(awkward(orders), "var(spend + 1e9)", **OPTIONS)
    assert found.estimate == pytest.approx(orders.spend.var(), rel=1e-6)


def test_other_intervals_use_the_same_resamples(orders):
    term, frame = "corr(spend, visits)", awkward(orders)
    first = pickle.loads(pickle.dumps(hs.bootstrap(frame, term, method="percentile", **OPTIONS)))
    direct = hs.bootstrap(frame, term, method="studentized", **OPTIONS)
    assert first.interval("studentized") == pytest.approx((direct.low, direct.high), rel=1e-12)


def test_clusters_are_whole_after_a_shuffle(orders, monkeypatch):
    options = {"group": "arm", "cluster": "user", **OPTIONS}
    monkeypatch.setattr(clusters, "EACH_BLOCK", 100)
    found, again = (hs.compare(awkward(orders), "sum(spend)", workers=n, **options) for n in (1, 2))
    assert_agree(found, hs.compare(orders, "sum(spend)", **options))
    np.testing.assert_array_equal(found[0].replicates, again[0].replicates)


def test_an_id_is_one_cluster_whatever_its_type(orders):
    parts = [orders[:3000], orders[3000:].astype({"shop": float})]
    frame = dd.from_map(lambda part: part, parts, meta=orders[:0], enforce_metadata=False)
    assert hs.bootstrap(frame, "mean(spend)", cluster="shop", **OPTIONS).units == 120


def test_missing_values_are_counted_by_segment(orders):
    holed = orders.assign(arm=orders.arm.where(orders.index % 40 > 0))
    holed.loc[holed.arm == "c", "spend"] = np.nan
    found, expected = (
        hs.bootstrap(d, "mean(spend)", by="arm", **OPTIONS) for d in (awkward(holed), holed)
    )
    assert_agree(found, expected)
    assert found["c"].estimate is None and found["c"].notes == expected["c"].notes


@pytest.mark.parametrize(
    ("code", "make"),
    [
        ("dominant-row", lambda x: np.where(np.arange(len(x)) == 777, 1e4, x)),
        ("sparse", lambda x: x * (np.arange(len(x)) % 500 == 0)),
        ("serial", np.cumsum),
    ],
)
def test_notes_see_every_partition(code, make):
    frame = pd.DataFrame({"x": make(np.random.default_rng(0).normal(size=3000))})
    assert code in {note.code for note in hs.bootstrap(cut(frame, 500, 1000), **OPTIONS).notes}


@pytest.mark.parametrize("labels", [["a", "b", "c"], [1, 2, 10], pd.date_range("2024", periods=3)])
@pytest.mark.parametrize("options", [{}, {"cluster": "user"}, {"by": "size"}])
def test_a_group_with_no_values_is_kept(orders, labels, options):
    rows = orders.assign(arm=pd.Series(labels).take(orders.shop % 3).to_numpy())
    rows = rows.assign(spend=rows.spend.where(rows.shop % 3 != 1), first=rows.spend)
    rows["first"] = rows["first"].where(rows.shop % 3 != 0)
    options = {"group": "arm", **options, **OPTIONS}
    found, expected = (hs.compare(d, "mean(spend)", **options) for d in (awkward(rows), rows))
    assert_agree(found, expected)
    assert "unusable" in codes(found.rows[0])
    if "by" not in options:
        with pytest.raises(hs.HowsureError) as refusal:
            hs.compare(rows, "mean(first)", **options)
        with pytest.raises(hs.HowsureError, match=re.escape(str(refusal.value))):
            hs.compare(awkward(rows, "first"), "mean(first)", **options)


@pytest.mark.parametrize(
    ("statistic", "limits"),
    [
        ("mean(z)", (0, math.inf)),
        ("mean(owed)", (-math.inf, math.inf)),
        ("sum(hits) / sum(tries)", (0, 1)),
        ("sum(over) / sum(tries)", (0, math.inf)),
        ("sum(tries) / sum(hits)", (0, math.inf)),
    ],
)
def test_limits_come_from_every_row(monkeypatch, statistic, limits):
    monkeypatch.setattr(survey, "EACH_CELL", 20)
    rows = pd.DataFrame({"z": 0.0, "id": np.arange(3000) // 3, "tries": 2, "hits": 2})
    rows.loc[[3, 17, 2040], ["z", "hits"]] = [[5, 0], [80, 0], [12, 1]]
    rows = rows.assign(owed=rows.z.mask(rows.index == 9, -1), over=rows.hits + (rows.index == 9))
    frames = cut(rows, 10, 1000), rows
    found, expected = (hs.bootstrap(d, statistic, cluster="id", **OPTIONS) for d in frames)
    for each in (found, expected):
        assert each.intervals.distribution.estimand.observed_limits == limits
        assert limits[0] <= each.low < each.high <= limits[1]
    assert codes(found) == codes(expected)
    assert statistic != "mean(z)" or "sparse" in codes(found)


@pytest.mark.parametrize("options", [{}, {"cluster": "id"}, {"counts": "repeats"}])
@pytest.mark.parametrize("uneven", [False, True])
def test_uneven_strata_are_noted(options, uneven):
    rng, place = np.random.default_rng(0), np.arange(2000)
    rows = pd.DataFrame({"spend": rng.normal(size=2000), "arm": place % 2, "repeats": 2})
    rows["stratum"] = rng.random(2000) < 0.2 + 0.6 * uneven * rows.arm
    rows["id"] = place // 10 * 2 + rows.stratum
    found = hs.compare(awkward(rows), "mean(spend)", group="arm", strata="stratum", **options)
    assert ("uneven-strata" in codes(found)) == uneven


@pytest.mark.parametrize(
    ("statistic", "options", "words"),
    [
        ("mean(log(x))", {}, "In partition 1: .* 1,500 rows"),
        ("median(log(x))", {}, "In partition 1: .* 1,500 rows"),
        ("mean(x)", {"weights": "x"}, "In partition 1: "),
        ("log_loss(x > 0, x)", {}, "In a sample of 1,00. rows: "),
    ],
)
def test_an_error_says_what_its_count_is_of(statistic, options, words):
    frame = cut(pd.DataFrame({"x": np.repeat([0.5, -1.0], 1500)}), 1000)
    with pytest.raises(hs.HowsureError, match=words):
        hs.bootstrap(frame, statistic, **options)


def test_series_arrays_progress_and_auto_resamples(orders):
    frame, shares = dd.from_pandas(orders, 4), []
    assert hs.bootstrap(frame.spend, np.median, **OPTIONS).estimate == orders.spend.median()
    found = hs.bootstrap(frame.spend.to_dask_array(), progress=shares.append, **OPTIONS)
    assert found.estimate == pytest.approx(orders.spend.mean())
    assert sorted(set(shares)) == [0.25, 0.5, 0.75, 1]
    steady = hs.bootstrap(frame.spend, resamples="auto", seed=1)
    assert steady.low_error <= 0.01 * (steady.high - steady.low)


REFUSED = [
    ("auc(bought, spend)", {}, "auc cannot"),
    ("trimmed_mean(spend)", {}, "trimmed_mean cannot"),
    ("autocorr(spend)", {}, "autocorr cannot"),
    (lambda rows: 0.0, {}, "Python function"),
    ("mean(spend) - median(spend)", {}, "Mixing a quantile"),
    ("median(spend)", {"cluster": "user"}, "quantile with cluster"),
    ("mean(spend)", {"time": "shop"}, "series with time"),
    ("mean(spend)", {"scheme": hs.Bayesian()}, "Bayesian"),
    ("mean(spend)", {"by": np.zeros(6000)}, "name of a column"),
    ("mean(spend)", {"group": "arm", "pair": "user"}, "pair"),
    ("mean(spnd)", {}, "Did you mean 'spend'"),
]


@pytest.mark.parametrize(("statistic", "options", "words"), REFUSED)
def test_refusals_come_before_any_reading(orders, statistic, options, words):
    verb = hs.compare if "group" in options else hs.bootstrap
    unread = dask.config.set(scheduler=lambda *_, **__: pytest.fail("The frame was computed."))
    with unread, pytest.raises(hs.HowsureError, match=words):
        verb(dd.from_pandas(orders, 2), statistic, **options)


@pytest.mark.parametrize(
    "call",
    [
        lambda d: hs.jackknife(d.spend),
        lambda d: hs.permutation_test(d, "mean(spend)", group="arm"),
        lambda d: hs.regression(d, "spend ~ size"),
        lambda d: hs.compare({"a": d.spend, "b": d.visits}),
        lambda d: hs.bootstrap((d.spend, d.visits), "corr"),
        lambda d: hs.bootstrap({"x": d.spend.to_dask_array()}),
    ],
)
def test_nothing_is_collected_in_silence(orders, call):
    with pytest.raises(hs.HowsureError, match="cannot use Dask"):
        call(dd.from_pandas(orders, 2))


@pytest.mark.parametrize(
    ("statistic", "options", "words"),
    [
        ("mean(spend)", {"where": "spend < 0"}, "keeps none of the 6,000 rows"),
        ("mean(visits)", {"missing": "raise"}, "In partition .* missing value in visits"),
        ("mean(arm)", {}, "not numeric"),
        ("mean(spend)", {"cluster": "user", "strata": "arm"}, "two strata"),
        ("mean(spend)", {"cluster": "shop_arm", "where": "shop == 3"}, "only one cluster"),
        ("mean(spend)", {"by": "shop"}, "more than 100 segments"),
        ("accuracy(bought, weight)", {}, "holds fractions"),
        ("median(spend)", {"method": "studentized"}, "studentized interval"),
    ],
)
def test_faults_in_the_rows_are_named(orders, monkeypatch, statistic, options, words):
    monkeypatch.setattr(survey, "MAX_LABELS", 100)
    with pytest.raises(hs.HowsureError, match=words):
        hs.bootstrap(awkward(orders), statistic, **options, **OPTIONS)


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_partitions_that_change_between_passes_are_refused(statistic):
    sizes = iter(range(1000, 2000))
    frame = dd.from_map(lambda _: pd.DataFrame({"x": np.arange(next(sizes))}), [0], meta={"x": int})
    with pytest.raises(hs.HowsureError, match="other rows"):
        hs.bootstrap(frame, statistic)


def test_partitions_of_different_kinds_are_refused():
    parts = [pd.DataFrame({"x": [1, 2], "g": labels}) for labels in ([1, 2], ["1", "b"])]
    frame = dd.from_map(lambda part: part, parts, meta=parts[0][:0], enforce_metadata=False)
    with pytest.raises(hs.HowsureError, match="numbers in some partitions and text"):
        hs.bootstrap(frame, "mean(x)", by="g")


@pytest.mark.parametrize("options", [{}, {"counts": "repeats"}])
def test_notes_of_dropped_rows_are_those_of_memory(orders, options):
    holed = orders.assign(arm=orders.arm.where(orders.index % 40 > 0), repeats=50 * orders.repeats)
    found, expected = (
        hs.bootstrap(d, "mean(visits)", by=["arm", "size"], **options, **OPTIONS)
        for d in (awkward(holed), holed)
    )
    said = [[n for n in each.notes if n.code == "dropped-rows"] for each in (found, expected)]
    assert said[0] == said[1] != []


@pytest.mark.parametrize("kind", ["executor", "processes"])
def test_any_local_scheduler_gives_the_same_bits(orders, monkeypatch, kind):
    monkeypatch.setattr(clusters, "EACH_BLOCK", 300)
    frame, options = dd.from_pandas(orders, 2), {"cluster": "user", "workers": 2, **OPTIONS}
    expected = hs.bootstrap(frame, "mean(spend)", **options)
    context = multiprocessing.get_context("spawn")
    with ThreadPoolExecutor(2) if kind == "executor" else ProcessPoolExecutor(1, context) as pool:
        chosen = {"scheduler": pool} if kind == "executor" else {"scheduler": kind, "pool": pool}
        with dask.config.set(chosen):
            found = hs.bootstrap(frame, "mean(spend)", **options)
    np.testing.assert_array_equal(found.replicates, expected.replicates)


def test_a_shuffle_leaves_nothing_on_disk(orders, monkeypatch, tmp_path):
    monkeypatch.setattr(clusters, "EACH_BLOCK", 300)
    monkeypatch.setattr(partd, "Buffer", lambda _, on_disk: on_disk)  # As if memory were full.
    with dask.config.set(temporary_directory=str(tmp_path)):
        hs.bootstrap(dd.from_pandas(orders, 2), "mean(spend)", cluster="user", **OPTIONS)
    assert list(tmp_path.iterdir())
    assert not any(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file())

import numpy as np
import pytest
from scipy import signal, stats

import howsure as hs
from howsure.schemes.blocks import politis_white


def codes(result):
    return {note.code for note in result.notes}


def test_strata_keep_their_sizes():
    strata = np.repeat([0, 1, 2, 3], [6, 6, 23, 23])
    for row, size in zip(
        hs.bootstrap(strata, [f"sum(x == {h})" for h in range(4)], strata=strata),
        [6, 6, 23, 23],
        strict=True,
    ):
        assert set(row.replicates) == {size}


@pytest.mark.parametrize("statistic", ["mean", "var", "median", "trimmed_mean", "iqr"])
@pytest.mark.parametrize("scheme", [None, hs.Bayesian(), hs.Poisson(), hs.Subsample()], ids=repr)
def test_counts_agree_with_the_rows_written_out(statistic, scheme, rng):
    x, counts = rng.exponential(size=40), rng.integers(0, 9, 40)
    short = hs.bootstrap(x, statistic, counts=counts, scheme=scheme, seed=1)
    long = hs.bootstrap(x.repeat(counts), statistic, scheme=scheme, seed=1)
    assert (short.n, short.method, short.estimate) == (
        long.n,
        long.method,
        pytest.approx(long.estimate),
    )
    assert short.standard_error == pytest.approx(long.standard_error, rel=0.08)
    assert short.interval() == pytest.approx(long.interval(), abs=0.4 * long.standard_error)


def test_counts_are_not_written_out():
    result = hs.bootstrap([1, 2, 6], counts=[10**11, 2 * 10**11, 10**11], seed=1)
    assert result.standard_error == pytest.approx(np.std([1, 2, 2, 6]) / 4e11**0.5, rel=0.03)


@pytest.mark.parametrize(
    "scheme",
    [hs.Bayesian(), hs.Poisson(), hs.Subsample(), hs.Subsample(150), hs.Parametric("expon")],
    ids=repr,
)
@pytest.mark.parametrize("statistic", ["mean", "sum"])
def test_every_scheme_finds_the_standard_error(scheme, statistic, rng):
    x = rng.permutation(stats.expon.ppf((np.arange(300) + 0.5) / 300))
    expected = stats.sem(x) * (300 if statistic == "sum" else 1)
    assert hs.bootstrap(x, statistic, scheme=scheme, seed=1).standard_error == pytest.approx(
        expected, rel=0.04
    )


def test_the_bayesian_bootstrap_of_a_share_is_a_beta():
    result = hs.bootstrap([1] * 16 + [0] * 4, scheme=hs.Bayesian(), seed=1)
    assert stats.kstest(result.replicates, stats.beta(16, 4).cdf).pvalue > 1e-3


def test_an_extreme_is_open_by_default_and_covered_by_a_model():
    def held(**options):
        return hs.coverage(
            stats.uniform(), "max", n=100, methods="auto", experiments=300, seed=1, **options
        )[0]

    assert (held().coverage, held().unbounded) == (1, 1)
    for scheme in (hs.Subsample(), hs.Parametric("uniform")):
        assert held(scheme=scheme).coverage > 0.88 and held(scheme=scheme).width < 0.1


def test_rows_are_put_in_order_of_time(rng):
    x, order = signal.lfilter([1], [1, -0.7], rng.normal(size=300)), rng.permutation(300)
    days = np.datetime64("2024-01-01") + order
    ordered = hs.bootstrap(x, scheme=hs.Blocks(), seed=1)
    for time in (order, days, days.astype(str)):
        mixed = hs.bootstrap(x[order], time=time, seed=1)
        assert (mixed.interval(), mixed.block_length) == (ordered.interval(), ordered.block_length)
    assert ordered.standard_error > 1.7 * stats.sem(x) and not codes(ordered)


def test_rows_at_one_time_stay_together(rng):
    x = rng.normal(size=100)
    once, twice = (
        hs.bootstrap(x, time=range(100), seed=1),
        hs.bootstrap(x.repeat(2), time=np.arange(200) // 2, seed=1),
    )
    assert twice.interval() == pytest.approx(once.interval())


def test_gaps_and_missing_values_in_a_series_are_mentioned(rng):
    x = rng.normal(size=100)
    assert "gaps" in codes(hs.bootstrap(x, time=np.r_[:50, 70:120]))
    assert "gaps" in codes(hs.bootstrap(np.insert(x, 40, np.nan), scheme=hs.Blocks()))
    months = np.arange("2000-01", "2008-05", dtype="datetime64[M]").astype("datetime64[D]")
    assert "gaps" not in codes(hs.bootstrap(x, time=months))


@pytest.mark.parametrize(
    ("statistic", "doubted"),
    [("mean", False), ("median", False), ("autocorr", True), (lambda x: np.diff(x).std(), True)],
)
def test_gaps_cast_doubt_only_on_what_may_compare_neighbours(statistic, doubted, rng):
    weekdays = np.flatnonzero(np.arange(140) % 7 < 5)
    result = hs.bootstrap(rng.normal(size=100), statistic, time=weekdays, resamples=99)
    assert [each.doubt for each in result.notes if each.code == "gaps"] == [doubted]


def series_of(n, coefficient):
    shocks = stats.norm.ppf((np.arange(1, n + 1) ** 2 * 2**0.5) % 1)
    return signal.lfilter([1], [1, -coefficient], shocks)


@pytest.mark.parametrize(
    ("n", "coefficient", "stationary", "circular"),
    [
        (100, 0.5, 5.291688, 6.05747),
        (100, 0.9, 8.784485, 10.055725),
        (500, 0.8, 13.484304, 15.435675),
        (2000, -0.4, 12.716138, 14.556345),
        (2000, 0, 1.146569, 1.312494),
    ],
)
def test_block_length_agrees_with_arch(n, coefficient, stationary, circular):
    """The values are from `arch.bootstrap.optimal_block_length`, version 9."""
    found = [politis_white(series_of(n, coefficient), kind) for kind in ("stationary", "circular")]
    assert found == pytest.approx([stationary, circular], rel=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cluster": [1] * 6}, "only one cluster"),
        ({"cluster": [1, 1, 2, None, 3, 3]}, "cluster is missing in 1 rows"),
        ({"cluster": [1, 1, 2, 2, 3, 3], "strata": [1, 2, 1, 1, 2, 2]}, "lies in two strata"),
        ({"strata": range(6)}, "Every stratum has one row"),
        ({"scheme": hs.Blocks(length=6)}, "as long as the series"),
        ({"weights": [1, 1, -1, 1, 1, 1]}, "cannot be negative"),
        ({"counts": [1, 1.5, 1, 1, 1, 1]}, "whole numbers"),
        ({"counts": [1, 2]}, "has 2 values"),
        ({"time": ["Jan", "Feb", "Mar", "Apr", "May", "Jun"]}, "order is unclear"),
        ({"scheme": hs.Subsample(6)}, "Lower it"),
        ({"scheme": hs.Parametric("bernoulli")}, "cannot produce"),
        ({"scheme": hs.Wild()}, "regression"),
        ({"scheme": "blocks"}, "hs.Blocks"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(hs.HowsureError, match=message):
        hs.bootstrap([1, 2, 4, 8, 16, 32], **options)


@pytest.mark.parametrize("n", [20, 150_000])
def test_autocorrelations_are_the_same_in_stretches(n, rng):
    from howsure.schemes.blocks import _autocorrelations

    x = rng.normal(size=n)
    x -= x.mean()
    expected = [x[lag:] @ x[: n - lag] / (x @ x) for lag in range(13)]
    np.testing.assert_allclose(_autocorrelations(x + 3, 12), expected, atol=1e-12)


@pytest.mark.parametrize("scale", [1e-45, 1e45])
def test_the_block_length_does_not_depend_on_the_unit(scale):
    x = series_of(500, 0.8)
    usual, scaled = (hs.bootstrap(x * s, "var", scheme=hs.Blocks(), seed=1) for s in (1, scale))
    np.testing.assert_allclose(scaled.replicates / scale**2, usual.replicates)


def test_gaps_are_mentioned_when_row_order_stands_for_time(rng):
    x, stretch = rng.normal(size=120), np.repeat([0, 1, 0, 1], 30)
    assert all("gaps" in codes(row) for row in hs.bootstrap(x, by=stretch, scheme=hs.Blocks()))
    data = {"x": x, "y": rng.normal(size=120)}
    fitted = hs.regression(data, "y ~ x", where=stretch, scheme=hs.Blocks(), resamples=99)
    assert "gaps" in codes(fitted["x"])


def test_a_function_that_needs_weights_is_refused_without_them():
    def average(x, weights):
        return np.average(x, weights=weights)

    x, weights = [1, 2, 4, 8], [1, 1, 1, 2]
    with pytest.raises(hs.HowsureError, match="needs weights"):
        hs.jackknife(x, average)
    assert hs.jackknife((x, weights), average).estimate == pytest.approx(23 / 5)


@pytest.mark.parametrize("statistic", ["2 ** std(x)", "mean(x) / mean(y * y + 1)", "std(x)"])
def test_a_resample_of_one_cluster_takes_no_standard_error_from_rounding(statistic):
    for rng in map(np.random.default_rng, range(60)):
        data = {"x": rng.poisson(2, 15), "y": rng.normal(size=15), "c": rng.integers(0, 3, 15)}
        found = hs.bootstrap(data, statistic, cluster="c", method="studentized", seed=1)
        assert not 1e5 < found.high - found.low < np.inf

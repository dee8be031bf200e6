"""Before and after a date in one series, against the exact normal theory of a known AR(1)."""

import numpy as np
import pytest
from scipy import linalg, signal, stats

import howsure as hs

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")


def series(rng, n, since, coefficient):
    """It has a variance of 1, and its last `since` points are the later period."""
    shocks = np.sqrt(1 - coefficient**2) * rng.normal(size=n + 100)
    x = signal.lfilter([1], [1, -coefficient], shocks)[100:]
    return {"x": x, "t": np.arange(n), "after": np.arange(n) >= n - since}


def compared(data, statistic="mean(x)", verb=hs.compare, **options):
    options = {"resamples": 399, "seed": 1, "workers": 1} | options
    return verb(data, statistic, group="after", time="t", **options)


def is_doubted(result):
    return any(note.doubt for note in result.notes)


@pytest.mark.parametrize(("n", "since"), [(365, 28), (3000, 100), (3000, 400)])
def test_a_short_period_of_independent_points_fills_four_blocks(n, since):
    result = compared(series(np.random.default_rng(0), n, since, 0))
    assert result.block_length <= since / 4
    assert not is_doubted(result)


@pytest.mark.parametrize(("n", "since", "widest"), [(365, 42, 1.6), (3000, 400, 1.25)])
def test_a_change_in_the_mean_is_covered_by_nearly_the_exact_width(n, since, widest):
    rng = np.random.default_rng(1)
    results = [compared(series(rng, n, since, 0.4), seed=seed) for seed in range(150)]
    contrast = np.r_[np.full(n - since, -1 / (n - since)), np.full(since, 1 / since)]
    error = np.sqrt(contrast @ linalg.matmul_toeplitz(0.4 ** np.arange(n), contrast))
    assert np.mean([each.low < 0 < each.high for each in results]) > 0.91
    width = np.median([each.high - each.low for each in results])
    assert 1 < width / (2 * stats.norm.ppf(0.975) * error) < widest


def test_a_period_too_short_to_show_the_dependence_of_the_rest_is_doubted():
    result = compared(series(np.random.default_rng(2), 365, 14, 0.9))
    assert "long-blocks" in [note.code for note in result.notes if note.doubt]


def test_a_short_period_does_not_shorten_the_blocks_of_a_term_of_the_whole_series():
    data = series(np.random.default_rng(3), 3000, 40, 0.5)
    options = {"time": "t", "resamples": 99, "seed": 1}
    whole, _ = hs.bootstrap(data, ["mean(x)", "mean(x, where=after)"], **options)
    assert whole.block_length >= hs.bootstrap(data, "mean(x)", **options).block_length


def test_a_doubled_deviation_is_covered_and_mostly_found():
    rng, held, found = np.random.default_rng(4), [], []
    for seed in range(120):
        data = series(rng, 300, 100, 0.4)
        data["x"] *= 1 + data["after"]
        result = compared(data, "std(x)", effect="ratio", seed=seed)
        held.append(result.low < 2 < result.high)
        found.append(result.low > 1)
    assert np.mean(held) > 0.91
    assert np.mean(found) > 0.9


@pytest.mark.parametrize("statistic", ["mean(x)", "median(x)", "std(x)"])
def test_the_test_of_a_change_reaches_the_verdict_of_the_interval(statistic):
    rng, agreed = np.random.default_rng(5), []
    for _ in range(30):
        data = series(rng, 300, 60, 0.4)
        data["x"] = np.where(data["after"], 1.4 * data["x"] + 0.6, data["x"])
        test, interval = compared(data, statistic, hs.bootstrap_test), compared(data, statistic)
        agreed.append((test.p_value <= 0.05) == (interval.low > 0 or interval.high < 0))
    assert np.mean(agreed) >= 0.9


def test_a_short_period_of_a_slow_series_is_covered():
    rng = np.random.default_rng(6)
    results = [compared(series(rng, 40, 10, 0.7), seed=seed) for seed in range(200)]
    assert np.mean([each.low < 0 < each.high for each in results]) > 0.9


def test_a_period_with_no_events_allows_for_their_coming_in_runs():
    events = np.tile(np.repeat([1, 0, 0, 0, 0], 6), 12)
    events[:336] = np.random.default_rng(7).permutation(events[:336].reshape(-1, 6)).ravel()
    data = {"x": events, "t": np.arange(360), "after": np.arange(360) >= 336}
    # Four runs of six with no event have a chance of 0.8 ** 4, which is no evidence of a change.
    assert compared(data).high > 0


def test_a_missing_value_leaves_a_period_its_blocks():
    data = series(np.random.default_rng(8), 364, 28, 0.3) | {"y": np.arange(364) % 5}
    data["y"] = np.random.default_rng(9).permutation(data["y"])
    data["x"][350] = np.nan
    results = compared(data, ["mean(x)", "mean(y)"])
    assert [each.block_length <= 7 and not is_doubted(each) for each in results] == [True, True]


def test_the_variance_of_a_week_is_seldom_found_to_differ():
    rng = np.random.default_rng(10)
    results = [compared(series(rng, 364, 7, 0), "var(x)") for _ in range(100)]
    assert np.mean([each.low < 0 < each.high for each in results]) > 0.9


def test_a_ratio_of_shares_with_a_short_period_is_near_that_of_independent_rows():
    events = np.r_[np.random.default_rng(0).random(200) < 0.2, np.isin(np.arange(10), [1, 4, 6])]
    data = {"x": events, "t": np.arange(210), "after": np.arange(210) >= 200}
    rows = hs.compare(data, "mean(x)", group="after", effect="ratio", seed=1)
    result = compared(data, effect="ratio")
    assert rows.low / 2 < result.low < result.high < 2 * rows.high


def test_a_ratio_of_two_periods_shares_is_covered():
    rng, held = np.random.default_rng(5), []
    for seed in range(120):
        data = series(rng, 200, 100, 0.7)
        data["x"] = data["x"] < stats.norm.ppf(np.where(data["after"], 0.4, 0.2))
        result = compared(data, effect="ratio", seed=seed)
        held.append((result.low < 2 < result.high, result.high - result.low))
    covered, widths = np.transpose(held)
    assert covered.mean() > 0.9
    assert np.median(widths) < 6


@pytest.mark.parametrize("since", [100, 40])
def test_the_totals_of_two_periods_are_their_means_times_their_lengths(since):
    data = series(np.random.default_rng(6), 200, since, 0.3)
    data["x"] += 10 + 3 * data["after"]
    total, mean = (compared(data, each, effect="ratio") for each in ("sum(x)", "mean(x)"))
    assert total.interval() == pytest.approx(np.multiply(mean.interval(), since / (200 - since)))


def test_a_count_of_rows_varies_only_if_the_time_points_do():
    data = series(np.random.default_rng(7), 200, 100, 0)
    result = compared(data, "count()")
    assert result.standard_error == 0
    times = np.repeat(np.arange(200), np.random.default_rng(8).poisson(20, 200))
    result = compared({"t": times, "after": times >= 100}, "count()")
    assert result.standard_error == pytest.approx(np.sqrt(len(times)), rel=0.25)


def test_a_test_counts_the_time_points_of_both_periods():
    data = series(np.random.default_rng(9), 200, 40, 0)
    assert compared(data, verb=hs.bootstrap_test).units == 200

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import howsure as hs
from howsure.schemes.blocks import period_of


def test_the_time_column_and_row_numbers_do_not_lengthen_the_blocks_of_a_function():
    table = {"day": np.arange(200), "y": np.random.default_rng(0).normal(size=200)}
    table["id"] = 1000 + np.arange(200)
    options = {"time": "day", "resamples": 199, "seed": 1}
    found = hs.bootstrap(pd.DataFrame(table), lambda t: t.y.mean(), trace=False, **options)
    assert found.block_length == hs.bootstrap(table, "mean(y)", **options).block_length
    assert "persistent" not in [note.code for note in found.notes]


RNG = np.random.default_rng(0)
TRENDS = {
    "y": RNG.normal(size=200),
    "price": RNG.normal(size=200).cumsum(),
    "season": np.sin(np.arange(200) / 20),
    "year": 2000 + np.arange(200) // 12,
}
READERS = [
    (pd.DataFrame(TRENDS), lambda t: t.dropna().y.median()),
    (TRENDS, lambda t: np.median(t["y"])),
    (np.column_stack([*TRENDS.values()]), lambda m: np.median(m[:, 0])),
    (tuple(TRENDS.values()), lambda y, *_: np.median(y)),
]


@pytest.mark.parametrize(("data", "function"), READERS)
def test_columns_that_a_function_never_reads_change_no_block_or_note(data, function):
    options = {"resamples": 199, "seed": 1, "trace": False}
    found = hs.bootstrap(data, function, time=np.arange(200), **options)
    alone = hs.bootstrap(TRENDS["y"], lambda y: np.median(y), time=np.arange(200), **options)
    assert (found.block_length, found.notes) == (alone.block_length, alone.notes)
    assert found.standard_error == alone.standard_error
    assert not hs.bootstrap(data, function, **options).notes


def test_a_column_that_a_function_reads_counts_unless_it_is_time():
    table, options = pd.DataFrame(TRENDS), {"resamples": 199, "seed": 1, "trace": False}
    with pytest.warns(hs.HowsureWarning):
        level = hs.bootstrap(table, lambda t: t.price.median(), time=np.arange(200), **options)
        unordered = hs.bootstrap(table, lambda t: t.price.median(), **options)
    slope = hs.bootstrap(
        table, lambda t: np.polyfit(t.year, t.y, 1)[0], time=np.arange(200), **options
    )
    assert slope.block_length == 200 / 25 < level.block_length
    assert "serial" in [note.code for note in unordered.notes]


@pytest.mark.parametrize(("n", "least"), [(50, 2), (500, 20), (10_000, 130)])
def test_blocks_grow_with_a_series_that_shows_no_dependence(n, least):
    noise = np.random.default_rng(0).normal(size=n)
    found = hs.bootstrap(noise, time=np.arange(n), resamples=99, seed=1).block_length
    assert least <= found <= max(least, 6)


def test_a_share_whose_rate_drifts_slowly_has_nearly_its_true_standard_error():
    rng, n = np.random.default_rng(0), 4000
    drift = signal.lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], rng.normal(size=(60, n)))
    series = 0.25 * drift + rng.normal(size=drift.shape) > 0
    errors = [
        hs.bootstrap(each, time=np.arange(n), resamples=199, seed=1).standard_error
        for each in series
    ]
    # The signs of normals with correlation r have correlation 2 arcsin(r) / pi.
    correlations = 2 / np.pi * np.arcsin(0.95 ** np.arange(1, n) / 17)
    assert 0.85 < np.mean(errors) / np.sqrt((1 + 2 * correlations.sum()) / (4 * n)) < 1


def weekly(rng, weeks, pattern, recall):
    """Each weekday is an AR(1) series of its own, about that day's level. The mean is 0."""
    noise = signal.lfilter([1], [1, -recall], rng.normal(size=(weeks + 20, 7)), axis=0)[20:]
    return (noise + pattern * np.array([1, 1, 1, 1, 1, -2, -3])).ravel()


@pytest.mark.parametrize(("pattern", "recall"), [(1, 0), (0, 0.6), (1, 0.6)])
def test_a_seasonal_series_is_drawn_in_whole_cycles(pattern, recall):
    x = weekly(np.random.default_rng(1), 52, pattern, recall)
    assert period_of(x) == 7
    assert hs.bootstrap(x, time=np.arange(364), resamples=99, seed=1).block_length % 7 == 0


@pytest.mark.parametrize("coefficient", [0, 0.6, 0.95])
def test_a_series_without_seasons_is_seldom_given_any(coefficient):
    noise = np.random.default_rng(2).normal(size=(300, 400))
    assert sum(period_of(x) > 1 for x in signal.lfilter([1], [1, -coefficient], noise)) <= 9


def test_days_that_recall_the_last_week_are_covered():
    rng, options = np.random.default_rng(3), {"time": np.arange(364), "resamples": 299}
    results = [hs.bootstrap(weekly(rng, 52, 0, 0.5), seed=seed, **options) for seed in range(300)]
    assert np.mean([each.low < 0 < each.high for each in results]) > 0.9


def test_a_fixed_weekly_pattern_adds_nothing_to_the_standard_error():
    x = weekly(np.random.default_rng(4), 100, 30, 0)
    error = hs.bootstrap(x, time=np.arange(700), seed=1).standard_error
    assert error == pytest.approx(700**-0.5, rel=0.3)


def test_outliers_and_rare_events_make_no_season():
    rng = np.random.default_rng(5)
    series = [*rng.standard_t(4, (100, 1000)) ** 2, *1.0 * (rng.random((100, 250)) < 0.02)]
    assert sum(period_of(x) > 1 for x in series) <= 4


def test_a_smooth_season_is_found_and_sets_the_cycle_of_every_term():
    rng, months = np.random.default_rng(6), np.arange(360)
    data = {"a": 3 * np.sin(months * np.pi / 6) + rng.normal(size=360), "t": months}
    data["b"] = signal.lfilter([1], [1, -0.7], rng.normal(size=360))
    results = hs.bootstrap(data, ["mean(a)", "mean(b)"], time="t", resamples=99, seed=1)
    assert [each.block_length % 12 for each in results] == [0, 0]

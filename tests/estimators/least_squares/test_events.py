"""Responses with few events, against Wilson's and Newcombe's intervals and exact coverage."""

import numpy as np
import pytest
from scipy import stats

import howsure as hs


def groups(*cells):
    """Each cell is a group's events and rows."""
    y = np.concatenate([np.arange(rows) < events for events, rows in cells]) * 1.0
    return {"y": y, "t": np.repeat(np.arange(len(cells)), [rows for _, rows in cells])}


def wilson(events, rows):
    return np.array(stats.binomtest(events, rows).proportion_ci(method="wilson"))


@pytest.mark.parametrize("options", [{}, {"cluster": "g"}, {"strata": "t"}], ids=str)
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1, -1), (700, 25)])
def test_a_group_with_no_events_gets_newcombes_interval(options, offset, scale):
    data = groups((50, 500), (0, 12)) | {"g": np.arange(512)}
    data["y"] = offset + scale * data["y"]
    row = hs.regression(data, "y ~ t", seed=1, resamples=999, **options)["t"]
    below, above = abs(wilson(50, 500) - 0.1)
    expected = np.array([-0.1 - above, -0.1 + np.hypot(below, wilson(0, 12)[1])]) * scale
    assert (row.low, row.high) == pytest.approx(sorted(expected), abs=0.01 * abs(scale))
    assert row.interval() == (row.low, row.high)
    assert min(map(abs, row.interval(level=1 - row.p_value))) < 1e-6


def test_two_groups_with_no_events_are_not_known_to_be_equal():
    row = hs.regression(groups((0, 151), (0, 68), (80, 123)), "y ~ C(t)", resamples=99)[1]
    assert (row.low, row.high) == pytest.approx((-wilson(0, 151)[1], wilson(0, 68)[1]))
    assert (row.method, row.p_value) == ("padded", 1)


def test_few_events_do_not_blow_the_interval_up():
    row = hs.regression(groups((2, 151), (80, 123)), "y ~ t", resamples=99)["Intercept"]
    assert row.high == pytest.approx(wilson(2, 151)[1], abs=0.001)
    assert -0.01 < row.low < wilson(2, 151)[0]


def test_counts_stand_for_rows():
    cells = {"y": [1, 0, 0], "t": [0, 0, 1], "n": [50, 450, 12]}
    short = hs.regression(cells, "y ~ t", counts="n", resamples=99)["t"]
    long = hs.regression(groups((50, 500), (0, 12)), "y ~ t", resamples=99)["t"]
    assert (short.low, short.high) == pytest.approx((long.low, long.high))


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.2, 0.5, 0.9])
def test_coverage_over_every_count_in_a_small_group(rate):
    rows = [
        hs.regression(groups((200, 2000), (k, 12)), "y ~ t", seed=1, resamples=99)["t"]
        for k in range(13)
    ]
    held = [row.low <= rate - 0.1 <= row.high for row in rows]
    assert stats.binom.pmf(range(13), 12, rate) @ held > 0.94


@pytest.mark.parametrize("events", [2, 4, 7])
def test_the_end_toward_no_events_is_shortened_as_newcombes_is(events):
    row = hs.regression(groups((200, 2000), (events, 40)), "y ~ t", resamples=99, seed=1)["t"]
    down, up = abs(wilson(events, 40) - events / 40)
    base_down, base_up = abs(wilson(200, 2000) - 0.1)
    margins = row.estimate - row.low, row.high - row.estimate
    assert margins == pytest.approx((np.hypot(down, base_up), np.hypot(up, base_down)), rel=0.09)


def test_a_weighted_group_with_no_events_is_worth_kishs_number_of_rows():
    data = groups((0, 300), (0, 300), (150, 300))
    w = np.random.default_rng(0).lognormal(size=900)
    row = hs.regression(data, "y ~ C(t)", weights=w, resamples=99, seed=1)[1]
    kish, square = w[300:600].sum() ** 2 / (w[300:600] ** 2).sum(), stats.norm.ppf(0.975) ** 2
    assert row.high == pytest.approx(square / (kish + square))

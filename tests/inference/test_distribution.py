"""Ties and other thresholds hold up beside wild replicates, an offset or a scale."""

import numpy as np
import pytest

import howsure as hs

RUN = {"seed": 1, "resamples": 999, "trace": False}
OFFSET = 1.7e15  # A timestamp in microseconds, where floats are 0.25 apart.


def codes(result):
    return {note.code for note in result.notes}


def cohens_d(table):
    a, b = table["v"][table["g"] == 0], table["v"][table["g"] == 1]
    return (b.mean() - a.mean()) / np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2 + 1e-32)


@pytest.mark.parametrize("method", ["auto", "bca", "percentile", "influence"])
def test_wild_replicates_make_no_ties(method):
    table = {"g": np.repeat([0, 1], [3, 4]), "v": np.array([4.1, 5.3, 4.7, 5.9, 6.6, 5.2, 6.1])}
    result = hs.bootstrap(table, cohens_d, strata="g", method=method, **RUN)
    assert result.standard_error > 1e12 and not codes(result) & {"tied", "constant"}
    assert result.low < result.estimate - 0.3 and result.estimate + 0.3 < result.high < 1000


def test_wild_replicates_do_not_hide_an_effect(rng):
    def wild(x):
        return 1e18 if (x == x.max()).sum() > 4 else x.mean()

    data = {"a": rng.normal(size=30), "b": rng.normal(3, size=30)}
    result = hs.compare(data, wild, method="percentile", **RUN)
    assert result.standard_error > 1e12 and result.p_value < 0.03 and "tied" not in codes(result)


@pytest.mark.parametrize("spread", [12, 40, 4000])
@pytest.mark.parametrize("method", ["auto", "percentile", "basic", "normal", "expanded"])
def test_an_offset_moves_an_interval_and_does_no_more(rng, spread, method):
    x, y = rng.integers(0, spread, size=(2, 40)) * 1.0
    near, far = (hs.bootstrap(x + shift, method=method, **RUN) for shift in (0, OFFSET))
    assert np.subtract(far.interval(), OFFSET) == pytest.approx(near.interval(), abs=0.5)
    assert not codes(far) & {"tied", "constant"}
    data = {"a": x + OFFSET, "b": y + 2 * spread + OFFSET}
    assert hs.compare(data, method=method, **RUN).p_value < 0.003


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_an_offset_changes_no_bootstrap_test(rng, statistic):
    x = rng.integers(0, 200, size=40) * 1.0
    null = np.round(getattr(np, statistic)(x)) + 20
    near, far = (hs.bootstrap_test(x + k, statistic, null=null + k, **RUN) for k in (0, OFFSET))
    assert near.p_value < 0.7 and far.p_value == pytest.approx(near.p_value, abs=0.02)


@pytest.mark.parametrize("scale", [1e-40, 1e40])
@pytest.mark.parametrize("statistic", ["mean", "var", "median", lambda x: x.std()])
@pytest.mark.parametrize("effect", ["difference", "ratio"])
@pytest.mark.parametrize("method", ["auto", "bca", "studentized", "t", "pooled"])
def test_a_scale_changes_no_comparison(rng, scale, statistic, effect, method):
    a, b = rng.lognormal(size=(2, 25))
    options = {"effect": effect, "method": method, "seed": 1, "resamples": 39}
    plain, scaled = (hs.compare({"a": a * k, "b": b * k}, statistic, **options) for k in (1, scale))
    factor = scaled.estimate / plain.estimate
    assert np.divide(scaled.interval(), factor) == pytest.approx(plain.interval(), rel=1e-6)
    assert scaled.p_value == pytest.approx(plain.p_value, rel=1e-5)


@pytest.mark.parametrize("offset", [0, 0.1, OFFSET])
def test_rounding_is_still_no_spread(rng, offset):
    x = rng.lognormal(size=30)
    assert "constant" in codes(hs.bootstrap(np.full(30, offset + 3.3), weights=x, **RUN))
    assert "constant" in codes(hs.bootstrap(x, lambda v: (v * 0.3).sum() / v.sum() + offset, **RUN))

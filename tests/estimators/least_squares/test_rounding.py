"""Rounding error must decide nothing."""

import numpy as np
import pytest

import howsure as hs
from howsure.estimators.models.algebra import refit


def simulate(n, seed=0):
    random, t = np.random.default_rng(seed), np.arange(n)
    x, y = random.normal(size=(2, n))
    return {"x": x, "y": y, "t": t, "g": t // 6, "s": t // 6 % 3, "k": t % 4, "m": t % 30}


def test_a_singular_resample_is_never_solved():
    random = np.random.default_rng(0)
    rows = random.normal(size=(20_000, 9, 6))  # Six rows cannot tell eight coefficients.
    changes = refit(np.eye(8), (rows @ rows.transpose(0, 2, 1)).T / 6).changes
    assert np.isnan(changes).any(axis=0).all()


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + I(t == 3)", {"cluster": "g", "strata": "s"}),  # Resamples with no spread.
        ("y ~ C(m)", {"scheme": hs.Wild(restricted=False)}),
        ("y ~ C(m)", {}),  # Most rows are fitted exactly.
        ("I(y * (k == 1)) ~ C(k)", {"time": "t"}),  # Some coefficients have no influence.
        ("I(y * (k == 1)) ~ C(k)", {"scheme": hs.Residual(), "method": "t"}),
    ],
    ids=str,
)
def test_the_responses_unit_changes_nothing(formula, options):
    data = simulate(36)

    def answer(unit):
        scaled = data | {"y": data["y"] * unit}
        found = hs.regression(scaled, formula, seed=1, resamples=999, **options)
        numbers = [[row.low / unit, row.high / unit, row.p_value] for row in found]
        return numbers, [(row.block_length, [note.code for note in row.notes]) for row in found]

    numbers, facts = answer(1)
    for other_numbers, other_facts in map(answer, (3, 0.7, 1.1, 13)):
        np.testing.assert_allclose(other_numbers, numbers, rtol=1e-6, atol=1e-9)
        assert other_facts == facts


@pytest.mark.parametrize("size", range(100, 110))
def test_ten_events_are_not_fewer_than_ten(size):
    data = {"group": np.arange(2 * size) // size, "event": np.arange(2 * size) % size < 10}
    assert hs.regression(data, "event ~ group", resamples=99)["group"].method == "symmetric"


@pytest.mark.parametrize("start", [20, 2000])
def test_a_lone_row_is_found_in_columns_that_are_not_held(start, monkeypatch):
    monkeypatch.setattr("howsure.estimators.least_squares.fit.MOST_STORED", -np.inf)
    data = simulate(300) | {"year": start + np.arange(300.0) % 10}
    found = hs.regression(data, "y ~ year + I(year**2) + I(year**3) + I(t == 3)", resamples=99)
    lone = ["lone-unit" in [note.code for note in row.notes] for row in found]
    assert lone == [False, False, False, False, True]

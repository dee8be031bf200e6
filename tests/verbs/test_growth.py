from types import SimpleNamespace

import pytest

from howsure.verbs import growth


@pytest.mark.parametrize(
    ("cost", "affordable"),
    [
        (lambda rows: 1e-5 * rows, True),
        (lambda rows: 0.5 + 1e-7 * rows, True),
        (lambda rows: 1e-7 * rows + 30 * (rows == 4000), True),
        (lambda rows: 1e-2 * rows, False),
        (lambda rows: 1e-8 * rows**2, False),
    ],
)
def test_time_is_predicted_from_its_growth(cost, affordable, monkeypatch):
    spent = []
    monkeypatch.setattr(growth, "time", SimpleNamespace(perf_counter=lambda: sum(spent)))
    assert growth.is_affordable(lambda rows: spent.append(cost(rows)), 500_000) is affordable
    assert sum(spent) < growth.MOST_SECONDS

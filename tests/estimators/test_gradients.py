"""Recorded derivatives, and the standard errors that rest on them, beside plain arithmetic."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.data.table import to_table
from howsure.design.draws import CountDraw
from howsure.estimators.plug_in.autodiff import Gradient
from howsure.estimators.plug_in.delta_method import DeltaMethod
from howsure.estimators.plug_in.samples import Batch
from howsure.options import settle
from howsure.sources.memory import MemorySource

# Each keeps positive numbers positive, so that any nesting of them is defined.
STEPS = [
    lambda a, b: a + b,
    lambda a, b: a * b,
    lambda a, b: a / b,
    lambda a, b: 2 / a + np.abs(b - 0.01) - np.negative(a),
    lambda a, b: np.sqrt(a) * b**1.5,
    lambda a, b: np.log(1 + a) + np.exp(0 - b),
    lambda a, b: np.power(a, 1 / (1 + b)) + 0.5**b,
    lambda a, b: np.where(a > 0, a, np.nan) + np.where(b < 0, a, b) * np.sign(b),
]


@given(
    st.lists(st.tuples(st.sampled_from(STEPS), st.integers(0, 9)), min_size=1, max_size=5),
    st.lists(st.floats(0.5, 2), min_size=3, max_size=3),
)
def test_slopes_are_those_of_central_differences(steps, point):
    def function(views):
        values = [views[0].totals[i] for i in range(3)]
        for step, place in steps:
            values.append(step(values[-1], values[place % len(values)]))
        return values[-1]

    moves = 1e-6 * np.eye(3)
    with np.errstate(all="ignore"):
        up, down = (function([Batch(np.array(point)[:, None] + m, 1)]) for m in (moves, -moves))
    if np.isfinite(up).all() and up.max() < 1e3:
        with np.errstate(all="ignore"):
            found = Gradient([function], {0: [0, 1, 2]}).at([Batch(point, 1)], 0)
        assert found == pytest.approx((up - down) / 2e-6, rel=1e-5, abs=1e-6)


def errors_of(data, statistic, counts):
    source = MemorySource(to_table(data), statistic, settle("bootstrap", statistic, {}))
    terms = source.bind({None: None}, 0)
    delta, [sample] = DeltaMethod(terms.samples, terms.quantities[None]), terms.samples
    batch = sample.batch(CountDraw(sample.units, counts * 1.0), delta.pairs[0])
    return delta([batch], len(counts))[0]


@pytest.mark.parametrize(
    ("statistic", "oracle"),
    [
        ("corr(x, y)", lambda x, y: np.corrcoef(x, y)[0, 1]),
        ("cov(x, y)", lambda x, y: np.cov(x, y)[0, 1]),
        ("log(mean(x)) * sum(y)", lambda x, y: np.log(x.mean()) * 6 * y.mean()),
    ],
)
def test_a_resample_of_six_rows_has_its_jackknifes_error(rng, statistic, oracle):
    x, y = rng.lognormal(size=(2, 6))
    counts = rng.multinomial(6, [1 / 6] * 6, 400)
    counts = counts[(counts > 0).sum(axis=1) > 3]
    expected = []
    for rows in (np.repeat(np.arange(6), each) for each in counts):
        values = [oracle(np.delete(x[rows], i), np.delete(y[rows], i)) for i in range(6)]
        expected.append(np.sqrt(5 * np.var(values)))
    assert len(counts) > 200
    assert errors_of({"x": x, "y": y}, statistic, counts) == pytest.approx(expected, rel=1e-7)


def test_a_resample_with_no_spread_has_no_error():
    counts = np.array([[4, 0, 0, 0], [2, 2, 0, 0]])
    assert errors_of([1.1, 1.1, 3.0, 7.0], "std", counts).tolist() == [0, 0]

"""What the teaching pages are sent, over all their menus and over awkward data."""

import itertools
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from howsure import HowsureError
from howsure.app.form import Form
from howsure.app.jobs import line
from howsure.app.pages import bootstrap, coverage, permutation
from howsure.app.populations import POPULATIONS, STATISTICS, drifting

QUICK = settings(max_examples=30)
NUMBERS = st.lists(
    st.integers(-3, 3) | st.floats(-1e9, 1e9).map(lambda x: round(x, 6)), min_size=2, max_size=70
)


def sent(page, **choices):
    """The reply as a browser gets it, which also shows that it holds no NaN."""
    typed = {
        k: " ".join(map(str, v)) if isinstance(v, list) else str(v) for k, v in choices.items()
    }
    reply = page.simulate(Form({"seed": "1"} | typed), lambda share: None)
    return json.loads(line(**reply))


@pytest.mark.parametrize("population", POPULATIONS)
def test_every_population_and_statistic_can_be_resampled(population):
    for statistic, n in itertools.product(STATISTICS, (2, 40)):
        plot = sent(bootstrap, population=population, statistic=statistic, n=n, draws=150)["plot"]
        assert (len(plot["sample"]), sum(plot["counts"])) == (n, 150)
        assert 0.95 < sum(plot["actual"]) < 1.0001
        assert plot["edges"][0] <= plot["estimate"] <= plot["edges"][-1]


@pytest.mark.parametrize("population", coverage.MENUS["populations"])
def test_every_population_has_ladders(population):
    for statistic in ("mean", "median", "std"):
        choices = {"population": population, "statistic": statistic, "n": 30, "level": 0.8}
        plot = sent(coverage, experiments=5, **choices)["plot"]
        assert [len(ladder["rungs"]) for ladder in plot["ladders"]] == [5] * 4
        assert plot["range"][0] < plot["truth"] < plot["range"][1]


@QUICK
@given(NUMBERS, st.sampled_from(list(STATISTICS)), st.integers(1, 300))
def test_the_resample_shown_gives_the_value_shown(values, statistic, draws):
    plot = sent(bootstrap, population="own", values=values, statistic=statistic, draws=draws)[
        "plot"
    ]
    drawn = np.array(values)[plot["rows"]]
    assert plot["latest"] == pytest.approx(STATISTICS[statistic].reduce(drawn), abs=1e-5)
    assert sum(plot["counts"]) == draws


@QUICK
@given(NUMBERS, NUMBERS, st.sampled_from(["mean", "median", "std"]), st.integers(1, 300))
def test_the_shuffle_shown_gives_the_difference_shown(a, b, statistic, draws):
    plot = sent(permutation, source="own", a=a, b=b, statistic=statistic, draws=draws)["plot"]
    values, second = np.array(a + b), np.array(plot["shuffled"], bool)
    reduce = STATISTICS[statistic].reduce
    assert second.sum() == len(b)
    assert plot["latest"] == pytest.approx(
        reduce(values[second]) - reduce(values[~second]), abs=1e-5
    )
    assert plot["trace"][-1] == [draws, (sum(plot["extreme"]) + 1) / (draws + 1)]


@pytest.mark.parametrize("offset", [0, 1000])
def test_the_p_value_nears_that_of_enumeration_ties_and_all(offset):
    tenths = np.array([1, 2, 3, 3, 2, 3, 4, 5, 7])
    gaps = [
        abs(9 * tenths[list(rows)].sum() - 4 * tenths.sum())
        for rows in itertools.combinations(range(9), 4)
    ]
    values = list(offset + tenths / 10)
    reply = sent(
        permutation, source="own", a=values[:4], b=values[4:], statistic="mean", draws=20000
    )
    assert reply["plot"]["trace"][-1][1] == pytest.approx(np.mean(gaps >= gaps[0]), abs=0.01)


def test_the_series_has_the_population_that_is_called_its_truth():
    series = drifting(np.random.default_rng(0), 100_000)
    found = series.mean(), series.std(), np.corrcoef(series[1:], series[:-1])[0, 1]
    assert found == pytest.approx((50, 10, 0.8), rel=0.02)


@pytest.mark.parametrize("text", ["1,2,3.5", "1, 2, 3.5", "1\n2\n3.5\n", "1;2\t3.5"])
def test_typed_numbers_are_read(text):
    assert list(Form({"x": text}).values("x", "Data")) == [1, 2, 3.5]


@pytest.mark.parametrize("text", ["", "1", "1,5 2,5", "1 nan", "1 1e999", "1 two", "1 " * 201])
def test_doubtful_numbers_are_refused(text):
    with pytest.raises(HowsureError, match="Data: "):
        Form({"x": text}).values("x", "Data")

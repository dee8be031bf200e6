"""Totals of a domain of a series, against the compound binomial variance."""

import numpy as np
import pytest

import howsure as hs

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
DAYS = np.arange(1460)
MEAN, SD, CHANCE = 20, 4, 0.3


def days(seed=0):
    rng = np.random.default_rng(seed)
    return {"t": DAYS, "x": rng.normal(MEAN, SD, len(DAYS)), "rain": rng.random(len(DAYS)) < CHANCE}


def total_error(days):
    return np.sqrt(days * CHANCE * (SD**2 + (1 - CHANCE) * MEAN**2))


def found(data, statistic="sum(x)", verb=hs.bootstrap, **options):
    return verb(data, statistic, **({"time": "t", "resamples": 499, "seed": 1} | options))


@pytest.mark.parametrize("statistic", ["sum(x)", lambda d: np.sum(d["x"])])
def test_the_number_of_rainy_days_adds_to_the_variance_of_their_total(statistic):
    result = found(days(), statistic, where="rain")
    assert result.standard_error == pytest.approx(total_error(1460), rel=0.2)


def test_a_count_of_days_is_binomial_in_each_segment():
    results = (found(days(seed), "count()", by="rain") for seed in range(20))
    errors = np.mean([[each.standard_error for each in segments] for segments in results], axis=0)
    assert errors == pytest.approx([np.sqrt(1460 * CHANCE * (1 - CHANCE))] * 2, rel=0.07)


def test_rows_in_order_need_no_time_column():
    result = found(days(), where="rain", time=None, scheme=hs.Blocks())
    assert result.interval() == pytest.approx(found(days(), where="rain").interval())


def test_the_order_of_the_rows_and_the_unit_of_time_do_not_matter():
    order = np.random.default_rng(1).permutation(1460)
    data = {name: each[order] for name, each in (days() | {"t": DAYS * 7}).items()}
    expected = found(days(), where="rain").interval()
    assert found(data, where="rain").interval() == pytest.approx(expected)


def test_the_jackknife_allows_for_it_too():
    result = hs.jackknife(days(), "sum(x)", where="rain", time="t")
    assert result.standard_error == pytest.approx(total_error(1460), rel=0.25)


def test_two_periods_rainy_days_vary_too():
    data = days() | {"after": DAYS >= 1000}
    result = found(data, verb=hs.compare, group="after", where="rain")
    assert result.standard_error == pytest.approx(total_error(1460), rel=0.2)


@pytest.mark.parametrize(
    "kept", [DAYS % 7 == 3, DAYS % 7 < 5, DAYS >= 1000, (DAYS + 20) % 365 < 31]
)
def test_days_of_the_calendar_are_as_if_the_table_were_filtered(kept):
    data = days()
    filtered = found({name: each[kept] for name, each in data.items()})
    assert found(data | {"kept": kept}, where="kept").interval() == filtered.interval()


def test_a_mean_is_as_if_the_table_were_filtered():
    data = days()
    filtered = found({name: each[data["rain"]] for name, each in data.items()}, "mean(x)")
    assert found(data, "mean(x)", where="rain").interval() == filtered.interval()


def test_the_total_is_covered():
    results = [found(days(seed), where="rain and t < 365") for seed in range(100)]
    assert np.mean([each.low < 365 * CHANCE * MEAN < each.high for each in results]) > 0.9

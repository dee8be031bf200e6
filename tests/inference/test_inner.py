"""A rising or falling function of a statistic has that function of the statistic's interval."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import howsure as hs
from howsure.inference.bootstrap_intervals import Studentized

RUN = {"seed": 3, "resamples": 999}
RISK_RATIO = "mean(b, where=a == 1) / mean(b, where=a == 0)"
GAP = "mean(b, where=a == 1) - mean(b, where=a == 0)"
FUNCTIONS = {
    "100 * ({})": lambda s: 100 * s,
    "1 - ({})": lambda s: 1 - s,
    "2 / ({})": lambda s: 2 / s,
    "({}) ** -0.5": lambda s: s**-0.5,
    "-20 * log({})": lambda s: -20 * np.log(s),
    "0.5 ** ({})": lambda s: 0.5**s,
    "({0}) / (10 - ({0}))": lambda s: s / (10 - s),
}
STATISTICS = (
    "mean(x)", "mean(b)", "median(x)", "std(x)", "var(x)", "f1(a, b)", "sum(x) / sum(y)",
    "cov(x, y)", "auc(a, x)", RISK_RATIO, GAP,
)  # fmt: skip
DESIGNS = ({}, {"cluster": "id"}, {"time": "t"}, {"strata": "id"})


def table(n=200, seed=1):
    rng = np.random.default_rng(seed)
    a = 1.0 * (rng.random(n) < 0.5)
    x = rng.gamma(3, 0.5, n) + a / 2
    b = 1.0 * (rng.random(n) < 0.2 + 0.45 * a)
    rows = np.arange(n)
    return {"a": a, "b": b, "x": x, "y": x + rng.random(n), "id": rows // 4, "t": rows}


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    st.sampled_from(STATISTICS),
    st.sampled_from(sorted(FUNCTIONS)),
    st.sampled_from(DESIGNS),
)
def test_the_interval_is_the_function_of_the_statistics_own(statistic, written, design):
    plain = hs.bootstrap(table(), statistic, **design, **RUN)
    found = hs.bootstrap(table(), written.format(statistic), **design, **RUN)
    expected = np.sort(FUNCTIONS[written](np.array(plain.interval())))
    assert found.interval() == pytest.approx(expected, abs=0.01 * np.ptp(expected))
    assert found.method == plain.method


def test_a_falling_function_takes_the_other_one_sided_bound():
    plain = hs.bootstrap(table(), "std(x)", alternative="less", **RUN)
    found = hs.bootstrap(table(), "1 / std(x)", alternative="greater", **RUN)
    assert (found.low, found.high) == (pytest.approx(1 / plain.high), np.inf)


@pytest.mark.parametrize(
    ("written", "function"),
    [
        ("100 * sum(x) / sum(y)", lambda s: 100 * s),
        ("sum(x) / (sum(y) / 1000)", lambda s: 1000 * s),
        ("(sum(x) - sum(y)) / sum(y)", lambda s: s - 1),
        ("100 * (sum(y) - sum(x)) / sum(y)", lambda s: 100 * (1 - s)),
    ],
)
def test_a_ratio_is_seen_through_the_ways_that_it_is_written(written, function):
    ends = np.array(hs.bootstrap(table(30), "sum(x) / sum(y)", **RUN).interval())
    assert hs.bootstrap(table(30), written, **RUN).interval() == pytest.approx(
        np.sort(function(ends))
    )


def test_the_jackknife_of_many_rows_changes_units_too():
    gap = "f1(a, b) - f1(a, x > 2)"
    plain = hs.bootstrap(table(3000), gap, **RUN)
    assert plain.method == "satterthwaite"
    found = hs.bootstrap(table(3000), f"-100 * ({gap})", **RUN)
    assert found.interval() == pytest.approx((-100 * plain.high, -100 * plain.low))


def test_a_number_needed_to_treat_is_unbounded_just_when_the_gap_may_be_zero():
    verdicts = set()
    for seed in range(12):
        data = table(24, seed)
        gap, needed = (hs.bootstrap(data, each, **RUN) for each in (GAP, f"1 / ({GAP})"))
        may_be_zero = gap.low < 0 < gap.high
        expected = (-np.inf, np.inf) if may_be_zero else (1 / gap.high, 1 / gap.low)
        assert needed.interval() == pytest.approx(expected)
        assert ("denominator" in [note.code for note in needed.notes]) == may_be_zero
        verdicts.add(may_be_zero)
    assert verdicts == {True, False}


def test_an_efficacy_with_no_treated_case_has_about_the_score_tests_bound():
    """Of 9 cases in equal arms, the treated share is at most z^2 / (9 + z^2): odds of z^2 / 9."""
    data = {"a": np.repeat([0, 1], 500), "b": 1.0 * (np.arange(1000) < 9)}
    found = hs.bootstrap(data, f"1 - {RISK_RATIO}", **RUN)
    assert found.interval() == pytest.approx((1 - 1.96**2 / 9, 1), abs=0.01)
    assert [note.code for note in found.notes] == ["unvaried-share"]


def test_a_square_of_either_sign_is_not_taken_for_one_of_a_positive_statistic():
    data = table() | {"z": -table()["y"]}
    assert hs.bootstrap(data, "corr(x, z) ** 2", **RUN).interval() == pytest.approx(
        hs.bootstrap(data, "corr(x, y) ** 2", **RUN).interval()
    )


@pytest.mark.parametrize("written", ["log({})", "1 / ({})"])
def test_a_test_of_the_function_agrees_with_the_statistics_interval(written):
    data = table(20)
    for end in hs.bootstrap(data, "mean(x)", seed=1).interval():
        null = np.log(end) if "log" in written else 1 / end
        found = hs.bootstrap_test(data, written.format("mean(x)"), null=null, seed=1)
        assert found.p_value == pytest.approx(0.05, abs=0.012)


def test_the_rate_of_a_few_positive_waits_keeps_its_lower_end():
    data = {"x": [1.0, 3, 9, 2, 40]}
    mean, rate = (hs.bootstrap(data, each, **RUN) for each in ("mean(x)", "1 / mean(x)"))
    assert mean.low < 0
    assert rate.interval() == (pytest.approx(1 / mean.high), np.inf)


def test_nested_reciprocals_ask_for_few_inner_bounds(monkeypatch):
    calls, bounds = [], Studentized.bounds
    monkeypatch.setattr(Studentized, "bounds", lambda *a: calls.append(1) or bounds(*a))
    hs.bootstrap({"x": [-2.0, -1, 0, 1, 3]}, "1 / (" * 14 + "mean(x)" + ")" * 14, **RUN)
    assert 0 < len(calls) < 1000

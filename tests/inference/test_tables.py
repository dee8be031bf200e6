"""Ratios of counts: the likelihood interval against a direct search, and its coverage."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

import howsure as hs

RUN = {"seed": 1, "resamples": 199}
ODDS = "sum(x * y) * sum((1 - x) * (1 - y)) / (sum(x * (1 - y)) * sum((1 - x) * y))"
RISKS = "mean(y, where=x == 1) / mean(y, where=x == 0)"


def odds_ratio(x, y):
    cells = np.bincount((2 * x + y).astype(int), minlength=4).astype(float)
    return cells[0] * cells[3] / (cells[1] * cells[2])


def table_of(*counts):
    return np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)


def deviance(counts, other_risk, most=1):
    """Of two binomials, at the best baseline risk, where the other's is a function of it."""
    counts = np.asarray(counts, float)

    def loss(base):
        other = other_risk(base)
        return -special.xlogy(counts, [other, 1 - other, base, 1 - base]).sum()

    fitted = counts / np.repeat([counts[:2].sum(), counts[2:].sum()], 2)
    best = optimize.minimize_scalar(loss, bounds=(1e-9, most - 1e-9), options={"xatol": 1e-10})
    return 2 * (best.fun + special.xlogy(counts, fitted).sum())


def root_at(counts, odds):
    return np.sqrt(deviance(counts, lambda p: special.expit(special.logit(p) + np.log(odds))))


def critical(n, level=0.95):
    return np.sqrt(n / (n - 1)) * stats.t.ppf((1 + level) / 2, n - 1)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(2, 60), min_size=4, max_size=4), st.sampled_from([0.8, 0.95, 0.99]))
def test_an_odds_ratio_gets_its_profile_likelihood_interval(counts, level):
    result = hs.bootstrap(table_of(*counts), ODDS, level=level, **RUN)
    roots = [root_at(counts, end) for end in result.interval()]
    assert result.method == "likelihood"
    assert roots == pytest.approx([critical(sum(counts), level)] * 2, rel=0.02)


@pytest.mark.parametrize("counts", [(40, 10, 15, 35), (12, 38, 3, 47), (15, 35, 1, 49)])
def test_every_spelling_of_an_odds_ratio_has_one_interval(counts):
    x, y = table_of(*counts)
    wanted = hs.bootstrap((x, y), ODDS, **RUN).interval()
    totals = {"x": [1, 1, 0, 0], "y": [1, 0, 1, 0], "n": counts}
    assert hs.bootstrap(totals, ODDS, counts="n", **RUN).interval() == pytest.approx(wanted)
    logarithm = hs.bootstrap((x, y), f"log({ODDS})", **RUN)
    assert np.exp(logarithm.interval()) == pytest.approx(wanted, rel=1e-4)
    for statistic in (odds_ratio, lambda x, y: 1 / odds_ratio(1 - x, y)):
        result = hs.bootstrap((x, y), statistic, trace=False, **RUN)
        assert result.interval() == pytest.approx(wanted, rel=0.03)
        assert not any(note.doubt for note in result.notes)
    for strata in "xy":  # As in a trial, or a case-control study.
        result = hs.bootstrap({"x": x, "y": y}, ODDS, strata=strata, **RUN)
        assert result.interval() == pytest.approx(wanted, rel=0.04)


@pytest.mark.parametrize("counts", [(12, 38, 1, 49), (12, 38, 3, 47), (40, 10, 15, 35)])
def test_a_risk_ratio_is_near_its_profile_likelihood_interval(counts):
    result = hs.bootstrap(table_of(*counts), RISKS, **RUN)
    ends = result.interval()
    roots = [np.sqrt(deviance(counts, partial(np.multiply, r), min(1, 1 / r))) for r in ends]
    assert roots == pytest.approx([critical(50)] * 2, rel=0.04)


def test_a_large_table_gets_woolfs_interval():
    counts = np.array([4000, 96000, 3000, 97000])
    x, y = table_of(*counts)
    woolf = np.log(odds_ratio(x, y)) + stats.norm.ppf([0.025, 0.975]) * np.sqrt((1 / counts).sum())
    result = hs.bootstrap((x, y), ODDS, **RUN)
    assert result.method == "likelihood"
    assert np.log(result.interval()) == pytest.approx(woolf, abs=3e-4)


def test_an_empty_cell_is_not_taken_to_be_impossible():
    """Fisher's exact test gives these tables 0.49."""
    risks = hs.bootstrap(table_of(30, 0, 28, 2), RISKS, **RUN)
    assert [note.code for note in risks.notes if note.doubt] == ["sparse"]
    x, y = table_of(0, 30, 2, 28)
    odds = hs.compare({"x": x, "y": y}, "sum(y) / sum(1 - y)", group="x", **RUN)
    assert odds.low <= 0 <= odds.high
    with pytest.raises(hs.HowsureError, match="none empty"):
        hs.bootstrap(table_of(30, 0, 28, 2), RISKS, method="likelihood", **RUN)


def test_a_number_needed_to_treat_is_unbounded_if_the_difference_may_be_0():
    difference = "mean(y, where=x == 1) - mean(y, where=x == 0)"
    result = hs.bootstrap(table_of(12, 38, 10, 40), f"1 / ({difference})", **RUN)
    assert result.interval() == (-np.inf, np.inf)
    assert "denominator" in [note.code for note in result.notes]


@pytest.mark.parametrize("counts", [(12, 38, 10, 40), (1, 499, 1, 499)])
def test_a_folded_statistic_is_not_given_the_likelihood_interval(counts):
    assert hs.bootstrap(table_of(*counts), f"abs(log({ODDS}))", **RUN).method != "likelihood"


def test_a_ratio_that_is_the_same_in_every_row_has_no_empty_cell():
    result = hs.bootstrap(([5.0, 10] * 20, [1.0, 2] * 20), "sum(x) / sum(y)", **RUN)
    assert result.interval() == pytest.approx((5, 5))


def test_an_interval_and_a_test_both_name_an_empty_cell():
    x, y = table_of(0, 500, 1, 499)
    data = {"x": x, "y": y}
    for result in (hs.bootstrap(data, ODDS, **RUN), hs.bootstrap_test(data, ODDS, null=1, **RUN)):
        [found] = [note for note in result.notes if note.code == "constant"]
        assert found.doubt
        assert "A count is 0" in found.remedy


def test_a_difference_is_never_put_on_the_log_scale():
    a, b = np.random.default_rng(0).exponential(size=(2, 30))
    result = hs.compare({"a": a, "b": b + 2}, **RUN)
    assert result.interval("log_studentized") == result.interval("studentized")


def test_a_risk_ratio_covers_by_enumeration():
    """Of two groups of 40, over all but the least likely tables."""
    held = total = 0
    for a, c in np.ndindex(22, 12):
        chance = stats.binom.pmf(a, 40, 0.3) * stats.binom.pmf(c, 40, 0.1)
        if c and chance > 1e-4:
            result = hs.bootstrap(table_of(a, 40 - a, c, 40 - c), RISKS, **RUN)
            held, total = held + chance * (result.low <= 3 <= result.high), total + chance
    assert 0.945 < held / total < 0.975


def test_an_odds_ratio_of_zero_has_no_upper_end_beside_a_lone_event():
    assert hs.bootstrap(table_of(0, 30, 1, 29), ODDS, **RUN).interval() == (0, np.inf)


@pytest.mark.parametrize(
    "counts", [(0, 30, 5, 25), (0, 5, 5, 3), (0, 10, 5, 5), (0, 200, 2, 10), (0, 10, 40, 160)]
)
def test_an_odds_ratio_of_zero_has_about_the_mid_p_bound(counts):
    """At that bound, the table has a chance of 5% given its margins."""
    exact = stats.contingency.odds_ratio(np.reshape(counts, (2, 2))).confidence_interval(0.9)
    found = hs.bootstrap(table_of(*counts), ODDS, **RUN)
    assert found.interval() == pytest.approx((0, exact.high), rel=0.21)


@pytest.mark.parametrize("events", [1, 5, 12])
def test_a_risk_ratio_of_zero_has_about_the_score_tests_bound(events):
    found = hs.bootstrap(table_of(0, 30, events, 30 - events), RISKS, **RUN)
    # At that ratio, Pearson's chi-square against the likeliest pair of risks is about z squared.
    ratio, risks = found.high, np.linspace(1e-4, 1 / max(found.high, 1) - 1e-4, 10_000)
    risk = risks[(stats.binom.logpmf([[0], [events]], 30, [ratio * risks, risks])).sum(0).argmax()]
    expected = 30 * np.array([ratio * risk, risk])
    chi_square = ((expected - [0, events]) ** 2 / (expected * (1 - expected / 30))).sum()
    assert found.low == 0
    assert chi_square == pytest.approx(1.96**2, rel=0.1)


@pytest.mark.parametrize("statistic", [ODDS, RISKS])
def test_a_test_agrees_with_the_interval_though_resamples_are_infinite(statistic):
    x, y = table_of(12, 38, 2, 48)
    data, run = {"x": x, "y": y}, {"seed": 1, "resamples": 3999}
    for end in hs.bootstrap(data, statistic, level=0.9, **run).interval():
        assert hs.bootstrap_test(data, statistic, null=end, **run).p_value == pytest.approx(
            0.1, abs=0.02
        )


def test_infinite_replicates_count_as_the_largest_in_bca():
    """Left out, they would pass for a bias and raise the lower end."""
    exact = stats.contingency.odds_ratio([[15, 35], [1, 49]]).confidence_interval()
    result = hs.bootstrap(table_of(15, 35, 1, 49), odds_ratio, method="expanded_bca", seed=3)
    assert exact.low / 1.5 < result.low < exact.low * 1.5


def corrected(x, y):
    cells = np.bincount((2 * x + y).astype(int), minlength=4) + 0.5
    return cells[0] * cells[3] / (cells[1] * cells[2])


def test_a_statistic_that_depends_on_the_number_of_rows_is_left_to_bca():
    result = hs.bootstrap(table_of(12, 38, 3, 47), corrected, **RUN)
    assert result.method == "expanded_bca"
    with pytest.raises(hs.HowsureError, match="shares alone"):
        result.interval("likelihood")


def test_a_function_that_reads_text_too_is_left_to_bca():
    x, y = table_of(20, 30, 10, 40)
    data = {"x": np.where(x, "exposed", "not"), "y": y}

    def ratio(d):
        return np.average(d["y"], weights=d["x"] == "exposed") / d["y"][d["x"] == "not"].mean()

    assert hs.bootstrap(data, ratio, trace=False, **RUN).method == "expanded_bca"


def test_the_method_is_refused_for_columns_of_many_values():
    with pytest.raises(hs.HowsureError, match="table of counts"):
        hs.bootstrap(np.arange(20.0), method="likelihood")


def test_a_share_as_a_function_is_not_taken_for_a_skewness():
    result = hs.bootstrap(np.repeat([0.0, 1], [85, 15]), lambda x: x.mean(), trace=False, **RUN)
    assert not result.notes


@pytest.mark.parametrize("rows", [30, 80])
def test_the_cost_of_each_of_a_few_sales_covers(rows):
    rng, held = np.random.default_rng(3), []
    for seed in range(300):
        cost, sold = rng.gamma(8, size=rows), 1.0 * (rng.random(rows) < 0.15)
        if sold.any():
            result = hs.bootstrap((cost, sold), "sum(x) / sum(y)", resamples=999, seed=seed)
            held.append(result.low <= 8 / 0.15 <= result.high)
    assert np.mean(held) > 0.92


def test_a_ratio_and_its_reciprocal_have_one_interval():
    data = tuple(np.random.default_rng(0).exponential(size=(2, 30)))
    one, other = hs.bootstrap(data, ["sum(x) / sum(y)", "sum(y) / sum(x)"], **RUN)
    assert (one.low, one.high) == pytest.approx((1 / other.high, 1 / other.low))


def test_the_log_scale_bootstrap_t_is_that_of_the_logarithm():
    data = tuple(np.random.default_rng(0).exponential(size=(2, 30)))
    logged = hs.bootstrap(data, "log(sum(x) / sum(y))", method="studentized", **RUN)
    result = hs.bootstrap(data, "sum(x) / sum(y)", **RUN)
    assert result.method == "log_studentized"
    assert np.log(result.interval()) == pytest.approx(logged.interval())

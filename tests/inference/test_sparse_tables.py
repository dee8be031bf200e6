"""Tables with an empty or nearly empty cell, against the tests of Pearson and Wilson."""

import numpy as np
import pytest
from scipy import stats

import howsure as hs

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")

ROWS = np.arange(80)
DESIGNS = [
    {},
    {"cluster": "site"},
    {"cluster": ["site", "week"]},
    {"time": "t"},
    {"weights": "w"},
]
ASSOCIATIONS = ["mcc", "corr", "cov", "slope", "spearman"]


def table(y, guess):
    design = {"site": ROWS % 20, "week": ROWS // 8, "t": ROWS, "w": 1 + ROWS % 3 / 4}
    return {"y": 1 * y, "guess": 1 * guess} | design


def found(data, statistic, **options):
    return hs.bootstrap(data, f"{statistic}(y, guess)", resamples=399, seed=1, **options)


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("statistic", ASSOCIATIONS)
def test_two_rare_flags_that_never_meet_may_be_independent(statistic, design):
    order = np.random.default_rng(0).permutation(80)
    assert stats.fisher_exact([[0, 9], [9, 62]]).pvalue > 0.5
    result = found(table(order < 9, order > 70), statistic, **design)
    assert result.low < result.estimate < 0 < result.high


@pytest.mark.parametrize("statistic", ASSOCIATIONS)
def test_two_common_flags_that_never_meet_are_not(statistic):
    assert found(table(ROWS < 30, ROWS >= 50), statistic).high < 0


def test_a_bootstrap_test_allows_for_the_empty_cell_too():
    assert hs.bootstrap_test(table(ROWS < 9, ROWS > 70), "corr(y, guess)", seed=1).p_value > 0.1


@pytest.mark.parametrize("flagged", [4, 6, 8, 12, 16])
def test_mcc_rules_out_zero_only_if_pearsons_test_does(flagged):
    counts = [[0, 24], [flagged, 56 - flagged]]
    differs = stats.chi2_contingency(counts, correction=False).pvalue < 0.05
    result = found(table(ROWS < 24, 80 - flagged <= ROWS), "mcc")
    assert differs or result.high > 0


def test_the_correlation_of_two_rare_flags_is_covered():
    rng = np.random.default_rng(1)
    results = [found(table(*(rng.random((2, 80)) < 0.12)), "corr") for _ in range(100)]
    assert np.mean([each.low <= 0 <= each.high for each in results]) > 0.93


@pytest.mark.parametrize("misses", [1, 2, 3])
def test_a_recall_whose_clusters_are_rows_has_about_wilsons_bound(misses):
    result = found(table(ROWS < 30, (misses <= ROWS) & (ROWS < 30)), "recall", cluster="t")
    wilson = stats.binomtest(30 - misses, 30).proportion_ci(method="wilson")
    assert result.low == pytest.approx(wilson.low, abs=0.03)


def test_a_recall_whose_positives_fill_few_clusters_is_far_less_sure_than_of_rows():
    result = found(table(ROWS < 32, (ROWS >= 1) & (ROWS < 32)), "recall", cluster="week")
    assert result.low < stats.binomtest(31, 32).proportion_ci(method="wilson").low - 0.2


def test_a_flag_cannot_disagree_with_itself():
    result = hs.bootstrap(table(ROWS < 9, ROWS > 70), "cov(y, y)", seed=1)
    assert "unvaried-share" not in {each.code for each in result.notes}


def test_covariates_that_exclude_each_other_do_not_widen_an_effect():
    rng = np.random.default_rng(2)
    data = {"x": rng.normal(size=80), "arm": ROWS % 2, "u": ROWS < 20, "v": ROWS > 59}
    result = hs.compare(data, "mean(x)", group="arm", covariates=["u", "v"], seed=1)
    assert "unvaried-share" not in {each.code for each in result.notes}

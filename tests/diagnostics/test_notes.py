import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy import signal, stats

import howsure as hs
from howsure.diagnostics.notes import WORDING

RNG = np.random.default_rng(7)
NORMAL = RNG.normal(size=200)


def evenly(source, n):
    return RNG.permutation(source.ppf((np.arange(n) + 0.5) / n))


@pytest.mark.parametrize(
    ("code", "data", "statistic", "options"),
    [
        ("tiny-sample", NORMAL[:8], "mean", {}),
        ("tiny-sample", NORMAL, "mean", {"cluster": np.arange(200) % 6}),
        ("sparse", [0] * 60 + [5, 9, 40], "mean", {}),
        ("skewed", evenly(stats.lognorm(1.5), 25), "mean", {}),
        ("heavy-tail", evenly(stats.lognorm(1), 100), "var", {}),
        ("heavy-tail", evenly(stats.lognorm(1), 100), "std(x) / mean(x)", {}),
        ("shape", evenly(stats.t(5), 100), "kurtosis", {}),
        ("shape", evenly(stats.expon(), 400), "skew", {}),
        ("heavy-tail", evenly(stats.lognorm(1), 100), lambda x: x.std() / x.mean(), {}),
        ("serial", NORMAL + np.repeat(NORMAL[:20], 10), "mean", {}),
        ("extreme", NORMAL, "max", {}),
        ("extreme", NORMAL, lambda x: x.max(), {}),
        ("tied", NORMAL.round(), "iqr", {"method": "bca"}),
        ("tied", [1.0] * 5 + [0] + [1] * 5 + [2], "mad", {}),
        ("serial", signal.lfilter([1], [1, -0.6], NORMAL), "mean", {}),
        ("persistent", NORMAL.cumsum(), "mean", {"time": range(200)}),
        (
            "block-length",
            signal.lfilter([1], [1, -0.85], NORMAL),
            "mean",
            {"scheme": hs.Blocks(length=2)},
        ),
        ("dominant-row", np.append(NORMAL, 60), "mean", {}),
        ("denominator", (NORMAL + 5, NORMAL[::-1] - NORMAL.mean() + 0.05), "mean(x) / mean(y)", {}),
        ("undefined-replicates", (np.arange(200) < 2, NORMAL), "auc", {}),
        ("lone-stratum", NORMAL[:20], "mean", {"strata": np.minimum(np.arange(20), 5)}),
    ],
)
def test_each_failure_is_noted_and_warned_of(code, data, statistic, options):
    with pytest.warns(hs.HowsureWarning) as said:
        result = hs.bootstrap(data, statistic, resamples=999, seed=1, trace=False, **options)
    [note] = [note for note in result.notes if note.code == code]
    assert note.remedy and any(note.message in str(each.message) for each in said)
    assert said[0].filename == __file__


def test_sorted_rows_are_not_taken_for_a_series():
    strata = np.arange(200) // 50
    with warnings.catch_warnings(action="error"):
        assert not hs.bootstrap(np.sort(NORMAL), resamples=99).notes
        assert not hs.bootstrap(NORMAL + 5 * strata, strata=strata, resamples=99).notes


def doubts(result):
    return {note.code for note in result.notes if note.doubt}


def test_rows_sorted_within_two_groups_are_not_taken_for_a_series():
    assert not hs.bootstrap(np.r_[np.sort(NORMAL[:120]), np.sort(NORMAL[120:])], resamples=99).notes


@pytest.mark.parametrize(("coefficient", "doubt"), [(0.21, False), (0.35, True)])
def test_a_weak_likeness_of_neighbours_is_noted_but_not_doubted(coefficient, doubt, rng):
    series = signal.lfilter([1], [1, -coefficient], rng.normal(size=3000))
    [note] = hs.bootstrap(series, resamples=99).notes
    assert note.code in ("serial", "sorted") and note.doubt == doubt


def test_the_skew_of_short_tailed_data_is_noted_but_not_doubted():
    [note] = hs.bootstrap(evenly(stats.uniform(), 60), "skew", resamples=199, seed=1).notes
    assert (note.code, note.doubt) == ("shape", False)


def test_a_skew_written_out_is_treated_as_the_built_in_one():
    def skew(x):
        return np.mean((x - x.mean()) ** 3) / x.std() ** 3

    x = evenly(stats.expon(), 60)
    own, built_in = (hs.bootstrap(x, each, resamples=499, seed=1) for each in (skew, "skew"))
    assert own.interval() == pytest.approx(built_in.interval()) and "shape" in doubts(own)


def test_a_risk_ratio_with_few_events_is_wide_but_not_doubted(rng):
    cells = rng.permutation(np.repeat([3, 2, 1, 0], [15, 35, 2, 48]))
    risks = "(sum(x * y) / sum(x)) / (sum((1 - x) * y) / sum(1 - x))"
    result = hs.bootstrap((cells // 2, cells % 2), risks, resamples=999, seed=1)
    assert result.high > 5 * result.estimate and not doubts(result)
    assert "sparse" in {note.code for note in result.notes}


def remedy(result, code):
    [note] = [note for note in result.notes if note.code == code]
    return note.remedy


def test_the_advice_for_skew_fits_the_case():
    x, run = evenly(stats.lognorm(2), 30), {"resamples": 199, "seed": 1}
    assert "clip" in remedy(hs.bootstrap(x, **run), "skewed")
    assert "clip" not in remedy(hs.bootstrap((x, 0 * x), "mae", **run), "skewed")
    clustered = hs.bootstrap(np.repeat(x, 2), cluster=np.arange(60) // 2, **run)
    assert remedy(clustered, "skewed").startswith("Collect more clusters")
    assert "smallest" not in remedy(hs.compare({"a": x, "b": NORMAL[:30]}, **run), "skewed")


def test_medians_that_ties_fix_are_not_blamed_on_the_column():
    spend = np.r_[np.zeros(170), np.exp(NORMAL[:30])]
    result = hs.compare({"a": spend, "b": 2 * spend}, "median", resamples=199, seed=1)
    assert "The mean" in remedy(result, "constant") and not doubts(result)


@pytest.mark.parametrize("statistic", ["iqr(x)", "quantile(x, 0.9) / median(x)"])
def test_ties_are_noted_but_not_doubted_as_the_percentiles_cover(statistic):
    grades, rng = stats.binom(6, 0.55), np.random.default_rng(3)
    low, middle, high, top = grades.ppf([0.25, 0.5, 0.75, 0.9])
    truth = high - low if statistic == "iqr(x)" else top / middle
    results = [
        hs.bootstrap({"x": grades.rvs(150, rng)}, statistic, resamples=299, seed=seed)
        for seed in range(60)
    ]
    assert sum(each.low <= truth <= each.high for each in results) >= 57
    assert sum("tied" in {note.code for note in each.notes} for each in results) > 30
    assert not any(doubts(each) - {"serial"} for each in results)


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
@pytest.mark.parametrize(("events", "doubt"), [(5, True), (6, False)])
def test_a_logistic_model_is_doubted_up_to_five_events(events, doubt):
    data = {"x": NORMAL, "y": np.arange(200) % 31 == 0}
    data["y"][31 * events :] = False
    result = hs.regression(data, "y ~ x", family="binomial", resamples=199, seed=1)["x"]
    assert [note.doubt for note in result.notes if note.code == "sparse"] == [doubt]


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
def test_a_difference_of_deviations_bears_a_longer_tail_unless_it_rests_on_one_group():
    long, short = evenly(stats.lognorm(0.7), 100), evenly(stats.norm(), 100)

    def is_doubted(a, b):
        notes = hs.compare({"a": a, "b": b}, "std", seed=1).notes
        [found] = [note.doubt for note in notes if note.code == "heavy-tail"]
        return found

    assert is_doubted(short, 5 * long) and is_doubted(long**2, 1.2 * long[::-1] ** 2)
    assert not is_doubted(long, 1.2 * long[::-1]) and not is_doubted(10 * short, long)


def test_cohens_d_of_symmetric_data_is_not_called_skewed():
    x = evenly(stats.t(4), 40)
    result = hs.compare({"a": x, "b": x[::-1] + 5}, effect="cohens_d", resamples=299, seed=1)
    assert "skewed" not in {note.code for note in result.notes}


@pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")
def test_a_long_tailed_variance_in_strata_of_two_is_doubted():
    run = {"strata": np.arange(200) // 2, "resamples": 299, "seed": 1}
    notes = hs.bootstrap(evenly(stats.expon(), 200), "var", **run).notes
    assert [note.doubt for note in notes if note.code == "heavy-tail"] == [True]
    assert "heavy-tail" not in doubts(hs.bootstrap(NORMAL, "var", **run))


@pytest.mark.parametrize("column", ["bill_length_mm", "flipper_length_mm", "body_mass_g"])
def test_a_file_sorted_by_species_is_not_doubted(column):
    penguins = hs.read(Path(__file__).parents[2] / "examples/penguins.csv")
    alone = hs.bootstrap(penguins, f"mean({column})", resamples=99)
    compared = hs.compare(penguins, f"mean({column})", group="sex", resamples=99)
    for result in (alone, compared):
        assert "sorted" in [note.code for note in result.notes]
        assert not any(note.doubt for note in result.notes)


@pytest.mark.parametrize(
    "statistic", ["mean(x)", "var(x)", "std(x) / mean(x + 9)", "median(x)", "corr(x, y)"]
)
def test_clean_data_is_rarely_doubted(statistic, rng):
    runs = (
        hs.bootstrap(tuple(rng.normal(size=(2, 30))), statistic, resamples=199, seed=1)
        for _ in range(400)
    )
    assert np.mean([any(note.doubt for note in run.notes) for run in runs]) <= 0.025


def test_the_manual_lists_every_note():
    page = (Path(__file__).parents[2] / "docs/notes.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `([a-z-]+)`", page, re.MULTILINE)) == set(WORDING)


@pytest.mark.parametrize(
    ("verb", "statistic", "options", "name"),
    [
        (hs.bootstrap, "mean(x)", {}, "The row at position 77 (x = 900)"),
        (hs.bootstrap, "mean(x)", {"where": "t > 9", "strata": "g"}, "position 77 (x = 900)"),
        (hs.bootstrap, ["mean(x)", "mean(t)"], {"by": "g"}, "position 77 (x = 900)"),
        (hs.jackknife, ["mean(x)", "mean(t)"], {}, "position 77 (x = 900)"),
        (hs.compare, "mean(x)", {"group": "g"}, "position 77 (x = 900, in group 'b')"),
        (hs.bootstrap_test, "mean(x)", {"group": "g"}, "position 77 (x = 900, in group 'b')"),
        (hs.compare, ["mean(x)", "mean(t)"], {"group": "g", "pair": "u"}, "pair with u = 38 (x"),
        (hs.bootstrap, "mean(x)", {"cluster": "u"}, "The cluster with u = 38 (x from "),
        (hs.regression, "x ~ t", {"by": "g"}, "position 77 (x = 900, t = 77)"),
    ],
)
def test_a_dominant_unit_is_named(rng, verb, statistic, options, name):
    t, x = np.arange(200), rng.normal(size=200)
    x[[3, 77]] = np.nan, 900
    table = {"x": x, "t": t, "u": t // 2, "g": np.where(t % 2, "b", "a")}
    notes = [
        each for each in verb(table, statistic, **options).notes if each.code == "dominant-row"
    ]
    assert notes and all(name in each.message and type(each) is hs.Note for each in notes)


def test_a_dominant_row_is_placed_within_its_own_sample(rng):
    groups = {"a": rng.normal(size=50), "b": np.r_[rng.normal(size=49), 500]}
    for options in ({}, {"columns": ["a", "b"]}):
        said = " ".join(each.message for each in hs.compare(groups, **options).notes)
        assert "position 49 (" in said and "= 500, in group 'b')" in said


def test_doubt_is_a_plain_bool_that_json_can_write():
    result = hs.bootstrap([1, 2, 2, 2, 2, 3] * 5 + [4], "median", seed=1)
    assert {type(note.doubt) for note in result.notes} == {bool}


def entropy(x):
    return stats.entropy(np.unique(x, return_counts=True)[1])


@pytest.mark.parametrize("verb", [hs.bootstrap, hs.bootstrap_test])
@pytest.mark.parametrize(("n", "is_biased"), [(80, True), (3000, False)])
def test_an_entropy_of_many_categories_is_doubted_until_they_fill(verb, n, is_biased):
    x = np.random.default_rng(0).choice(20, n, p=np.arange(1, 21) / 210)
    notes = verb(x, entropy, resamples=499, seed=1).notes
    assert any(note.code == "biased" and note.doubt for note in notes) == is_biased


def test_a_median_between_two_tied_values_is_not_called_biased():
    result = hs.bootstrap([3] * 51 + [4] * 50, lambda x: np.median(x), trace=False, seed=1)
    assert result.bias > 0.7 * result.standard_error
    assert "biased" not in [note.code for note in result.notes]


@pytest.mark.parametrize(("n", "doubt"), [(100, True), (400, False)])
def test_leverage_is_a_warning_only_in_a_small_sample(n, doubt):
    rng = np.random.default_rng(1)
    x = stats.lognorm(1.2).ppf((rng.permutation(n) + 0.5) / n)
    notes = hs.bootstrap((x * 2 * (x.argsort().argsort() % 2), x), "slope", seed=1).notes
    assert [note.doubt for note in notes if note.code == "leverage"] == [doubt]


def test_two_models_that_seldom_differ_are_not_called_skewed():
    a, b = np.ones((2, 60))
    a[[5, 20, 33]] = 0
    assert not any(note.doubt for note in hs.bootstrap((a, b), "mean(y) - mean(x)", seed=1).notes)

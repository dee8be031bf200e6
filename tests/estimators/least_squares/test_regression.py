"""The verb under every scheme, against refitting, theory and simulation."""

import math
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import howsure as hs
from howsure.data.table import to_table
from howsure.design.units import Design
from howsure.estimators.least_squares.pairs import PairsBootstrap
from howsure.estimators.models.algebra import one_blas_thread
from howsure.estimators.models.coding import build_matrix
from howsure.estimators.models.formula import read_formula
from howsure.schemes.replacement import Ordinary, Replacement

PENGUINS = Path(__file__).parents[3] / "examples" / "penguins.csv"
DESIGNS = [
    {}, {"strata": "s"}, {"weights": "w"}, {"counts": "c"}, {"time": "t"}, {"cluster": "g"},
    {"cluster": "g", "strata": "s"}, {"cluster": "g", "scheme": hs.Poisson()},
    {"scheme": hs.Bayesian()}, {"scheme": hs.Poisson()}, {"scheme": hs.Residual()},
    {"scheme": hs.Wild()}, {"scheme": hs.Wild(restricted=False)},
    {"scheme": hs.Blocks("stationary", 3.5)}, {"time": "g", "scheme": hs.Blocks(length=2)},
]  # fmt: skip


def simulate(n=240, seed=0):
    random, t = np.random.default_rng(seed), np.arange(n)
    # Multiples of 1/1024 keep every digit when an offset is added.
    x, z, noise = np.round(random.normal(size=(3, n)) * 1024) / 1024
    extras = {"w": random.uniform(0.5, 2, n), "c": random.integers(1, 4, n)}
    return {"x": x, "z": z, "y": 1 + x / 8 + noise, "t": t, "g": t // 6, "s": t // 6 % 3} | extras


def design_of(data):
    return np.column_stack([np.ones(len(data["x"])), data["x"], data["z"]])


def weighted_fit(design, y, mass):
    return np.linalg.lstsq(design * np.sqrt(mass)[:, None], y * np.sqrt(mass))[0]


def codes(row):
    return [note.code for note in row.notes]


def test_penguins_match_r():
    found = hs.regression(hs.read(PENGUINS), "body_mass_g ~ flipper_length_mm + species", seed=1)
    expected = [-4031.47689069, 40.70540078, -206.51012034, 266.80960318]  # R's lm.
    assert [row.estimate for row in found] == pytest.approx(expected, rel=1e-9)
    assert (found[0].n, found[0].dropped, codes(found[0])) == (342, 2, ["dropped-rows"])


@pytest.mark.parametrize("options", DESIGNS, ids=str)
def test_every_design(options):
    data = simulate()
    design, mass = design_of(data), data.get(options.get("weights"), np.ones(240))
    copies = data.get(options.get("counts"), 1)
    found = hs.regression(data, "y ~ x + z", seed=1, resamples=1999, workers=1, **options)
    expected = weighted_fit(design, data["y"], mass * copies)
    assert [row.estimate for row in found] == pytest.approx(expected)
    inverse, row = np.linalg.inv(design.T * mass * copies @ design), found["x"]
    parts = inverse[1] @ design.T * mass * (data["y"] - design @ expected)
    assert row.standard_error == pytest.approx(math.sqrt(np.sum(copies * parts**2)), rel=0.2)
    assert row.high - row.low == pytest.approx(4 * row.standard_error, rel=0.2)
    assert row.interval() == (row.low, row.high) == pickle.loads(pickle.dumps(row)).interval()
    for level in (1 - row.p_value - 0.005, 1 - row.p_value + 0.005):
        low, high = row.interval(level=min(level, 0.998))
        assert (low < 0 < high) == (level > 1 - row.p_value)
    for method in ("percentile", "basic", "normal", "bca", "t", "z", "expanded"):
        assert row.interval(method) == pytest.approx((row.low, row.high), abs=0.05)


@pytest.mark.parametrize("options", DESIGNS, ids=str)
def test_workers_change_no_bit(options):
    data = simulate(600)
    one, two = (
        hs.regression(data, "y ~ x + z", seed=3, resamples=2999, workers=n, **options)
        for n in (1, 3)
    )
    assert one.to_dict() == two.to_dict()
    np.testing.assert_array_equal(one["z"].replicates, two["z"].replicates)


@pytest.mark.parametrize("options", [{}, {"cluster": "g"}, {"scheme": hs.Residual()}], ids=str)
def test_offsets_and_scales_cost_no_accuracy(options):
    data = simulate()
    far = data | {"x": data["x"] + 2.0**36, "y": data["y"] + 2.0**38, "z": data["z"] * 1e-30}
    near, moved = (
        hs.regression(each, "y ~ x + z", seed=1, resamples=999, **options)["x"]
        for each in (data, far)
    )
    for field in ("estimate", "low", "high", "standard_error", "p_value"):
        assert getattr(moved, field) == pytest.approx(getattr(near, field), rel=1e-6)


@pytest.mark.parametrize("options", [*DESIGNS, {"cluster": "uneven"}], ids=str)
@pytest.mark.parametrize("formula", ["y ~ x + I(t < 2) + I(t == 9)", "y ~ x * z * w"])
def test_working_in_parts_changes_no_answer(options, formula, monkeypatch):
    data = simulate(600) | {"uneven": np.maximum(np.arange(600) ** 2 // 5000, 35)}

    def answer():
        found = hs.regression(data, formula, seed=1, resamples=99, **options)
        return [[row.estimate, row.low, row.high, row.p_value, *row.interval("t")] for row in found]

    whole = answer()
    monkeypatch.setattr("howsure.estimators.models.algebra.CHUNK_SIZE", 100)
    np.testing.assert_allclose(answer(), whole, rtol=1e-6, atol=1e-7)
    monkeypatch.setattr(
        "howsure.estimators.least_squares.fit.MOST_STORED", -math.inf
    )  # No column is held.
    np.testing.assert_allclose(answer(), whole, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize(
    ("formula", "options", "columns"),
    [
        ("y ~ x + z", {"method": "symmetric"}, 3),
        ("y ~ x + z", {"scheme": hs.Wild()}, 3),
        ("y ~ x + C(s)", {"cluster": "s"}, 3),
        ("y ~ x + C(c) * C(s) + C(t % 11)", {}, 5),
    ],
)
@pytest.mark.parametrize("buckets", [None, "auto"])
def test_memory_is_within_four_times_the_columns(formula, options, columns, buckets):
    data = simulate(n := 1_000_000)
    call = partial(
        hs.regression, formula=formula, resamples=39, workers=1, buckets=buckets, **options
    )
    call(simulate())
    tracemalloc.start()
    try:
        call(data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak <= 10e6 + 3 * columns * 8 * n  # The data itself is the fourth.


@pytest.mark.parametrize(("clustered", "narrow"), [(False, 6), (False, 0), (True, 6)])
def test_each_resample_is_a_refit(clustered, narrow, monkeypatch):
    monkeypatch.setattr("howsure.kernels.linear.NARROW", narrow)
    data = simulate(60)
    design, unit = design_of(data), data["g"] if clustered else np.arange(60)
    rows = Design(60, unit if clustered else None, weights=data["w"])
    matrix = build_matrix(read_formula("y ~ x + z"), to_table(data).__getitem__)
    fitted = PairsBootstrap(matrix, rows, 5, Ordinary(), "clusters" if clustered else "rows")
    draw = Replacement(fitted.units[0], 5)(0, 8)
    for counts, found in zip(draw.counts, fitted.refit(draw, errors=True).T, strict=True):

        def refit(counts):
            return weighted_fit(design, data["y"], counts[unit] * data["w"])

        assert fitted.estimates + found[:3] == pytest.approx(refit(counts))
        held = np.repeat(np.arange(len(counts)), counts.astype(int))
        deleted = [refit(counts - np.eye(len(counts))[each]) for each in held]
        jackknife = np.std(deleted, axis=0) * math.sqrt(len(held))
        assert found[3:] == pytest.approx(jackknife, rel=0.15 if clustered else 1e-9)


@pytest.mark.parametrize("cluster", [None, "g"])
def test_t_interval_is_the_jackknifes(cluster):
    from scipy import stats

    data = simulate(90)
    unit = data[cluster or "t"]
    count = unit.max() + 1
    deleted = [weighted_fit(design_of(data), data["y"], 1.0 * (unit != u))[1] for u in range(count)]
    reach = np.std(deleted) * math.sqrt(count - 1) * stats.t.ppf(0.975, 14 if cluster else 87)
    found = hs.regression(data, "y ~ x + z", cluster=cluster, method="t", resamples=99)["x"]
    assert found.high - found.estimate == pytest.approx(reach)


def test_residual_scheme_gives_the_classical_interval_for_normal_noise():
    data = simulate(30)
    design = design_of(data)
    error = math.sqrt(
        np.linalg.lstsq(design, data["y"])[1][0] / 27 * np.linalg.inv(design.T @ design)[1, 1]
    )
    found = hs.regression(data, "y ~ x + z", scheme=hs.Residual(), resamples=49_999, seed=1)["x"]
    assert found.standard_error == pytest.approx(error, rel=0.03)
    assert found.high - found.estimate == pytest.approx(2.0518 * error, rel=0.02)


def test_errors_found_later_are_those_of_the_same_resamples():
    first, second = (
        hs.regression(simulate(), "y ~ x", method=method, seed=1, resamples=499)["x"]
        for method in ("percentile", "studentized")
    )
    assert first.interval("studentized") == pytest.approx((second.low, second.high))


def test_counts_stand_for_rows():
    data = simulate(40)
    long = {name: np.repeat(column, data["c"]) for name, column in data.items()}
    short = hs.regression(data, "y ~ x", counts="c", seed=1)["x"]
    written = hs.regression(long, "y ~ x", seed=1)["x"]
    assert short.n == written.n
    assert short.interval("t") == pytest.approx(written.interval("t"))
    assert (short.low, short.high) == pytest.approx((written.low, written.high), abs=0.015)


def test_a_rare_dummy_loses_only_its_own_replicates():
    found = hs.regression(simulate(50), "y ~ x + I(t < 2) + I(t == 9)", seed=1)
    assert len(found["x"].replicates) == 9999
    assert "undefined-replicates" not in codes(found["x"])
    rare, lone = found["I(t < 2)"], found["I(t == 9)"]
    assert len(rare.replicates) / 9999 == pytest.approx(1 - (48 / 50) ** 50, abs=0.015)
    assert "undefined-replicates" in codes(rare)
    assert np.isfinite([rare.low, rare.high, rare.p_value]).all()
    assert (lone.low, lone.high, lone.p_value) == (-math.inf, math.inf, 1)
    assert "lone-unit" in codes(lone)


@pytest.mark.parametrize("options", [{}, {"cluster": "g"}, {"scheme": hs.Residual()}], ids=str)
def test_an_exact_fit_finds_nothing_in_rounding_error(options):
    data = simulate(90)
    found = hs.regression(data | {"y": 0.3 * data["x"]}, "y ~ x + z", seed=1, **options)
    assert [row.p_value < 0.01 for row in found] == [False, True, False]
    assert all(row.low == row.high and "constant" in codes(row) for row in found)


def test_default_covers_with_skewed_regressor_and_unequal_noise():
    random, held = np.random.default_rng(0), []
    for seed in range(400):
        x = random.exponential(size=25)
        data = {"x": x, "y": x + (0.5 + x) * random.normal(size=25)}
        row = hs.regression(data, "y ~ x", resamples=199, seed=seed)["x"]
        held.append(row.low <= 1 <= row.high)
    assert 0.915 <= np.mean(held) <= 0.98


def test_many_rows_need_no_studentizing_unless_a_few_dominate():
    data = simulate(4000)
    assert hs.regression(data, "y ~ x", resamples=99)["x"].method == "expanded"
    assert hs.regression(data, "y ~ x + I(t < 9)", resamples=99)["x"].method == "symmetric"


def test_segments_are_fitted_alone():
    data = simulate() | {"kind": np.array(list("abc"))[np.arange(240) % 3]}
    data["y"][0] = np.nan
    where = "(s != 1 or kind != 'a') and (s != 2 or kind == 'a')"
    found = hs.regression(data, "y ~ x + kind", by="s", where=where, resamples=99)
    alone = hs.regression(data, "y ~ x + kind", where="s == 0", resamples=99)["x"]
    assert (found["x", 0].estimate, found["x", 0].dropped) == (pytest.approx(alone.estimate), 1)
    assert "other-baseline" in codes(found["kind[T.c]", 1])
    rows = (data["s"] == 2) & (data["kind"] == "a")
    assert found["x", 2].estimate == pytest.approx(
        np.polyfit(data["x"][rows], data["y"][rows], 1)[0]
    )


@pytest.mark.parametrize(
    "term", ["species", "C(species, baseline='Gentoo')", "I(species == 'Adelie')", "I(year < 0)"]
)
def test_a_segment_keeps_the_coefficients_that_it_can_tell(term):
    penguins, call = hs.read(PENGUINS), partial(hs.regression, resamples=99)
    found = call(penguins, f"body_mass_g ~ flipper_length_mm + {term}", by="island")
    alone = call(penguins, "body_mass_g ~ flipper_length_mm", where="island == 'Torgersen'")
    assert found["flipper_length_mm", "Torgersen"].estimate == pytest.approx(alone[1].estimate)
    assert ("other-baseline" in codes(found["flipper_length_mm", "Dream"])) == ("Gentoo" in term)
    assert (found["Intercept", "Torgersen"].estimate is None) == ("Adelie" in term)
    if term.startswith("I"):
        assert codes(found[term, "Torgersen"])[0] == "unusable"


@pytest.mark.parametrize(
    "options", [{}, {"cluster": "g"}, {"by": "s"}, {"strata": "g"}, {"time": "t"}], ids=str
)
def test_rows_of_no_weight_are_counted_and_drawn_as_in_bootstrap(options):
    data = simulate()
    data["w"][(data["g"] > 30) | (data["t"] % 7 == 0)] = 0
    options = {"weights": "w", "seed": 1, "resamples": 199, **options}
    found = hs.regression(data, "y ~ x", **options)["x"].rows
    slopes = hs.bootstrap(data, "slope(y, x)", **options).rows
    for row, slope in zip(found, slopes, strict=True):
        assert (row.n, row.dropped, row.units) == (slope.n, slope.dropped, slope.units)
        assert row.estimate == pytest.approx(slope.estimate)
        assert row.low < row.estimate < row.high and "serial" not in codes(row)


def test_a_resample_with_rows_of_no_weight_is_a_weighted_refit():
    data = simulate(60)
    data["w"][::3] = 0
    options = {"weights": "w", "seed": 1, "resamples": 99, "method": "percentile"}
    found = hs.regression(data, "y ~ x", **options)["x"].replicates
    assert found == pytest.approx(hs.bootstrap(data, "slope(y, x)", **options).replicates)


@pytest.mark.parametrize("cluster", [None, "g"])
def test_units_of_no_weight_add_no_degrees_of_freedom(cluster):
    data = simulate()
    data["w"][data["g"] > 3] = 0
    fewer = {name: column[data["w"] > 0] for name, column in data.items()}
    every, some = (
        hs.regression(each, "y ~ x", weights="w", cluster=cluster, seed=1, resamples=99)["x"]
        for each in (data, fewer)
    )
    assert every.method == some.method
    # The jackknife's variance has the factor (n - 1) / n, in which they do count.
    factor = math.sqrt((1 - 1 / every.units) / (1 - 1 / some.units))
    widths = [np.ptp(each.interval("t")) for each in (every, some)]
    assert widths[0] == pytest.approx(factor * widths[1], rel=0.03)


def test_rows_of_no_weight_bring_no_level_or_value_to_the_model():
    data = simulate()
    data["w"][:20] = 0
    data["kind"] = np.where(data["t"] < 20, "a", np.where(data["t"] % 2, "b", "c"))
    data["early"] = 1.0 * (data["t"] < 20)
    fit = partial(hs.regression, data, weights="w", seed=1, resamples=99)
    assert fit("y ~ kind + log(w)").terms == ["Intercept", "kind[T.c]", "log(w)"]
    with pytest.raises(hs.HowsureError, match="early does not vary in the rows that have weight"):
        fit("y ~ x + early")
    assert [codes(row)[:1] for row in fit("y ~ x", by="kind")["a"]] == [["unusable"]] * 2


@pytest.mark.parametrize("options", [{}, {"cluster": "g"}, {"scheme": hs.Bayesian()}], ids=str)
def test_adjustments_leave_out_the_intercept(options, rng):
    from scipy import stats

    data = simulate() | {name: rng.normal(size=240) for name in "abc"}
    fit = partial(hs.regression, data, "y ~ a + b + c", seed=1, resamples=999, **options)
    plain, holm, bh, max_t = (fit(adjust=each) for each in (None, "holm", "bh", "max-t"))
    p = np.array([row.p_value for row in plain[1:]])
    assert {(row.p_adjusted, row.adjust) for row in [*plain, holm[0]]} == {(None, None)}
    assert [row.p_value for row in holm] == [row.p_value for row in plain]
    stepped = np.minimum(1, np.maximum.accumulate(np.sort(p) * [3, 2, 1]))
    assert sorted(row.p_adjusted for row in holm[1:]) == pytest.approx(stepped)
    assert [row.p_adjusted for row in bh[1:]] == pytest.approx(stats.false_discovery_control(p))
    # The regressors are nearly independent, so max-t is near Sidak's step-down.
    sidak = np.maximum.accumulate(1 - (1 - np.sort(p)) ** [3, 2, 1])
    assert sorted(row.p_adjusted for row in max_t[1:]) == pytest.approx(sidak, abs=0.06)
    assert "adjusted by Holm" in str(holm) and "apart from the intercept" in str(holm)


def test_max_t_spares_coefficients_that_move_together(rng):
    a, noise, y = rng.normal(size=(3, 240))
    data = {"a": a, "b": a + noise / 100, "y": y + noise / 8}
    _, first, second = hs.regression(data, "y ~ a + b", adjust="max-t", seed=1)
    assert 0.005 < first.p_value < 0.4 and first.p_adjusted < 1.2 * first.p_value
    assert second.adjust == "max-t"


def test_segments_with_every_pattern_of_weights_are_adjusted_by_holm():
    data = simulate() | {"few": np.arange(240) // 20, "half": np.arange(240) < 100}
    options = {"cluster": "few", "by": "half", "scheme": hs.Wild("rademacher"), "seed": 1}
    found = hs.regression(data, "y ~ x", adjust="max-t", **options)["x"]
    assert [(row.resamples, row.adjust) for row in found] == [(128, "holm"), (32, "holm")]
    means = hs.regression(data, "y ~ 1", by="half", adjust="holm", resamples=99)
    assert [row.adjust for row in means] == ["holm"] * 2


def test_later_edits_to_the_data_change_no_interval(monkeypatch):
    monkeypatch.setattr("howsure.estimators.least_squares.fit.MOST_STORED", -math.inf)
    data = simulate()
    early, late = (hs.regression(data, "y ~ x", seed=1, resamples=99)["x"] for _ in range(2))
    expected = early.interval("t")
    data["y"] *= 2
    assert pickle.loads(pickle.dumps(late)).interval("t") == expected


def test_dependent_residuals_get_a_note():
    data = simulate()
    assert codes(hs.regression(data, "y ~ x", resamples=99)["x"]) == []
    drifting = data | {"y": np.cumsum(data["z"])}
    assert "serial" in codes(hs.regression(drifting, "y ~ x", resamples=99)["x"])


def test_blas_gets_its_threads_back():
    hs.regression(simulate(), "y ~ x", resamples=99)
    before = threadpool_info()
    with pytest.raises(hs.HowsureError):
        hs.regression(simulate(), "y ~ x + I(2 * x)")
    assert threadpool_info() == before


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("y ~ x + z + I(x - 3 * z)", {}, r"I\(x - 3 \* z\) can be worked out from x, z"),
        ("y ~ x + I(x / 3 + 1e9)", {}, "collinear"),
        ("y ~ x + I(0 * x + 0.1)", {}, "does not vary"),
        ("y ~ C(s) + C(g)", {"cluster": "g"}, "collinear"),
        ("y ~ x + z", {"where": "t < 3"}, "too few for 3"),
        ("y ~ x", {"cluster": "g", "where": "g == 1"}, "only one cluster"),
        ("y ~ x", {"weights": "z"}, "negative"),
        ("y ~ x", {"counts": "w"}, "whole numbers"),
        ("y ~ x", {"scheme": hs.Blocks(length=240)}, "as long as"),
        ("y ~ x", {"scheme": hs.Residual(), "cluster": "g"}, "cannot be combined"),
        ("y ~ x", {"scheme": hs.Subsample()}, "cannot be combined"),
        ("y ~ x", {"method": "inverted"}, "restricted wild"),
        ("y ~ x", {"method": "wilson"}, "a share or two"),
    ],
)
def test_refusals(formula, options, cause):
    with pytest.raises(hs.HowsureError, match=cause):
        hs.regression(simulate(), formula, **options)


def test_overlapping_calls_give_blas_its_threads_back():
    hs.regression(simulate(), "y ~ x", resamples=99)
    before, first, second = threadpool_info(), one_blas_thread(), one_blas_thread()
    with ThreadPoolExecutor(1) as other:  # It starts the first call, ends first, and lives on.
        other.submit(first.__enter__).result()
        with second:
            other.submit(first.__exit__, None, None, None).result()
            assert any(library["num_threads"] == 1 for library in threadpool_info())
        assert threadpool_info() == before

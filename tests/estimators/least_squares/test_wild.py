"""The wild bootstrap, against refitting every pattern and against wildboottest."""

import itertools
import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import howsure as hs
from howsure.inference.intervals import ConfidenceBounds

SIGNS = hs.Wild("rademacher")


def waves(modulus):
    """Simulated with no generator, so that any program can make the same numbers."""
    i = np.arange(12 * modulus)
    g = (i * i + i // 3) % modulus
    x = np.sin(1.7 * i) + np.cos(2.3 * g)
    y = 0.25 * x + np.sin(3.1 * i * i) + np.sin(5.0 * g * g)
    return {"x": x, "z": np.cos(0.9 * i * i), "y": y, "g": g}


def simulate(seed, clusters):
    random = np.random.default_rng(seed)
    g = np.repeat(np.arange(clusters), random.integers(2, 20, clusters))
    x, z, noise = random.normal(size=(3, clusters))[:, g] + random.normal(size=(3, len(g)))
    return {"x": x, "z": z, "y": 0.5 * x + noise, "g": g, "w": random.uniform(0.2, 3, len(g))}


def refitted_p(data, null, alternative="two-sided", points=(1, -1), weights=1.0):
    """The textbook recipe for x: fit under the null, then refit for every pattern."""
    g, root = data["g"], np.sqrt(weights * np.ones(len(data["g"])))
    design = np.column_stack([root, root * data["x"], root * data["z"]])
    y, others, inverse = (
        root * (data["y"] - null * data["x"]),
        design[:, ::2],
        np.linalg.pinv(design),
    )

    def t(y):
        scores = np.bincount(g, inverse[1] * (y - design @ (inverse @ y)))
        return inverse[1] @ y / np.linalg.norm(scores)

    fitted = others @ np.linalg.lstsq(others, y)[0]
    patterns = itertools.product(points, repeat=g.max() + 1)
    drawn = np.array([t(fitted + np.array(v)[g] * (y - fitted)) for v in patterns])
    extreme = {"two-sided": np.abs, "greater": np.positive, "less": np.negative}[alternative]
    return np.mean(extreme(drawn) >= extreme(t(y)) - 1e-9)


@settings(max_examples=25)
@given(
    st.integers(0, 10**6),
    st.integers(6, 8),
    st.sampled_from(["two-sided", "less", "greater"]),
    st.sampled_from([0.9, 0.8, 0.4]),
    st.sampled_from([None, "w"]),
)
def test_p_value_and_ends_match_refitting(seed, clusters, alternative, level, weights):
    data = simulate(seed, clusters)
    options = {"alternative": alternative, "level": level, "weights": weights}
    found = hs.regression(data, "y ~ x + z", cluster="g", scheme=SIGNS, **options)["x"]

    def p(null):
        return refitted_p(data, null, alternative, weights=data.get(weights, 1.0))

    assert (found.resamples, found.p_value) == (2**clusters, p(0))
    assert (found.low <= 0 <= found.high) == (found.p_value > 1 - level)
    ends = [(end, step) for end, step in ((found.low, 1e-5), (found.high, -1e-5)) if abs(end) < 1e9]
    assert len(ends) == 1 + (alternative == "two-sided")
    for end, inwards in ends:
        assert p(end - inwards) <= 1 - level < p(end + inwards)


def test_few_clusters_get_every_pattern_of_webbs_weights():
    data, points = simulate(1, 4), [s * math.sqrt(v) for s in (1, -1) for v in (0.5, 1, 1.5)]
    found = hs.regression(data, "y ~ x + z", cluster="g", scheme=hs.Wild())["x"]
    assert (found.method, found.resamples, found.unit) == ("inverted", 6**4, "cluster")
    assert found.p_value == refitted_p(data, 0, points=points)


# wildboottest 0.3.2, bootstrap type 11, for the intercept, x and z. It leaves ties out.
@pytest.mark.parametrize(
    ("modulus", "peer"), [(5, [0.75, 0.0, 0.1875]), (10, [0.125, 0.03125, 0.484375])]
)
def test_enumeration_is_wildboottests_with_ties_counted(modulus, peer):
    found = hs.regression(waves(modulus), "y ~ x + z", cluster="g", scheme=SIGNS)
    for row, p in zip(found, peer, strict=True):
        assert (row.p_value - p) * row.resamples in (0, 2)  # Rounding decides whether it sees them.
        assert row.p_value >= 2 / row.resamples


@pytest.mark.parametrize(
    ("modulus", "peer"), [(30, [0.25611, 0.00035, 0.30465]), (9, [0.47504, 0.00915, 0.75847])]
)
def test_random_weights_agree_with_wildboottest(modulus, peer):
    options = {"cluster": "g", "scheme": hs.Wild(), "resamples": 199_999, "seed": 1}
    found = hs.regression(waves(modulus), "y ~ x + z", **options)
    for row, p in zip(found, peer, strict=True):
        assert row.p_value == pytest.approx(p, abs=4 * math.sqrt(2 * p * (1 - p) / 199_999))


@pytest.mark.parametrize("slope", [1, 1e3, 1e7])
def test_five_clusters_cannot_reach_95_percent_with_signs(slope):
    data = waves(5)
    data["y"] = data["y"] + slope * data["x"]
    with pytest.warns(hs.HowsureWarning, match="cannot bound"):
        found = hs.regression(data, "y ~ x + z", cluster="g", scheme=SIGNS)["x"]
    assert (found.p_value, found.low, found.high) == (2 / 32, -math.inf, math.inf)
    assert np.isfinite(found.interval(level=0.9)).all()


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.integers(5, 14),
    st.sampled_from(["two-sided", "less", "greater"]),
    st.sampled_from([0.95, 0.8, 0.4]),
)
def test_default_rejects_only_what_the_jackknife_rejects_too(seed, clusters, alternative, level):
    from scipy import stats

    data = simulate(seed, clusters)
    options = {"cluster": "g", "alternative": alternative, "level": level, "seed": 1}
    found, wild = (
        hs.regression(data, "y ~ x", scheme=scheme, resamples=999, **options)["x"]
        for scheme in (None, hs.Wild())
    )
    others = (data["g"] != each for each in range(clusters))
    deleted = [np.polyfit(data["x"][kept], data["y"][kept], 1)[0] for kept in others]
    t = stats.t(clusters - 1, found.estimate, np.std(deleted) * math.sqrt(clusters - 1))
    p, low, high = {
        "two-sided": (2 * min(t.cdf(0), t.sf(0)), *t.interval(level)),
        "greater": (t.cdf(0), t.isf(level), math.inf),
        "less": (t.sf(0), -math.inf, t.ppf(level)),
    }[alternative]
    assert found.p_value == pytest.approx(max(p, wild.p_value))
    assert (found.low, found.high) == pytest.approx((min(low, wild.low), max(high, wild.high)))
    assert (found.low <= 0 <= found.high) == (found.p_value > 1 - level + 1e-12)


def test_four_clusters_get_the_jackknife_alone():
    call = partial(hs.regression, simulate(1, 4), "y ~ x", cluster="g", seed=1)
    found = call()["x"]
    assert (found.method, found.interval()) == ("t", (found.low, found.high))
    assert call(method="inverted")["x"].method == "inverted"


def test_default_covers_with_six_clusters_half_treated():
    random, g, held = np.random.default_rng(0), np.repeat(np.arange(6), 10), []
    for seed in range(600):
        noise = (random.normal(size=6)[g] + random.normal(size=60)) * (1 + (g < 3) / 2)
        data = {"x": 1.0 * (g < 3), "y": noise, "g": g}
        held.append(hs.regression(data, "y ~ x", cluster="g", resamples=199, seed=seed)["x"])
    assert 0.93 <= np.mean([row.low <= 0 <= row.high for row in held]) <= 0.975


def test_one_treated_cluster_gets_a_note():
    found = hs.regression(simulate(2, 20), "y ~ x + I(g == 3) + I(g > 9)", cluster="g", seed=1)
    noted = [row.term for row in found if "lone-unit" in [note.code for note in row.notes]]
    assert noted == ["I(g == 3)"]


def test_a_cluster_mean_has_no_interval():
    for row in hs.regression(simulate(3, 12), "y ~ C(g)", cluster="g", seed=1):
        assert (row.low, row.high, row.p_value) == (-math.inf, math.inf, 1)
        assert row.interval(level=0.5) == (-math.inf, math.inf)


def test_without_clusters_each_row_has_its_own_weight():
    data = {name: column[::4][:9] for name, column in simulate(4, 12).items()}
    found = hs.regression(data, "y ~ x + z", scheme=SIGNS)["x"]
    assert found.p_value == refitted_p(data | {"g": np.arange(9)}, 0)


def test_standard_error_is_the_sandwich_and_unrestricted_is_symmetric():
    data = simulate(5, 12)
    design = np.column_stack([np.ones(len(data["x"])), data["x"]])
    inverse = np.linalg.pinv(design)
    scores = np.bincount(data["g"], inverse[1] * (data["y"] - design @ inverse @ data["y"]))
    found = hs.regression(data, "y ~ x", cluster="g")["x"]
    assert found.standard_error == pytest.approx(np.linalg.norm(scores), rel=1e-3)
    free = hs.regression(data, "y ~ x", cluster="g", scheme=hs.Wild(restricted=False), seed=1)["x"]
    assert free.method == "symmetric"
    assert (free.low, free.high) == pytest.approx(found.interval("symmetric"), abs=0.02)


def test_counts_in_clusters_are_the_rows_written_out():
    data = simulate(6, 14)
    counts = np.random.default_rng(0).integers(1, 4, len(data["g"]))
    long = {name: np.repeat(column, counts) for name, column in data.items()}
    short = hs.regression(data, "y ~ x", cluster="g", counts=counts, seed=1)["x"]
    written = hs.regression(long, "y ~ x", cluster="g", seed=1)["x"]
    assert (short.n, short.p_value) == (written.n, written.p_value)
    assert (short.low, short.high) == pytest.approx((written.low, written.high))


@pytest.mark.parametrize("scheme", [None, hs.Wild()])
def test_monte_carlo_error_of_the_ends_is_their_spread_over_seeds(scheme):
    data = simulate(7, 25)
    runs = [
        hs.regression(data, "y ~ x", cluster="g", scheme=scheme, resamples=1999, seed=s)["x"]
        for s in range(60)
    ]
    stated = np.mean([run.low_error for run in runs])
    assert stated == pytest.approx(np.std([run.low for run in runs]), rel=0.35)


def test_the_inverted_bounds_are_the_ends_of_one_sided_intervals(rng):
    data = {"x": rng.normal(size=90), "y": rng.normal(size=90), "g": np.arange(90) // 6}
    options = {"cluster": "g", "seed": 1, "resamples": 999, "level": 0.9}
    above, below = (
        hs.regression(data, "y ~ x", alternative=side, **options)["x"]
        for side in ("greater", "less")
    )
    bounds = ConfidenceBounds(above.intervals.distribution, "inverted", "two-sided")
    assert bounds.at(np.array([0.1, 0.9])) == pytest.approx([above.low, below.high])

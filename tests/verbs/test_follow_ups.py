import numpy as np
import pytest
from scipy import stats

import howsure as hs
from howsure.request import Request

pytestmark = pytest.mark.filterwarnings("ignore::howsure.HowsureWarning")

# Charig and others (1986): open surgery (A) and nephrolithotomy (B), by the size of the stone.
STONES = {
    "treatment": list("AAAABBBB"),
    "size": ["small", "small", "large", "large"] * 2,
    "cured": [1, 0] * 4,
    "n": [81, 6, 192, 71, 234, 36, 55, 25],
}


def codes(result):
    return [note.code for note in result.notes]


@pytest.mark.parametrize("written_out", [False, True])
def test_simpsons_paradox_gets_no_single_verdict(written_out):
    data = {k: np.repeat(v, STONES["n"]) for k, v in STONES.items()} if written_out else STONES
    options = {"group": "treatment", "strata": "size", "counts": None if written_out else "n"}
    found = hs.compare(data, "mean(cured)", seed=1, **options)
    mix, sizes = np.array([357, 343]) / 700, np.array([[87, 263], [270, 80]])
    shares = np.array([[81, 192], [234, 55]]) / sizes
    assert (found.estimate, found.verdict) == (pytest.approx(16 / 350), None)
    assert found.like_for_like.estimate == pytest.approx(mix @ (shares[1] - shares[0]))
    variance = (mix**2 * shares * (1 - shares) / sizes).sum()
    assert found.like_for_like.standard_error == pytest.approx(np.sqrt(variance), rel=0.04)
    assert "no single verdict" in found.explain()
    assert found.to_dict()["like_for_like_estimate"] == found.like_for_like.estimate


def test_effects_that_agree_keep_their_verdict():
    data = STONES | {"n": [20, 67, 30, 233, 234, 36, 55, 25]}
    options = {"group": "treatment", "strata": "size", "counts": "n", "seed": 1}
    found = hs.compare(data, "mean(cured)", **options)
    assert found.verdict == found.like_for_like.verdict == "higher"
    even = hs.compare(STONES | {"n": [50] * 8}, "mean(cured)", **options)
    assert even.like_for_like is None


def arms(*sizes):
    arm = np.repeat(["control", "test", "third"][: len(sizes)], sizes)
    return {"arm": arm, "y": np.random.default_rng(0).normal(size=len(arm))}


@pytest.mark.parametrize(
    ("sizes", "split", "shares", "fails"),
    [
        ((510, 490), "equal", (1, 1), False),
        ((560, 440), "equal", (1, 1), True),
        ((890, 110), {"control": 0.9, "test": 0.1}, (9, 1), False),
        ((500, 300, 200), {"third": 25, "control": 50, "test": 25}, (2, 1, 1), True),
    ],
)
def test_the_split_is_pearsons_test(sizes, split, shares, fails):
    found = hs.compare(arms(*sizes), "mean(y)", group="arm", split=split, resamples=199).rows[0]
    known = stats.chisquare(sizes, np.multiply(shares, sum(sizes) / sum(shares))).pvalue
    assert found.p_split == pytest.approx(known)
    assert ("uneven-split" in codes(found)) == fails


def test_the_split_counts_what_was_assigned():
    data, options = arms(600, 300), {"group": "arm", "split": "equal", "resamples": 199}
    user = np.concatenate([np.arange(600) // 6, 100 + np.arange(300) // 3])
    data["y"][:120] = np.nan
    assert hs.compare(data | {"user": user}, "mean(y)", cluster="user", **options).p_split == 1
    assert hs.compare(data | {"n": 1 + (user > 99)}, "mean(y)", counts="n", **options).p_split == 1
    assert hs.compare(data | {"u": user}, "mean(y)", where="u >= 50", **options).p_split == 1
    assert hs.compare({1: data["y"][:300], 2: data["y"][600:]}, split={1: 1, 2: 1}).p_split == 1


@pytest.mark.parametrize("split", ["even", 0.5, {"control": 1}, {"control": 1, "test": 0}, ["x"]])
def test_a_split_that_is_no_plan_is_refused(split):
    with pytest.raises(hs.HowsureError, match="planned share"):
        hs.compare(arms(9, 9), "mean(y)", group="arm", split=split)


def test_the_shell_gives_shares_as_text():
    text = "arm,y\n" + "".join(f"{int(i < 10)},{i % 7}\n" for i in range(100))
    options = {"group": "arm", "split": ["0=0.9", "1=0.1"]}
    answer = Request("compare", ["mean(y)"], options).run(text.encode(), "a.csv")
    assert answer.result.p_split == pytest.approx(1)
    assert "--split 0=0.9 --split 1=0.1" in answer.shell


@pytest.mark.parametrize("gain", [0.0, 0.5])
def test_segments_are_tested_as_an_interaction_is(gain):
    smf = pytest.importorskip("statsmodels.formula.api")
    rng, rows = np.random.default_rng(3), np.arange(1200)
    data = {"arm": rows % 2, "place": rows % 3}
    data["y"] = rng.normal(size=1200) + data["arm"] * (0.3 + gain * (data["place"] == 1))
    found = hs.compare(data, "mean(y)", group="arm", by="place", seed=1)
    fit = smf.ols("y ~ arm * C(place)", data).fit(cov_type="HC2")
    known = fit.wald_test_terms(scalar=True).pvalues[-1]
    assert stats.norm.isf(found[0].p_segments) == pytest.approx(stats.norm.isf(known), abs=0.12)
    whole = hs.compare(data, "mean(y)", group="arm", seed=1)
    assert (len(found), found[2].overall.low) == (3, whole.low)
    said = "There is evidence that" if gain else "We cannot tell whether"
    assert f"{said} the difference varies by place" in " ".join(str(found).split())
    assert "(all)" in str(found)

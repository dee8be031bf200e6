"""Covariates, ranks, curves, models and sample size in a browser, against the library."""

import numpy as np
import polars as pl
import pytest

import howsure as hs


@pytest.fixture(scope="module")
def data():
    """A simulated trial of three arms."""
    rng, n = np.random.default_rng(1), 240
    arm, history = np.arange(n) % 3, rng.normal(50, 10, n).round(1)
    risk = rng.uniform(0.05, 0.95, n).round(3)
    columns = {
        "arm": np.array(["a", "b", "c"])[arm],
        "spend": (history + 4 * arm + rng.normal(0, 3, n)).round(1),
        "last year": history,
        "risk": risk,
        "ill": rng.binomial(1, risk),
        "visits": rng.poisson(np.exp(1 + risk)),
    }
    return pl.DataFrame(columns)


@pytest.fixture
def app(visit, data):
    file = {"name": "trial.csv", "mimeType": "", "buffer": data.write_csv().encode()}
    return visit("/").upload(file).choose(seed=1)


def test_covariates_adjust_a_comparison(app, data, shows):
    app.choose(question="compare")
    assert app.value("covariates") == ""
    offered = app.page.locator("#adjusting label").all_text_contents()
    assert offered == ["last year", "risk", "ill", "visits"]
    app.answer(covariates=["last year"])
    expected = hs.compare(data, "mean(spend)", group="arm", covariates=["last year"], seed=1)
    for text, row in zip(app.cells("95% interval"), expected, strict=True):
        assert shows(text, row.low, row.high)
    assert "covariates" not in app.answer(statistic="median").text("python")
    assert not app.refusal


def test_ranks_of_groups_and_of_columns(app, data, shows):
    def agrees(board):
        for text, row in zip(app.cells("could be"), board, strict=True):
            assert shows(text, *sorted({row.rank_low, row.rank_high}))
        assert shows(" ".join(app.cells("score")), *(row.estimate for row in board))

    app.choose(question="compare", baseline="b").answer(question="rank", best="lowest")
    agrees(hs.rank(data, "mean(spend)", group="arm", best="lowest", seed=1))
    app.answer(layout="pairs", columns=["spend", "last year"], best="highest")
    agrees(hs.rank(data, columns=["spend", "last year"], pair=True, seed=1))


def test_curves_and_their_gaps(app, data, shows):
    def agrees(curve):
        bands = app.cells("95% band")
        for text in bands:
            assert any(shows(text, *ends) for ends in zip(curve.low, curve.high, strict=True))
        assert len(set(bands)) > 3

    assert app.answer(question="curve").value("group") == ""
    agrees(hs.curve(data, "ecdf(spend)", seed=1))
    app.answer(curve="roc")
    agrees(hs.curve(data, "roc(ill, risk)", seed=1))
    app.answer(curve="quantiles", group="arm", where="arm != 'b'")
    agrees(hs.curve(data, "quantiles(spend)", group="arm", where="arm != 'b'", seed=1))
    assert app.page.evaluate("chart.decode().then(() => chart.naturalWidth)") > 0


@pytest.mark.parametrize(("family", "response"), [("binomial", "ill"), ("poisson", "visits")])
def test_logistic_and_poisson_models(app, data, shows, family, response):
    app.answer(question="regress", family=family, predictors=["risk"])
    expected = hs.regression(data, f"{response} ~ risk", family=family, seed=1)
    for text, row in zip(app.cells("95% interval"), expected, strict=True):
        assert shows(text, row.low, row.high)


def test_size_power_and_smallest_effect(app, data, shows):
    assert app.choose(resamples=99).answer(question="plan").refusal.startswith("Fill in “Change")
    app.answer(planned_lift=5, power="0.9")
    assert shows(app.cells("n")[0], hs.power(data, "mean(spend)", lift=0.05, power=0.9, seed=1).n)
    app.answer(find="power", planned="difference", planned_difference=3, group_size=100)
    plan = hs.power(data, "mean(spend)", difference=3, n=100, seed=1)
    assert shows(app.cells("power")[0], 100 * plan.power)
    app.answer(find="effect", covariates=["last year"])
    plan = hs.power(data, "mean(spend)", n=100, power=0.9, covariates=["last year"], seed=1)
    assert shows(app.cells("difference")[0], plan.difference)


@pytest.mark.parametrize(("yes", "no"), [("ill", "healthy"), ("Yes", "No"), ("2", "1")])
def test_either_value_of_an_outcome_can_count_as_yes(visit, shows, yes, no):
    cells = [f"{yes}\t1"] * 30 + [f"{no}\t1"] * 10 + [f"{yes}\t0", f"{no}\t0"] * 20
    app = visit("/").paste("\n".join(["end state\ttreated", *cells])).choose(resamples=199)
    app.answer(question="regress", family="binomial", outcome="end state", predictors=["treated"])
    assert shows(app.cells("estimate")[1], np.log(3))
    assert shows(app.answer(positive=no.lower()).cells("estimate")[1], -np.log(3))

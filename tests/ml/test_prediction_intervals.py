"""Jackknife+-after-bootstrap against its definition, and its coverage."""

import math
import pickle
from unittest import mock

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import howsure as hs
from howsure.ml import BaggingRegressor, jackknife_plus, regressor


def simulate(rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 2))
    return X, X @ [2, 1] + random.normal(size=rows)


@pytest.mark.parametrize("models", [3, 21])  # With 3, some rows are never out of bag.
@pytest.mark.parametrize("percent", [50, 80, 90])
def test_equals_the_definition(models, percent):
    (X, y), (new, _) = simulate(39, 0), simulate(5, 1)
    drawn = list(hs.resample(y, resamples=models, indices=True, seed=3))
    fits = [LinearRegression().fit(X[rows], y[rows]) for rows, _ in drawn]
    lows, highs = [], []
    for i in range(39):
        if without := [fit for fit, (rows, _) in zip(fits, drawn, strict=True) if i not in rows]:
            error = abs(y[i] - np.mean([fit.predict(X[[i]]) for fit in without]))
            centre = np.mean([fit.predict(new) for fit in without], axis=0)
            lows.append(centre - error)
            highs.append(centre + error)
    model = BaggingRegressor(LinearRegression(), models, random_state=3).fit(X, y)
    low, high = model.predict_interval(new, level=percent / 100)
    places = len(lows) + 1
    assert low == pytest.approx(np.sort(lows, axis=0)[(100 - percent) * places // 100 - 1])
    assert high == pytest.approx(np.sort(highs, axis=0)[math.ceil(percent * places / 100) - 1])


@pytest.mark.parametrize("estimator", [None, LinearRegression()])
def test_ninety_percent_intervals_cover_about_ninety_percent(estimator):
    covered = []
    for seed in range(10):
        (X, y), (new, outcomes) = simulate(200, seed), simulate(500, 100 + seed)
        model = BaggingRegressor(estimator, 30, random_state=seed).fit(X, y)
        low, high = model.predict_interval(new, level=0.9)
        covered.append(np.mean((low <= outcomes) & (outcomes <= high)))
    assert 0.88 < np.mean(covered) < 0.93


def test_spread_is_the_models_error_and_the_interval_adds_the_noise():
    X, y = simulate(30_000, 0)  # More rows than are kept for intervals.
    model = BaggingRegressor(LinearRegression(), 60, random_state=0).fit(X, y)
    assert model.predict_std([[0, 0]])[0] == pytest.approx(30_000**-0.5, rel=0.25)
    assert np.ravel(model.predict_interval([[0, 0]])) == pytest.approx([-1.96, 1.96], abs=0.05)


def test_batches_and_several_outcomes_change_nothing(monkeypatch):
    X, y = simulate(50, 0)
    model = BaggingRegressor(LinearRegression(), 10, random_state=0)
    low, high = model.fit(X, y).predict_interval(X)
    monkeypatch.setattr(jackknife_plus, "_CELLS", 150)
    monkeypatch.setattr(regressor, "_CELLS", 70)
    both = model.fit(X, np.c_[y, -2 * y]).predict_interval(X)
    assert both[0] == pytest.approx(np.c_[low, -2 * high])
    assert both[1] == pytest.approx(np.c_[high, -2 * low])


def test_neighbours_leave_the_work_to_the_first_interval():
    (X, y), (new, _) = simulate(40, 0), simulate(5, 1)
    base = make_pipeline(FunctionTransformer(np.copy), KNeighborsRegressor())
    eager = BaggingRegressor(base, 9, oob_score=True, random_state=0).fit(X, y)
    with mock.patch.object(KNeighborsRegressor, "predict", side_effect=AssertionError):
        lazy = BaggingRegressor(base, 9, random_state=0).fit(X, y)
    X[:], y[:] = 0, 0
    for model in (pickle.loads(pickle.dumps(lazy)), lazy, lazy):
        np.testing.assert_allclose(model.predict_interval(new), eager.predict_interval(new))


def test_other_models_keep_no_training_rows():
    X, y = simulate(40, 0)
    assert X[0].tobytes() not in pickle.dumps(BaggingRegressor(LinearRegression(), 3).fit(X, y))


def test_rows_with_no_weight_do_not_widen_the_interval():
    X, y = simulate(200, 0)
    y[:50] = 1e6
    model = BaggingRegressor(LinearRegression(), 20, random_state=0).fit(X, y, y < 1e6)
    low, high = model.predict_interval(X)
    assert (high - low).max() < 5


def test_refusals():
    X, y = simulate(18, 0)
    model = BaggingRegressor(n_estimators=30, random_state=0).fit(X, y)
    with pytest.raises(hs.HowsureError, match="needs 19 training rows"):
        model.predict_interval(X)
    with pytest.raises(hs.HowsureError, match=r"give 0\.9"):
        model.predict_interval(X, level=90)
    with pytest.raises(hs.HowsureError, match="no rows"):
        BaggingRegressor(DummyRegressor(), 2).fit(X, y).predict_interval(X[:0])
    with pytest.raises(hs.HowsureError, match="intervals=False"):
        model.set_params(intervals=False).fit(X, y).predict_interval(X, level=0.5)

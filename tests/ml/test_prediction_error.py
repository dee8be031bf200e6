"""The out-of-bag, .632 and .632+ errors against their definitions and known cases."""

import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import howsure as hs
from howsure.ml import PredictionError, prediction_error

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(45, 4))
Y = X[:, 0] + RANDOM.normal(size=45)
NAMES = np.array(["a", "b", "c"])
LABELS = NAMES[np.digitize(Y, [-0.5, 0.5])]
LOGISTIC = LogisticRegression(tol=1e-10)


def costly(truth, predicted):
    return (truth != predicted) * np.where(truth == "a", 5, 1)


@pytest.mark.parametrize("design", [{}, {"cluster": np.arange(45) // 3}])
@pytest.mark.parametrize(
    ("estimator", "y", "loss", "naive"),
    [
        (LinearRegression(), Y, None, lambda m, X, y: (m.predict(X) - y) ** 2),
        (LinearRegression(), Y, "mae", lambda m, X, y: abs(m.predict(X) - y)),
        (LOGISTIC, LABELS, None, lambda m, X, y: m.predict(X) != y),
        (LOGISTIC, LABELS, costly, lambda m, X, y: costly(y, m.predict(X))),
        (
            LOGISTIC,
            LABELS,
            "log_loss",
            lambda m, X, y: -m.predict_log_proba(X)[y[:, None] == NAMES],
        ),
        (
            LOGISTIC,
            LABELS,
            "brier",
            lambda m, X, y: np.square(m.predict_proba(X) - (y[:, None] == NAMES)).sum(axis=1),
        ),
    ],
)
def test_equals_the_definitions(estimator, y, loss, naive, design):
    losses = [[] for _ in y]
    for rows, out in hs.resample(Y, resamples=20, indices=True, seed=4, **design):
        model = clone(estimator).fit(X[rows], y[rows])
        for row, each in zip(out, naive(model, X[out], y[out]), strict=True):
            losses[row].append(each)
    whole = clone(estimator).fit(X, y)
    apparent, out_of_bag = naive(whole, X, y).mean(), np.mean([np.mean(e) for e in losses if e])
    chance = naive(whole, np.repeat(X, 45, axis=0), np.tile(y, 45)).mean()
    rate = (out_of_bag - apparent) / (chance - apparent)
    weight = 0.632 / (1 - 0.368 * rate)
    found = prediction_error(estimator, X, y, loss=loss, resamples=20, seed=4, **design)
    assert (found.apparent, found.out_of_bag, found.no_information) == pytest.approx(
        (apparent, out_of_bag, chance), rel=1e-4
    )
    assert found.point632 == pytest.approx(0.368 * apparent + 0.632 * out_of_bag, rel=1e-4)
    assert found.overfitting_rate == pytest.approx(min(rate, 1), rel=1e-4)
    if rate < 1:
        assert found.estimate == pytest.approx(apparent + weight * (out_of_bag - apparent), 1e-4)


def test_nearest_neighbour_on_noise_fools_632_but_not_632_plus():
    X, y = RANDOM.normal(size=(1000, 2)), np.arange(1000) % 2
    found = prediction_error(KNeighborsClassifier(1), X, y, resamples=25, seed=0)
    assert (found.apparent, found.no_information) == (0, 0.5)
    assert found.point632 == pytest.approx(0.316, abs=0.03)
    assert found.point632_plus == pytest.approx(0.5, abs=0.05)


@settings(derandomize=True)
@given(*[st.floats(0, 10)] * 3)
def test_the_overfitting_rate_is_clipped(apparent, out_of_bag, chance):
    found = PredictionError("mse", apparent, out_of_bag, chance, 10, 0, 10, 0)
    assert 0 <= found.overfitting_rate <= 1
    assert found.point632 <= found.point632_plus <= max(apparent, out_of_bag) + 1e-9
    if out_of_bag >= chance > apparent:
        assert found.point632_plus == pytest.approx(0.632 * out_of_bag + 0.368 * chance)


@pytest.mark.parametrize(("loss", "chance"), [("mse", 3), ("mae", (6 / np.pi) ** 0.5)])
def test_memory_is_linear_in_the_rows(loss, chance):
    X = RANDOM.normal(size=(50_000, 1))
    y = X[:, 0] + RANDOM.normal(size=50_000)
    prediction_error(LinearRegression(), X[:9], y[:9], resamples=5)  # Loads the kernels.
    tracemalloc.start()
    found = prediction_error(LinearRegression(), X, y, loss=loss, resamples=20, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * y.nbytes
    assert found.no_information == pytest.approx(chance, rel=0.03)


def test_reports_rows_never_out_of_bag_and_its_seed():
    with pytest.warns(hs.HowsureWarning, match="Raise resamples"):
        found = prediction_error(LinearRegression(), X, Y, resamples=2)
    drawn = hs.resample(Y, resamples=2, indices=True, seed=found.seed)
    never = 45 - len({row for _, out in drawn for row in out})
    assert f"45 rows ({never} never out of bag)" in repr(found)
    assert json.loads(json.dumps(found.to_dict()))["never_out_of_bag"] == never


@pytest.mark.parametrize(
    ("estimator", "y", "options", "message"),
    [
        (LinearRegression(), Y, {"loss": "brier"}, "Choose from: mse, mae"),
        (LinearRegression(), Y, {"loss": lambda y, f: np.mean(y - f)}, "for each row"),
        (LinearRegression(), Y, {"scheme": hs.Subsample()}, "full size"),
        (LinearRegression(), Y, {"resamples": 0}, "resamples must lie"),
        (LinearRegression(), np.c_[Y, Y], {}, "one outcome"),
        (SVC(), LABELS, {"loss": "log_loss"}, "no probabilities"),
    ],
)
def test_refusals(estimator, y, options, message):
    with pytest.raises(hs.HowsureError, match=message):
        prediction_error(estimator, X, y, **options)

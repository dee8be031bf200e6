"""Estimators that wrap others, with and without scikit-learn's metadata routing."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostRegressor, StackingClassifier
from sklearn.linear_model import LogisticRegression, RANSACRegressor, Ridge
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from howsure.ml import BaggingClassifier, BaggingRegressor, prediction_error
from howsure.ml.parallel import _sizes

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 3))
Y = X[:, 0] + RANDOM.normal(size=80)


def predictions(estimator, y=Y, **arguments):
    return BaggingRegressor(estimator, 4, random_state=1).fit(X, y, **arguments).predict(X)


def test_a_wrapper_of_a_model_without_weights_gets_repeated_rows():
    neighbours, outcomes = KNeighborsRegressor(), np.column_stack([Y, -Y])
    wrapped = predictions(MultiOutputRegressor(neighbours), outcomes)
    np.testing.assert_allclose(wrapped, predictions(neighbours, outcomes))
    calibrated = CalibratedClassifierCV(KNeighborsClassifier(), ensemble=False)
    [model] = BaggingClassifier(calibrated, 1, random_state=1).fit(X, Y > 0).estimators_
    assert model.calibrated_classifiers_[0].estimator.n_samples_fit_ == len(X)


def test_a_stack_gives_probabilities_though_it_hides_them_until_fitted():
    stack = StackingClassifier([("only", LogisticRegression())], cv=2)
    model = BaggingClassifier(stack, 3, random_state=1).fit(X, Y > 0)
    expected = np.mean([each.predict_proba(X) for each in model.estimators_], axis=0)
    np.testing.assert_allclose(model.predict_proba(X), expected)
    assert prediction_error(stack, X, Y > 0, loss="brier", resamples=3, seed=1).estimate < 0.25


@pytest.mark.parametrize(
    "estimator", [Ridge(), RANSACRegressor(), AdaBoostRegressor(n_estimators=3)], ids=str
)
def test_routing_changes_no_model(estimator):
    expected = predictions(estimator)
    with config_context(enable_metadata_routing=True):
        np.testing.assert_array_equal(predictions(estimator), expected)


def test_a_pipeline_gets_the_weights_that_it_requests():
    weights = np.linspace(1, 5, len(X))
    with config_context(enable_metadata_routing=True):
        steps = make_pipeline(Ridge().set_fit_request(sample_weight=True))
        routed = predictions(steps, sample_weight=weights)
    np.testing.assert_allclose(routed, predictions(Ridge(), sample_weight=weights))


@pytest.mark.parametrize(("count", "cells"), [(1, 9), (5, 9), (50, 9), (101, 2**20), (9, 2**30)])
@pytest.mark.parametrize("workers", [2, 3])
def test_workers_get_even_shares(count, cells, workers):
    sizes = _sizes(count, cells, workers)
    shares = [sum(sizes[worker::workers]) for worker in range(workers)]
    assert sum(shares) == count and max(shares) - min(shares) <= 1
    assert max(sizes) == 1 or max(sizes) * cells <= 2**22

"""Bagging, bootstrap splits and prediction error, on scikit-learn's estimator interface.

This package owns the fitting of users' models. Its resamples come from `howsure.resample`.
"""

from importlib.util import find_spec

from howsure.errors import missing_extra

if find_spec("sklearn") is None:
    raise ModuleNotFoundError(missing_extra("howsure.ml", "ml"), name="sklearn")

from howsure.ml.classifier import BaggingClassifier
from howsure.ml.prediction_errors import PredictionError, prediction_error
from howsure.ml.regressor import BaggingRegressor
from howsure.ml.splitter import BootstrapSplit

__all__ = [
    "BaggingClassifier",
    "BaggingRegressor",
    "BootstrapSplit",
    "PredictionError",
    "prediction_error",
]

"""Model fits on joblib's backends: the same bits as a serial run, made in other processes."""

import os
import traceback
from contextlib import contextmanager

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler
from sklearn.tree import DecisionTreeRegressor

from howsure.ml import BaggingClassifier, BaggingRegressor, prediction_error

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 3))
Y = X[:, 0] + RANDOM.normal(size=80)


@contextmanager
def backend(name):
    if name != "dask":
        with joblib.parallel_config(name, n_jobs=2):
            yield
        return
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, **options) as cluster,
        Client(cluster),
        joblib.parallel_config("dask"),
    ):
        yield


def answers():
    options = {"n_estimators": 13, "oob_score": True, "random_state": 1}
    regressor = BaggingRegressor(**options).fit(X, Y, cluster=np.arange(80) // 2)
    classifier = BaggingClassifier(**options).fit(X, Y > 0)
    error = prediction_error(DecisionTreeRegressor(), X, Y, resamples=13, seed=1)
    return [
        regressor.predict(X),
        regressor.predict_std(X),
        regressor.predict_interval(X),
        regressor.oob_prediction_,
        classifier.predict_proba(X),
        classifier.oob_score_,
        error.estimate,
    ]


def check_lambdas_run_elsewhere():
    where = FunctionTransformer(lambda X: np.full((len(X), 1), os.getpid()))
    probe = BaggingRegressor(make_pipeline(where, MinMaxScaler(), LinearRegression()), 4)
    assert os.getpid() not in {each[1].data_max_[0] for each in probe.fit(X, Y).estimators_}


@pytest.mark.parametrize("name", ["threading", "loky", "multiprocessing", "dask"])
def test_same_answers_as_a_serial_run(name):
    serial = answers()
    with backend(name):
        np.testing.assert_equal(answers(), serial)
        if name in ("loky", "dask"):
            check_lambdas_run_elsewhere()


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_progress_is_told(n_jobs):
    told = []
    prediction_error(LinearRegression(), X, Y, resamples=20, n_jobs=n_jobs, progress=told.append)
    assert told == pytest.approx(np.arange(1, 21) / 20)


def test_an_error_comes_back_with_its_own_traceback():
    def faulty_step(X):
        raise KeyError("no such feature")

    steps = make_pipeline(FunctionTransformer(faulty_step), LinearRegression())
    with pytest.raises(KeyError, match="no such feature") as caught:
        BaggingRegressor(steps, 4, n_jobs=2).fit(X, Y)
    assert "in faulty_step" in "".join(traceback.format_exception(caught.value))

"""Bootstrap splits, alone and in scikit-learn's searches."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.tree import DecisionTreeClassifier

import howsure as hs
from howsure.ml import BootstrapSplit

X, Y = load_iris(return_X_y=True)
GROUPS = np.arange(150) % 25


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(2, 30), st.integers(1, 12), st.integers(0, 1000))
def test_tests_on_just_the_rows_left_out(rows, count, seed):
    found = list(BootstrapSplit(count, random_state=seed).split(np.zeros((rows, 1))))
    assert len(found) == count
    for train, test in found:
        assert len(train) == rows
        assert list(test) == sorted(set(range(rows)) - set(train)) != []


def test_gives_the_same_rows_as_resample():
    splitter = pickle.loads(pickle.dumps(BootstrapSplit(4, cluster=GROUPS, random_state=7)))
    expected = hs.resample(Y, resamples=4, indices=True, cluster=GROUPS, seed=7)
    assert [list(a) for a, _ in splitter.split(X, Y)] == [list(a) for a, _ in expected]


def test_strata_keep_the_classes_sizes():
    for train, _ in BootstrapSplit(5, strata="y").split(X, Y):
        assert list(np.bincount(Y[train])) == [50, 50, 50]


@pytest.mark.parametrize("routing", [False, True])
def test_groups_are_clusters(routing):
    given = {"params": {"groups": GROUPS}} if routing else {"groups": GROUPS}
    with sklearn.config_context(enable_metadata_routing=routing):
        found = cross_validate(
            DecisionTreeClassifier(), X, Y, cv=BootstrapSplit(5), return_indices=True, **given
        )
    assert len(found["test_score"]) == 5
    for train, test in zip(*found["indices"].values(), strict=True):
        assert not set(GROUPS[train]) & set(GROUPS[test])


def test_blocks_follow_a_column_of_times_and_lengthen_with_dependence():
    random = np.random.default_rng(0)
    day, noise = random.permutation(400), random.normal(size=400)
    frame = pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")})

    def unbroken(series):
        [(train, _)] = BootstrapSplit(1, time="day", random_state=0).split(frame, series[day])
        return np.mean(np.diff(day[train]) == 1)

    assert unbroken(lfilter([1], [1, -0.9], noise)) > 0.97 > 0.95 > unbroken(noise)
    [(train, _)] = BootstrapSplit(1, time="day", random_state=0).split(frame)
    assert np.mean(np.diff(day[train]) == 1) > 0.8


def test_grid_search():
    folds = BootstrapSplit(8, strata="y", random_state=0)
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 3]}, cv=folds).fit(X, Y)
    assert (search.best_params_, search.n_splits_) == ({"max_depth": 3}, 8)


def test_refusals():
    with pytest.raises(hs.HowsureError, match="n_splits"):
        BootstrapSplit(0)
    with pytest.raises(hs.HowsureError, match="one of the two"):
        BootstrapSplit(cluster=GROUPS).split(X, Y, GROUPS)
    with pytest.raises(hs.HowsureError, match="Every stratum has one row"):
        list(BootstrapSplit(strata=np.arange(150)).split(X))

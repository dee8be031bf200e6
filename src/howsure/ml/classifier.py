"""Bagging for classes."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.tree import DecisionTreeClassifier

from howsure.arrays import Array, Floats
from howsure.errors import HowsureError
from howsure.ml.bagging import Bagging
from howsure.ml.inputs import offers
from howsure.options import choice


class BaggingClassifier(ClassifierMixin, Bagging):  # type: ignore[misc]
    """Average a classifier over resamples of rows, clusters or blocks.

    Parameters
    ----------
    estimator : classifier or pipeline, optional
        By default a decision tree.
    n_estimators : int, default 100
        How many resamples, each with its own model.
    voting : {"auto", "soft", "hard"}, default "auto"
        Soft averages probabilities, and hard counts votes. Auto is soft if there are probabilities.
    scheme : Scheme, optional
        hs.Blocks(), hs.Subsample(size) or hs.Poisson(). By default, units with replacement.
    oob_score : bool, str or callable, default False
        Score each row by the models that left it out: True for accuracy, or a scorer, its
        name, or a metric.
    n_jobs : int, optional
        How many workers fit models. By default, joblib's setting.
    random_state : int, Generator or RandomState, optional
        The same seed gives the same resamples.
    verbose : int, default 0
        1 shows a progress bar after a second.

    Attributes
    ----------
    estimators_ : list
        The fitted models.
    seed_ : int
        The seed that was used.
    oob_score_ : float
        With `oob_score`: the score over the rows that were ever out of bag.
    oob_prediction_, oob_counts_ : ndarray
        With `oob_score`: each row's prediction by the models that left it out, and their number.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = BaggingClassifier(n_estimators=30, oob_score=True, random_state=1)
    >>> model.fit(X, y, strata=y).oob_score_ > 0.9
    True
    """

    _default_estimator = DecisionTreeClassifier

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 100,
        *,
        voting: str = "auto",
        scheme: Any = None,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator, self.n_estimators, self.voting = estimator, n_estimators, voting
        self.scheme, self.oob_score = scheme, oob_score
        self.n_jobs, self.random_state, self.verbose = n_jobs, random_state, verbose

    def predict(self, X: Any) -> Array:
        """The likeliest class. A tie goes to the first in `classes_`.

        Parameters
        ----------
        X : array or data frame
            Rows with the columns that `fit` had.

        Returns
        -------
        ndarray
            A label for each row.
        """
        places = self._mean(X).argmax(axis=1)
        return np.asarray(self.classes_[places])

    def predict_proba(self, X: Any) -> Floats:
        """Each class's mean probability, or its proportion of the votes.

        Parameters
        ----------
        X : array or data frame
            Rows with the columns that `fit` had.

        Returns
        -------
        ndarray
            A row for each row of X, and a column for each of `classes_`.
        """
        return self._mean(X)

    def predict_log_proba(self, X: Any) -> Floats:
        """The natural logarithm of `predict_proba`.

        Parameters
        ----------
        X : array or data frame
            Rows with the columns that `fit` had.

        Returns
        -------
        ndarray
            A row for each row of X, and a column for each of `classes_`.
        """
        with np.errstate(divide="ignore"):
            return np.log(self._mean(X))

    def _averages(self, estimator: Any) -> bool:
        choice("way of voting", self.voting, ("auto", "soft", "hard"))
        able = offers(estimator, "predict_proba")
        if self.voting == "soft" and not able:
            raise HowsureError(
                f'{type(estimator).__name__} gives no probabilities to average. Use voting="hard".'
            )
        return able and self.voting != "hard"

    def _keep_out_of_bag(self, means: Floats) -> None:
        labels, never = self.classes_[means.argmax(axis=1)], np.isnan(means[:, 0])
        if never.any():
            labels = labels.astype(object)
            labels[never] = None
        self.oob_decision_function_, self.oob_prediction_ = means, labels

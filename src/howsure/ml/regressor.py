"""Bagging for numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsRegressor, RadiusNeighborsRegressor
from sklearn.svm import SVR, NuSVR
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import gen_batches

from howsure.arrays import Array, Bools, Floats
from howsure.errors import HowsureError
from howsure.ml import inputs
from howsure.ml.bagging import Bagging
from howsure.ml.jackknife_plus import JackknifePlus, calibration_rows
from howsure.ml.learner import Fitted
from howsure.ml.tally import Tally

_CELLS = 2**23  # Predictions held at once for intervals: models times new rows.
# These keep training rows, and predict slowly by comparing with them.
_MEMORISERS = (
    KNeighborsRegressor, RadiusNeighborsRegressor, SVR, NuSVR, KernelRidge, GaussianProcessRegressor
)  # fmt: skip


class BaggingRegressor(RegressorMixin, Bagging):  # type: ignore[misc]
    """Average a regressor over resamples of rows, clusters or blocks.

    Parameters
    ----------
    estimator : regressor or pipeline, optional
        By default a decision tree.
    n_estimators : int, default 100
        How many resamples, each with its own model.
    intervals : bool, default True
        False gives up `predict_interval`, and the work or the rows that `fit` keeps for it.
    scheme : Scheme, optional
        hs.Blocks(), hs.Subsample(size) or hs.Poisson(). By default, units with replacement.
    oob_score : bool, str or callable, default False
        Score each row by the models that left it out: True for R squared, or a scorer, its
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
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = BaggingRegressor(n_estimators=30, random_state=1).fit(X[:300], y[:300])
    >>> low, high = model.predict_interval(X[300:], level=0.9)
    >>> bool(((low <= y[300:]) & (y[300:] <= high)).mean() > 0.85)
    True
    """

    _default_estimator = DecisionTreeRegressor
    # Ready; or the rows, their outcomes and which models left them out; or given up.
    _jackknife: JackknifePlus | tuple[Any, Array, Bools] | None

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 100,
        *,
        intervals: bool = True,
        scheme: Any = None,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator, self.n_estimators, self.intervals = estimator, n_estimators, intervals
        self.scheme, self.oob_score = scheme, oob_score
        self.n_jobs, self.random_state, self.verbose = n_jobs, random_state, verbose

    def predict(self, X: Any) -> Floats:
        """The mean of the models' predictions.

        Parameters
        ----------
        X : array or data frame
            Rows with the columns that `fit` had.

        Returns
        -------
        ndarray
            A prediction for each row.
        """
        return self._mean(X)

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Floats, Floats]:
        """Where a new outcome will fall, by the jackknife+-after-bootstrap.

        Parameters
        ----------
        X : array or data frame
            Rows with the columns that `fit` had.
        level : float, default 0.95
            The proportion of new outcomes that the intervals should hold.

        Returns
        -------
        low, high : ndarray
            The ends for each row.
        """
        features = self._checked(X)
        jackknife = self._calibrated()
        rank, rows = jackknife.rank(level), np.arange(inputs.length(features))
        parts = gen_batches(len(rows), max(1, _CELLS // len(self.estimators_)))
        stacks = (np.stack(list(self._each_model(inputs.take(features, rows[p])))) for p in parts)
        low, high = np.concatenate([jackknife.ends(each, rank) for each in stacks], axis=1)
        return low, high

    def _calibrated(self) -> JackknifePlus:
        held = self._jackknife
        if held is None:
            raise HowsureError("This model was fitted with intervals=False. Fit it with True.")
        if isinstance(held, JackknifePlus):
            return held
        X, truth, left_out = held
        tally = Tally(truth.shape)
        for model, marks in zip(self.estimators_, left_out, strict=True):
            if len(rows := np.flatnonzero(marks)):
                tally.add(rows, self._read.left_out(X, rows, model))
        self._jackknife = ready = JackknifePlus(left_out, np.abs(truth - tally.means()))
        return ready

    def _needs_out_of_bag(self, estimator: Any) -> bool:
        """Rows are kept for later only beside models that hold training rows anyway."""
        parts = [estimator, *estimator.get_params().values()]
        return bool(self.intervals) and not any(isinstance(part, _MEMORISERS) for part in parts)

    def _collect(
        self, fits: Iterator[Fitted], tally: Tally, X: Any, truth: Array, weights: Floats | None
    ) -> list[Any]:
        self._jackknife = None
        if not self.intervals:
            return [fitted.model for fitted in fits]
        rows, models, left_out = calibration_rows(len(truth), weights, self.seed_), [], []
        for fitted in fits:
            marks = np.zeros(len(truth), bool)
            marks[fitted.out_of_bag] = True
            models.append(fitted.model)
            left_out.append(marks[rows])
        if tally.counts.any():
            self._jackknife = JackknifePlus(np.array(left_out), np.abs(truth - tally.means())[rows])
        else:  # The first predict_interval does the work.
            self._jackknife = inputs.take(X, rows), truth[rows], np.array(left_out)
        return models

    def _keep_out_of_bag(self, means: Floats) -> None:
        self.oob_prediction_ = means

"""What bagged classifiers and regressors share."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from howsure.arrays import Array, Floats
from howsure.errors import HowsureError
from howsure.ml import inputs
from howsure.ml.arguments import checked_arguments
from howsure.ml.learner import Fitted, Learner, Training
from howsure.ml.parallel import spread
from howsure.ml.scoring import Replay, rehearse, scorer_of
from howsure.ml.splits import MAX_FITS, draw_splits, seed_of
from howsure.ml.tally import Tally
from howsure.options import whole_number


class Bagging(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    _default_estimator: ClassVar[type]

    estimator: Any
    n_estimators: int
    scheme: Any
    oob_score: Any
    n_jobs: int | None
    random_state: Any
    verbose: int

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        cluster: Any = None,
        strata: Any = None,
        time: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Fit a model to each resample.

        Parameters
        ----------
        X, y : array or data frame, and array
            The predictors and the outcome.
        sample_weight : array, optional
            It stays with its row and goes to the estimator, which must accept it.
        cluster, strata, time : array or str, optional
            The design: each is an array, the name of a column of X, or "y".
        **fit_params
            For the estimator's `fit`. One with a value for each row is resampled with the rows.

        Returns
        -------
        self
            Fitted.
        """
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)  # Nothing of an earlier fit may outlive this one.
        estimator, count = self._checked_estimator(), self.n_estimators
        seed = seed_of(self.random_state)
        features = self._features(estimator, X, reset=True)
        truth, classes = inputs.outcomes(estimator, features, y)
        learner = Learner(estimator, classes, self._averages(estimator), seed)
        arguments = checked_arguments(estimator, sample_weight, fit_params, len(truth))
        named = X if hasattr(X, "columns") else features
        splits = draw_splits(
            named, truth, count, seed, self.scheme, cluster=cluster, strata=strata, time=time
        )
        scorer, weights = scorer_of(self.oob_score, classes), arguments.get("sample_weight")
        if scorer is not None:
            rehearse(scorer, named, truth, classes, weights)
        fits = learner.fit_each(
            Training(features, truth, arguments),
            splits,
            count=count,
            keep=True,
            predict=scorer is not None or self._needs_out_of_bag(estimator),
            n_jobs=self.n_jobs,
            progress=bool(self.verbose),
        )
        self.estimator_, self.seed_, self._read = estimator, seed, learner.read
        if classes is not None:
            self.classes_, self.n_classes_ = classes, len(classes)
        tally = Tally(truth.shape if classes is None else (len(truth), len(classes)))
        models = self._collect(_tallied(fits, tally), tally, features, truth, weights)
        if scorer is not None:
            self._score(scorer, tally, named, truth, weights)
        self.estimators_ = models
        return self

    def _score(
        self, scorer: Any, tally: Tally, X: Any, truth: Array, weights: Floats | None
    ) -> None:
        rows, means = tally.scored_rows("n_estimators", depth=4), tally.means()
        replay = Replay(inputs.take(X, rows), means[rows], getattr(self, "classes_", None))
        score = replay.scored(scorer, truth[rows], None if weights is None else weights[rows])
        if math.isnan(score):
            raise HowsureError(
                "The score is undefined on the rows that were out of bag, which may lack a "
                "class. Raise n_estimators, or choose another oob_score."
            )
        self.oob_score_, self.oob_counts_ = score, tally.counts
        self.n_never_oob_ = len(truth) - len(rows)
        self._keep_out_of_bag(means)

    def predict_std(self, X: Any) -> Floats:
        """The standard deviation of the models' predictions, or of each class's probability.

        It says how much one model depends on the sample, and leaves out the outcome's own noise.

        Parameters
        ----------
        X : array or data frame
            Rows with the columns that `fit` had.

        Returns
        -------
        ndarray
            A value for each row, or for each row and class.
        """
        each = self._predictions(X)
        if len(self.estimators_) < 2:
            raise HowsureError("One model has no spread. Raise n_estimators, and fit again.")
        mean = next(each).copy()
        scatter = np.zeros_like(mean)
        for count, predictions in enumerate(each, 2):
            step = predictions - mean
            mean += step / count
            scatter += step * (predictions - mean)
        return np.sqrt(scatter / (len(self.estimators_) - 1))

    def _averages(self, estimator: Any) -> bool:
        """Whether to average probabilities, rather than count votes."""
        return False

    def _needs_out_of_bag(self, estimator: Any) -> bool:
        return False

    def _collect(
        self, fits: Iterator[Fitted], tally: Tally, X: Any, truth: Array, weights: Floats | None
    ) -> list[Any]:
        """Run through the fits, which fills the tally, and give the models."""
        return [fitted.model for fitted in fits]

    def _keep_out_of_bag(self, means: Floats) -> None:
        raise NotImplementedError

    def _estimator(self) -> Any:
        return self._default_estimator() if self.estimator is None else self.estimator

    def _checked_estimator(self) -> Any:
        estimator = self._estimator()
        inputs.check_estimator(estimator)
        kind, own = get_tags(estimator).estimator_type, get_tags(self).estimator_type
        if kind != own:
            raise HowsureError(
                f"{type(estimator).__name__} is a {kind}. Use Bagging{kind.title()}, or a {own}."
            )
        whole_number("n_estimators", self.n_estimators, 1, MAX_FITS)
        return estimator

    def _features(self, estimator: Any, X: Any, reset: bool = False) -> Any:
        framed = hasattr(X, "columns")  # Wrong names explain more than the values under them.
        X = X if framed else inputs.features(estimator, X)
        flat = len(X.shape) == 1
        with inputs.refusing("Reshape your data to a row for each case." if flat else ""):
            validate_data(self, X, "no_validation", reset=reset, skip_check_array=True)
        return inputs.features(estimator, X) if framed else X

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        features = self._features(self.estimator_, X)
        if not inputs.length(features):
            raise HowsureError("X has no rows. Give at least one to predict for.")
        return features

    def _predictions(self, X: Any) -> Iterator[Floats]:
        return self._each_model(self._checked(X))

    def _each_model(self, features: Any) -> Iterator[Floats]:
        """In the models' order, so that sums have the same bits on any backend."""
        models, cells = self.estimators_, inputs.length(features) * self._read.width
        return spread(
            self._read,
            (features,),
            models,
            count=len(models),
            cells=cells,
            n_jobs=self.n_jobs,
            prefer="threads",
        )

    def _mean(self, X: Any) -> Floats:
        each = self._predictions(X)
        total = next(each).copy()
        for predictions in each:
            total += predictions
        return total / len(self.estimators_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")

    def __sklearn_tags__(self) -> Any:
        tags, estimator = super().__sklearn_tags__(), self._estimator()
        if isinstance(estimator, BaseEstimator):
            inner = get_tags(estimator).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags


def _tallied(fits: Iterator[Fitted], tally: Tally) -> Iterator[Fitted]:
    for fitted in fits:
        if fitted.predictions is not None:
            tally.add(fitted.out_of_bag, fitted.predictions)
        yield fitted

"""A model's error on new rows, by the estimators of Efron and Tibshirani (1997)."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from howsure.engine.progress import Watcher
from howsure.errors import HowsureError
from howsure.ml import inputs
from howsure.ml.learner import Learner, Training
from howsure.ml.losses import loss_of, no_information
from howsure.ml.splits import MAX_FITS, draw_splits, seed_of
from howsure.ml.tally import Tally
from howsure.options import whole_number

_IN_BAG, _OUT_OF_BAG = 0.632, 0.368


@dataclass(frozen=True, repr=False)
class PredictionError:
    """Mean losses, from `prediction_error`.

    Attributes
    ----------
    estimate, point632_plus : float
        `point632`, moved towards `out_of_bag` as the overfitting rate rises.
    point632 : float
        0.368 `apparent` + 0.632 `out_of_bag`.
    apparent : float
        The loss on the training rows, which is too low.
    out_of_bag : float
        Each row's mean loss under the models that left it out, averaged over the rows.
    no_information : float
        The loss over all pairings of an outcome with a prediction.
    overfitting_rate : float
        (`out_of_bag` - `apparent`) / (`no_information` - `apparent`), held between 0 and 1.
    loss : str
        The name of the loss.
    n, never_out_of_bag, resamples, seed : int
        The rows, those that no resample left out, the resamples, and their seed.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> error = prediction_error(GaussianNB(), *load_iris(return_X_y=True), resamples=30, seed=1)
    >>> error.loss, round(error.apparent, 2)
    ('error_rate', 0.04)
    """

    loss: str
    apparent: float
    out_of_bag: float
    no_information: float
    n: int
    never_out_of_bag: int
    resamples: int
    seed: int

    @property
    def point632(self) -> float:
        return _OUT_OF_BAG * self.apparent + _IN_BAG * self.out_of_bag

    @property
    def overfitting_rate(self) -> float:
        """0 if new rows are predicted as well as the training rows, 1 if no better than chance."""
        return self._excess / (self.no_information - self.apparent) if self._excess else 0.0

    @property
    def point632_plus(self) -> float:
        shift = _OUT_OF_BAG * self.overfitting_rate
        return self.point632 + self._excess * _IN_BAG * shift / (1 - shift)

    @property
    def estimate(self) -> float:
        return self.point632_plus

    @property
    def _excess(self) -> float:
        return max(0.0, min(self.out_of_bag, self.no_information) - self.apparent)

    def to_dict(self) -> dict[str, Any]:
        """The fields and the estimates.

        Returns
        -------
        dict
            Plain values, fit for JSON.
        """
        derived = ("estimate", "point632", "point632_plus", "overfitting_rate")
        return asdict(self) | {name: getattr(self, name) for name in derived}

    def __repr__(self) -> str:
        figures = {
            ".632+ (the estimate)": self.point632_plus,
            ".632": self.point632,
            "out of bag": self.out_of_bag,
            "on the training rows": self.apparent,
            "with no information": self.no_information,
            "overfitting rate": self.overfitting_rate,
        }
        never = f" ({self.never_out_of_bag:,} never out of bag)" if self.never_out_of_bag else ""
        heading = (
            f"Prediction error ({self.loss}): {self.n:,} rows{never}, "
            f"{self.resamples:,} resamples, seed {self.seed}"
        )
        return "\n".join([heading, *(f"  {name:<22}{x:.4g}" for name, x in figures.items())])


def prediction_error(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    loss: Any = None,
    cluster: Any = None,
    strata: Any = None,
    time: Any = None,
    scheme: Any = None,
    resamples: int = 200,
    seed: Any = None,
    n_jobs: int | None = None,
    progress: Watcher = None,
) -> PredictionError:
    """Estimate the mean loss, on new rows, of the estimator fitted to all of X and y.

    Parameters
    ----------
    estimator : classifier, regressor or pipeline
        It is copied, and fitted to all the rows and to each resample.
    X, y : array or data frame, and array
        The predictors and the outcome.
    loss : str or callable, optional
        "error_rate" (the default), "log_loss" or "brier" for a classifier; "mse" (the default)
        or "mae" for a regressor; or a function `(truth, predicted)` that gives each row's loss.
    cluster, strata, time : array or str, optional
        The design: each is an array, the name of a column of X, or "y".
    scheme : Scheme, optional
        hs.Blocks(), hs.Subsample(size) or hs.Poisson(). By default, units with replacement.
    resamples : int, default 200
        How many to draw, each with its own fit.
    seed : int or Generator, optional
        The same seed gives the same resamples.
    n_jobs : int, optional
        How many workers fit models. By default, joblib's setting.
    progress : bool or callable, optional
        Show a bar after a second, or tell a function the fraction done.

    Returns
    -------
    PredictionError
        Its `estimate` is Efron and Tibshirani's .632+.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> error = prediction_error(DecisionTreeClassifier(), X, y, resamples=50, seed=1)
    >>> error.apparent < error.point632 < error.point632_plus < error.out_of_bag
    True
    """
    inputs.check_estimator(estimator)
    whole_number("resamples", resamples, 1, MAX_FITS)
    features, seed = inputs.features(estimator, X), seed_of(seed, "seed")
    truth, classes = inputs.outcomes(estimator, features, y)
    measure, rows = loss_of(loss, classes), len(truth)
    _check_request(estimator, measure.soft, scheme, truth.ndim)
    named = X if hasattr(X, "columns") else features
    splits = draw_splits(
        named, truth, resamples, seed, scheme, cluster=cluster, strata=strata, time=time
    )
    learner, data = Learner(estimator, classes, measure.soft, seed), Training(features, truth, {})
    own = learner.read(features, learner.fit_all(data))
    apparent, tally = float(measure(truth, own).mean()), Tally((rows,))
    for _, left_out, predictions in learner.fit_each(
        data, splits, count=resamples, keep=False, predict=True, n_jobs=n_jobs, progress=progress
    ):
        if predictions is not None:
            tally.add(left_out, measure(truth[left_out], predictions))
    scored = tally.scored_rows("resamples")
    out_of_bag = float(np.mean(tally.means()[scored]))
    chance = no_information(measure, truth, own, seed)
    return PredictionError(
        measure.name, apparent, out_of_bag, chance, rows, rows - len(scored), resamples, seed
    )


def _check_request(estimator: Any, soft: bool, scheme: Any, dimensions: int) -> None:
    if soft and not inputs.offers(estimator, "predict_proba"):
        raise HowsureError(
            f'{type(estimator).__name__} gives no probabilities. Use loss="error_rate".'
        )
    if getattr(scheme, "models_tail", False):
        raise HowsureError("The .632 rules need resamples of full size. Use the default scheme.")
    if dimensions > 1:
        raise HowsureError("prediction_error takes one outcome. Call it for each column of y.")

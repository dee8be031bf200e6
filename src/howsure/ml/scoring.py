"""Score out-of-bag predictions by any of scikit-learn's scorers or metrics."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from howsure.arrays import Array, Floats
from howsure.errors import HowsureError, silenced, unknown

# What scikit-learn's metrics call their second argument, when it is not a label.
_SOFT = re.compile("prob|score|decision")
_REMEDIES = {
    "sample_weight": "Give the function a sample_weight argument, as the score is weighted too.",
    "pos_label": "Name the positive class, as in functools.partial(f1_score, pos_label='spam').",
    "": "Choose a score that suits y, or set a metric's options with functools.partial.",
}


def scorer_of(asked: Any, classes: Array | None) -> Any:
    """From a flag, a scorer's name, a scorer(model, X, y) or a metric(truth, predicted)."""
    if isinstance(asked, bool | np.bool_):
        return get_scorer("r2" if classes is None else "accuracy") if asked else None
    if callable(asked):
        return _of_function(asked, classes)
    if not isinstance(asked, str) or asked not in get_scorer_names():
        raise unknown("scorer", asked, get_scorer_names(), "scikit-learn, for oob_score")
    return get_scorer(asked)


def _of_function(function: Callable[..., float], classes: Array | None) -> Any:
    """A metric takes just two arguments in order, and a scorer's second is X."""
    parameters = inspect.signature(function).parameters.values()
    places = [each for each in parameters if each.kind < each.VAR_POSITIONAL]
    if len(places) < 2 or places[1].name == "X" or any(p.default is p.empty for p in places[2:]):
        return function
    # Before scikit-learn 1.9, log_loss calls its probabilities y_pred.
    soft = _SOFT.search(places[1].name) or "log_loss" in repr(function)
    method = "predict_proba" if soft and classes is not None else "predict"
    return make_scorer(function, response_method=method)


class Replay(BaseEstimator):  # type: ignore[misc]
    """Stands in for the ensemble before a scorer, and answers with out-of-bag predictions."""

    def __init__(self, X: Any, means: Floats, classes: Array | None) -> None:
        self.X, self.means, self.classes = X, means, classes

    @property
    def classes_(self) -> Array | None:
        return self.classes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes is None else "classifier"
        return tags

    def predict_proba(self, X: Any) -> Floats:
        if X is not self.X:
            raise HowsureError(
                "An out-of-bag scorer must predict for the very X that it is given. "
                "Predict first, then select among the predictions."
            )
        return self.means

    def predict(self, X: Any) -> Array:
        means = self.predict_proba(X)
        return means if self.classes is None else self.classes[means.argmax(axis=1)]

    def scored(self, scorer: Callable[..., float], y: Array, weights: Floats | None) -> float:
        truth = y if self.classes is None else self.classes[y]
        weighting = {} if weights is None else {"sample_weight": weights}
        try:
            return float(scorer(self, self.X, truth, **weighting))
        except HowsureError:
            raise
        except (ValueError, TypeError, AttributeError) as error:
            remedy = next(text for word, text in _REMEDIES.items() if word in str(error))
            raise HowsureError(f"oob_score cannot score these data: {error}\n{remedy}") from error


def rehearse(
    scorer: Callable[..., float], X: Any, y: Array, classes: Array | None, weights: Floats | None
) -> None:
    """Score made-up predictions, so that an unsuitable scorer is refused before any fit."""
    if classes is None:
        means = (y + y.mean(axis=0)) / 2
    else:
        means = ((y[:, None] == np.arange(len(classes))) + 1 / len(classes)) / 2
    with silenced():
        Replay(X, means, classes).scored(scorer, y, weights)

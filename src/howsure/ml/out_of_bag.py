"""Each row's mean over the models that left it out, and its score by any scorer."""

import inspect
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from howsure.arrays import Array, Floats, Ints
from howsure.errors import HowsureError, HowsureWarning, unknown

# What scikit-learn's metrics call their second argument, when it is not a label.
_SOFT = re.compile("prob|score|decision")
_REMEDIES = {
    "sample_weight": "Give the function a sample_weight argument, as the score is weighted too.",
    "pos_label": "Name the positive class, as in functools.partial(f1_score, pos_label='spam').",
    "": "Choose a score that suits y, or set a metric's options with functools.partial.",
}


class Tally:
    """Running totals for each row, so that memory does not grow with the number of models."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._totals, self.counts = np.zeros(shape), np.zeros(shape[0], np.int64)

    def add(self, rows: Ints, values: Floats) -> None:
        self._totals[rows] += values.reshape(len(rows), *self._totals.shape[1:])
        self.counts[rows] += 1

    def means(self) -> Floats:
        """NaN marks a row that was never out of bag."""
        return np.asarray((self._totals.T / np.where(self.counts, self.counts, np.nan)).T)

    def scored_rows(self, option: str) -> Ints:
        """The rows that were ever out of bag, with a warning if there are others."""
        rows, total = np.flatnonzero(self.counts), len(self.counts)
        remedy = f"Raise {option}. A stratum with only one row or cluster is always in the bag."
        if len(rows) < 2:
            raise HowsureError(f"{len(rows)} of {total:,} rows were ever out of bag. {remedy}")
        if len(rows) < total:
            warnings.warn(
                f"{total - len(rows):,} of {total:,} rows were never out of bag, and are left out "
                f"of the out-of-bag score. {remedy}",
                HowsureWarning,
                stacklevel=3,
            )
        return rows


def scorer_of(asked: Any, classes: Array | None) -> Callable[..., float] | None:
    """From a flag, a scorer's name, a scorer(model, X, y) or a metric(truth, predicted)."""
    if isinstance(asked, bool | np.bool_):
        return get_scorer("r2" if classes is None else "accuracy") if asked else None
    if callable(asked):
        places = [
            p for p in inspect.signature(asked).parameters.values() if p.kind < p.VAR_POSITIONAL
        ]
        if (
            len(places) < 2
            or places[1].name == "X"
            or any(p.default is p.empty for p in places[2:])
        ):
            return asked  # type: ignore[no-any-return]
        # Before scikit-learn 1.9, log_loss calls its probabilities y_pred.
        soft = _SOFT.search(places[1].name) or "log_loss" in repr(asked)
        method = "predict_proba" if soft and classes is not None else "predict"
        return make_scorer(asked, response_method=method)  # type: ignore[no-any-return]
    if not isinstance(asked, str) or asked not in get_scorer_names():
        raise unknown("scorer", asked, get_scorer_names(), "scikit-learn, for oob_score")
    return get_scorer(asked)  # type: ignore[no-any-return]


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
    with warnings.catch_warnings(action="ignore"):
        Replay(X, means, classes).scored(scorer, y, weights)

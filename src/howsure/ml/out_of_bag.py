"""Each row's mean over the models that left it out, and its score by any scorer."""

import inspect
import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from howsure.arrays import Array, Floats, Ints
from howsure.errors import HowsureError, HowsureWarning, unknown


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

    def scored_rows(self, option: str, depth: int) -> Ints:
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
                stacklevel=depth + 1,
            )
        return rows


def scorer_of(asked: Any, default: str) -> Callable[..., float] | None:
    """From a flag, a scorer's name, a scorer(model, X, y) or a metric(truth, predicted)."""
    if isinstance(asked, bool | np.bool_):
        return get_scorer(default) if asked else None
    if callable(asked):
        parameters = inspect.signature(asked).parameters.values()
        needed = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
        return make_scorer(asked) if len(needed) == 2 else asked  # type: ignore[no-any-return]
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
        score = float(scorer(self, self.X, truth, **weighting))
        if math.isnan(score):
            raise HowsureError(
                "The score is undefined on the rows that were out of bag, which may lack a class. "
                "Raise n_estimators, or choose another oob_score."
            )
        return score

"""Fit one estimator to many resamples, and read the fitted models' predictions alike."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils import check_array
from sklearn.utils.validation import has_fit_parameter

from howsure.arrays import Array, Floats, Ints
from howsure.engine.progress import Progress, Watcher
from howsure.errors import HowsureError, unknown
from howsure.ml.inputs import length, refusing, take
from howsure.ml.parallel import spread
from howsure.schemes.keys import derive
from howsure.verbs.resample import Split


@dataclass(frozen=True)
class Reader:
    """Gives a regressor's predictions, or a classifier's vote or probability for every class."""

    classes: int | None = None
    soft: bool = False

    def __call__(self, X: Any, model: Any) -> Floats:
        if self.classes is None:
            return np.asarray(model.predict(X), np.float64)
        if self.soft and len(model.classes_) == self.classes:
            return np.asarray(model.predict_proba(X), np.float64)
        shares = np.zeros((length(X), self.classes))
        if self.soft:
            shares[:, model.classes_] = model.predict_proba(X)
        else:
            shares[np.arange(len(shares)), model.predict(X)] = 1
        return shares


class Fitted(NamedTuple):
    """A model, if it was kept, and its predictions for the rows that it left out, if asked for."""

    model: Any
    out_of_bag: Ints
    predictions: Floats | None


class Learner:
    """An estimator made ready to fit. A classifier's labels are their places in `classes`."""

    def __init__(self, estimator: Any, classes: Array | None, soft: bool, seed: int) -> None:
        self.template, self.seed = clone(estimator), seed
        self.read = Reader(None if classes is None else len(classes), soft)
        self.takes_weights = has_fit_parameter(estimator, "sample_weight")
        parameters = self.template.get_params()
        self._seeded = [name for name in parameters if name.split("__")[-1] == "random_state"]
        for name, value in parameters.items():
            if classes is not None and name.endswith("class_weight") and isinstance(value, dict):
                self.template.set_params(**{name: _by_place(value, classes.tolist())})

    def fit(self, X: Any, y: Array, extras: Mapping[str, Any], rows: Ints, number: int) -> Any:
        """Rows out of the bag never reach the model, even with a weight of 0."""
        repeats = None
        if self.takes_weights:  # Distinct rows fit faster, and cannot leak across inner folds.
            repeats = np.bincount(rows, minlength=len(y)) * extras.get("sample_weight", 1.0)
            rows = np.flatnonzero(repeats)
        if not len(rows):
            raise HowsureError("A resample has no row with any weight. Give more such rows.")
        given = {k: take(v, rows) if _is_by_row(v, len(y)) else v for k, v in extras.items()}
        if repeats is not None:
            given["sample_weight"] = repeats[rows]
        X, y = take(X, rows), y[rows]
        if self.read.classes is not None and y.min() == y.max():  # Many classifiers refuse this.
            return DummyClassifier().fit(np.zeros((len(y), 1)), y)
        model = copy.deepcopy(self.template)
        model.set_params(**{name: derive(self.seed, name, number) % 2**31 for name in self._seeded})
        with config_context(skip_parameter_validation=True if number else None):
            model.fit(X, y, **given)
        return model

    def fit_each(
        self,
        X: Any,
        y: Array,
        extras: Mapping[str, Any],
        splits: Iterator[Split],
        *,
        count: int,
        keep: bool,
        predict: bool,
        n_jobs: int | None,
        progress: Watcher,
    ) -> Iterator[Fitted]:
        shared, cells = (self, X, y, extras, keep, predict), len(y) * (self.read.classes or 1)
        fits = spread(_fitted, shared, enumerate(splits), count=count, cells=cells, n_jobs=n_jobs)
        with closing(Progress(progress)) as bar:
            for fitted in fits:
                bar.advance(1 / count)
                yield fitted

    def checked(self, extras: Mapping[str, Any], rows: int) -> dict[str, Any]:
        """The arguments for each fit, with `sample_weight` as an array."""
        for name in extras.keys() & {"groups", "clusters"}:
            if name == "clusters" or not hasattr(self.template, "cv"):
                raise HowsureError(f"fit has no option {name!r}. Use cluster= instead.")
        others = {name: value for name, value in extras.items() if name != "sample_weight"}
        if extras.get("sample_weight") is None:
            return others
        if not self.takes_weights:
            raise HowsureError(
                f"{type(self.template).__name__} takes no sample_weight. Leave it out; or, for a "
                "pipeline, name the step, as in ridge__sample_weight."
            )
        return others | {"sample_weight": _weights(extras["sample_weight"], rows)}


def _fitted(
    learner: Learner,
    X: Any,
    y: Array,
    extras: Mapping[str, Any],
    keep: bool,
    predict: bool,
    item: tuple[int, Split],
) -> Fitted:
    number, (rows, out_of_bag) = item
    model = learner.fit(X, y, extras, rows, number)
    if not (predict and len(out_of_bag)):
        return Fitted(model if keep else None, out_of_bag[:0], None)
    return Fitted(model if keep else None, out_of_bag, learner.read(take(X, out_of_bag), model))


def _is_by_row(value: Any, rows: int) -> bool:
    sized = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    return sized and length(value) == rows


def _by_place(weights: Mapping[Any, float], classes: list[Any]) -> dict[int, float]:
    for label in weights.keys() - classes:
        raise unknown("class", label, classes, "y, for class_weight")
    return {place: weights.get(label, 1.0) for place, label in enumerate(classes)}


def _weights(given: Any, rows: int) -> Floats:
    with refusing():
        weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,) or weights.min() < 0 or not weights.any():
        raise HowsureError(
            f"sample_weight needs one number for each of the {rows:,} rows, none negative and "
            "not all zero."
        )
    return np.asarray(weights)

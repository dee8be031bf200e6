"""Fit one estimator to many resamples, and read the fitted models' predictions alike."""

import copy
import inspect
import warnings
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
from howsure.errors import HowsureError, HowsureWarning, unknown
from howsure.ml.inputs import length, refusing, take
from howsure.ml.parallel import spread
from howsure.schemes.keys import derive
from howsure.verbs.resample import Split

_MEANT = {"groups": "cluster", "clusters": "cluster", "weights": "sample_weight"}


@dataclass(frozen=True)
class Reader:
    """Gives a regressor's predictions, or a classifier's vote or probability for every class."""

    classes: Array | None
    soft: bool

    @property
    def width(self) -> int:
        return 1 if self.classes is None else len(self.classes)

    def __call__(self, X: Any, model: Any) -> Floats:
        if self.classes is None:
            return np.asarray(model.predict(X), np.float64)
        if not self.soft:
            return np.asarray(np.reshape(model.predict(X), (-1, 1)) == self.classes, np.float64)
        if len(model.classes_) == self.width:
            return np.asarray(model.predict_proba(X), np.float64)
        shares = np.zeros((length(X), self.width))
        shares[:, np.searchsorted(self.classes, model.classes_)] = model.predict_proba(X)
        return shares

    def left_out(self, X: Any, rows: Ints, model: Any) -> Floats:
        try:
            return self(take(X, rows), model)
        except ValueError as error:
            raise HowsureError(
                f"A model cannot predict the rows that it left out: {error}\nA resample may lack "
                'a rare category, so give any encoder handle_unknown="ignore".'
            ) from error


class Fitted(NamedTuple):
    """A model, if it was kept, and its predictions for the rows that it left out, if asked for."""

    model: Any
    out_of_bag: Ints
    predictions: Floats | None


class Learner:
    """An estimator made ready to fit. A classifier's `y` holds places in `classes`."""

    def __init__(self, estimator: Any, classes: Array | None, soft: bool, seed: int) -> None:
        self.template, self.seed = clone(estimator), seed
        if classes is not None and isinstance(classes[0], str):
            classes = classes.astype(str)  # Sorts far faster than objects, in every fit.
        self.read = Reader(classes, soft)
        self.takes_weights = has_fit_parameter(estimator, "sample_weight")
        parameters = self.template.get_params()
        self._seeded = [name for name in parameters if name.split("__")[-1] == "random_state"]
        self._by_class = {} if classes is None else _by_class(parameters, classes.tolist())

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
        settings: dict[str, Any] = {n: derive(self.seed, n, number) % 2**31 for n in self._seeded}
        if (classes := self.read.classes) is not None:
            present, y = np.flatnonzero(np.bincount(y)), classes[y]
            if len(present) == 1:  # Many classifiers refuse this.
                return DummyClassifier().fit(np.zeros((len(y), 1)), y)
            settings |= {n: _among(v, classes, present) for n, v in self._by_class.items()}
        model = copy.deepcopy(self.template).set_params(**settings)
        with config_context(skip_parameter_validation=True if number else None):
            model.fit(X, y, **given)
        return model

    def fit_all(self, X: Any, y: Array, extras: Mapping[str, Any]) -> Any:
        try:
            return self.fit(X, y, extras, np.arange(len(y)), 0)
        except ValueError as error:
            name = type(self.template).__name__
            raise HowsureError(f"{name} cannot be fitted to these data: {error}") from error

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
        """Resamples that the estimator cannot fit are counted and left out, up to half of them."""
        shared, cells, failed = (self, X, y, extras, keep, predict), len(y) * self.read.width, 0
        fits = spread(_fitted, shared, enumerate(splits), count=count, cells=cells, n_jobs=n_jobs)
        with closing(Progress(progress)) as bar, closing(fits):
            for fitted in fits:
                bar.advance(1 / count)
                if isinstance(fitted, Fitted):
                    yield fitted
                    continue
                if not failed:
                    self.fit_all(X, y, extras)  # Refuses if the resample is not to blame.
                failed += 1
                why = f"{fitted}\nGive more rows of rare classes, or use a simpler estimator."
                if failed > count / 2:
                    raise HowsureError(f"Most resamples cannot be fitted: {why}")
        if failed:
            message = f"{failed:,} of {count:,} resamples could not be fitted, and are left out"
            warnings.warn(f"{message}: {why}", HowsureWarning, stacklevel=2)

    def checked(self, extras: Mapping[str, Any], rows: int) -> dict[str, Any]:
        """The arguments for each fit, with `sample_weight` as an array."""
        for name in extras.keys() - {"sample_weight"}:
            if has_fit_parameter(self.template, name):
                continue
            if name in _MEANT and not (name == "groups" and hasattr(self.template, "cv")):
                raise HowsureError(f"fit has no option {name!r}. Use {_MEANT[name]}= instead.")
            if not _may_take(self.template, name):
                own = ("sample_weight", "cluster", "strata", "time")
                raise unknown("option", name, own, "fit, or in the estimator's fit")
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
) -> Fitted | str:
    """Text says why the resample could not be fitted."""
    number, (rows, out_of_bag) = item
    try:
        model = learner.fit(X, y, extras, rows, number)
    except ValueError as error:
        return str(error)
    wanted = predict and len(out_of_bag)
    predictions = learner.read.left_out(X, out_of_bag, model) if wanted else None
    return Fitted(model if keep else None, out_of_bag, predictions)


def _may_take(estimator: Any, name: str) -> bool:
    step, _, rest = name.partition("__")
    if rest and hasattr(estimator, "named_steps"):
        inner = estimator.named_steps.get(step)
        return hasattr(inner, "fit") and _may_take(inner, rest)
    parameters = inspect.signature(estimator.fit).parameters
    return name in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def _is_by_row(value: Any, rows: int) -> bool:
    sized = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    return sized and length(value) == rows


def _by_class(parameters: Mapping[str, Any], classes: list[Any]) -> dict[str, Any]:
    """The settings that hold a value for each class: weights by label, and priors in order."""
    found: dict[str, Any] = {}
    for name, value in parameters.items():
        if name.endswith("class_weight") and isinstance(value, dict):
            for label in value.keys() - classes:
                raise unknown("class", label, classes, "y, for class_weight")
            found[name] = value
        elif name.endswith(("priors", "class_prior")) and np.ndim(value) == 1:
            if len(value) != len(classes):
                raise HowsureError(f"{name} needs a number for each of the {len(classes)} classes.")
            found[name] = np.asarray(value, np.float64)
    return found


def _among(setting: Any, classes: Array, present: Ints) -> Any:
    """Such a setting, for the classes in one resample."""
    if isinstance(setting, dict):
        return {label: setting.get(label, 1.0) for label in classes[present].tolist()}
    if not setting[present].any():
        raise HowsureError("No class in the rows has a prior above 0.")
    return setting[present] * (setting.sum() / setting[present].sum())


def _weights(given: Any, rows: int) -> Floats:
    with refusing():
        weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,) or weights.min() < 0 or not weights.any():
        raise HowsureError(
            f"sample_weight needs one number for each of the {rows:,} rows, none negative and "
            "not all zero."
        )
    return np.asarray(weights)

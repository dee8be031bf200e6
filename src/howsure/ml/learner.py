"""Fit one estimator to many resamples of the same data."""

import copy
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from howsure.arrays import Array, Floats, Ints
from howsure.engine.progress import Progress, Watcher
from howsure.errors import HowsureError, HowsureWarning
from howsure.ml.arguments import for_rows, weighs_throughout
from howsure.ml.class_settings import among, by_class
from howsure.ml.inputs import take
from howsure.ml.parallel import spread
from howsure.ml.reader import Reader
from howsure.schemes.keys import derive
from howsure.verbs.resample import Split


class Training(NamedTuple):
    """A classifier's `y` holds places in its classes. `arguments` go to the estimator's `fit`."""

    X: Any
    y: Array
    arguments: Mapping[str, Any]


class Fitted(NamedTuple):
    """A model, if it was kept, and its predictions for the rows that it left out, if asked for."""

    model: Any
    out_of_bag: Ints
    predictions: Floats | None


class Learner:
    """An estimator made ready to fit."""

    def __init__(self, estimator: Any, classes: Array | None, soft: bool, seed: int) -> None:
        self.template, self.seed = clone(estimator), seed
        if classes is not None and isinstance(classes[0], str):
            classes = classes.astype(str)  # Sorts far faster than objects, in every fit.
        self.read, self._weighs = Reader(classes, soft), weighs_throughout(estimator)
        parameters = self.template.get_params()
        self._seeded = [name for name in parameters if name.split("__")[-1] == "random_state"]
        self._by_class = {} if classes is None else by_class(parameters, classes.tolist())

    def fit(self, data: Training, rows: Ints, number: int) -> Any:
        X, y, arguments = self._resample(data, rows)
        settings = {name: derive(self.seed, name, number) % 2**31 for name in self._seeded}
        if (classes := self.read.classes) is not None:
            present, y = np.flatnonzero(np.bincount(y)), classes[y]
            if len(present) == 1:  # Many classifiers refuse this.
                return DummyClassifier().fit(np.zeros((len(y), 1)), y)
            settings |= {name: among(own, classes, present) for name, own in self._by_class.items()}
        model = copy.deepcopy(self.template).set_params(**settings)
        # Routing would refuse weights that stand for repeats, as nobody has requested them.
        routing = False if self._weighs and not data.arguments else None
        with config_context(
            skip_parameter_validation=True if number else None, enable_metadata_routing=routing
        ):
            model.fit(X, y, **arguments)
        return model

    def _resample(self, data: Training, rows: Ints) -> Training:
        """Rows out of the bag never reach the model, even with a weight of 0."""
        total, arguments = len(data.y), data.arguments
        if self._weighs:  # Distinct rows fit faster, and cannot leak across inner folds.
            repeats = np.bincount(rows, minlength=total) * arguments.get("sample_weight", 1.0)
            rows, arguments = np.flatnonzero(repeats), {**arguments, "sample_weight": repeats}
        if not len(rows):
            raise HowsureError("A resample has no row with any weight. Give more such rows.")
        return Training(take(data.X, rows), data.y[rows], for_rows(arguments, rows, total))

    def fit_all(self, data: Training) -> Any:
        try:
            return self.fit(data, np.arange(len(data.y)), 0)
        except ValueError as error:
            name = type(self.template).__name__
            raise HowsureError(f"{name} cannot be fitted to these data: {error}") from error

    def fit_each(
        self,
        data: Training,
        splits: Iterator[Split],
        *,
        count: int,
        keep: bool,
        predict: bool,
        n_jobs: int | None,
        progress: Watcher,
    ) -> Iterator[Fitted]:
        """Resamples that the estimator cannot fit are counted and left out, up to half of them."""
        work, failed = partial(self._attempt, keep=keep, predict=predict), 0
        cells = len(data.y) * self.read.width
        fits = spread(work, data, enumerate(splits), count=count, cells=cells, n_jobs=n_jobs)
        with closing(Progress(progress)) as bar, closing(fits):
            for fitted in fits:
                bar.advance(1 / count)
                if isinstance(fitted, Fitted):
                    yield fitted
                    continue
                if not failed:
                    self.fit_all(data)  # Refuses if the resample is not to blame.
                failed += 1
                why = f"{fitted}\nGive more rows of rare classes, or use a simpler estimator."
                if failed > count / 2:
                    raise HowsureError(f"Most resamples cannot be fitted: {why}")
        if failed:
            message = f"{failed:,} of {count:,} resamples could not be fitted, and are left out"
            warnings.warn(f"{message}: {why}", HowsureWarning, stacklevel=2)

    def _attempt(
        self, X: Any, y: Array, arguments: Any, item: tuple[int, Split], keep: bool, predict: bool
    ) -> Fitted | str:
        """Text says why the resample could not be fitted."""
        number, (rows, out_of_bag) = item
        try:
            model = self.fit(Training(X, y, arguments), rows, number)
        except ValueError as error:
            return str(error)
        wanted = predict and len(out_of_bag)
        predictions = self.read.left_out(X, out_of_bag, model) if wanted else None
        return Fitted(model if keep else None, out_of_bag, predictions)

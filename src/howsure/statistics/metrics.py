"""Model metrics of labels, probabilities and numbers.

Classes are numbered from 0. Of two, 1 is the positive one.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from howsure.arrays import EPSILON, Array, Floats
from howsure.design.draws import Draw
from howsure.errors import HowsureError
from howsure.statistics import encoding
from howsure.statistics.base import (
    NON_NEGATIVE,
    WITHIN_ONE,
    ZERO_TO_ONE,
    Direct,
    Domain,
    Finish,
    Parameter,
    Size,
    Statistic,
    Sums,
    Total,
    Trials,
)
from howsure.statistics.moments import centre_of, scatter

_PREDICTED = ("truth", "predicted")
_POSITIVE = {"positive": Parameter(None)}
# A metric of the truth and a score for the positive class, or a score for each class.
of_scores = partial(Statistic, columns=("truth", "score"), parameters=_POSITIVE, more_columns=True)
_of_chances = partial(of_scores, kind="loss", encode=encoding.chances, lower_is_better=True)


_TINY_CLASS_BIAS = 0.3  # Over its squared rows, about what resamples miss of a class's bias.


def _every_row(repeats: Floats, *columns: Floats, classes: int) -> tuple[float, bool]:
    return float(repeats.sum()), True


def _negatives(repeats: Floats, truth: Floats, guess: Floats, classes: int) -> tuple[float, bool]:
    return float(repeats @ (truth == 0)), True


def trials_of_ranking(
    repeats: Floats, truth: Floats, *others: Floats, **_: int
) -> tuple[float, bool]:
    """The effective trials of a ranking's score. Over many classes, it is an average of theirs."""
    sizes = np.bincount(truth.astype(np.int64), repeats)
    sizes = sizes[sizes > 0]
    return _trials_of_average(sizes) if len(sizes) > 2 else float(sizes.min()), False


def _rows_where(counted: Callable[[Total, Total, Total], Total]) -> Trials:
    """The trials of a proportion whose denominator is `counted(true, predicted, both)`."""

    def trials(repeats: Floats, truth: Floats, guess: Floats, classes: int) -> tuple[float, bool]:
        if classes <= 2:
            return float(counted(*(repeats @ each for each in _tallies(truth, guess)))), True
        true, predicted, both = (
            np.bincount(labels.astype(np.int64), rows, classes)
            for labels, rows in [
                (truth, repeats),
                (guess, repeats),
                (truth, repeats * (truth == guess)),
            ]
        )
        # A class with no hit varies in no resample. Among n rows its score may yet be 4 / n,
        # which is as unsure as a share of (n / 4)^2 rows.
        seen = true + predicted
        unhit = np.maximum(np.minimum(seen, np.square(seen / 4)), 1)
        rows = np.where(both > 0, counted(true, predicted, both), unhit)
        return _trials_of_average(rows[seen > 0]), False

    return trials


def _trials_of_average(rows: Array) -> float:
    """As many as give one share the mean squared error of an average over classes of these rows.

    A class of a row or two biases the average by more than resamples show.
    """
    inverse = 1 / rows
    return float(1 / (inverse.mean() / len(rows) + (_TINY_CLASS_BIAS * np.mean(inverse**2)) ** 2))


def _matthews_trials(
    repeats: Floats, truth: Floats, guess: Floats, classes: int
) -> tuple[float, bool]:
    """Between the rows outside the commonest class and outside its hits: false alarms steady it."""
    labels, rows = truth.astype(np.int64), repeats.sum()
    sizes, hits = np.bincount(labels, repeats), np.bincount(labels, repeats * (truth == guess))
    return float(np.sqrt((rows - sizes.max() or rows) * (rows - hits.max()))), False


def _mean_of(loss: Callable[..., Array]) -> Sums:
    return Sums(lambda *columns: [loss(*columns) * 1.0], lambda t, size: t[0] / size.weight)


@Statistic("mae", _PREDICTED, kind="loss", limits=NON_NEGATIVE, lower_is_better=True)
def absolute_error(*columns: Floats) -> Sums:
    return _mean_of(lambda truth, guess: np.abs(truth - guess))


@Statistic("rmse", _PREDICTED, kind="deviation", limits=NON_NEGATIVE, lower_is_better=True)
def root_squared_error(*columns: Floats) -> Sums:
    return Sums(lambda y, f: [np.square(y - f)], lambda t, size: np.sqrt(t[0] / size.weight))


@Statistic("r2", _PREDICTED, limits=(-math.inf, 1.0))
def explained(truth: Floats, guess: Floats) -> Sums:
    """1 - sum((y - f)^2) / sum((y - mean(y))^2)."""
    centre = centre_of(truth)
    return Sums(
        lambda y, f: [y - centre, np.square(y - centre), np.square(y - f)],
        lambda t, size: 1 - t[2] / scatter(t[0], t[1], size.weight),
    )


@_of_chances("log_loss", limits=NON_NEGATIVE)
def log_loss(*columns: Floats) -> Sums:
    """The mean of -log(the probability given to the true class)."""
    return _mean_of(lambda *c: -np.log(np.clip(_chance_of_truth(*c), EPSILON, 1 - EPSILON)))


def _chance_of_truth(truth: Floats, *chances: Floats) -> Floats:
    if len(chances) == 1:
        return np.where(truth > 0, chances[0], 1 - chances[0])
    return np.asarray(reduce(np.add, ((truth == k) * chance for k, chance in enumerate(chances))))


@_of_chances("brier", limits=(0.0, 2.0))
def brier(*columns: Floats) -> Sums:
    """The mean squared error of the probabilities, added over the classes if there are many."""
    return _mean_of(_squared_miss)


def _squared_miss(truth: Floats, *chances: Floats) -> Floats:
    if len(chances) <= 2:
        return np.square(truth - chances[-1])
    return np.asarray(
        reduce(np.add, (np.square((truth == k) - chance) for k, chance in enumerate(chances)))
    )


@Statistic(
    "accuracy",
    _PREDICTED,
    kind="proportion",
    limits=ZERO_TO_ONE,
    encode=encoding.labels,
    trials=_every_row,
)
def accuracy(*columns: Floats, classes: int) -> Sums:
    return _mean_of(np.equal)


# Of one class: its true rows, its predicted rows, and the rows that are both.
OfClass = Callable[[Total, Total, Total], tuple[Total, ...]]


class Score(NamedTuple):
    """A score of a confusion matrix.

    With many classes it is `finish` of the `parts`, each added over the classes. With two it is
    `binary` of the positive class's totals.
    """

    parts: OfClass
    finish: Callable[..., Total]
    binary: Finish


def _averaged(fraction: OfClass) -> Score:
    """The macro average of a fraction over the classes present. An undefined one counts as 0."""

    def parts(true: Total, predicted: Total, both: Total) -> tuple[Total, ...]:
        top, bottom = fraction(true, predicted, both)
        return top / np.where(bottom > 0, bottom, 1), true + predicted > 0

    return Score(parts, np.divide, lambda t, size: np.divide(*fraction(*t)))


def _agreements(true: Total, predicted: Total, both: Total) -> tuple[Total, ...]:
    return true, both, true * true, predicted * predicted, true * predicted


def _matthews(rows: Total, right: Total, true: Total, predicted: Total, crossed: Total) -> Total:
    """Gorodkin's form, (c n - t.p) / sqrt((n^2 - t.t)(n^2 - p.p)); 0 for a constant column."""
    square = rows * rows
    spreads = (square - true) * (square - predicted)
    varied = spreads > 1e-14 * square * square
    return varied * (right * rows - crossed) / np.sqrt(np.where(varied, spreads, 1)) + 0.0


def _binary_matthews(t: Sequence[Total], size: Size) -> Total:
    (true, predicted, both), rows = t, size.weight
    negative = rows - true, rows - predicted, rows - true - predicted + both
    return _over_classes(_MATTHEWS, [t, negative])


def _over_classes(score: Score, classes: Iterable[Sequence[Total]]) -> Total:
    parts = (score.parts(*each) for each in classes)
    return score.finish(*map(sum, zip(*parts, strict=True)))


_MATTHEWS = Score(_agreements, _matthews, _binary_matthews)


class Confusion(Direct):
    """A score over many classes."""

    def __init__(self, score: Score, domain: Domain, truth: Floats, guess: Floats, classes: int):
        from scipy.sparse import csr_array

        rows, right = np.arange(len(truth)), np.flatnonzero(truth == guess)
        tallies = np.concatenate([truth, guess + classes, truth[right] + 2 * classes]).astype(int)
        cells = np.ones(len(tallies)), (tallies, np.concatenate([rows, rows, right]))
        self.domain, self._score, self._weigh = domain, score, domain.weigher()
        self._tally = csr_array(cells, shape=(3 * classes, len(truth)))

    def values(self, draw: Draw) -> Floats:
        parts = self._score.parts(*np.split(self._tally @ self._weigh(draw).T, 3))
        # Unlike `sum`, `cumsum` adds in one order whatever the size of the batch.
        return np.asarray(self._score.finish(*(np.cumsum(each, axis=0)[-1] for each in parts)))

    def as_sums(self) -> Sums:
        """Three features for each class: slower, but the totals of parts add up."""
        score, classes = self._score, self._tally.shape[0] // 3

        def features(truth: Floats, guess: Floats) -> list[Floats]:
            return [f for k in range(classes) for f in _tallies(truth == k, guess == k)]

        def finish(t: Sequence[Total], size: Size) -> Total:
            return _over_classes(score, (t[3 * k : 3 * k + 3] for k in range(classes)))

        return Sums(features, finish)


def _tallies(true: Floats, predicted: Floats) -> list[Floats]:
    return [each * 1.0 for each in (true, predicted, true * predicted)]


def _confusion(score: Score, domain: Domain, *columns: Floats, classes: int) -> Sums | Direct:
    if classes <= 2:
        return Sums(_tallies, score.binary)
    return Confusion(score, domain, columns[0], columns[1], classes)


_of_labels = partial(
    Statistic,
    columns=_PREDICTED,
    limits=ZERO_TO_ONE,
    parameters=_POSITIVE,
    needs="totals",
    encode=encoding.positives,
)


@_of_labels(
    "precision", kind="proportion", trials=_rows_where(lambda true, predicted, both: predicted)
)
def precision(domain: Domain, *columns: Floats, classes: int) -> Sums | Direct:
    score = _averaged(lambda true, predicted, both: (both, predicted))
    return _confusion(score, domain, *columns, classes=classes)


@_of_labels("recall", kind="proportion", trials=_rows_where(lambda true, predicted, both: true))
def recall(domain: Domain, *columns: Floats, classes: int) -> Sums | Direct:
    score = _averaged(lambda true, predicted, both: (both, true))
    return _confusion(score, domain, *columns, classes=classes)


@_of_labels("specificity", kind="proportion", trials=_negatives)
def specificity(domain: Domain, *columns: Floats, classes: int) -> Sums:
    """The share of the negative rows that are predicted negative."""
    if classes > 2:
        raise HowsureError(
            f"specificity needs two classes, not {classes}. Name the positive one with positive=."
        )
    return Sums(lambda y, guess: [(1 - y) * (1 - guess), 1 - y], lambda t, size: t[0] / t[1])


@_of_labels(
    "f1", kind="f1", trials=_rows_where(lambda true, predicted, both: true + predicted - both)
)
def f1(domain: Domain, *columns: Floats, classes: int) -> Sums | Direct:
    score = _averaged(lambda true, predicted, both: (2 * both, true + predicted))
    return _confusion(score, domain, *columns, classes=classes)


@Statistic(
    "mcc",
    _PREDICTED,
    kind="score",
    limits=WITHIN_ONE,
    needs="totals",
    encode=encoding.labels,
    trials=_matthews_trials,
)
def matthews(domain: Domain, *columns: Floats, classes: int) -> Sums | Direct:
    return _confusion(_MATTHEWS, domain, *columns, classes=classes)

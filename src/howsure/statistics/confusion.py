"""Scores of a confusion matrix. Classes are numbered from 0; of two, 1 is positive."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from howsure.arrays import Floats
from howsure.design.draws import Draw
from howsure.statistics.base import Direct, Domain, Finish, Size, Sums, Total

# Of one class: its true rows, its predicted rows, and the rows that are both.
OfClass = Callable[[Total, Total, Total], tuple[Total, ...]]


class Score(NamedTuple):
    """`finish` takes the `parts`, added over many classes. `binary` takes class 1's totals."""

    parts: OfClass
    finish: Callable[..., Total]
    binary: Finish


def _averaged(fraction: OfClass) -> Score:
    """Of many classes, the mean over those present, where an undefined fraction counts as 0."""

    def parts(true: Total, predicted: Total, both: Total) -> tuple[Total, ...]:
        top, bottom = fraction(true, predicted, both)
        return top / np.where(bottom > 0, bottom, 1), true + predicted > 0

    return Score(parts, np.divide, lambda t, size: np.divide(*fraction(*t)))


def _agreements(true: Total, predicted: Total, both: Total) -> tuple[Total, ...]:
    return true, both, true * true, predicted * predicted, true * predicted


def _matthews(rows: Total, right: Total, true: Total, predicted: Total, crossed: Total) -> Total:
    """0 if either column is constant."""
    square = rows * rows
    spreads = (square - true) * (square - predicted)
    varied = spreads > 1e-14 * square * square
    return varied * (right * rows - crossed) / np.sqrt(np.where(varied, spreads, 1)) + 0.0


def _binary_matthews(t: Sequence[Total], size: Size) -> Total:
    (true, predicted, both), rows = t, size.weight
    negative = rows - true, rows - predicted, rows - true - predicted + both
    return _over_classes(matthews, [t, negative])


def _over_classes(score: Score, classes: Iterable[Sequence[Total]]) -> Total:
    parts = (score.parts(*each) for each in classes)
    return score.finish(*map(sum, zip(*parts, strict=True)))


precision = _averaged(lambda true, predicted, both: (both, predicted))
recall = _averaged(lambda true, predicted, both: (both, true))
f1 = _averaged(lambda true, predicted, both: (2 * both, true + predicted))
matthews = Score(_agreements, _matthews, _binary_matthews)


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
    return [np.asarray(each, np.float64) for each in (true, predicted, true * predicted)]


def rule_for(score: Score) -> Callable[..., Sums | Direct]:
    def build(domain: Domain, truth: Floats, guess: Floats, classes: int) -> Sums | Direct:
        if classes <= 2:
            return Sums(_tallies, score.binary)
        return Confusion(score, domain, truth, guess, classes)

    return build

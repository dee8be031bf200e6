"""Model metrics that follow from totals. Classes are numbered from 0; of two, 1 is positive."""

from collections.abc import Callable, Sequence

import numpy as np

from howsure.arrays import EPSILON, Array, Floats
from howsure.data.draws import Draw
from howsure.statistics.moments import centre_of, scatter
from howsure.statistics.rules import Direct, Sample, Size, Sums

# Of a class's true rows, predicted rows, rows that are both, and all rows.
Score = Callable[[Array, Array, Array, Array], Array]


def _mean_of(loss: Callable[..., Array]) -> Callable[..., Sums]:
    # A new rule each time, as values are remembered by their rule.
    return lambda *_, **__: Sums(lambda *c: [loss(*c) * 1.0], lambda t, size: t[0] / size.weight)


def _chance_of_truth(truth: Floats, *chances: Floats) -> Floats:
    if len(chances) == 1:
        return np.where(truth > 0, chances[0], 1 - chances[0])
    return np.asarray(sum((truth == k) * chance for k, chance in enumerate(chances)))


def _squared_miss(truth: Floats, *chances: Floats) -> Floats:
    if len(chances) <= 2:
        return np.square(truth - chances[-1])
    return np.asarray(sum(np.square((truth == k) - chance) for k, chance in enumerate(chances)))


accuracy = _mean_of(np.equal)
brier = _mean_of(_squared_miss)
log_loss = _mean_of(lambda *c: -np.log(np.clip(_chance_of_truth(*c), EPSILON, 1 - EPSILON)))
absolute_error = _mean_of(lambda truth, guess: np.abs(truth - guess))


def root_squared_error(truth: Floats, guess: Floats) -> Sums:
    return Sums(lambda y, f: [np.square(y - f)], lambda t, size: np.sqrt(t[0] / size.weight))


def explained(truth: Floats, guess: Floats) -> Sums:
    centre = centre_of(truth)
    return Sums(
        lambda y, f: [y - centre, np.square(y - centre), np.square(y - f)],
        lambda t, size: 1 - t[2] / scatter(t[0], t[1], size.weight),
    )


def precision(true: Array, predicted: Array, both: Array, rows: Array) -> Array:
    return np.asarray(both / predicted)


def recall(true: Array, predicted: Array, both: Array, rows: Array) -> Array:
    return np.asarray(both / true)


def f1(true: Array, predicted: Array, both: Array, rows: Array) -> Array:
    return np.asarray(2 * both / (true + predicted))


def matthews(true: Array, predicted: Array, both: Array, rows: Array) -> Array:
    """Takes every class at once, along the first axis. It is 0 if either column is constant."""

    def excess(agreed: Array, left: Array, right: Array) -> Array:
        return np.asarray(agreed * rows - (left * right).sum(axis=0))

    spreads = excess(rows, true, true) * excess(rows, predicted, predicted)
    flat = spreads.real <= 1e-14 * np.real(rows) ** 4
    return np.where(flat, 0, excess(both.sum(axis=0), true, predicted) / np.sqrt(spreads))


def _binary(score: Score) -> Sums:
    def finish(t: Sequence[Array], size: Size) -> Array:
        true, predicted, both, rows = np.broadcast_arrays(*t, size.weight)
        if score is not matthews:
            return score(true, predicted, both, rows)
        neither = rows - true - predicted + both
        by_class = [true, rows - true], [predicted, rows - predicted], [both, neither]
        return matthews(*map(np.stack, by_class), rows)  # type: ignore[call-arg]

    return Sums(lambda truth, guess: [truth, guess, truth * guess], finish)


class Confusion(Direct):
    """A score over many classes: the mean over those present, where an undefined one counts 0."""

    def __init__(self, score: Score, sample: Sample, truth: Floats, guess: Floats, classes: int):
        from scipy.sparse import csr_array

        rows, right = np.arange(len(truth)), np.flatnonzero(truth == guess)
        tallies = np.concatenate([truth, guess + classes, truth[right] + 2 * classes]).astype(int)
        cells = np.ones(len(tallies)), (tallies, np.concatenate([rows, rows, right]))
        self.sample, self._score, self._weigh = sample, score, sample.weigher()
        self._tally = csr_array(cells, shape=(3 * classes, len(truth)))

    def values(self, draw: Draw) -> Floats:
        return _over_classes(self._score, self._tally @ self._weigh(draw).T)

    def as_sums(self) -> Sums:
        """Three features for each class: slower, but the totals of parts add up."""
        score, classes = self._score, np.arange(self._tally.shape[0] // 3)[:, None]

        def features(truth: Floats, guess: Floats) -> list[Floats]:
            true, predicted = truth == classes, guess == classes
            return [each * 1.0 for each in (*true, *predicted, *(true & predicted))]

        return Sums(features, lambda t, size: _over_classes(score, np.stack(t)))


def _over_classes(score: Score, tallies: Array) -> Array:
    true, predicted, both = np.split(tallies, 3)
    scores = score(true, predicted, both, np.cumsum(true, axis=0)[-1])
    if score is matthews:
        return scores
    total = np.cumsum(np.nan_to_num(scores), axis=0)[-1]
    return np.asarray(total / ((true + predicted).real > 0).sum(axis=0))


def of_confusion(score: Score) -> Callable[..., Sums | Direct]:
    def build(sample: Sample, truth: Floats, guess: Floats, classes: int) -> Sums | Direct:
        return _binary(score) if classes <= 2 else Confusion(score, sample, truth, guess, classes)

    return build

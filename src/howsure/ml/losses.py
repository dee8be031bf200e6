"""Losses for each row, and their mean when outcomes have nothing to do with predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from howsure.arrays import Array, Floats
from howsure.errors import HowsureError
from howsure.options import choice
from howsure.schemes.keys import generator
from howsure.statistics import metrics
from howsure.statistics.base import Sums

_MOST_PAIRS = 25_000_000


@dataclass(frozen=True)
class Loss:
    """`of` takes outcomes and what a `Reader` gives. `soft` asks it for probabilities."""

    name: str
    of: Callable[[Array, Floats], Any]
    soft: bool = False

    def __call__(self, truth: Array, predictions: Floats) -> Floats:
        losses = np.asarray(self.of(truth, predictions), np.float64)
        if losses.shape != (len(truth),) or not np.isfinite(losses).all():
            raise HowsureError(
                f"The loss {self.name} must give one finite number for each row, as "
                "lambda truth, predicted: abs(truth - predicted) does. Check it and the model."
            )
        return losses


def _of_metric(rule: Sums) -> Callable[[Array, Floats], Floats]:
    return lambda truth, chances: rule.features(truth, *chances.T)[0]


_FOR_NUMBERS = [
    Loss("mse", lambda truth, guess: np.square(truth - guess)),
    Loss("mae", lambda truth, guess: np.abs(truth - guess)),
]
_FOR_CLASSES = [
    Loss("error_rate", lambda truth, votes: truth != votes.argmax(axis=1)),
    Loss("log_loss", _of_metric(metrics.log_loss()), soft=True),
    Loss("brier", _of_metric(metrics.brier()), soft=True),
]


def loss_of(asked: Any, classes: Array | None) -> Loss:
    """From None for the default, a name, or a function of true and predicted values or labels."""
    if callable(asked):
        name = getattr(asked, "__name__", "function")
        if classes is None:
            return Loss(name, asked)
        return Loss(name, lambda truth, votes: asked(classes[truth], classes[votes.argmax(axis=1)]))
    known = _FOR_NUMBERS if classes is None else _FOR_CLASSES
    if asked is None:
        return known[0]
    named = {loss.name: loss for loss in known}
    choice(f"{'regressor' if classes is None else 'classifier'}'s loss", asked, named)
    return named[asked]


def no_information(loss: Loss, truth: Array, predictions: Floats, seed: int) -> float:
    """The mean loss over every pairing of an outcome with a prediction, in linear memory."""
    rows = len(truth)
    if predictions.ndim == 2:
        each = [loss(np.full(rows, k), predictions).mean() for k in range(predictions.shape[1])]
        return float(np.average(each, weights=np.bincount(truth)))
    if loss is _FOR_NUMBERS[0]:
        return float(truth.var() + predictions.var() + (truth.mean() - predictions.mean()) ** 2)
    # All rotations give every pair once; the first few of a shuffle give a fair sample of them.
    shuffled = generator(seed, "pairs").permutation(predictions)
    turns = range(min(rows, max(1, _MOST_PAIRS // rows)))
    return float(np.mean([loss(truth, np.roll(shuffled, turn)).mean() for turn in turns]))

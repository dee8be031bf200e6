"""Statistics that have a value at each point of a grid, and a score's operating points."""

import copy
import math
from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from howsure.arrays import Floats
from howsure.data.column_types import Column
from howsure.design.draws import Draw, Original
from howsure.errors import HowsureError
from howsure.kernels import cumulative as kernels
from howsure.statistics import encoding
from howsure.statistics.base import ZERO_TO_ONE, Direct, Domain, Parameter, Statistic
from howsure.statistics.cumulative import (
    SLACK,
    SortedRows,
    Thresholds,
    places_beyond,
    total_of,
    totals_before,
)
from howsure.statistics.functions import Function
from howsure.statistics.metrics import trials_of_ranking

ANYWHERE = (-math.inf, math.inf)
HUNDREDTHS = np.arange(101) / 100


class Grid(NamedTuple):
    """A curve of bins may set the `edges` between its points. By default they lie halfway."""

    points: Floats
    edges: Floats | None = None


class CurveRule(Direct):
    """A statistic that can be evaluated once it is put `on` a grid.

    Its `values` have a row for each point, and then any that only its band reads.
    """

    band: ClassVar[str]  # The name of the method that bounds each point.
    axes: ClassVar[tuple[str, str]]  # What the grid and the values are called.
    span: ClassVar[tuple[float, float]] = ZERO_TO_ONE  # Where points may lie.
    limits: tuple[float, float] = ZERO_TO_ONE
    has_diagonal: ClassVar[bool] = False  # Whether it is judged against the line y = x.
    grid: Grid | None = None

    @classmethod
    def default_grid(cls, rules: Sequence[Self]) -> Grid:
        """One for all these groups."""
        return Grid(HUNDREDTHS)

    @abstractmethod
    def along(self, draw: Draw, grid: Grid) -> Floats:
        """By replicate and point."""

    def trials(self, grid: Grid) -> Floats:
        """The effective rows behind each point, or behind all, if they were independent."""
        raise NotImplementedError

    def on(self, grid: Grid) -> Self:
        other = copy.copy(self)
        other.grid = grid
        return other

    def of_sample(self, points: Floats) -> Floats:
        return np.asarray(self.along(Original(self.domain.units), Grid(points))[0])

    def values(self, draw: Draw) -> Floats:
        if self.grid is None:
            raise HowsureError(
                "That statistic is a whole curve, so give it to curve. For one number, use auc, "
                "sensitivity(y, score, specificity=0.9), brier or quantile(x, 0.9)."
            )
        return self.along(draw, self.grid).T


def _one_score(columns: Sequence[Column], positive: Any, **others: Any) -> encoding.Encoded:
    found = encoding.scores(columns, positive, prefer_one=others.pop("prefer_one", False))
    return encoding.Encoded(found.columns, others, found.assumed)


_POSITIVE = {"positive": Parameter(None)}
_of_score = partial(
    Statistic,
    columns=("truth", "score"),
    kind="score",
    limits=ZERO_TO_ONE,
    parameters=_POSITIVE,
    encode=_one_score,
)


@_of_score("roc")
class Roc(CurveRule):
    band = "roc"
    axes = ("false positive rate", "true positive rate")
    has_diagonal = True

    def __init__(self, domain: Domain, truth: Floats, score: Floats) -> None:
        self.domain, self.thresholds = domain, Thresholds(domain, truth, score, False)

    def along(self, draw: Draw, grid: Grid) -> Floats:
        _, hits, positives = self.thresholds.passed(draw, grid.points, last=True)
        return np.minimum(hits / positives, 1)

    def trials(self, grid: Grid) -> Floats:
        return self.thresholds.other.trials()


@_of_score("precision_recall", encode=partial(_one_score, prefer_one=True))
class PrecisionRecall(CurveRule):
    """The precision at the highest threshold that reaches each recall."""

    band = "precision"
    axes = ("recall", "precision")

    def __init__(self, domain: Domain, truth: Floats, score: Floats) -> None:
        self.domain, self.thresholds = domain, Thresholds(domain, truth, score, True)

    @classmethod
    def default_grid(cls, rules: Sequence[Self]) -> Grid:
        return Grid(HUNDREDTHS[1:])

    def along(self, draw: Draw, grid: Grid) -> Floats:
        hits, misses, _ = self.thresholds.passed(draw, np.maximum(grid.points, 1e-100), last=False)
        return np.asarray(hits / (hits + misses))

    @property
    def prevalence(self) -> float:
        """The precision when every row is flagged."""
        hits, misses = (c.own_weights.sum() for c in (self.thresholds.fixed, self.thresholds.other))
        return float(hits) / (float(hits) + float(misses))

    def trials(self, grid: Grid) -> Floats:
        """The rows that are flagged."""
        hits = grid.points * self.thresholds.fixed.trials()
        return np.fmax(hits / self.of_sample(grid.points), 1)


@_of_score("calibration", encode=encoding.chances)
class Calibration(CurveRule):
    """The share of positive rows in each bin of predicted probability."""

    band = "share"
    axes = ("predicted probability", "observed share")
    has_diagonal = True

    def __init__(self, domain: Domain, truth: Floats, chance: Floats) -> None:
        self.domain, self._all = domain, SortedRows(domain, chance)
        self._positive = SortedRows(domain, chance, np.flatnonzero(truth > 0))

    @classmethod
    def default_grid(cls, rules: Sequence[Self]) -> Grid:
        """The mean probability in each tenth of the scale that has any rows."""
        chances = np.concatenate([each._all.values for each in rules])
        weights = np.concatenate([each._all.own_weights[0] for each in rules])
        edges = HUNDREDTHS[10:-1:10]
        bins = np.searchsorted(edges, chances)
        totals = np.bincount(bins, weights)
        used = np.flatnonzero(totals)
        return Grid(np.bincount(bins, weights * chances)[used] / totals[used], edges[used[:-1]])

    @staticmethod
    def _starts(rows: SortedRows, grid: Grid) -> Any:
        edges = (grid.points[1:] + grid.points[:-1]) / 2 if grid.edges is None else grid.edges
        return np.searchsorted(rows.values, [-np.inf, *edges, np.inf], "right")

    def along(self, draw: Draw, grid: Grid) -> Floats:
        hits, rows = (
            np.diff(totals_before(each.weigh(draw), self._starts(each, grid)))
            for each in (self._positive, self._all)
        )
        return np.asarray(np.minimum(hits / np.where(rows > 0, rows, np.nan), 1))

    def trials(self, grid: Grid) -> Floats:
        return self._all.trials(self._starts(self._all, grid))


class _OfColumn(CurveRule):
    def __init__(self, domain: Domain, x: Floats) -> None:
        self.domain, self.rows = domain, SortedRows(domain, x)

    def trials(self, grid: Grid) -> Floats:
        return self.rows.trials()

    def inverse(self, shares: Floats) -> Floats:
        """The least value that has each share of the sample's weight at or below it."""
        weights = self.rows.own_weights
        places, _ = places_beyond(weights, total_of(weights) * shares * (1 - SLACK))
        return np.asarray(self.rows.values.take(places[0], mode="clip"))


@Statistic("ecdf", limits=ZERO_TO_ONE)
class Ecdf(_OfColumn):
    band = "share"
    axes = ("value", "share at or below")
    span = ANYWHERE

    @classmethod
    def default_grid(cls, rules: Sequence[Self]) -> Grid:
        """Up to 101 of the values, spread by rank."""
        pooled = np.concatenate([each.inverse(HUNDREDTHS) for each in rules])
        return Grid(np.unique(np.quantile(pooled, HUNDREDTHS, method="nearest")))

    def along(self, draw: Draw, grid: Grid) -> Floats:
        places = np.searchsorted(self.rows.values, [*grid.points, np.inf], "right")
        totals = totals_before(self.rows.weigh(draw), places)
        return totals[:, :-1] / totals[:, -1:]


@Statistic("quantiles")
class QuantileCurve(_OfColumn):
    """As `quantile` defines them. Then, for the band, the ECDF at the sample's own quantiles."""

    band = "order"
    axes = ("quantile level", "quantile")
    limits = ANYWHERE

    @classmethod
    def default_grid(cls, rules: Sequence[Self]) -> Grid:
        """The percentiles that so many rows can bound, and at least those between the quartiles."""
        fewest = min(float(each.rows.trials()[0]) for each in rules)
        least = min(max(1 - 1e-4 ** (1 / max(fewest, 1)), 0.01), 0.25)
        return Grid(HUNDREDTHS[np.minimum(HUNDREDTHS, HUNDREDTHS[::-1]) >= least])

    def on(self, grid: Grid) -> Self:
        other = super().on(grid)
        other._places = np.searchsorted(self.rows.values, self.inverse(grid.points), "right")
        return other

    _places: Any = ()

    def along(self, draw: Draw, grid: Grid) -> Floats:
        weights, rows = self.rows.weigh(draw), self.domain.row_count(draw)[:, None]
        totals = totals_before(weights, np.append(self._places, len(self.rows)))
        total, ranks = totals[:, -1:], np.maximum(rows - 1, 0) * grid.points
        ranks = np.where(np.abs(ranks - np.rint(ranks)) < 1e-9, np.rint(ranks), ranks)
        width = np.ones(rows.shape) if self.domain.rows.weights is None else total / rows
        places, before = places_beyond(weights, ranks * width)
        out, skipped = np.empty(places.shape), ranks * width - before
        kernels.means_from(self.rows.values, weights, places, skipped, width.ravel(), out)
        return np.hstack([out, totals[:, :-1] / total])


class FunctionCurve(CurveRule):
    """A user's function, which returns a value for each point."""

    band = "bootstrap"
    axes = ("grid", "value")
    span = limits = ANYWHERE

    def __init__(self, function: Function) -> None:
        self.domain, self.function = function.domain, function

    @classmethod
    def default_grid(cls, rules: Sequence[Self]) -> Grid:
        return Grid(np.arange(float(rules[0].function.width)))

    def on(self, grid: Grid) -> Self:
        if self.function.width != len(grid.points):
            raise HowsureError(
                f"The function returned {self.function.width:,} values, but the grid has "
                f"{len(grid.points):,} points. Return one value for each point."
            )
        return super().on(grid)

    def along(self, draw: Draw, grid: Grid) -> Floats:
        return (
            self.function.estimate if isinstance(draw, Original) else self.function.values(draw)
        ).T


_SHARE = Parameter(must="lie between 0 and 1, as in 0.9", holds=lambda share: 0 <= share <= 1)


@_of_score("sensitivity", parameters={"specificity": _SHARE, **_POSITIVE}, trials=trials_of_ranking)
class Sensitivity(Direct):
    """One point of the ROC curve. Its threshold is found again in each resample."""

    def __init__(self, domain: Domain, truth: Floats, score: Floats, specificity: float) -> None:
        self.domain, self._roc = domain, Roc(domain, truth, score)
        self._grid = Grid(np.array([round(1.0 - specificity, 14)]))

    def values(self, draw: Draw) -> Floats:
        return self._roc.along(draw, self._grid)[:, 0]


@_of_score(
    "specificity_at_sensitivity",
    parameters={"sensitivity": _SHARE, **_POSITIVE},
    trials=trials_of_ranking,
)
class SpecificityAtSensitivity(Sensitivity):
    """The sensitivity for the negative class, with the scores reversed."""

    def __init__(self, domain: Domain, truth: Floats, score: Floats, sensitivity: float) -> None:
        super().__init__(domain, 1 - truth, -score, sensitivity)


@_of_score(
    "recall_at_precision",
    parameters={"precision": _SHARE, **_POSITIVE},
    encode=partial(_one_score, prefer_one=True),
    kind="best_score",
    trials=trials_of_ranking,
)
class RecallAtPrecision(Direct):
    """The greatest recall of any threshold that has this precision, or else 0."""

    def __init__(self, domain: Domain, truth: Floats, score: Floats, precision: float) -> None:
        self.domain, self._precision = domain, precision
        self._thresholds = Thresholds(domain, truth, score, True)

    def _predicted(self, draw: Draw) -> tuple[Floats, Floats]:
        """The true and the false positives at each threshold."""
        cuts = self._thresholds
        hits = totals_before(cuts.fixed.weigh(draw), cuts.own_ties[1])
        return hits, totals_before(cuts.other.weigh(draw), cuts.other_ties[1])

    def values(self, draw: Draw) -> Floats:
        hits, misses = self._predicted(draw)
        is_precise = hits >= self._precision * (1 - SLACK) * (hits + misses)
        return np.asarray((hits * is_precise).max(axis=1) / hits[:, -1])

    def thresholds(self) -> tuple[Floats, Floats]:
        """Each one's recall, and the score test's z for a precision above the one asked for."""
        hits, misses = (each[0] for each in self._predicted(Original(self.domain.units)))
        cuts, p = self._thresholds, self._precision
        # The weight of a row of each class, in effect.
        positive = hits[-1] / cuts.fixed.trials()[0]
        negative = misses[-1] / cuts.other.trials()[0] if misses[-1] else positive
        variance = (hits + misses) * p * (1 - p) * ((1 - p) * positive + p * negative)
        with np.errstate(divide="ignore", invalid="ignore"):
            z = ((1 - p) * hits - p * misses) / np.sqrt(variance)
        return hits / hits[-1], np.where(np.isnan(z), 0, z)

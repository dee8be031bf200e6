"""Statistics of the ranks of two columns: Spearman's correlation, AUC and average precision."""

from functools import partial

import numpy as np

from howsure.arrays import Floats, Ints, distinct, narrow
from howsure.design.draws import Draw, Original
from howsure.kernels import order as kernels
from howsure.statistics import encoding
from howsure.statistics.base import (
    WITHIN_ONE,
    ZERO_TO_ONE,
    Direct,
    Domain,
    Linearization,
    Product,
    Statistic,
)
from howsure.statistics.metrics import of_scores, trials_of_ranking
from howsure.statistics.moments import centred, correlation_product


def levels_of(values: Floats) -> Ints:
    """Number the distinct values from 0, rising."""
    return distinct(values)[1]


def balance(levels: Ints, weights: Floats) -> Floats:
    """Twice each row's centred midrank: the weight at lower levels less that at higher ones."""
    mass = np.bincount(levels, weights)
    return np.asarray((2 * np.cumsum(mass) - mass - mass.sum())[levels])


def centred_ranks(values: Floats) -> Floats:
    return balance(levels_of(values), np.ones(len(values))) / 2


def _spearman_product(x: Floats, y: Floats) -> Product:
    return correlation_product(centred_ranks(x), centred_ranks(y))


@Statistic("spearman", ("x", "y"), kind="correlation", limits=WITHIN_ONE, product=_spearman_product)
class RankCorrelation(Direct):
    """Pearson's correlation of the midranks, which are found again in each resample."""

    def __init__(self, domain: Domain, x: Floats, y: Floats) -> None:
        self.domain, self.x, self.y = domain, levels_of(x), levels_of(y)
        self._kinds = np.array([self.x.max() + 1, self.y.max() + 1])
        self._weigh = domain.weigher()

    def values(self, draw: Draw) -> Floats:
        out = np.empty(draw.length)
        kernels.rank_correlations(self._weigh(draw), self.x, self.y, self._kinds, out)
        return np.clip(out, -1, 1)

    def left_out(self) -> Floats:
        x, y = self.x, self.y
        spreads = self._crossed_without(x, x) * self._crossed_without(y, y)
        return np.clip(self._crossed_without(x, y) / np.sqrt(spreads), -1, 1)

    def linearization(self, *columns: Floats) -> Linearization:
        """The estimate plus the mean of the influence values."""
        estimate, influence = self.estimate, np.empty(len(self.x), np.float32)
        weights = self._weigh(Original(self.domain.units))[0]
        kernels.rank_influence(weights, self.x, self.y, self._kinds, influence)
        return Linearization(
            [influence], lambda means, own: (estimate + means - own)[0].clip(-1, 1)
        )

    def _crossed_without(self, x: Ints, y: Ints) -> Floats:
        """The sum of products of centred ranks without each row.

        Deleting row i changes each other centred rank r[j] to r[j] - sign(r[j] - r[i]) / 2.
        """
        weights = self.domain.units.repeats()
        r, s = balance(x, weights) / 2, balance(y, weights) / 2
        if x is y:
            agreement = weights.sum() - np.bincount(x, weights)[x]
        else:
            agreement = _earlier(x, y, weights) + _earlier(x.max() - x, y.max() - y, weights)
        moved = (balance(y, weights * r) + balance(x, weights * s)) / 2
        return np.asarray((weights * r * s).sum() + moved + agreement / 4 - r * s)


def _earlier(x: Ints, y: Ints, weights: Floats) -> Floats:
    order, found, out = np.argsort(x), np.empty(len(x)), np.empty(len(x))
    kernels.earlier_balance(x[order], y[order], weights[order], int(y.max()) + 1, found)
    out[order] = found
    return out


class _Ranking(Direct):
    """How well a score puts the rows with truth 1 first."""

    score_row: int

    def __init__(self, domain: Domain, truth: Floats, score: Floats) -> None:
        self.domain, self._order = domain, narrow(np.argsort(-score))
        falling, self._last = score[self._order], np.ones(len(score), bool)
        self._last[:-1] = falling[1:] != falling[:-1]
        self._positive, self._weigh = (truth > 0)[self._order], domain.weigher(self._order)

    def values(self, draw: Draw) -> Floats:
        out = np.empty((2, draw.length))
        kernels.ranking_scores(self._weigh(draw), self._positive, self._last, out)
        return np.asarray(np.clip(out[self.score_row], 0, 1))

    def tallies(self) -> tuple[Floats, Floats]:
        """Positive and negative rows at each score, from the highest."""
        weights = self.domain.units.repeats()[self._order]
        starts = np.flatnonzero(np.roll(self._last, 1))
        hits = np.add.reduceat(weights * self._positive, starts)
        return hits, np.add.reduceat(weights, starts) - hits

    def by_row(self, of_hits: Floats, of_misses: Floats) -> Floats:
        """Give each row the value for its score and its truth."""
        levels, out = np.cumsum(self._last) - self._last, np.empty(len(self._last))
        out[self._order] = np.where(self._positive, of_hits[levels], of_misses[levels])
        return out


class AreaUnderCurve(_Ranking):
    score_row = 0

    def left_out(self) -> Floats:
        hits, misses = self.tallies()
        p, n = hits.sum(), misses.sum()
        beaten, beating = n - np.cumsum(misses) + misses / 2, np.cumsum(hits) - hits / 2
        area = (hits * beaten).sum()
        less_hit, less_miss = (area - beaten) / ((p - 1) * n), (area - beating) / (p * (n - 1))
        return self.by_row(less_hit, less_miss)

    def linearization(self, *columns: Floats) -> Linearization:
        """By DeLong's placements: the share of its pairs that each row has in the rarer order."""
        estimate, placements = self.estimate, np.zeros((2, len(self._order)), np.float32)
        is_high = bool(estimate[0] >= 0.5)
        weights = self._weigh(Original(self.domain.units))[0]
        kernels.placements(weights, self._positive, self._last, self._order, is_high, placements)
        sign = -1 if is_high else 1

        def both_means(means: Floats) -> Floats:
            return np.asarray(means[1] / means[0] + means[2] / (1 - means[0]))

        def finish(means: Floats, own: Floats) -> Floats:
            return np.clip(estimate + sign * (both_means(means) - both_means(own)), 0, 1)

        return Linearization([columns[0] > 0, placements[1], placements[0]], finish)


class AveragePrecision(_Ranking):
    score_row = 1

    def left_out(self) -> Floats:
        hits, misses = self.tallies()
        found, seen = np.cumsum(hits), np.cumsum(hits + misses)
        terms, fewer = hits * found / seen, np.maximum(seen - 1, 1)
        before = np.cumsum(terms) - terms

        def onwards(values: Floats) -> Floats:
            return np.cumsum(values[::-1])[::-1]

        less_miss = (before + onwards(hits * found / fewer)) / found[-1]
        less_hit = before + onwards(hits * (found - 1) / fewer) - (found - 1) / fewer
        less_hit /= found[-1] - 1
        return self.by_row(less_hit, less_miss)


class OneAgainstRest(Direct):
    """The mean of a ranking score over the classes, each with its own column of scores."""

    def __init__(self, kind: type[_Ranking], domain: Domain, truth: Floats, *scores: Floats):
        self.domain = domain
        self._each = [kind(domain, (truth == k) * 1.0, score) for k, score in enumerate(scores)]

    def values(self, draw: Draw) -> Floats:
        return np.asarray(sum(each.values(draw) for each in self._each) / len(self._each))

    def left_out(self) -> Floats:
        return np.asarray(sum(np.asarray(e.left_out()) for e in self._each) / len(self._each))

    def linearization(self, *columns: Floats) -> Linearization | None:
        found = (each.linearization(columns[0] == k) for k, each in enumerate(self._each))
        parts = [part for part in found if part]
        return Linearization.combined(parts, lambda v: np.mean(v, axis=0)) if parts else None


def _ranking(kind: type[_Ranking], domain: Domain, truth: Floats, *scores: Floats) -> Direct:
    several = len(scores) > 1
    return OneAgainstRest(kind, domain, truth, *scores) if several else kind(domain, truth, *scores)


def _auc_product(truth: Floats, score: Floats) -> Product:
    pairs = truth.sum() * (len(truth) - truth.sum())
    return Product(centred(truth) / pairs, centred_ranks(score), 0.5)


_of_ranking = partial(of_scores, kind="score", limits=ZERO_TO_ONE, trials=trials_of_ranking)


@_of_ranking("auc", encode=encoding.scores, product=_auc_product)
def area_under_curve(domain: Domain, truth: Floats, *scores: Floats) -> Direct:
    """Mann and Whitney's P(a positive row outscores a negative one), with ties as half."""
    return _ranking(AreaUnderCurve, domain, truth, *scores)


@_of_ranking("average_precision", encode=partial(encoding.scores, prefer_one=True))
def average_precision(domain: Domain, truth: Floats, *scores: Floats) -> Direct:
    """The mean, over the positive rows, of the precision with a cut at that row's score."""
    return _ranking(AveragePrecision, domain, truth, *scores)

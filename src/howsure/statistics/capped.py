"""The mean with values capped at a quantile, which all the groups share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from howsure.arrays import Bools, Floats, Ints, among, at
from howsure.design.draws import Draw
from howsure.kernels import caps as kernels
from howsure.kernels.order import window_means
from howsure.lazy import lazy
from howsure.statistics.base import Direct, Domain, Parameter, Statistic

SPARE_ROWS = 30  # In the tail, beyond twice the share that is capped.


class _Group:
    """One group's rows in the tail, at these `places` of it, and the totals of its other rows."""

    def __init__(self, domain: Domain, x: Floats, tail: Ints, places: Ints) -> None:
        self.domain, self.places, self.values = domain, places, x[tail]
        self._units, self._mass = among(domain.rows.unit, tail), at(domain.mass, tail)
        mass = np.ones(len(x)) if domain.mass is None else domain.mass
        body = x * mass
        body[tail] = 0
        self._body = domain.rows.by_unit(body, len(domain.units))
        self._weight = domain.rows.by_unit(mass, len(domain.units))

    def weights(self, draw: Draw) -> Floats:
        """Each replicate's weight on its rows in the tail."""
        counts: Floats = draw.counts.take(self._units, axis=1).astype(np.float64)
        return counts if self._mass is None else counts * self._mass

    def totals(self, draw: Draw) -> Floats:
        """Each replicate's total outside the tail, and its whole weight."""
        out = np.empty((2, draw.length))
        kernels.totals_and_weights(draw.counts, self._body, self._weight, out)
        return out


class _Tail:
    """The largest values of all groups together, from the top down. Only they are sorted."""

    def __init__(self, columns: Sequence[tuple[Domain, Floats]], share: float) -> None:
        """It has this `share` of the weight or more."""
        x = np.concatenate([values for _, values in columns])
        mass = np.concatenate([domain.whole_mass for domain, _ in columns])
        length = int(share * len(x)) + SPARE_ROWS
        while True:
            start = max(len(x) - length, 0)
            top = np.argpartition(x, start)[start:]
            if not start or mass[top].sum() >= share * mass.sum():
                break
            length *= 2
        top = top[np.argsort(-x[top], kind="stable")]
        self.values, self.is_whole = x[top], not start
        self.groups = []
        first = 0
        for domain, values in columns:
            places = np.flatnonzero((top >= first) & (top < first + len(values)))
            self.groups.append(_Group(domain, values, top[places] - first, places))
            first += len(values)

    def means(
        self, q: float, members: Sequence[int], draws: Sequence[Draw]
    ) -> tuple[Floats, Bools]:
        """Each member's capped mean, and the replicates whose cap lies within the tail."""
        drawn = [(self.groups[member], draw) for member, draw in zip(members, draws, strict=True)]
        count = max(draw.length for draw in draws)  # A group that is held fixed has one.
        pooled = np.zeros((count, len(self.values)))
        rows, weight = np.zeros((2, count))
        parts = []
        for group, draw in drawn:
            weights, (body, whole) = group.weights(draw), group.totals(draw)
            pooled[:, group.places] += weights
            rows += group.domain.row_count(draw)
            weight += whole
            parts.append((group.values, weights, body, whole))
        # As in `Quantiles`, but from the top: one row's weight, from rank (n - 1)(1 - q).
        place, scale = (rows - 1) * (1 - q), weight / rows
        place = np.where(np.abs(place - np.rint(place)) < 1e-9, np.rint(place), place)
        caps = np.full(count, np.inf)
        if q < 1:
            window_means(self.values[None], pooled, place * scale, (place + 1) * scale, caps)
        means = [
            (body + (weights * np.minimum(values, caps[:, None])).sum(axis=1)) / whole
            for values, weights, body, whole in parts
        ]
        return np.array(means), self.is_whole | (pooled.sum(axis=1) >= (place + 1) * scale)


class CappedMeans:
    """From a draw for each of some groups, to a row of means for each, all under one cap.

    In a permutation test the groups are draws of the same rows, which are held once.
    """

    def __init__(self, rules: Sequence[Direct]) -> None:
        places = {rule: place for place, rule in enumerate(dict.fromkeys(rules))}
        self._members = [places[rule] for rule in rules]
        self._columns = [(replace(rule.domain), rule.columns[0]) for rule in places]
        self._q = rules[0].parameters["q"]
        self._short = _Tail(self._columns, 2 * (1 - self._q))

    @lazy
    def _whole(self) -> _Tail:
        return _Tail(self._columns, 1.0)

    def __call__(self, draws: Sequence[Draw]) -> Floats:
        means, within = self._short.means(self._q, self._members, draws)
        if within.all():
            return means
        # A resample can miss most of the tail, as when a few clusters hold it.
        return np.where(within, means, self._whole.means(self._q, self._members, draws)[0])


_Q = Parameter(
    must="be above 0 and at most 1, as in 0.99 to cap the top 1%", holds=lambda q: 0 < q <= 1
)


@Statistic("capped_mean", kind="ranked", parameters={"q": _Q}, location=True, pooled=CappedMeans)
class CappedMean(Direct):
    """The mean of min(x, c), where c is the quantile at q."""

    @lazy
    def _alone(self) -> CappedMeans:
        return CappedMeans([self])

    def values(self, draw: Draw) -> Floats:
        return np.asarray(self._alone([draw])[0])

    def of_rows(self, *columns: Floats) -> Floats:
        caps = np.quantile(columns[0], self.parameters["q"], axis=1, keepdims=True)
        return np.asarray(np.minimum(columns[0], caps).mean(axis=1))
